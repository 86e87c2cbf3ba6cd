#include "data/strided.h"

#include "base/copy.h"
#include "data/vector.h"

#include <string.h>

/* From this size on, a copy that stores whole lines repays the call. */
enum { LONG_BLOCK = 512 };

/* A memcpy of 32 bytes would be split in two even where one instruction can do it. */
static ALWAYS_INLINE void move(char *to, const char *from, int width) {
    typedef char wide __attribute__((vector_size(32))) UNALIGNED;
    if (width == sizeof(wide))
        *(wide *)to = *(const wide *)from;
    else
        memcpy(to, from, width);
}

/* Blocks of exactly `width` bytes. */
static ALWAYS_INLINE void copy_exact(struct strided copy, int width) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < copy.count; i++)
        move(copy.to + i * copy.to_stride, copy.from + i * copy.from_stride, width);
}

/* Blocks of more than `width` bytes, and at most twice that. */
static ALWAYS_INLINE void copy_between(struct strided copy, int width) {
    int64_t last = copy.block - width;
    for (int64_t i = 0; i < copy.count; i++) {
        move(copy.to + i * copy.to_stride, copy.from + i * copy.from_stride, width);
        move(copy.to + i * copy.to_stride + last, copy.from + i * copy.from_stride + last, width);
    }
}

/* Blocks of more than 64 bytes. */
static ALWAYS_INLINE void copy_longer(struct strided copy) {
    for (int64_t i = 0; i < copy.count; i++) {
        char *to = copy.to + i * copy.to_stride;
        const char *from = copy.from + i * copy.from_stride;
        if (copy.block >= LONG_BLOCK) {
            copy_large(to, from, (size_t)copy.block);
            continue;
        }
        for (int64_t done = 0; done < copy.block - 64; done += 64) {
            move(to + done, from + done, 32);
            move(to + done + 32, from + done + 32, 32);
        }
        move(to + copy.block - 64, from + copy.block - 64, 32);
        move(to + copy.block - 32, from + copy.block - 32, 32);
    }
}

/* Packing stores whole vectors. Where it takes every other word, it loads whole vectors too; the
 * last word goes alone, so that no load reaches past it. */
#define DEFINE_COPY_WORDS(bits)                                                                    \
    static ALWAYS_INLINE void copy_words##bits(struct strided copy) {                              \
        typedef uint##bits##_t word UNALIGNED;                                                     \
        word *to = (word *)copy.to;                                                                \
        const word *from = (const word *)copy.from;                                                \
        if (copy.to_stride != sizeof(word)) {                                                      \
            copy_exact(copy, sizeof(word));                                                        \
        } else if (copy.from_stride == 2 * sizeof(word)) {                                         \
            int64_t last = copy.count - 1;                                                         \
            VECTORISED for (int64_t i = 0; i < last; i++) to[i] = from[2 * i];                     \
            to[last] = from[2 * last];                                                             \
        } else {                                                                                   \
            VECTORISED for (int64_t i = 0; i < copy.count; i++) to[i] =                            \
                *(const word *)(copy.from + i * copy.from_stride);                                 \
        }                                                                                          \
    }

DEFINE_COPY_WORDS(8)
DEFINE_COPY_WORDS(16)
DEFINE_COPY_WORDS(32)
DEFINE_COPY_WORDS(64)

static ALWAYS_INLINE void copy_any(struct strided copy) {
    switch (copy.block) {
    case 1: copy_words8(copy); break;
    case 2: copy_words16(copy); break;
    case 3: copy_between(copy, 2); break;
    case 4: copy_words32(copy); break;
    case 5 ... 7: copy_between(copy, 4); break;
    case 8: copy_words64(copy); break;
    case 9 ... 15: copy_between(copy, 8); break;
    case 16: copy_exact(copy, 16); break;
    case 17 ... 31: copy_between(copy, 16); break;
    case 32: copy_exact(copy, 32); break;
    case 33 ... 64: copy_between(copy, 32); break;
    default: copy_longer(copy);
    }
}

static NOINLINE void copy_portable(const struct strided *copy) { copy_any(*copy); }

#ifdef __x86_64__
TARGET_AVX2 static void copy_avx2(const struct strided *copy) { copy_any(*copy); }
TARGET_AVX512 static void copy_avx512(const struct strided *copy) { copy_any(*copy); }
#endif

void strided_copy(const struct strided *copy) {
    switch (cpu_vector_level()) {
#ifdef __x86_64__
    case VECTOR_AVX512: copy_avx512(copy); break;
    case VECTOR_AVX2: copy_avx2(copy); break;
#endif
    default: copy_portable(copy);
    }
}
