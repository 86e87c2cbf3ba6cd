#include "coll/node/slots.h"

_Static_assert(sizeof(struct post) == CACHE_LINE, "a post is one cache line");

/* Small pieces let readers start early; when ranks share cores, each step costs a switch. */
NOINLINE int64_t slots_choose_piece(int64_t wanted, int parts, int64_t unit, bool is_exchange) {
    enum { ONE_WAY_PIECE = 16 * KIB, EXCHANGE_PIECE = 64 * KIB };
    int64_t most = slots_largest_part(parts);
    if (!job.crowded) most = min64(most, is_exchange ? EXCHANGE_PIECE : ONE_WAY_PIECE);
    return min64(round_up(wanted, unit), most - most % unit);
}

bool slots_await_done(struct team *team, struct team_run *run, uint64_t step) {
    uint64_t lowest = team->step - 1;
    for (int member = 0; member < team->size; member++) {
        if (member == team->me) continue;
        /* Acquire: pairs with slots_end_step. */
        uint64_t done =
            atomic_load_explicit(&team->block->members[member].done, memory_order_acquire);
        if (step_is_before(done, step)) {
            slots_note_awaited(team, run, member, false);
            return false;
        }
        if (step_is_before(done, lowest)) lowest = done;
    }
    team->others_done = lowest;
    return true;
}

/* A writer that is many calls ahead waits until several posts are free. Right behind its readers,
 * it would take from them the lines that they are about to read. */
bool slots_await_posts(struct team *team, struct team_run *run, uint64_t last_use) {
    uint64_t lead = POST_COUNT / 4 * (uint64_t)CALL_STEPS;
    bool is_far_ahead = step_is_before(last_use + 2 * lead, team->step);
    return slots_await_done(team, run, is_far_ahead ? last_use + lead : last_use);
}

/* Where a post of this size goes after those before it. Short posts use only the start of each
 * bank, which keeps them to a few pages; their lines are taken early, so reuse costs them nothing.
 * With levels, long and short posts alternate, and entering a bank reads from every domain. */
static int64_t place_for(const struct team *team, int64_t next_free, int64_t room) {
    enum { SHORT_POSTS_PER_BANK = 12 };
    int64_t used = (int64_t)((uint64_t)(next_free - team->banks) % BANK_BYTES);
    bool is_short = room <= SHORT_POST_BYTES && team->levels.count == 1;
    int64_t limit = is_short ? SHORT_POSTS_PER_BANK * room : BANK_BYTES;
    if (used + room > limit) next_free += BANK_BYTES - used;
    return next_free == team->banks_end ? team->banks : next_free;
}

/* A small team pays for its pages at its first long post, so that later calls take a steady time.
 * A large one has too many for that: a member waits until it has filled a bank, and maps no
 * other's. */
static NOINLINE void touch_banks(struct team *team, uint64_t place) {
    bool is_small = team->size <= NODE_FEW_RANKS;
    if (!is_small && place < BANK_BYTES) return;
    region_touch(slots_at(team, team->banks), team_member_bytes(team->size));
    team->are_banks_touched = true;
    if (!is_small) return;
    team->mapped |= (uint8_t)(1 << team->me);
    team->block->touched |= (uint8_t)(1 << team->me);
}

void slots_map_touched_banks(struct team *team) {
    unsigned news = team->block->touched & ~(unsigned)team->mapped;
    for (team->mapped |= (uint8_t)news; news; news &= news - 1) {
        int64_t bytes = team_member_bytes(team->size);
        int64_t banks = team->banks + (__builtin_ctz(news) - team->me) * bytes;
        region_touch_to_read(slots_at(team, banks), bytes);
    }
}

/* Data is laid end to end through the banks. Only entering a bank can need a wait. */
char *slots_claim_bank_space(struct team *team, struct team_run *run, uint64_t step,
                             int64_t bytes) {
    int64_t room = round_up(bytes, LINE_PAIR), start = place_for(team, team->next_free, room);
    uint64_t place = (uint64_t)(start - team->banks);
    uint64_t *last_step = &team->bank_last_step[place / BANK_BYTES];
    if (place % BANK_BYTES == 0) {
        if (slots_may_be_in_use(team, *last_step, step) && !slots_await_done(team, run, *last_step))
            return NULL;
    }
    if (room > SHORT_POST_BYTES && !team->are_banks_touched) touch_banks(team, place);
    *last_step = step;
    team->claimed = start;
    team->next_free = place_for(team, start + room, room);
    return slots_at(team, start);
}

/* Those who are woken too early ask again before they next sleep. */
void slots_wake_members(const struct team *team) {
    team->block->members[team->me].has_sleepers = false;
    for (int member = 0; member < team->size; member++) {
        struct node_rank *rank = process_shown(team->processes[member]);
        if (member != team->me && doorbell_is_armed(rank) &&
            team->block->members[member].awaited == team->me)
            doorbell_wake(rank);
    }
}

const char *slots_lent_data(const struct post *post) {
    const char *data = region_view(post->offset, post->lent_bytes);
    if (!data) job_fail(node_memory_refuse_mapping(post->offset + post->lent_bytes));
    return data;
}
