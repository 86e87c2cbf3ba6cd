#include "job/node_memory.h"

#include "base/error.h"
#include "job/doorbell.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4 * KIB };

struct node_header *node_memory;
int node_memory_file = -1;

static int64_t links_offset(int64_t rank_count) {
    return (int64_t)(sizeof(struct node_header) + (size_t)rank_count * sizeof(struct node_rank));
}

int node_memory_create(int rank_count, int *descriptor) {
    int64_t pairs = (int64_t)rank_count * rank_count;
    int64_t fixed =
        round_up(links_offset(rank_count) + LANE_COUNT * pairs * (int64_t)sizeof(int64_t), PAGE);
    int64_t per_rank = NODE_TRANSPORT_BYTES_PER_RANK + NODE_COLLECTIVE_BYTES_PER_RANK;
    struct node_header header = {
        .bytes = fixed + pairs * NODE_BYTES_PER_PAIR + rank_count * per_rank,
        .rank_count = rank_count,
        .allocated = fixed,
    };
    int file = memfd_create("tutti", MFD_CLOEXEC);
    if (file >= 0 && !ftruncate(file, header.bytes) &&
        pwrite(file, &header, sizeof header, 0) > 0) {
        *descriptor = file;
        return MPI_SUCCESS;
    }
    int error = error_new(MPI_ERR_NO_MEM, "cannot create shared memory for %d ranks: %s",
                          rank_count, strerror(errno));
    if (file >= 0) close(file);
    return error;
}

int node_memory_map(int descriptor, struct node_header **memory) {
    int64_t bytes = 0; /* the header starts with this; regions may have made the file longer */
    void *base = MAP_FAILED;
    if (pread(descriptor, &bytes, sizeof bytes, 0) > 0)
        base = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (base == MAP_FAILED)
        return error_new(MPI_ERR_NO_MEM, "cannot map %ld MiB of (sparse) shared memory: %s",
                         (long)(bytes / MIB), strerror(errno));
    madvise(base, (size_t)bytes, MADV_DONTDUMP); /* a core dump would touch every page */
    *memory = base;
    return MPI_SUCCESS;
}

void node_memory_unmap(struct node_header *memory) { munmap(memory, (size_t)memory->bytes); }

void node_memory_wake_all(struct node_header *memory) {
    for (int i = 0; i < memory->rank_count; i++) doorbell_ring(&memory->ranks[i]);
}

void node_memory_set_stage(struct node_header *memory, int rank, enum rank_stage stage) {
    bool was_running = atomic_exchange(&memory->ranks[rank].stage, stage) == STAGE_RUNNING;
    if (stage == STAGE_GONE) memory->gone++;
    bool was_last = was_running && ++memory->finished == memory->rank_count;
    /* Sleepers see other changes when they next time out, which spares a storm at finalize. */
    if (was_last || stage == STAGE_GONE) node_memory_wake_all(memory);
}

int64_t node_memory_allocate(int64_t bytes) {
    return atomic_fetch_add(&node_memory->allocated, round_up(bytes, PAGE));
}

_Atomic int64_t *node_memory_link(int lane, int sender, int receiver) {
    _Atomic int64_t *links = node_memory_at(links_offset(node_memory->rank_count));
    int64_t count = node_memory->rank_count;
    return &links[(lane * count + receiver) * count + sender];
}
