#include "mpiexec/plan/rank_file.h"

#include "mpiexec/agents/message.h"
#include "mpiexec/fail.h"
#include "mpiexec/placement/cpu_list.h"
#include "mpiexec/plan/hosts.h"
#include "mpiexec/plan/text_file.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MOST_DIGITS = 9 };

static const char blanks[] = " \t\f\v", digits[] = "0123456789";

/* Moves past the word, and any blanks around it. */
static bool skip(char **text, const char *word) {
    *text += strspn(*text, blanks);
    if (strncasecmp(*text, word, strlen(word)) != 0) return false;
    *text += strlen(word);
    *text += strspn(*text, blanks);
    return true;
}

static int number_at(const char *text) {
    size_t length = strspn(text, digits);
    return length && length <= MOST_DIGITS ? (int)strtol(text, NULL, 10) : -1;
}

int rank_file_relative_host(const char *host) {
    if (strncasecmp(host, "+n", 2) != 0 || host[2 + strspn(host + 2, digits)]) return -1;
    return number_at(host + 2);
}

/* Blanks between two numbers stay, so that "1 2" is refused and not read as 12. */
static void drop_blanks(char *text) {
    char *end = text;
    for (const char *next = text; *next; next++) {
        bool parts_numbers =
            end > text && isdigit((unsigned char)end[-1]) && isdigit((unsigned char)next[1]);
        if (!strchr(blanks, *next) || parts_numbers) *end++ = *next;
    }
    *end = '\0';
}

static char *add_rank(struct rank_file *file, int rank, const char *host, const char *cores) {
    if (rank >= MOST_RANKS) return must_format("a job can have at most %d ranks", MOST_RANKS);
    if (!hosts_is_name(host) && rank_file_relative_host(host) < 0)
        return must_format("\"%.80s\" is no host name", host);
    if (!cpu_list_is_valid(cores))
        return must_format("\"%.80s\" is no list of cores such as 0-2,5 or 1:0-2", cores);
    if (rank >= file->capacity) {
        int added = rank + 1;
        file->ranks = must_exist(
            reallocarray(file->ranks, (size_t)file->capacity + (size_t)added, sizeof *file->ranks));
        memset(file->ranks + file->capacity, 0, (size_t)added * sizeof *file->ranks);
        file->capacity += added;
    }
    if (file->ranks[rank].host) return must_format("rank %d has a line already", rank);
    file->ranks[rank] = (struct rank_line){must_format("%s", host), must_format("%s", cores)};
    file->count = (int)max64(file->count, rank + 1);
    return NULL;
}

static char *parse_line(char *line, void *file) {
    *strchrnul(line, '#') = '\0';
    if (!line[strspn(line, blanks)]) return NULL;
    int rank = skip(&line, "rank") ? number_at(line) : -1;
    line += strspn(line, digits);
    char *host = rank >= 0 && skip(&line, "=") ? strsep(&line, blanks) : NULL;
    if (!host || !line || !(skip(&line, "slots") || skip(&line, "slot")) || !skip(&line, "="))
        return must_format("it is not of the form \"rank N=HOST slot=CORES\"");
    drop_blanks(line);
    return add_rank(file, rank, host, line);
}

char *rank_file_parse(const char *text, size_t length, struct rank_file *file) {
    char *error = text_parse_lines(text, length, parse_line, file);
    for (int rank = 0; !error && rank < max64(file->count, 1); rank++)
        if (!file->count || !file->ranks[rank].host)
            error = must_format("it has no line for rank %d", rank);
    return error;
}

void rank_file_free(struct rank_file *file) {
    for (int rank = 0; rank < file->count; rank++) {
        free(file->ranks[rank].host);
        free(file->ranks[rank].cores);
    }
    free(file->ranks);
}
