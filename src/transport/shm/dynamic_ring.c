/* Rings between jobs. A job's table of rings has no place for dynamic processes, so each sender
 * lists such rings in a region of its own, which a dynamic process searches for the one addressed
 * to it. */
#include "base/error.h"
#include "base/hash.h"
#include "base/lock.h"
#include "transport/shm/shm.h"

enum { DYNAMIC_RING_LIMIT = 1024 };

struct dynamic_ring {
    _Atomic uint64_t addressee; /* 0 while the entry is unused; written last */
    int64_t offset;
};

enum { LIST_BYTES = DYNAMIC_RING_LIMIT * sizeof(struct dynamic_ring) };

static void *own_list; /* under the table lock */

static uint64_t addressee_of(process_t process, int lane) {
    struct identity identity = process_identity(process);
    uint64_t hash = hash_number(identity.job_key, (uint64_t)(identity.rank * LANE_COUNT + lane));
    return hash ?: 1;
}

static struct dynamic_ring *find(struct dynamic_ring *list, uint64_t addressee) {
    for (int i = 0; i < DYNAMIC_RING_LIMIT; i++)
        if (list[i].addressee == addressee) return &list[i];
    return NULL;
}

void dynamic_ring_list(const struct link *link, int64_t offset) {
    tables_lock();
    if (!own_list)
        job_require(region_map_section(&shm_rank_of(process_record(job.rank))->dynamic_rings,
                                       LIST_BYTES, &own_list));
    struct dynamic_ring *entry = find(own_list, 0);
    if (entry) {
        entry->offset = offset;
        entry->addressee = addressee_of(link->rank, link->lane);
    }
    tables_unlock();
    if (!entry)
        job_require(error_new(MPI_ERR_NO_MEM, "all %d links to other jobs on this host are in use",
                              DYNAMIC_RING_LIMIT));
}

void dynamic_ring_unlist(const struct link *link) {
    tables_lock();
    find(own_list, addressee_of(link->rank, link->lane))->addressee = 0;
    tables_unlock();
}

int64_t dynamic_ring_find(struct dynamic_process *dynamic, int lane) {
    struct extent list = {shm_rank_of(&dynamic->process)->dynamic_rings, LIST_BYTES};
    if (!list.offset) return 0;
    tables_lock();
    if (!dynamic->ring_list.start)
        job_require(region_map_own(dynamic->process.group->file, list, (struct extent){0},
                                   &dynamic->ring_list));
    tables_unlock();
    struct dynamic_ring *entry =
        find((void *)dynamic->ring_list.start, addressee_of(job.rank, lane));
    return entry ? entry->offset : 0;
}
