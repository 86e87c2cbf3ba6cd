/* The reader of selection tables. */
#include "coll/selection/table.h"
#include "base/error.h"
#include "job/machine/hardware.h"
#include "support/expect.h"

#include <string.h>
#include <unistd.h>

static char path[] = "table-XXXXXX";

static int read_file_of(struct table *table, const char *bytes, size_t length) {
    FILE *file = fopen(path, "w");
    EXPECT(file && fwrite(bytes, 1, length, file) == length && !fclose(file));
    return table_add_file(table, path);
}

static void expect_message(int error, const char *source, const char *rest) {
    char wanted[256];
    snprintf(wanted, sizeof wanted, "%s%s", source, rest);
    if (!error || strncmp(error_message(error), wanted, strlen(wanted)) != 0)
        FAIL("expected \"%s\", but got \"%s\"", wanted, error ? error_message(error) : "no error");
}

static void test_faults(void) {
    static const char *const cases[][2] = {
        {"version 2", ":1: the table has version 2, but this Tutti reads version 1"},
        {"version", ":1: expected a whole number, but the rule ends"},
        {"version 1 all: ring", ":1: expected the end of the line, but found \"all\""},
        {"\n\nallreduc: halving",
         ":3: expected \"all\" or a collective such as bcast, but found \"allreduc\""},
        {"# note\r\nbcast,: knomial\r\n",
         ":2: expected \"all\" or a collective such as bcast, but found \":\""},
        {"bcast knomial", ":1: expected \":\" or a condition on bytes, ranks, hosts, per_host, "
                          "crowded or memory, but found \"knomial\""},
        {"bcast\n: knomial", ":1: expected \":\" or a condition"},
        {"all: ring; bcast: tree", ":1: expected an algorithm (team, knomial, "},
        {"bcast:", ":1: expected an algorithm"},
        {"bcast: ring", ":1: ring serves none of the rule's collectives"},
        {"bcast bytes 4: knomial", ":1: expected <, <=, =, >= or >, but found \"4\""},
        {"bcast bytes>4X: knomial",
         ":1: expected a size such as 4096, 64K or 2M, but found \"4x\""},
        {"bcast bytes>-1: knomial", ":1: expected a size"},
        {"bcast bytes>1,000: knomial", ":1: expected \":\" or a condition"},
        {"bcast bytes>8 bytes<9: knomial", ":1: no call can meet the conditions on bytes"},
        {"bcast ranks>4K: knomial", ":1: expected a whole number, but found \"4k\""},
        {"bcast ranks>99999999999: knomial", ":1: expected a whole number"},
        {"bcast crowded=1: knomial", ":1: expected yes or no, but found \"1\""},
        {"all: ring\n\tbcast: knomial radix=1", ":2: radix is 1, but must be from 2 to 1024"},
        {"bcast: knomial group=1025", ":1: group is 1025, but must be from 2 to 1024"},
        {"bcast: knomial leaders=0", ":1: leaders is 0, but must be from 1 to 1024"},
        {"bcast: knomial radix 4", ":1: expected \"=\", but found \"4\""},
        {"bcast: knomial depth=4",
         ":1: expected radix, levels, group or leaders, but found \"depth\""},
        {"bcast: knomial levels=l2", ":1: expected l3, numa, package or host, but found \"l2\""},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        struct table table = {0};
        expect_message(read_file_of(&table, cases[i][0], strlen(cases[i][0])), path, cases[i][1]);
        table_clear(&table);
    }
}

static void test_bad_files(void) {
    struct table table = {0};
    expect_message(table_add_file(&table, "missing"), "missing",
                   ": cannot read the tuning table: No such file");
    expect_message(table_add_file(&table, "."), ".",
                   ": cannot read the tuning table: Is a directory");
    expect_message(read_file_of(&table, "\xFF\xFE#\0\n\0", 6), path,
                   ": a tuning table must be ASCII or UTF-8");

    static const char last[] = "all: ring";
    char *text = allocate(TABLE_BYTE_LIMIT + 2, 1);
    memset(text, '\n', TABLE_BYTE_LIMIT + 1);
    memcpy(text + TABLE_BYTE_LIMIT + 1 - strlen(last), last, sizeof last);
    expect_message(read_file_of(&table, text, TABLE_BYTE_LIMIT + 1), path,
                   ": a tuning table may have at most 256 KiB");
    EXPECT_EQUAL(table.count, 0);
    EXPECT(!read_file_of(&table, text + 1, TABLE_BYTE_LIMIT));
    EXPECT_EQUAL(table.count, 1);
    EXPECT_EQUAL(table.rules->line, TABLE_BYTE_LIMIT - strlen(last) + 1);
    table_clear(&table);
    free(text);
}

/* A range that `wanted` leaves at zero stands for no condition; {0, 0} is written {-1, 0}. */
static void expect_rule(const struct rule *rule, struct rule wanted) {
    EXPECT_EQUAL(rule->line, wanted.line);
    EXPECT_EQUAL(rule->kinds, wanted.kinds);
    EXPECT(rule->algorithm == wanted.algorithm);
    EXPECT_EQUAL(rule->radix, wanted.radix);
    EXPECT_EQUAL(rule->leaders, max64(wanted.leaders, 1));
    EXPECT_EQUAL(rule->group_limit, wanted.group_limit);
    EXPECT_EQUAL(rule->levels, wanted.levels);
    for (int fact = 0; fact < FACT_COUNT; fact++) {
        struct range range = wanted.ranges[fact];
        EXPECT_EQUAL(rule->ranges[fact].low, max64(range.low, 0));
        EXPECT_EQUAL(rule->ranges[fact].high, range.low || range.high ? range.high : INT64_MAX);
    }
}

static void test_spellings(void) {
    static const char *const texts[] = {
        "version 1\nbcast, reduce bytes<=4K: knomial radix=8\n",
        "version 1\r\nbcast, reduce bytes<=4K: knomial radix=8\r\n",
        "# old line ends\rbcast, reduce bytes<=4K: knomial radix=8\r",
        "\xEF\xBB\xBFversion 1\nbcast, reduce bytes<=4K: knomial radix=8",
        "\xEF\xBB\xBF# caf\xC3\xA9; all: ring\r\nbcast,reduce bytes<4097:knomial radix=8#x\r\n\r\n",
        "\t\n\tbcast\t,\treduce\tbytes\t<=\t4096\t:\tknomial\tradix\t=\t8\t\n \n",
        "VERSION 1 # of the format\n; Bcast, REDUCE Bytes<=4kb: KNOMIAL Radix=8;;\n",
    };
    for (int i = 0; i < LENGTH(texts); i++) {
        struct table table = {0};
        EXPECT(!read_file_of(&table, texts[i], strlen(texts[i])));
        EXPECT_EQUAL(table.count, 1);
        EXPECT(!strcmp(table.rules->source, path) && !strpbrk(table.rules->text, "\r\n#"));
        expect_rule(table.rules, (struct rule){1U << COLL_BCAST | 1U << COLL_REDUCE,
                                               {[FACT_BYTES] = {0, 4096}},
                                               &algorithms[ALGORITHM_KNOMIAL],
                                               8,
                                               .line = 2});
        table_clear(&table);
    }
    struct table table = {0};
    EXPECT(!read_file_of(&table, "", 0) && table.count == 0);
}

static void test_version_1(const char *fixture) {
    enum { HOST = 1U << LEVEL_HOST };
    const uint32_t knomial_kinds = 1U << COLL_BARRIER | 1U << COLL_BCAST | 1U << COLL_GATHER |
                                   1U << COLL_SCATTER | 1U << COLL_REDUCE | 1U << COLL_ALLREDUCE;
    const struct rule wanted[] = {
        {1U << COLL_ALLREDUCE,
         {[FACT_BYTES] = {MIB, INT64_MAX}, [FACT_HOSTS] = {2, INT64_MAX}},
         &algorithms[ALGORITHM_HALVING],
         4,
         .leaders = 8,
         .levels = HOST,
         .line = 3},
        {1U << COLL_BCAST | 1U << COLL_BARRIER,
         {[FACT_RANKS] = {65, INT64_MAX}, [FACT_CROWDED] = {-1, 0}},
         &algorithms[ALGORITHM_TEAM],
         .group_limit = 8,
         .levels = HOST | 1U << LEVEL_L3 | 1U << LEVEL_PACKAGE,
         .line = 4},
        {knomial_kinds, {[FACT_BYTES] = {0, 64}}, &algorithms[ALGORITHM_KNOMIAL], 8, .line = 5},
        {1U << COLL_ALLGATHER,
         {{16 * KIB + 1, 1536 * KIB}, {4, 4}, {1, 1}, {4, 4}, {1, 1}},
         &algorithms[ALGORITHM_RING],
         .line = 7},
        {1U << COLL_ALLTOALL,
         {[FACT_PER_HOST] = {0, 2}},
         &algorithms[ALGORITHM_BRUCK],
         2,
         .line = 8},
        {1U << COLL_SCAN, .algorithm = &algorithms[ALGORITHM_DISSEMINATION], 2, .line = 8},
    };
    struct table table = {0};
    EXPECT(!table_add_file(&table, fixture));
    EXPECT_EQUAL(table.count, LENGTH(wanted));
    for (int i = 0; i < table.count; i++) {
        table.rules[i].kinds &= (1U << COLL_KIND_COUNT) - 1;
        expect_rule(&table.rules[i], wanted[i]);
    }
    table_clear(&table);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2 && !close(mkstemp(path)));
    test_faults();
    test_bad_files();
    test_spellings();
    test_version_1(argv[1]);
    unlink(path);
}
