/* Rank files, and the files of -configfile and --app. */
#include "fuzz/fuzz.h"
#include "mpiexec/placement/cpu_list.h"
#include "mpiexec/plan/app_file.h"
#include "mpiexec/plan/hosts.h"
#include "mpiexec/plan/rank_file.h"

void fuzz_prepare(void) {
    fuzz_add_text("rank 0=a slot=1:0-2\n# note\nrank 2=+n1 slot=1-2,5\nrank 1=b slot=0:0,1;1:*\n");
    fuzz_add_text("\xef\xbb\xbfRANK 0 = me@a slots = 3 # far\r\n");
    fuzz_add_text("-n 2 -env A 'b c' ./ocean \"x\\\"y\" # note\n\n-n 1 \\\n  air a\\ b : x#y\n");
}

static bool is_same(const char *one, const char *other) {
    return one && other ? !strcmp(one, other) : one == other;
}

/* With CRLF, and a blank before each. Only in a rank file is no blank ever quoted. */
static char *retype(const char *text, bool widens_blanks) {
    char *retyped = allocate(3 * strlen(text) + 1, 1), *end = retyped;
    for (const char *at = text; *at; at++)
        end = *at == '\n' && (at == text || at[-1] != '\r') ? stpcpy(end, "\t\r\n")
              : *at == ' ' && widens_blanks                 ? stpcpy(end, " \t")
                                                            : mempcpy(end, at, 1);
    return retyped;
}

static bool read_as_rank_file(const char *text) {
    struct rank_file file = {0}, same = {0};
    char *retyped = retype(text, true), *error = rank_file_parse(text, strlen(text), &file);
    char *second_error = rank_file_parse(retyped, strlen(retyped), &same);
    bool is_accepted = !error;
    REQUIRE(!second_error == is_accepted && same.count == file.count);
    for (int rank = 0; is_accepted && rank < file.count; rank++) {
        struct rank_line line = file.ranks[rank];
        REQUIRE(hosts_is_name(line.host) || rank_file_relative_host(line.host) >= 0);
        REQUIRE(cpu_list_is_valid(line.cores));
        REQUIRE(is_same(line.host, same.ranks[rank].host));
        REQUIRE(is_same(line.cores, same.ranks[rank].cores));
    }
    rank_file_free(&file);
    rank_file_free(&same);
    free(second_error);
    free(error);
    free(retyped);
    return is_accepted;
}

static void free_words(struct words words) {
    for (int i = 0; i < words.count; i++) free(words.entries[i]);
    free(words.entries);
}

static void require_same_words(const char *text, struct words words) {
    struct words same = {0};
    REQUIRE(!app_file_parse(text, strlen(text), &same) && same.count == words.count);
    for (int i = 0; i < words.count; i++) REQUIRE(is_same(words.entries[i], same.entries[i]));
    free_words(same);
}

/* As a shell script would have them. */
static char *quote(struct words words, size_t length) {
    char *text = allocate(8 * length + 8, 1), *end = text;
    for (int i = 0; i < words.count; i++) {
        end = stpcpy(end, words.entries[i] ? " '" : "\n");
        for (const char *at = words.entries[i]; at && *at; at++)
            end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
        if (words.entries[i]) *end++ = '\'';
    }
    return text;
}

static bool read_as_app_file(const char *text) {
    struct words words = {0};
    char *error = app_file_parse(text, strlen(text), &words);
    bool is_accepted = !error;
    if (is_accepted) {
        REQUIRE(!words.count || !words.entries[words.count - 1]);
        char *retyped = retype(text, false), *quoted = quote(words, strlen(text));
        require_same_words(retyped, words);
        require_same_words(quoted, words);
        free(retyped);
        free(quoted);
    }
    free_words(words);
    free(error);
    return is_accepted;
}

/* A few digits can name the millionth rank, which is right, but slow. */
static bool has_long_number(const char *text) {
    while (*text && strspn(text, "0123456789") < 5) text++;
    return *text;
}

bool fuzz_run(const char *input, size_t length) {
    char *text = fuzz_text(input, length);
    bool is_accepted = !has_long_number(text) && read_as_rank_file(text);
    is_accepted |= read_as_app_file(text);
    free(text);
    return is_accepted;
}
