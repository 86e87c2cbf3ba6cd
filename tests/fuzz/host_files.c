/* Host files, lists of hosts, and batch systems' descriptions of an allocation. */
#include "fuzz/fuzz.h"
#include "mpiexec/plan/mapping.h"

#include <ctype.h>

void fuzz_prepare(void) {
    fuzz_add_text("a\nb:4\n\nc slots=2 max_slots=8 # note\nd cpu = 3\n");
    fuzz_add_text("\xef\xbb\xbfme@a.example.org 2\r\n[fd00::2]:4\r\nn[08-10,3]x count=0\r\n");
    fuzz_add_text("a, b : 4,r[1-2]n[1,2]:3,fd00::1");
    fuzz_add_text("a:2 user=me port=22 ifhn=10.0.0.1\n");
    fuzz_add_text("a 2 all.q@a 0,0:0,1\nb 4 all.q@b UNDEFINED\n");
    fuzz_add_text("n[1-3],m;4(x2),3,1");
}

/* A few digits can name a million hosts, which is right, but slow. */
static bool names_very_many(const char *text) {
    int digits = 0;
    for (const char *at = text, *open = NULL; *at; at++) {
        if (*at == '[' || *at == ']') open = *at == '[' ? at : NULL;
        digits += open && (isdigit((unsigned char)*at) || *at == ',');
        if (open && strspn(at, "0123456789") > 2) return true;
    }
    return digits > 9;
}

static void check_mapping(const struct hosts *hosts, int turn) {
    if (!hosts->slot_count || hosts->slot_count > 1000) return;
    struct slots slots = mapping_order_slots(hosts, (struct mapping){.turn = turn});
    REQUIRE(slots.count == hosts->slot_count);
    for (int i = 0; i < slots.count; i++) REQUIRE(slots.hosts[i]);
    free((void *)slots.hosts);
}

/* Frees both. Names must be safe to give to ssh, even after an error. */
static bool check(char *error, struct hosts *hosts) {
    int64_t slots = 0;
    for (const struct host *host = hosts->entries; host && host < hosts->entries + hosts->count;
         host++) {
        REQUIRE(*host->name && *host->name != '-' && host->slots >= 0);
        REQUIRE(!strpbrk(host->name, " \t\r\n'\"`$;&|<>()[]*?\\/=,#"));
        REQUIRE(!host->user || hosts_is_name(host->user));
        slots += host->slots;
    }
    bool is_accepted = !error;
    REQUIRE(slots == hosts->slot_count && (is_accepted || *error));
    if (is_accepted) check_mapping(hosts, (int)(slots % 3));
    free(error);
    hosts_free(hosts);
    return is_accepted;
}

/* The file with CRLF and other spacing must mean the same. */
static void check_retyped(const char *text, bool is_accepted, const struct hosts *hosts) {
    char *retyped = allocate(3 * strlen(text) + 1, 1), *end = retyped;
    for (const char *at = text; *at; at++)
        end = *at == '\n'  ? stpcpy(end, "\t\r\n")
              : *at == ' ' ? stpcpy(end, " \t")
                           : mempcpy(end, at, 1);
    struct hosts same = {0};
    char *error = hosts_parse_file(retyped, strlen(retyped), &same);
    REQUIRE(!error == is_accepted && same.count == hosts->count);
    for (int i = 0; i < same.count; i++)
        REQUIRE(!strcmp(same.entries[i].name, hosts->entries[i].name) &&
                same.entries[i].slots == hosts->entries[i].slots);
    check(error, &same);
    free(retyped);
}

static bool read_in_every_way(const char *input, size_t length, char *text) {
    struct hosts hosts = {0};
    char *error = hosts_parse_file(input, length, &hosts), *semicolon = strchr(text, ';');
    if (strlen(text) == length) check_retyped(text, !error, &hosts);
    bool is_accepted = check(error, &hosts);
    is_accepted |= check(hosts_parse_grid_engine(input, length, &hosts), &hosts);
    check(hosts_parse_lsf(text, &hosts), &hosts);
    if (semicolon) *semicolon = '\0';
    error =
        semicolon ? hosts_parse_slurm(text, semicolon + 1, &hosts) : hosts_parse_list(text, &hosts);
    return check(error, &hosts) || is_accepted;
}

bool fuzz_run(const char *input, size_t length) {
    char *text = fuzz_text(input, length);
    bool is_accepted = !names_very_many(text) && read_in_every_way(input, length, text);
    free(text);
    return is_accepted;
}
