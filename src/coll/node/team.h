/* A team is some ranks of one host that run collectives through shared slots, with no messages.
 * In its calls, ranks and roots are member numbers. Every member must run the same calls in the
 * same order. Running, queueing, starting and closing need the lane locked. */
#pragma once

#include "base/list.h"
#include "coll/signature.h"
#include "core/lane.h"
#include "job/job.h"

struct team;
struct comm;

/* One member reserves the slots and tells the others the result: an offset in node memory, or 0
 * when the host's supply is used up. */
int64_t team_reserve(int size);

/* Each member then calls team_open, or team_decline if the team will not be used. The slots
 * serve any later team once all have declined or closed. Nothing here waits.
 * team_open fails only for want of memory, and then counts as declining. `splits` are those of
 * levels_find_splits, or 0. */
int team_open(int64_t slots, const process_t *members, int size, unsigned splits, struct comm *comm,
              struct team **opened);
void team_decline(int64_t slots, int size);
void team_close(struct team *team); /* with no run queued */

/* At the end of communication. Fails if the members of any team, open or closed, have turned out to
 * differ in their last calls. */
int teams_sign_off(void);

/* Whether teams of this size can run the call. Every member gets the same answer. They run all
 * but the neighbourhood collectives, unless one reduction unit is larger than a slot or
 * the team is too large for a v form. */
bool team_can_run(int size, const struct coll_call *call);
int64_t team_largest_unit(int size);

enum run_stage {
    RUN_NEW,
    RUN_POSTING,
    RUN_READING,
    RUN_READING_SLICES,
    RUN_RECLAIMING,
    RUN_VOTING,
    RUN_COUNTING
};

enum { NO_DISSENTER = -1 };

/* A call in progress. The caller fills in the first four fields. */
struct team_run {
    const struct coll_call *call;
    /* May free the run, and schedule a task, but must not communicate or close the team. */
    void (*on_complete)(struct team_run *run);
    process_t *culprit; /* unless NULL: kept at a finished process that holds the run up, if any */
    struct signature signature; /* of the program's call, of which this may be a part */
    int error;
    process_t awaited; /* whom the run is waiting for */

    struct list link;
    bool started, has_begun, is_short;
    bool may_watch;    /* it blocks, and has yet to watch a post in vain */
    bool awaits_post;  /* or else the end of a step */
    bool is_unanimous; /* see vote.h */
    enum run_stage stage;
    int member, level;
    int dissenter; /* a member whose earlier calls were not the same, or NO_DISSENTER */
    int64_t lent;  /* the offset of the buffer that this member posts in place, or 0 */
    int64_t total, piece, position; /* of the largest block, in bytes */
};

/* Runs a call to its end, after those already queued. */
int team_run(struct team *team, const struct coll_call *call, struct signature signature);

/* Queueing fixes the run's place in the team's order; starting says that its input is ready.
 * Neither waits, though on_complete may run before team_start returns. */
void team_queue(struct team *team, struct team_run *run);
void team_start(struct team *team, struct team_run *run);
