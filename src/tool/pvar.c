#include "tool/pvar.h"

#include "coll/usage.h"

#include <stdio.h>

#define IN_EACH_LANE(field) .first_word = &lanes[0].field, sizeof *lanes

static const struct pvar of_lanes[] = {
    {{"tutti_posted_receives", "Receives that wait in the queue for a message.", TOPIC_MESSAGES},
     MPI_T_PVAR_CLASS_LEVEL,
     IN_EACH_LANE(posted.length),
     true},
    {{"tutti_unexpected_messages", "Messages that wait in the queue for a receive.",
      TOPIC_MESSAGES},
     MPI_T_PVAR_CLASS_LEVEL,
     IN_EACH_LANE(unexpected.length),
     true},
    {{"tutti_unexpected_bytes", "The memory that counts against TUTTI_UNEXPECTED_LIMIT.",
      TOPIC_MESSAGES},
     MPI_T_PVAR_CLASS_LEVEL,
     IN_EACH_LANE(unexpected_bytes)},
    {{"tutti_shared_memory_bytes_sent", "Message data sent to ranks on this host.", TOPIC_MESSAGES},
     MPI_T_PVAR_CLASS_AGGREGATE,
     IN_EACH_LANE(port.shm_traffic.sent)},
    {{"tutti_shared_memory_bytes_fetched", "Message data read from the memory of busy senders.",
      TOPIC_MESSAGES},
     MPI_T_PVAR_CLASS_AGGREGATE,
     IN_EACH_LANE(port.shm_traffic.fetched)},
    {{"tutti_network_bytes_sent", "Data sent or written to other hosts.", TOPIC_NETWORK},
     MPI_T_PVAR_CLASS_AGGREGATE,
     IN_EACH_LANE(port.network_traffic.sent)},
    {{"tutti_network_bytes_fetched", "Data read straight from windows on other hosts.",
      TOPIC_NETWORK},
     MPI_T_PVAR_CLASS_AGGREGATE,
     IN_EACH_LANE(port.network_traffic.fetched)},
};

struct pvar pvars[ARRAY_LENGTH(of_lanes) + (size_t)COLL_KIND_COUNT * ALGORITHM_COUNT];
int pvar_count;

static struct algorithm_pvar {
    char name[64], meaning[96];
    int index;
} of_algorithms[COLL_KIND_COUNT][ALGORITHM_COUNT];

static void define_for_algorithm(enum coll_kind kind, int algorithm) {
    struct algorithm_pvar *made = &of_algorithms[kind][algorithm];
    const char *collective = coll_traits[kind].name, *name = algorithms[algorithm].name;
    snprintf(made->name, sizeof made->name, "tutti_%s_by_%s", collective, name);
    snprintf(made->meaning, sizeof made->meaning, "Starts of %s that used the algorithm %s.",
             collective, name);
    made->index = pvar_count++;
    pvars[made->index] = (struct pvar){{made->name, made->meaning, TOPIC_COLLECTIVES},
                                       MPI_T_PVAR_CLASS_COUNTER,
                                       .first_word = &usage_by_lane[0].calls[algorithm][kind],
                                       sizeof *usage_by_lane};
}

void pvars_define(void) {
    if (pvar_count) return;
    for (size_t i = 0; i < ARRAY_LENGTH(of_lanes); i++) pvars[pvar_count++] = of_lanes[i];
    for (enum coll_kind kind = 0; kind < COLL_KIND_COUNT; kind++)
        for (int algorithm = 0; algorithm < ALGORITHM_COUNT; algorithm++)
            if (algorithms[algorithm].builders[kind]) define_for_algorithm(kind, algorithm);
}

int pvar_find(const char *name, int class, int *index) {
    int found;
    if (catalog_find(CATALOG_PVARS, name, &found) || pvars[found].class != class)
        return MPI_T_ERR_INVALID_NAME;
    *index = found;
    return MPI_SUCCESS;
}

int pvar_for_algorithm(enum coll_kind kind, int algorithm) {
    return of_algorithms[kind][algorithm].index;
}

/* A word has one writer at a time, who uses a plain add because an atomic one costs more. An
 * aligned word is read whole all the same, so the race is harmless. */
__attribute__((no_sanitize("thread"))) uint64_t pvar_sum(const struct pvar *pvar) {
    uint64_t sum = 0;
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        const void *word = (const char *)pvar->first_word + lane * pvar->stride;
        if (pvar->is_indirect) word = *(const void *const *)word;
        if (word) sum += *(const volatile uint64_t *)word;
    }
    return sum;
}
