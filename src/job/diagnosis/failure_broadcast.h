/* The failure broadcast: notices that must reach every rank, even if its author dies.
 *
 * Tutti's mpiexec puts all notices in one order, and each host's agent copies them to node
 * memory. So every rank reads the same deaths, revocations and decisions in the same order, and a
 * rank's death comes after all that it posted. */
#pragma once

#include "job/process/process.h"

enum notice_kind {
    NOTICE_DEATH,      /* number: the rank; only mpiexec --with-ft posts these */
    NOTICE_REVOCATION, /* of `context` */
    NOTICE_DECISION,   /* of the agreement that is under way on `context` */
};

struct failure_notice {
    uint64_t context, value;
    int32_t kind, number;
};

/* The lowest bit of a rank's `further_lanes`. It takes the rank's waits and tests off their
 * shortest path, so that no other test is needed there. */
enum { LANES_HAVE_NOTICES = 1 };

static inline bool notice_is_for_ranks_to_post(const struct failure_notice *notice) {
    return notice->kind == NOTICE_REVOCATION || notice->kind == NOTICE_DECISION;
}

/* For the agent. Wakes the host's ranks. */
void notice_append(struct node_header *memory, const struct failure_notice *notice);

/* How far this process has got. One thread at a time may advance it. */
extern struct notice_reader {
    _Atomic int64_t read;
    _Atomic int deaths;
    _Atomic int settled_deaths; /* whose every consequence has been drawn */
} notice_reader;

/* Copies the oldest notice that has not been read, if there is one. */
bool notice_peek(struct failure_notice *notice);

/* Whether some wait may yet be ended by news that this process has not acted on. */
bool notice_is_outstanding(void);

/* Its place among the deaths that this process has read of, from 1; or else 0. */
static inline int process_death_number(process_t process) {
    int known = notice_reader.deaths;
    if (likely(!known) || process < 0 || process >= job.size) return 0;
    int number = node_memory->ranks[process].death_number;
    return number <= known ? number : 0;
}

static inline bool process_is_dead(process_t process) { return process_death_number(process); }
