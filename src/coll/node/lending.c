#include "coll/node/lending.h"

#include "base/error.h"
#include "coll/node/slots.h"
#include "job/memory/heap.h"

enum { LENDING_ROUND = 32 }; /* calls, of which the first goes through the banks to time them */

/* Readers can take a buffer in node memory where it lies, unless the call overwrites it, or limits
 * might keep them from mapping it. After a failure, nobody would wait for them. */
NOINLINE void lending_consider(struct team *team, struct team_run *run, const struct blocks *side,
                               bool split) {
    if (side->varying || !buffer_is_dense(&side->first) || job.survives_deaths ||
        buffer_bytes(&side->first) < run->total)
        return;
    int64_t offset =
        heap_offset_of(buffer_start(&side->first), (split ? team->size : 1) * run->total);
    if (!offset || team->block->has_limits) return;
    /* Between cores that share no cache, streaming stores and a second copy are faster. */
    if (job.crowded || (team->lendable_calls++ % LENDING_ROUND && !team->chooser.streaming))
        run->lent = offset;
}

bool lending_post(struct team *team, struct team_run *run, int64_t bytes, int64_t stride) {
    if (!slots_claim(team, run, team->step, 0)) return false;
    struct post *post = slots_post(team, team->me, team->step);
    post->offset = run->lent + run->position;
    post->stride = stride;
    post->lent_bytes = bytes - run->position;
    slots_publish(team, team->stamp, 0);
    return true;
}

NOINLINE bool lending_reclaim(struct team *team, struct team_run *run) {
    if (run->stage != RUN_RECLAIMING) slots_end_step(team);
    run->stage = RUN_RECLAIMING;
    return slots_await_done(team, run, team->step - 1);
}

/* The stores come before the program's next to its buffer, and a reader looks after its last read.
 */
NOINLINE void lending_end(struct team *team, struct team_run *run) {
    struct team_block *block = team->block;
    if (run->error && run->lent) {
        block->withdrawal_class = error_class_of(run->error);
        block->withdrawal_step = team->step | (CALL_STEPS - 1);
    }
    atomic_thread_fence(memory_order_seq_cst);
    uint64_t withdrawal = block->withdrawal_step;
    if (!run->error && withdrawal && !step_is_before(withdrawal, team->step))
        run->error = error_new(block->withdrawal_class,
                               "another rank gave up this collective before its data was read");
}
