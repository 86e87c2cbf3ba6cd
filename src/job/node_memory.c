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
    size_t per_rank =
        sizeof(struct node_rank) + sizeof(struct network_address) + 2 * sizeof(int32_t);
    return (int64_t)(sizeof(struct node_header) + (size_t)rank_count * per_rank);
}

static int host_in(struct job_layout layout, int rank) {
    return layout.host_of ? layout.host_of[rank] : layout.this_host;
}

static struct node_header plan_header(struct job_layout layout) {
    struct node_header header = {.rank_count = layout.size, .this_host = layout.this_host};
    for (int rank = 0; rank < layout.size; rank++) {
        header.local_count += host_in(layout, rank) == layout.this_host;
        header.host_count = (int32_t)max64(header.host_count, host_in(layout, rank) + 1);
    }
    int64_t pairs = (int64_t)header.local_count * header.local_count;
    int64_t per_rank =
        NODE_TRANSPORT_BYTES_PER_RANK + NODE_GUEST_BYTES_PER_RANK + NODE_COLLECTIVE_BYTES_PER_RANK;
    header.allocated =
        round_up(links_offset(layout.size) + LANE_COUNT * pairs * (int64_t)sizeof(int64_t), PAGE);
    header.bytes = header.allocated + pairs * NODE_BYTES_PER_PAIR + header.local_count * per_rank +
                   NODE_BULLETIN_BYTES + NODE_COLLECTIVE_BYTES_FOR_ALL;
    return header;
}

static int record_layout(int descriptor, struct job_layout layout) {
    struct node_header *memory;
    int error = node_memory_map(descriptor, &memory);
    if (error) return error;
    for (int rank = 0, locals = 0; rank < layout.size; rank++) {
        node_memory_hosts(memory)[rank] = host_in(layout, rank);
        if (host_in(layout, rank) != layout.this_host) continue;
        memory->ranks[rank].local_index = locals;
        node_memory_locals(memory)[locals++] = rank;
    }
    node_memory_unmap(memory);
    return MPI_SUCCESS;
}

int node_memory_create(struct job_layout layout, int *descriptor) {
    struct node_header header = plan_header(layout);
    int file = memfd_create("tutti", MFD_CLOEXEC);
    bool is_made =
        file >= 0 && !ftruncate(file, header.bytes) && pwrite(file, &header, sizeof header, 0) > 0;
    int error = is_made ? record_layout(file, layout)
                        : error_new(MPI_ERR_NO_MEM, "cannot create shared memory for %d ranks: %s",
                                    header.local_count, strerror(errno));
    if (!error)
        *descriptor = file;
    else if (file >= 0)
        close(file);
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

/* Several processes may write the same bytes at once. The length comes last, and shows the rest. */
bool node_memory_store_address(struct node_header *memory, int rank, const void *bytes,
                               size_t length) {
    const struct network_address *given = bytes;
    struct network_address *slot = &node_memory_addresses(memory)[rank];
    if (length != sizeof *given || !given->length || given->length > sizeof given->name)
        return false;
    if (network_address_is_known(slot)) return true;
    memcpy(slot->host_name, given->host_name, sizeof slot->host_name - 1);
    memcpy(slot->provider, given->provider, sizeof slot->provider - 1);
    memcpy(slot->name, given->name, sizeof slot->name);
    slot->is_in_world = given->is_in_world;
    __atomic_store_n(&slot->length, given->length, __ATOMIC_RELEASE);
    return true;
}

void node_memory_wake_all(struct node_header *memory) {
    for (int i = 0; i < memory->local_count; i++)
        doorbell_ring(&memory->ranks[node_memory_locals(memory)[i]]);
}

void node_memory_set_stage(struct node_header *memory, int rank, enum rank_stage stage) {
    bool was_running = atomic_exchange(&memory->ranks[rank].stage, stage) == STAGE_RUNNING;
    memory->ranks[rank].has_finished = true;
    if (stage == STAGE_GONE) memory->gone++;
    if (stage >= STAGE_EXITED) memory->departed++;
    bool was_last = was_running && node_memory_has_rank(memory, rank) &&
                    ++memory->finished == memory->local_count;
    /* Sleepers see other changes when they next time out, which spares a storm at finalize. */
    if (was_last || stage >= STAGE_EXITED) node_memory_wake_all(memory);
}

int64_t node_memory_allocate(int64_t bytes) {
    return atomic_fetch_add(&node_memory->allocated, round_up(bytes, PAGE));
}

void node_memory_touch(int64_t offset, int64_t bytes) {
    madvise(node_memory_at(offset), (size_t)bytes, MADV_POPULATE_WRITE); /* a mere hint */
}

void node_memory_touch_to_read(int64_t offset, int64_t bytes) {
    madvise(node_memory_at(offset), (size_t)bytes, MADV_POPULATE_READ);
}

_Atomic int64_t *node_memory_link(int lane, int sender, int receiver) {
    _Atomic int64_t *links = node_memory_at(links_offset(node_memory->rank_count));
    int64_t count = node_memory->local_count;
    int64_t row = lane * count + node_memory->ranks[receiver].local_index;
    return &links[row * count + node_memory->ranks[sender].local_index];
}
