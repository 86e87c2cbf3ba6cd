/* mpiexec's readers of host lists and of messages between agents, on good and on damaged input. */
#include "job/foreign/layout.h"
#include "mpiexec/plan/hosts.h"
#include "mpiexec/plan/plan.h"
#include "mpiexec/pmi/process_mapping.h"
#include "support/expect.h"

#include <string.h>

/* `expected` is the hosts, such as "a:1 b:4 ", or a part of the error after a '!'. */
static void expect_hosts(char *error, struct hosts *hosts, const char *expected) {
    char found[512] = "";
    for (int i = 0; !error && i < hosts->count; i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s:%d ",
                 hosts->entries[i].name, hosts->entries[i].slots);
    if (*expected == '!' ? !error || !strstr(error, expected + 1) : strcmp(found, expected) != 0)
        FAIL("expected \"%s\", but found \"%s\"", expected, error ? error : found);
    free(error);
    hosts_free(hosts);
}

static const char *const lists[][2] = {
    {"a,b:4", "a:1 b:4 "},
    {" a , b : 4,,", "a:1 b:4 "},
    {"me@a.example.org:2", "me@a.example.org:2 "},
    {"r[1-2]n[08,10]x:3,z", "r1n08x:3 r1n10x:3 r2n08x:3 r2n10x:3 z:1 "},
    {"n[9-10]", "n9:1 n10:1 "},
    {"fd00::1,[fd00::2]:4,[::1]", "fd00::1:1 fd00::2:4 ::1:1 "},
    {"-a", "!no host name"},
    {"$(id)", "!no host name"},
    {"n[1", "!no host name"},
    {"n[2-1]", "!no range"},
    {"n[]", "!no range"},
    {"n[0-999999999]", "!no range"},
    {"a:", "!no number of slots"},
    {"a:-1", "!no number of slots"},
    {"a:4294967297", "!no number of slots"},
    {"a:1048576,b", "!more than 1048576 slots"},
};

static const char *const files[][2] = {
    {"a\nb\na\n", "a:1 b:1 a:1 "},
    {"a slots=2 max_slots=8\nb max-slots=3\nc cpu=4\nd 5", "a:2 b:3 c:4 d:5 "},
    {"\xef\xbb\xbf"
     "a:2\r\n\r\n#b\r\n\tc\tSLOTS = 3 # note\r\n",
     "a:2 c:3 "},
    {"a\rb,\rc, 2", "a:1 b:1 c:2 "},
    {"a\n\nb c\n", "!line 3: \"c\" is not understood"},
    {"a slots=two", "!line 1: \"two\" is no number"},
    {"a:2 slots=3", "!two different numbers"},
};

static const char *const allocations[][3] = {
    {"n[1-3],m", "4(x2),3,1", "n1:4 n2:4 n3:3 m:1 "},
    {"n[1-2]", "2", "n1:2 n2:0 "},
    {"n1", "2,2", "!does not count"},
    {"n[1-2]", "2(x2", "!does not count"},
    {"n[1-2]", "999999999(x2)", "!does not count"},
};

static void check_hosts(void) {
    struct hosts hosts = {0};
    for (int i = 0; i < LENGTH(lists); i++)
        expect_hosts(hosts_parse_list(lists[i][0], &hosts), &hosts, lists[i][1]);
    for (int i = 0; i < LENGTH(files); i++)
        expect_hosts(hosts_parse_file(files[i][0], strlen(files[i][0]), &hosts), &hosts,
                     files[i][1]);
    expect_hosts(hosts_parse_file("a\0b\0", 4, &hosts), &hosts, "!not plain text");
    for (int i = 0; i < LENGTH(allocations); i++)
        expect_hosts(hosts_parse_slurm(allocations[i][0], allocations[i][1], &hosts), &hosts,
                     allocations[i][2]);
}

static void check_damaged_hosts(uint64_t *state) {
    static const char signs[] = "[],:-= #\n\r0a";
    char *text = strdup(lists[random_between(state, 0, LENGTH(lists) - 1)][0]);
    EXPECT(text);
    size_t length = strlen(text);
    text[random_next(state) % length] = signs[random_next(state) % strlen(signs)];
    struct hosts hosts = {0};
    free(hosts_parse_list(text, &hosts));
    free(hosts_parse_file(text, length, &hosts));
    for (int i = 0; i < hosts.count; i++) EXPECT(hosts_is_name(hosts.entries[i].name));
    hosts_free(&hosts);
    free(text);
}

static struct bytes sample_plan(void) {
    struct words words = {(char *[]){"A=b c", "", NULL}, 2};
    struct app apps[] = {{words, words, "below", "/bin", 2}, {words, .rank_count = 1}};
    struct plan plan = {.apps = apps,
                        .app_count = 2,
                        .rank_count = 3,
                        .universe_size = 5,
                        .variables = words,
                        .policy = {.bind = {LEVEL_CORE, 2}, .list = "1-2"},
                        .lists = {(char *[]){"0", "1", "2", NULL}, 3},
                        .reader = 2,
                        .merges_output = true,
                        .survives_deaths = true,
                        .key = 7,
                        .secret = {8, 9},
                        .agent_of = (int32_t[]){1, 0, 1},
                        .inherited = words,
                        .directory = "/home",
                        .file_mask = 022};
    struct bytes bytes = {0};
    plan_encode(&plan, &bytes);
    return bytes;
}

/* Whatever is accepted must encode to what was read. The copy lets a sanitizer see an overrun. */
static bool is_plan(const char *data, size_t length) {
    char *copy = memcpy(allocate(length, 1), data, length);
    struct reader reader = {copy, length, false};
    struct plan plan = plan_decode(&reader);
    if (!reader.has_failed) {
        struct bytes again = {0};
        plan_encode(&plan, &again);
        EXPECT(again.length == length - reader.left && !memcmp(again.data, data, again.length));
        bytes_free(&again);
    }
    plan_free(&plan);
    free(copy);
    return !reader.has_failed;
}

static void check_plans(uint64_t *state) {
    struct bytes bytes = sample_plan();
    EXPECT(bytes.length > 0);
    for (size_t length = 0; length <= bytes.length; length++)
        EXPECT_EQUAL(is_plan(bytes.data, length), length == bytes.length);
    for (int i = 0; i < 2000; i++) {
        char *victim = &bytes.data[random_next(state) % bytes.length], original = *victim;
        *victim = (char)random_next(state);
        is_plan(bytes.data, bytes.length);
        *victim = original;
    }
    bytes_free(&bytes);
}

static void check_messages(void) {
    struct bytes bytes = {0};
    struct message message;
    bytes_add_message(&bytes, &(struct message){MESSAGE_DATA, 1, 2, 3, 4, 5, "hello"});
    for (size_t length = 0; length < bytes.length; length++)
        EXPECT_EQUAL(message_parse(bytes.data, length, &message), MESSAGE_INCOMPLETE);
    EXPECT_EQUAL(message_parse(bytes.data, bytes.length, &message), bytes.length);
    EXPECT(message.rank == 3 && message.length == 5 && !memcmp(message.payload, "hello", 5));
    bytes.data[bytes.length - 1] = '!';
    EXPECT_EQUAL(message_parse(bytes.data, bytes.length, &message), MESSAGE_GARBLED);
    memset(bytes.data + offsetof(struct message, length), 0xff, sizeof message.length);
    EXPECT_EQUAL(message_parse(bytes.data, bytes.length, &message), MESSAGE_GARBLED);
    bytes_free(&bytes);
}

/* The library's own reader, which real launchers have tested, must find the same hosts. */
static void check_process_mapping(uint64_t *state) {
    enum { MOST = 60 };
    int32_t host_of[MOST];
    uint64_t found[MOST];
    int size = (int)random_between(state, 1, MOST), each = (int)random_between(state, 1, 4);
    int hosts = (int)random_between(state, 1, 5);
    for (int rank = 0; rank < size; rank++)
        host_of[rank] = random_next(state) % 20 ? rank / each % hosts : 0;
    char text[KIB];
    EXPECT(process_mapping_write(host_of, size, text, sizeof text));
    EXPECT(layout_parse_mapping(text, size, found));
    for (int rank = 0; rank < size; rank++) {
        int leader = 0;
        while (host_of[leader] != host_of[rank]) leader++;
        EXPECT_EQUAL(found[rank], host_of[rank]);
        EXPECT_EQUAL(layout_leader_in_mapping(text, size, rank), leader);
    }
    EXPECT(!process_mapping_write(host_of, size, text, strlen(text)));
}

static void check_peers(void) {
    uint64_t labels[6] = {0};
    int leader;
    const char *bad[] = {"", "1,", "1,6", "-1", "1-3", "1,,2"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        EXPECT_EQUAL(layout_parse_peers(bad[i], 6, &leader, labels), 0);
        EXPECT_EQUAL(leader, LEADER_UNKNOWN);
    }
    EXPECT_EQUAL(layout_parse_peers("5,0,2", 6, &leader, labels), 3);
    EXPECT_EQUAL(leader, 0);
    EXPECT_EQUAL(layout_parse_peers("4,3", 6, &leader, labels), 2);
    EXPECT_EQUAL(leader, 3);
    EXPECT(!memcmp(labels, (uint64_t[]){1, 0, 1, 4, 4, 1}, sizeof labels));
}

int main(void) {
    uint64_t state = random_seed();
    check_hosts();
    for (int i = 0; i < 2000; i++) check_damaged_hosts(&state);
    for (int i = 0; i < 2000; i++) check_process_mapping(&state);
    check_peers();
    check_plans(&state);
    check_messages();
    return 0;
}
