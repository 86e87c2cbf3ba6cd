#include "mpiexec/agents/rounds.h"

#include "base/error.h"
#include "job/diagnosis/failure_broadcast.h"
#include "job/machine/machine.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"
#include "mpiexec/verdict.h"

#include <string.h>
#include <unistd.h>

enum { MOST_ROUNDS_AHEAD = 1024 };

struct rounds {
    struct round *oldest;
    int made_count, unretired_count;
    struct progress {
        int rounds_left_behind;
        bool is_retired;
        int exit_code;
    } ranks[];
};

static bool is_followed(const struct launch *launch, int rank) {
    return tree_is_root() || launch_has_rank(launch, rank);
}

void rounds_open(struct launch *launch) {
    size_t rank_count = (size_t)launch->plan.rank_count;
    launch->rounds = must_allocate(1, sizeof(struct rounds) + rank_count * sizeof(struct progress));
    launch->rounds->unretired_count = tree_is_root() ? (int)rank_count : launch->local_count;
}

static void mark_ended(struct round *round, int rank, bool is_abrupt) {
    enum rank_stage stage = is_abrupt ? STAGE_GONE : STAGE_EXITED;
    if (round->memory->ranks[rank].stage < stage) node_memory_set_stage(round->memory, rank, stage);
}

/* At the root, which so puts all of a round's notices in one order. */
static void publish(struct launch *launch, struct round *round,
                    const struct failure_notice *notice) {
    struct message message = launch_message(launch, MESSAGE_FAILURE_NOTICE, 0, round->number);
    message.payload = (const char *)notice;
    message.length = sizeof *notice;
    if (launch->host_of) tree_send_down(EVERY_AGENT, message);
    notice_append(round->memory, notice);
}

static void round_release(struct launch *launch, struct round *round, int rank,
                          enum departure departure) {
    bool is_abrupt = departure == DEPARTURE_ABRUPT, is_news = departure != DEPARTURE_FINALIZED;
    enum message_kind news = is_abrupt ? MESSAGE_GONE : MESSAGE_EXITED;
    if (is_news) mark_ended(round, rank, is_abrupt);
    if (is_news && tree_is_root() && launch->host_of)
        tree_send_down(EVERY_AGENT, launch_message(launch, news, rank, round->number));
    if (is_abrupt && tree_is_root() && launch->plan.survives_deaths)
        publish(launch, round, &(struct failure_notice){.kind = NOTICE_DEATH, .number = rank});
    round->unfinished--;
    fence_excuse(&round->fence, rank);
}

static struct round *round_create(struct launch *launch) {
    const struct plan *plan = &launch->plan;
    struct round *round = must_allocate(1, sizeof *round);
    struct job_layout layout = {plan->rank_count, launch->host_of, launch->this_host};
    int error = node_memory_create(layout, &round->memory_file);
    if (!error) error = node_memory_map(round->memory_file, &round->memory);
    if (error) errx(EXIT_FAILURE, "%s", error_message(error));
    machine_share(round->memory, round->memory_file);
    round->number = launch->rounds->made_count++;
    round->memory->survives_deaths = plan->survives_deaths;
    round->memory->is_profiled = plan->is_profiled;
    round->memory->trace_capacity = plan->trace_capacity;
    /* Every host must reach the same values, and no two rounds may. */
    uint64_t offset = (uint64_t)round->number * 0x9e3779b97f4a7c15;
    round->key = plan->key + offset;
    for (int i = 0; i < 2; i++) round->memory->secret[i] = plan->secret[i] + offset;
    round->fence = fence_create(launch, round->number, round->memory);
    round->directory =
        (struct directory){launch, round->number, round->memory, .memory_file = round->memory_file};
    for (int rank = 0; rank < plan->rank_count; rank++) {
        if (!is_followed(launch, rank)) continue;
        round->unfinished++;
        fence_expect(&round->fence, rank);
        if (launch->rounds->ranks[rank].is_retired)
            round_release(launch, round, rank, DEPARTURE_ABRUPT);
    }
    return round;
}

void rounds_adopt(struct launch *launch, int memory_file) {
    struct round *round = launch->rounds->oldest = must_allocate(1, sizeof *round);
    round->memory_file = memory_file;
    int error = node_memory_map(memory_file, &round->memory);
    if (error) errx(EXIT_FAILURE, "%s", error_message(error));
    round->number = launch->rounds->made_count++;
    round->unfinished = launch->rounds->unretired_count;
    round->fence = fence_create(launch, round->number, round->memory);
    round->directory =
        (struct directory){launch, round->number, round->memory, .memory_file = memory_file};
}

/* NULL if the round is over on this host. */
static struct round *round_numbered(struct launch *launch, int number) {
    struct round **link = &launch->rounds->oldest;
    for (; *link || launch->rounds->made_count <= number; link = &(*link)->next) {
        if (!*link) *link = round_create(launch);
        if ((*link)->number == number) break;
    }
    return *link;
}

static void free_finished_rounds(struct rounds *rounds) {
    while (rounds->oldest && !rounds->oldest->unfinished) {
        struct round *round = rounds->oldest;
        rounds->oldest = round->next;
        fence_free(&round->fence);
        directory_free(&round->directory);
        node_memory_unmap(round->memory);
        close(round->memory_file);
        free(round);
    }
}

struct round *rounds_current(struct launch *launch, int rank) {
    return round_numbered(launch, launch->rounds->ranks[rank].rounds_left_behind);
}

void rounds_leave(struct launch *launch, int rank, enum departure departure) {
    tree_send_up(launch_message(launch, MESSAGE_LEFT, rank, (int)departure));
    round_release(launch, rounds_current(launch, rank), rank, departure);
    launch->rounds->ranks[rank].rounds_left_behind++;
    free_finished_rounds(launch->rounds);
}

static void check_for_survivors(const struct launch *launch) {
    const struct progress *ranks = launch->rounds->ranks;
    for (int rank = 0; rank < launch->plan.rank_count; rank++)
        if (!ranks[rank].exit_code) return;
    verdict_record(VERDICT_FAILED_LATE, ranks->exit_code,
                   "no rank survived; rank 0 ended with code %d", ranks->exit_code);
}

void rounds_retire(struct launch *launch, int rank, int exit_code) {
    tree_send_up(launch_message(launch, MESSAGE_RETIRED, rank, exit_code));
    struct progress *progress = &launch->rounds->ranks[rank];
    progress->is_retired = true;
    progress->exit_code = exit_code;
    launch->rounds->unretired_count--;
    if (tree_is_root() && rounds_are_over(launch)) check_for_survivors(launch);
    for (struct round *round = launch->rounds->oldest; round; round = round->next)
        if (round->number >= progress->rounds_left_behind)
            round_release(launch, round, rank, DEPARTURE_ABRUPT);
    free_finished_rounds(launch->rounds);
}

void rounds_abandon(struct launch *launch, int waiter, int rank, const char *wait) {
    if (rank < 0 || rank >= launch->plan.rank_count) return;
    if (!tree_is_root()) {
        /* Only the root knows what became of the rank. The waiter's exit is no further news. */
        struct bytes text = {(char *)wait, .length = strlen(wait) + 1};
        tree_send_up(message_with(launch_message(launch, MESSAGE_ABANDONED, waiter, rank), text));
        return;
    }
    const struct round *round = rounds_current(launch, waiter);
    const struct progress *progress = &launch->rounds->ranks[rank];
    const char *deed = round->memory->ranks[rank].stage != STAGE_GONE ? "called MPI_Finalize"
                       : progress->rounds_left_behind > round->number
                           ? "exited without calling MPI_Finalize"
                           : "exited without calling MPI_Init";
    verdict_record(VERDICT_DEATH, progress->exit_code ? progress->exit_code : EXIT_FAILURE,
                   "rank %d %s, but rank %d is still waiting for it%s", rank, deed, waiter, wait);
}

static bool read_notice(const void *bytes, size_t length, struct failure_notice *notice) {
    return length == sizeof *notice && memcpy(notice, bytes, length);
}

bool rounds_post(struct launch *launch, int rank, const void *bytes, size_t length) {
    struct failure_notice notice;
    if (!read_notice(bytes, length, &notice) || !notice_is_for_ranks_to_post(&notice)) return false;
    struct message message = launch_message(launch, MESSAGE_POST, rank, 0);
    if (tree_is_root())
        publish(launch, rounds_current(launch, rank), &notice);
    else
        tree_send_up(message_with(message, (struct bytes){(char *)bytes, .length = length}));
    return true;
}

static bool take_notice(struct round *round, const struct message *message) {
    struct failure_notice notice;
    if (!read_notice(message->payload, message->length, &notice)) return false;
    bool is_death = notice.kind == NOTICE_DEATH && notice.number >= 0 &&
                    notice.number < round->memory->rank_count;
    if (!is_death && !notice_is_for_ranks_to_post(&notice)) return false;
    notice_append(round->memory, &notice);
    return true;
}

int rounds_first_retired(const struct launch *launch) {
    if (launch->rounds->unretired_count == launch->plan.rank_count) return -1;
    for (int rank = 0; rank < launch->plan.rank_count; rank++)
        if (launch->rounds->ranks[rank].is_retired) return rank;
    return -1;
}

bool rounds_are_over(const struct launch *launch) { return !launch->rounds->unretired_count; }

static bool take_from_agent(struct launch *launch, const struct message *message) {
    int rank = message->rank;
    if (launch_has_rank(launch, rank) || launch->rounds->ranks[rank].is_retired) return false;
    switch (message->kind) {
    case MESSAGE_ARRIVED: return fence_take_arrivals(&rounds_current(launch, rank)->fence, message);
    case MESSAGE_POST: return rounds_post(launch, rank, message->payload, message->length);
    case MESSAGE_ADDRESS: return directory_take(&rounds_current(launch, rank)->directory, message);
    case MESSAGE_ADDRESS_WANTED:
        return directory_look_up(&rounds_current(launch, rank)->directory, rank, message->number);
    case MESSAGE_LEFT:
        if (message->number < 0 || message->number >= DEPARTURE_COUNT) return false;
        rounds_leave(launch, rank, (enum departure)message->number);
        return true;
    case MESSAGE_RETIRED: rounds_retire(launch, rank, message->number & 0xff); return true;
    case MESSAGE_ABANDONED: {
        struct reader reader = reader_of(message);
        rounds_abandon(launch, rank, message->number, reader_text(&reader));
        return true;
    }
    default: return false;
    }
}

static bool take_from_root(struct launch *launch, const struct message *message) {
    bool is_end = message->kind == MESSAGE_GONE || message->kind == MESSAGE_EXITED;
    if (!is_end && message->kind != MESSAGE_FENCE_OVER && message->kind != MESSAGE_FAILURE_NOTICE &&
        message->kind != MESSAGE_ADDRESS_FOUND)
        return false;
    if (rounds_are_over(launch)) return true;
    if (message->number > launch->rounds->made_count + MOST_ROUNDS_AHEAD) return false;
    struct round *round = round_numbered(launch, message->number);
    if (!round) return true;
    if (message->kind == MESSAGE_ADDRESS_FOUND) return directory_take(&round->directory, message);
    if (message->kind == MESSAGE_FAILURE_NOTICE) return take_notice(round, message);
    if (is_end)
        mark_ended(round, message->rank, message->kind == MESSAGE_GONE);
    else
        fence_let_ranks_pass(&round->fence);
    return true;
}

bool rounds_take(struct launch *launch, const struct message *message) {
    return tree_is_root() ? take_from_agent(launch, message) : take_from_root(launch, message);
}
