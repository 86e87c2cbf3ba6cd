#include "command.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { COUNT_LIMIT = 1 << 20 };

int command_next_option(int argc, char **argv, const char *letters, const struct option *known,
                        const char *help) {
    char all_letters[32];
    snprintf(all_letters, sizeof all_letters, ":h%s", letters);
    int start = optind, letter = getopt_long(argc, argv, all_letters, known, NULL);
    if (letter == 'h') {
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    }
    const char *word = argv[optind - 1];
    if (letter == ':') errx(EXIT_USAGE, "%s needs a value; see tutti %s --help", word, *argv);
    if (letter != '?') return letter;
    /* In the middle of a run of letters, optind has not moved on. */
    if (optind == start || strncmp(word, "--", 2) != 0)
        errx(EXIT_USAGE, "-%c is not an option; see tutti %s --help", optopt, *argv);
    errx(EXIT_USAGE, "%s is not an option; see tutti %s --help", word, *argv);
}

int command_read_count(const char *option, const char *word) {
    char *end;
    long count = strtol(word, &end, 10);
    if (*end || count < 1 || count > COUNT_LIMIT)
        errx(EXIT_USAGE, "%s is \"%s\", but must be a number from 1 to %d", option, word,
             COUNT_LIMIT);
    return (int)count;
}

enum coll_kind command_read_collective(const char *word) {
    const char *name = strncasecmp(word, "MPI_", 4) ? word : word + 4;
    for (enum coll_kind kind = 0; kind < COLL_KIND_COUNT; kind++)
        if (!strcasecmp(name, coll_traits[kind].name)) return kind;
    fprintf(stderr, "tutti: \"%s\" is not a collective; choose from", word);
    for (enum coll_kind kind = 0; !coll_is_neighborly(kind); kind++)
        fprintf(stderr, "%s %s", kind ? "," : "", coll_traits[kind].name);
    fputc('\n', stderr);
    exit(EXIT_USAGE);
}

void command_check(int error) {
    if (error) errx(EXIT_FAILURE, "%s", error_message(error));
}

struct short_text command_spell_bytes(int64_t bytes) {
    static const char *const units[] = {"", "K", "M", "G"};
    size_t power = 0;
    for (; bytes && bytes % KIB == 0 && power + 1 < ARRAY_LENGTH(units); power++) bytes /= KIB;
    struct short_text spelt;
    snprintf(spelt.text, sizeof spelt.text, "%" PRId64 "%s", bytes, units[power]);
    return spelt;
}
