/* Every strided kernel at every vector level, pressed against pages that cannot be touched. */
#include "data/strided.h"

#include "base/cpu.h"
#include "support/expect.h"

#include <string.h>
#include <sys/mman.h>

enum { GUARD = 64 * KIB, ROOM = 256 * KIB };

static char *guarded_room(void) {
    char *memory = mmap(NULL, ROOM + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(memory != MAP_FAILED && mprotect(memory + GUARD, ROOM, PROT_READ | PROT_WRITE) == 0);
    return memory + GUARD;
}

static int64_t span_of(const struct strided *copy, int64_t stride) {
    return (copy->count - 1) * llabs(stride) + copy->block;
}

static void check_copy(char *to_room, const char *from_room, struct strided copy, bool at_end) {
    static char expected[ROOM];
    int64_t to_span = span_of(&copy, copy.to_stride), from_span = span_of(&copy, copy.from_stride);
    char *low = to_room + (at_end ? ROOM - to_span : 0);
    int64_t first = copy.to_stride < 0 ? to_span - copy.block : 0;
    copy.to = low + first;
    copy.from = from_room + (at_end ? ROOM - from_span : 0) +
                (copy.from_stride < 0 ? from_span - copy.block : 0);
    memset(low, '.', to_span);
    memset(expected, '.', to_span);
    for (int64_t i = 0; i < copy.count; i++)
        memcpy(expected + first + i * copy.to_stride, copy.from + i * copy.from_stride, copy.block);
    strided_copy(&copy);
    if (memcmp(low, expected, to_span) != 0)
        FAIL("level %d: %ld blocks of %ld, strides %ld to %ld", cpu_vector_level(), copy.count,
             copy.block, copy.from_stride, copy.to_stride);
}

int main(void) {
    uint64_t state = random_seed();
    char *to = guarded_room(), *from = guarded_room();
    for (int i = 0; i < ROOM; i++) from[i] = (char)random_next(&state);
    for (settings.vector = VECTOR_PORTABLE; settings.vector <= VECTOR_AVX512; settings.vector++)
        for (int64_t block = 1; block < 600; block += block < 130 ? 1 : 13)
            for (int64_t count = 1; count <= 140; count += block <= 8 ? 1 : 23) {
                int64_t strides[] = {2 * block, block + 1, 3 * block, -2 * block};
                for (int i = 0; i < 2 * LENGTH(strides); i++) {
                    int64_t stride = strides[i / 2];
                    check_copy(to, from, (struct strided){NULL, NULL, block, stride, count, block},
                               i % 2);
                    check_copy(to, from, (struct strided){NULL, NULL, stride, block, count, block},
                               i % 2);
                }
            }
    return 0;
}
