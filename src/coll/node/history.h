/* Finding out that a team's members have made different calls.
 *
 * Each member keeps a digest of all its calls' signatures, and stamps its posts with it. So a
 * reader that finds its own stamp knows that the writer has made the same calls, even those in
 * which neither heard from the other. Each member also lists its latest calls in its slots, where
 * only the search for a mismatch reads them. Once any call has failed, the members' digests may
 * differ for good, and only the current call is compared. */
#pragma once

#include "coll/node/slots.h"

static inline struct listed_call *history_entry(const struct team *team, int member,
                                                uint32_t number) {
    return &team->block->members[member].calls[number % LISTED_CALLS];
}

static inline uint32_t history_call_number(const struct team *team) {
    return (uint32_t)(team->step / CALL_STEPS);
}

/* At the start of a call. Stamps are even, which leaves a bit for a post's own use. */
static inline void history_begin_call(struct team *team, const struct team_run *run) {
    struct signature signature = run->signature;
    struct listed_call *entry = history_entry(team, team->me, history_call_number(team));
    atomic_store_explicit(&entry->bytes, signature.bytes, memory_order_relaxed);
    /* Release: whoever sees the number sees the size. */
    atomic_store_explicit(&entry->number_and_name,
                          (uint64_t)history_call_number(team) << 32 | (uint32_t)signature.name,
                          memory_order_release);
    team->stamp = team->stamp * GOLDEN_RATIO + ((uint64_t)signature.bytes << 24) +
                  2 * (uint64_t)signature.name;
}

COLD void history_note_dissent(const struct team *team, struct team_run *run, int member);

/* For a member's post in this step. Fails the run if this very call differs. */
static inline void history_check_stamp(const struct team *team, struct team_run *run, int member,
                                       uint64_t stamp) {
    if (unlikely(stamp != team->stamp)) history_note_dissent(team, run, member);
}

/* Whether the member has posted in this step. */
static ALWAYS_INLINE bool history_await_post(const struct team *team, struct team_run *run,
                                             int member) {
    /* After the acquiring load, the compiler would have to work this address out again. */
    const struct post *post = slots_post(team, member, team->step);
    if (!slots_await_post(team, run, member)) return false;
    history_check_stamp(team, run, member, post->stamp);
    return true;
}

/* At the end of a call that has failed or met dissent. Fails it if an earlier call differed. */
COLD void history_judge_call(struct team *team, struct team_run *run);

/* Fails the run if the member that it waits for is in another call, or has given this one up. */
COLD void history_check_awaited(const struct team *team, struct team_run *run);

/* After a member's last call. Of two neighbours, the later to sign off compares their calls. */
int history_sign_off(struct team *team);
