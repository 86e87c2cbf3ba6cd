/* Counts the cache lines that collectives carry between the domains of an imagined host.
 *
 * The library is linked in as ThreadSanitizer compiles it, so each of its loads and stores calls a
 * function below in place of the sanitizer's. They keep a directory of node memory. A line crosses
 * when a rank reads it and no rank of its L3 cache has done so since it was written; it comes from
 * where its writer is. Ranks lie on the cores in order. */
#include "job/job.h"
#include "job/memory/region.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { CORES_PER_L3 = 8, L3S_PER_NUMA = 2, L3S_PER_PACKAGE = 8, RANKS = 128, ROUNDS = 4 };
enum { OF_L3, OF_NUMA, OF_PACKAGE, BOUNDARIES };
enum { LINES = 1 << 26, WRITER_SHIFT = 16, MOST_MAPPINGS = 1024 };

static _Atomic uint32_t *directory; /* the writer's L3, above a bit for each L3 with a copy */
static int64_t crossings[BOUNDARIES];
static struct mapping mappings[MOST_MAPPINGS];
static int mapping_count;

static void access_line(int64_t line, bool writes) {
    uint32_t l3 = (uint32_t)job.rank / CORES_PER_L3, copy = 1U << l3;
    if (writes) {
        directory[line % LINES] = l3 << WRITER_SHIFT | copy;
        return;
    }
    uint32_t entry = atomic_fetch_or(&directory[line % LINES], copy),
             writer = entry >> WRITER_SHIFT;
    if (!entry || entry & copy) return;
    crossings[OF_L3]++;
    crossings[OF_NUMA] += writer / L3S_PER_NUMA != l3 / L3S_PER_NUMA;
    crossings[OF_PACKAGE] += writer / L3S_PER_PACKAGE != l3 / L3S_PER_PACKAGE;
}

/* The newest mapping of an address is the one that holds. */
static void access_range(const volatile void *start, size_t bytes, bool writes) {
    for (int i = mapping_count - 1; directory && bytes && i >= 0; i--) {
        uintptr_t skip = (uintptr_t)start - (uintptr_t)mappings[i].start;
        if (skip >= (uintptr_t)mappings[i].bytes) continue;
        int64_t first = mappings[i].offset + (int64_t)skip, last = first + (int64_t)bytes - 1;
        for (int64_t line = first / CACHE_LINE; line <= last / CACHE_LINE; line++)
            access_line(line, writes);
        return;
    }
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,bugprone-macro-parentheses,readability-non-const-parameter)
 */
typeof(mmap) __real_mmap;
typeof(memcpy) __real_memcpy;

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    char *start = __real_mmap(at, bytes, protection, flags, file, offset);
    if (file < 0 || start == MAP_FAILED) return start;
    if (mapping_count == MOST_MAPPINGS) abort();
    mappings[mapping_count++] = (struct mapping){start, offset, (int64_t)bytes};
    return start;
}

void *__wrap_memcpy(void *to, const void *from, size_t bytes) {
    access_range(from, bytes, false);
    access_range(to, bytes, true);
    return __real_memcpy(to, from, bytes);
}

/* Time stands still, or ranks that share a real core would fall asleep in every wait. */
int __wrap_clock_gettime(clockid_t clock __attribute__((unused)), struct timespec *now) {
    *now = (struct timespec){.tv_sec = 1000};
    return 0;
}

void __tsan_init(void) {}
void __tsan_func_entry(void) {}
void __tsan_func_exit(void) {}
void __tsan_atomic_signal_fence(void) {}
void __tsan_atomic_thread_fence(void) { atomic_thread_fence(memory_order_seq_cst); }
void __tsan_read_range(void *at, size_t bytes) { access_range(at, bytes, false); }
void __tsan_write_range(void *at, size_t bytes) { access_range(at, bytes, true); }

#define PLAIN(bytes)                                                                               \
    void __tsan_read##bytes(void *at) { access_range(at, bytes, false); }                          \
    void __tsan_write##bytes(void *at) { access_range(at, bytes, true); }

#define UPDATE(bits, name)                                                                         \
    uint##bits##_t __tsan_atomic##bits##_##name(_Atomic uint##bits##_t *at,                        \
                                                uint##bits##_t value) {                            \
        access_range(at, 1, false), access_range(at, 1, true);                                     \
        return atomic_##name(at, value);                                                           \
    }

#define SWAP(bits, strength)                                                                       \
    bool __tsan_atomic##bits##_compare_exchange_##strength(                                        \
        _Atomic uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value) {              \
        access_range(at, 1, false), access_range(at, 1, true);                                     \
        return atomic_compare_exchange_strong(at, expected, value);                                \
    }

#define ATOMIC(bits)                                                                               \
    uint##bits##_t __tsan_atomic##bits##_load(_Atomic uint##bits##_t *at) {                        \
        return access_range(at, 1, false), *at;                                                    \
    }                                                                                              \
    void __tsan_atomic##bits##_store(_Atomic uint##bits##_t *at, uint##bits##_t value) {           \
        access_range(at, 1, true), *at = value;                                                    \
    }                                                                                              \
    UPDATE(bits, exchange)                                                                         \
    UPDATE(bits, fetch_add)                                                                        \
    UPDATE(bits, fetch_sub)                                                                        \
    UPDATE(bits, fetch_and)                                                                        \
    UPDATE(bits, fetch_or) UPDATE(bits, fetch_xor) SWAP(bits, strong) SWAP(bits, weak)

/* clang-format off */
PLAIN(1) PLAIN(2) PLAIN(4) PLAIN(8) PLAIN(16)
ATOMIC(8) ATOMIC(16) ATOMIC(32) ATOMIC(64)
/* NOLINTEND(*-reserved-identifier,cert-dcl*,bugprone-macro-parentheses,readability-non-const-parameter) */

static double data[MIB / sizeof(double)], result[ARRAY_LENGTH(data)];
/* clang-format on */

static void call(const char *name, int count) {
    for (int i = 0; i < count; i++) data[i] = job.rank + i;
    if (!strcmp(name, "bcast")) MPI_Bcast(data, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (!strcmp(name, "reduce"))
        MPI_Reduce(data, result, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (!strcmp(name, "allreduce"))
        MPI_Allreduce(data, result, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void print_row(const char *name, int count) {
    int64_t own[BOUNDARIES], all[BOUNDARIES];
    call(name, count);
    memset(crossings, 0, sizeof crossings);
    int rounds = count < 8 * KIB ? 16 * ROUNDS : ROUNDS;
    for (int round = 0; round < rounds; round++) call(name, count);
    for (int i = 0; i < BOUNDARIES; i++) own[i] = crossings[i];
    MPI_Allreduce(own, all, BOUNDARIES, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (job.rank == 0)
        printf("| %s | %zu | %ld | %ld | %ld |\n", name, count * sizeof(double),
               all[OF_L3] / rounds, all[OF_NUMA] / rounds, all[OF_PACKAGE] / rounds);
}

int main(void) {
    setenv("TUTTI_VECTOR", "portable", 1); /* the compiler does not show streaming stores */
    MPI_Init(NULL, NULL);
    if (job.size != RANKS) job_abort(2, "the imagined host has 128 cores");
    job.crowded = false;
    void *shared;
    MPI_Win window;
    MPI_Win_allocate_shared(job.rank ? 0 : LINES * sizeof *directory, 1, MPI_INFO_NULL,
                            MPI_COMM_WORLD, &shared, &window);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &shared);
    directory = shared;
    if (job.rank == 0)
        puts("| Call | Bytes | L3 caches | NUMA nodes | Packages |\n|---|--:|--:|--:|--:|");
    const char *names[] = {"bcast", "reduce", "allreduce"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        for (int count = 1024; count <= (int)ARRAY_LENGTH(data); count *= 128)
            print_row(names[i], count);
    directory = NULL;
    MPI_Win_free(&window);
    return MPI_Finalize();
}
