#include "base/copy.h"

#include "base/advice.h"
#include "base/clock.h"
#include "base/cpu.h"

#include <stdatomic.h>
#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Defines a copy of more than one line, in vectors of `width` bytes. After the first line it
 * stores whole lines; the last line may overlap. The empty asm keeps the compiler from turning the
 * loop back into memcpy. */
#define DEFINE_COPY(name, width)                                                                   \
    void name(char *to, const char *from, size_t bytes) {                                          \
        typedef char vector __attribute__((vector_size(width), aligned(1), may_alias));            \
        size_t last = bytes - CACHE_LINE, next = CACHE_LINE - (uintptr_t)to % CACHE_LINE;          \
        for (size_t at = 0; at < last; at = next, next += CACHE_LINE) {                            \
            _Pragma("GCC unroll 4") for (size_t i = 0; i < CACHE_LINE; i += (width)) *             \
                (vector *)(to + at + i) = *(const vector *)(from + at + i);                        \
            __asm__("" ::: "memory");                                                              \
        }                                                                                          \
        memcpy(to + last, from + last, CACHE_LINE);                                                \
    }

static DEFINE_COPY(copy_portable, 16)

#ifdef __x86_64__
    TARGET_AVX2 static DEFINE_COPY(copy_avx2, 32) TARGET_AVX512 static DEFINE_COPY(copy_avx512, 64)

    /* Streaming stores are not ordered with the flag that publishes them, hence the fence. */
    TARGET_AVX2 static void stream_avx2(char *to, const char *from, size_t bytes) {
    size_t whole = bytes - bytes % CACHE_LINE;
#pragma GCC unroll 4
    for (size_t at = 0; at < whole; at += sizeof(__m256i))
        _mm256_stream_si256((void *)(to + at), _mm256_loadu_si256((const void *)(from + at)));
    copy_small(to + whole, from + whole, bytes - whole);
    _mm_sfence();
}
#endif

typedef void copy_kernel(char *to, const char *from, size_t bytes);

static copy_kernel *cached_kernel = copy_portable, *streaming_kernel;

void copy_pick_kernels(void) {
#ifdef __x86_64__
    enum vector_level level = cpu_vector_level();
    if (level < VECTOR_AVX2) return;
    cached_kernel = level == VECTOR_AVX512 ? copy_avx512 : copy_avx2;
    streaming_kernel = stream_avx2;
#endif
}

void copy_large(void *to, const void *from, size_t bytes) { cached_kernel(to, from, bytes); }

/* The lower of two samples, since an interrupt or a page fault can only add time. */
static int64_t cost(const struct copy_chooser *chooser, bool streaming) {
    const int32_t *samples = chooser->picoseconds_per_byte[streaming];
    return min64(samples[0], samples[1]);
}

static void copy_timed(struct copy_chooser *chooser, bool streaming, void *to, const void *from,
                       size_t bytes) {
    int64_t start = clock_nanoseconds();
    (streaming ? streaming_kernel : cached_kernel)(to, from, bytes);
    int64_t sample = min64(clock_nanoseconds() - start, MILLISECOND) * 1000 / (int64_t)bytes;
    int32_t *samples = chooser->picoseconds_per_byte[streaming];
    samples[1] = samples[0];
    samples[0] = (int32_t)sample;
    /* Streamed data reaches the reader through main memory, so it must win by far here. The ratio
     * is about 1 between cores that share a cache, and 3 to 7 between others. */
    int64_t threshold = chooser->streaming ? 2 : 3;
    chooser->streaming =
        cost(chooser, true) && cost(chooser, false) > threshold * cost(chooser, true);
}

void copy_for_reader(struct copy_chooser *chooser, void *to, const void *from, size_t bytes) {
    /* Trials are frequent at first. Primes keep them from falling on the same memory. */
    uint32_t copy = chooser->copies++;
    uint32_t until_trial = copy < 1024 ? 22 - copy % 23 : 126 - copy % 127;
    if (streaming_kernel && until_trial < 2)
        copy_timed(chooser, until_trial == 0, to, from, bytes);
    else
        (streaming_kernel && chooser->streaming ? streaming_kernel : cached_kernel)(to, from,
                                                                                    bytes);
}

/* Asking the kernel would cost more than timing a store that changes nothing. */
NOINLINE void copy_map_target(char *to, int64_t bytes) {
    enum { LEAST_FAULT_TIME = 400 };
    int64_t start = clock_nanoseconds(), skip = (intptr_t)to % getpagesize();
    atomic_fetch_or_explicit((volatile _Atomic char *)to + bytes - 1, 0, memory_order_relaxed);
    if (clock_nanoseconds() - start > LEAST_FAULT_TIME)
        madvise(to - skip, (size_t)(skip + bytes), ADVICE_POPULATE_WRITE);
}
