#include "coll/node/slots.h"

_Static_assert(sizeof(struct post) == CACHE_LINE, "a post is one cache line");

bool slots_await_done(struct team *team, struct team_run *run, uint64_t step) {
    uint64_t lowest = team->step - 1;
    for (int member = 0; member < team->size; member++) {
        if (member == team->me) continue;
        /* Acquire: pairs with slots_end_step. */
        uint64_t done =
            atomic_load_explicit(&team->block->members[member].done, memory_order_acquire);
        if (step_is_before(done, step)) {
            slots_note_awaited(team, run, member);
            return false;
        }
        if (step_is_before(done, lowest)) lowest = done;
    }
    team->others_done = lowest;
    return true;
}

/* Data is laid end to end through the banks. Only entering a bank can need a wait. */
char *slots_claim_bank_space(struct team *team, struct team_run *run, uint64_t step,
                             int64_t bytes) {
    uint64_t place = (uint64_t)(team->next_free - team->banks);
    if (place % BANK_BYTES + (uint64_t)bytes > BANK_BYTES) place += BANK_BYTES - place % BANK_BYTES;
    place %= MEMBER_DATA_BYTES;
    uint64_t *last_step = &team->bank_last_step[place / BANK_BYTES];
    if (place % BANK_BYTES == 0 && slots_may_be_in_use(team, *last_step, step) &&
        !slots_await_done(team, run, *last_step))
        return NULL;
    *last_step = step;
    team->claimed = team->banks + (int64_t)place;
    team->next_free = team->claimed + round_up(bytes, LINE_PAIR);
    return node_memory_at(team->claimed);
}

void slots_wake_members(const struct team *team) {
    for (int member = 0; member < team->size; member++) {
        struct node_rank *rank = &node_memory->ranks[team->processes[member]];
        if (member != team->me && doorbell_is_armed(rank) &&
            team->block->members[member].awaited == team->me)
            doorbell_wake(rank);
    }
}
