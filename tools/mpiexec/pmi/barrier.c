#include "mpiexec/pmi/barrier.h"

#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"
#include "mpiexec/ranks/ranks.h"
#include "mpiexec/verdict.h"

#include <search.h>
#include <string.h>

struct barrier {
    void *pairs;       /* a tree of keys, each followed by its value */
    struct bytes news; /* pairs that the root, or at the root the other hosts, have yet to get */
    int arrived_count, waiter;
};

static struct barrier *barrier_of(struct launch *launch) {
    if (!launch->barrier) launch->barrier = must_allocate(1, sizeof *launch->barrier);
    return launch->barrier;
}

static int compare_keys(const void *a, const void *b) { return strcmp(a, b); }

static void store(struct barrier *barrier, const char *key, const char *value) {
    char *pair = must_format("%s%c%s", key, '\0', value);
    char **found = must_exist(tsearch(pair, &barrier->pairs, compare_keys));
    if (*found != pair) free(*found);
    *found = pair;
}

void barrier_put(struct launch *launch, const char *key, const char *value) {
    struct barrier *barrier = barrier_of(launch);
    store(barrier, key, value);
    if (!launch->host_of) return;
    bytes_add_text(&barrier->news, key);
    bytes_add_text(&barrier->news, value);
}

const char *barrier_get(struct launch *launch, const char *key) {
    char **found = tfind(key, &barrier_of(launch)->pairs, compare_keys);
    return found ? *found + strlen(key) + 1 : NULL;
}

void barrier_arrive(struct launch *launch, int rank) {
    struct barrier *barrier = barrier_of(launch);
    if (!tree_is_root()) {
        tree_send_up(
            message_with(launch_message(launch, MESSAGE_PMI_ARRIVED, rank, 0), barrier->news));
        return bytes_free(&barrier->news);
    }
    barrier->waiter = rank;
    if (++barrier->arrived_count < launch->plan.rank_count) return;
    barrier->arrived_count = 0;
    tree_send_down(EVERY_AGENT,
                   message_with(launch_message(launch, MESSAGE_PMI_OVER, 0, 0), barrier->news));
    bytes_free(&barrier->news);
    ranks_end_barrier(launch);
}

bool barrier_take(struct launch *launch, const struct message *message) {
    if (tree_is_root() != (message->kind == MESSAGE_PMI_ARRIVED)) return false;
    for (struct reader reader = reader_of(message); reader.left;) {
        const char *key = reader_text(&reader), *value = reader_text(&reader);
        if (reader.has_failed) return false;
        if (tree_is_root())
            barrier_put(launch, key, value);
        else
            store(barrier_of(launch), key, value);
    }
    if (tree_is_root())
        barrier_arrive(launch, message->rank);
    else
        ranks_end_barrier(launch);
    return true;
}

void barrier_check(const struct launch *launch) {
    int gone =
        launch->barrier && launch->barrier->arrived_count ? rounds_first_retired(launch) : -1;
    if (gone >= 0)
        verdict_record(VERDICT_DEATH, EXIT_FAILURE,
                       "rank %d has exited, but the MPI library of rank %d is still waiting for it",
                       gone, launch->barrier->waiter);
}
