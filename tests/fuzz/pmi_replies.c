/* What another launcher says in PMI. */
#include "base/settings.h"
#include "fuzz/fuzz.h"
#include "job/foreign/layout.h"
#include "job/foreign/pmi_wire.h"

#include <sys/socket.h>
#include <unistd.h>

enum { RANKS = 13 };

void fuzz_prepare(void) {
    REQUIRE(!settings_load());
    fuzz_add_text("cmd=get_result rc=0 msg=success value=(vector,(0,2,4),(2,1,3))\n");
    fuzz_add_text("cmd=barrier_out rc=0\ncmd=get_result  value=(vector,(0,1,1))\n");
}

static bool read_mapping(const char *text) {
    uint64_t *labels = memset(allocate(RANKS, sizeof *labels), 0xff, RANKS * sizeof *labels);
    bool is_accepted = layout_parse_mapping(text, RANKS, labels);
    for (int rank = 0; is_accepted && rank < RANKS; rank++) REQUIRE(labels[rank] != UINT64_MAX);
    for (int rank = 0; rank < RANKS; rank++) {
        int first = 0;
        while (labels[first] != labels[rank]) first++;
        REQUIRE(layout_leader_in_mapping(text, RANKS, rank) ==
                (is_accepted ? first : LEADER_UNKNOWN));
    }
    free(labels);
    return is_accepted;
}

bool fuzz_run(const char *input, size_t length) {
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    REQUIRE(write(ends[0], input, length) == (ssize_t)length);
    close(ends[0]);
    pmi_wire_open(ends[1]);
    struct pmi_line line;
    bool is_accepted =
        !pmi_wire_receive("get_result", &line) && read_mapping(pmi_line_value(&line, "value"));
    pmi_wire_await_barrier(INT64_MAX);
    pmi_wire_close();
    return is_accepted;
}
