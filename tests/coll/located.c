/* MPI_MAXLOC and MPI_MINLOC, whose predefined datatypes have holes, in every reducing collective.
 */
#include "support/check.h"

#define DEFINE_TEST(name, value_type, datatype, op, beats)                                         \
    static void name(int each) {                                                                   \
        struct {                                                                                   \
            value_type value;                                                                      \
            int rank;                                                                              \
        } *in = allocate((size_t)each * world_size, sizeof *in),                                   \
          *out = allocate((size_t)each * world_size, sizeof *out);                                 \
        for (int i = 0; i < each * world_size; i++)                                                \
            in[i].value = (value_type)input(world_rank, i), in[i].rank = world_rank;               \
        for (int call = 0; call < CALL_COUNT; call++) {                                            \
            struct share share = reduce(call, in, out, each, datatype, op);                        \
            for (int i = 0; i < share.count; i++) {                                                \
                int best = 0, index = share.first + i;                                             \
                for (int rank = 1; rank < share.ranks; rank++)                                     \
                    if (input(rank, index) beats input(best, index)) best = rank;                  \
                EXPECT_EQUAL(out[i].value, input(best, index));                                    \
                EXPECT_EQUAL(out[i].rank, best);                                                   \
                out[i].rank = -1;                                                                  \
            }                                                                                      \
        }                                                                                          \
        free(in);                                                                                  \
        free(out);                                                                                 \
    }

enum { CALL_COUNT = 4 };

/* This rank's result covers `count` elements from `first` on, of the lowest `ranks` ranks. */
struct share {
    int first, count, ranks;
};

/* Few values, so that there are ties. */
static int input(int rank, int index) {
    uint64_t state = (uint64_t)index * 64 + rank;
    return random_between(&state, -2, 2);
}

static struct share reduce(int call, void *in, void *out, int each, MPI_Datatype type, MPI_Op op) {
    struct share share = {0, each * world_size, world_size};
    switch (call) {
    case 0: MPI_Allreduce(in, out, share.count, type, op, WORLD); return share;
    case 1:
        MPI_Reduce(in, out, share.count, type, op, world_size / 2, WORLD);
        return world_rank == world_size / 2 ? share : (struct share){0};
    case 2:
        MPI_Scan(in, out, share.count, type, op, WORLD);
        return (struct share){0, share.count, world_rank + 1};
    default:
        MPI_Reduce_scatter_block(in, out, each, type, op, WORLD);
        return (struct share){world_rank * each, each, world_size};
    }
}

DEFINE_TEST(test_doubles, double, MPI_DOUBLE_INT, MPI_MAXLOC, >)
DEFINE_TEST(test_shorts, short, MPI_SHORT_INT, MPI_MINLOC, <)

int main(void) {
    static const int counts[] = {1, 1, 1, 1, 2, 50, 1500, 15000};
    test_start();
    for (int i = 0; i < LENGTH(counts); i++) {
        test_doubles(counts[i]);
        test_shorts(counts[i]);
    }
    return test_finish();
}
