/* Asking this host's ranks what they wait for (see job/diagnosis/probe_answer.h), and telling the
 * root. */
#pragma once

#include "job/diagnosis/probe_answer.h"
#include "mpiexec/ranks/launch.h"

/* What a host's answers add up to. Snapshots follow it in a message, if details were asked for. */
struct tally {
    uint32_t rank_count;
    uint32_t busy_count;  /* ranks that may yet act by themselves */
    uint64_t idle_count;  /* ranks that have only polled or waited, or have ended */
    uint64_t stuck_count; /* threads that only other ranks can help */
    uint64_t fingerprint; /* of their doorbells and packet counts */
    uint64_t packet_balance;
    struct fence_counts fences; /* the least of any rank */
};

static inline struct tally tally_of_none(void) {
    return (struct tally){.fences = {UINT32_MAX, UINT32_MAX}};
}

static inline void tally_add_fences(struct tally *tally, struct fence_counts fences) {
    tally->fences.begun = (uint32_t)min64(tally->fences.begun, fences.begun);
    tally->fences.ended = (uint32_t)min64(tally->fences.ended, fences.ended);
}

/* A quick look, which spares most jobs every question. */
bool probe_finds_all_asleep(struct launch *launch);

/* Drops any earlier question. */
void probe_begin(struct launch *launch, uint32_t question);
void probe_take_answer(struct launch *launch, int local_index, struct probe_answer *answer);

/* For when its process has ended. */
void probe_forget_rank(int local_index);

/* Ends the probe if that is due, and returns when to call it again. */
int64_t probe_advance(int64_t now);
