#include "job/memory/node_memory.h"

#include "base/error.h"
#include "job/wait/doorbell.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_NOTICES = 1 << 20 };

struct node_header *node_memory;
int node_memory_file = -1;

static int64_t limit_on(int resource) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur > INT64_MAX) return INT64_MAX;
    return (int64_t)limit.rlim_cur;
}

int64_t node_memory_allowance(void) {
    static _Atomic int64_t known;
    if (!known) known = min64(limit_on(RLIMIT_FSIZE), limit_on(RLIMIT_AS));
    return known;
}

/* Passing the limit would raise a signal. */
int node_memory_extend(int descriptor, int64_t bytes) {
    if (bytes > limit_on(RLIMIT_FSIZE))
        return error_new(MPI_ERR_NO_MEM,
                         "this host's shared memory is a file that needs %" PRId64
                         " KiB, but the limit on a file's size (ulimit -f) is %" PRId64 " KiB",
                         divide_up(bytes, KIB), limit_on(RLIMIT_FSIZE) / KIB);
    if (!ftruncate(descriptor, bytes)) return MPI_SUCCESS;
    return error_new(MPI_ERR_NO_MEM, "cannot get %" PRId64 " bytes of shared memory: %s", bytes,
                     strerror(errno));
}

int node_memory_refuse_mapping(int64_t bytes) {
    if (errno == ENOMEM && limit_on(RLIMIT_AS) < INT64_MAX)
        return error_new(MPI_ERR_NO_MEM,
                         "cannot map %" PRId64 " bytes of shared memory: the limit on a process's "
                         "addresses (ulimit -v) is %" PRId64 " KiB",
                         bytes, limit_on(RLIMIT_AS) / KIB);
    return error_new(MPI_ERR_NO_MEM, "cannot map %" PRId64 " bytes of shared memory: %s", bytes,
                     strerror(errno));
}

static int host_in(struct job_layout layout, int rank) {
    return layout.host_of ? layout.host_of[rank] : layout.this_host;
}

/* Returns where the sections end. */
static int64_t place_sections(struct job_layout layout, int64_t *sections) {
    int64_t per_rank = sizeof(struct node_rank) + 2 * sizeof(int32_t), local_count = 0;
    int64_t at = round_up((int64_t)sizeof(struct node_header) + layout.size * per_rank, LINE_PAIR);
    for (int rank = 0; rank < layout.size; rank++)
        local_count += host_in(layout, rank) == layout.this_host;
    for (int section = 0; section < NODE_SECTION_COUNT; section++) {
        sections[section] = at;
        at += local_count * node_section_lines[section] * LINE_PAIR;
    }
    return at;
}

static void record_layout(struct node_header *memory, struct job_layout layout) {
    memory->rank_count = layout.size;
    memory->this_host = layout.this_host;
    for (int rank = 0; rank < layout.size; rank++) {
        node_memory_hosts(memory)[rank] = host_in(layout, rank);
        memory->host_count = (int32_t)max64(memory->host_count, host_in(layout, rank) + 1);
        if (host_in(layout, rank) != layout.this_host) continue;
        memory->ranks[rank].local_index = memory->local_count;
        node_memory_locals(memory)[memory->local_count++] = rank;
    }
}

static void open_regions(struct node_header *memory) {
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&memory->regions.mutex, &shared);
    memory->regions.file_bytes = memory->bytes;
    extents_give(&memory->regions.extents, (struct extent){memory->bytes, INT64_MAX / 2});
}

static int fill_header(int file, struct job_layout layout) {
    int64_t notice_capacity =
        min64(MOST_NOTICES, node_memory_allowance() / 64 / NODE_BYTES_PER_NOTICE + 1);
    int64_t sections[NODE_SECTION_COUNT];
    int64_t bytes = round_up(
        place_sections(layout, sections) + notice_capacity * NODE_BYTES_PER_NOTICE, getpagesize());
    int error = node_memory_extend(file, bytes);
    if (error) return error;
    struct node_header *memory =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) return node_memory_refuse_mapping(bytes);
    memory->bytes = bytes;
    memory->notice_capacity = notice_capacity;
    memcpy(memory->sections, sections, sizeof sections);
    record_layout(memory, layout);
    open_regions(memory);
    node_memory_unmap(memory);
    return MPI_SUCCESS;
}

int node_memory_create(struct job_layout layout, int *descriptor) {
    int file = memfd_create("tutti", MFD_CLOEXEC);
    if (file < 0)
        return error_new(MPI_ERR_NO_MEM, "cannot create shared memory: %s", strerror(errno));
    int error = fill_header(file, layout);
    if (error)
        close(file);
    else
        *descriptor = file;
    return error;
}

int node_memory_map(int descriptor, struct node_header **memory) {
    int64_t bytes = 0; /* the header starts with this; regions make the file longer */
    void *base = MAP_FAILED;
    if (pread(descriptor, &bytes, sizeof bytes, 0) > 0)
        base = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (base == MAP_FAILED) return node_memory_refuse_mapping(bytes);
    madvise(base, (size_t)bytes, MADV_DONTDUMP); /* a core dump would touch every page */
    *memory = base;
    return MPI_SUCCESS;
}

void node_memory_unmap(struct node_header *memory) { munmap(memory, (size_t)memory->bytes); }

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
