/* What source that was written for other libraries uses beyond the standard ABI. */
#include "support/check.h"

#include <mpi-ext.h>

#define EXPECT_BOUNDS(type, lb, ub)                                                                \
    do {                                                                                           \
        MPI_Aint low, high, extent;                                                                \
        EXPECT(!MPI_Type_lb(type, &low) && !MPI_Type_ub(type, &high));                             \
        EXPECT(!MPI_Type_extent(type, &extent) && extent == high - low);                           \
        EXPECT_EQUAL(low, lb);                                                                     \
        EXPECT_EQUAL(high, ub);                                                                    \
    } while (0)

static MPI_Datatype made[16];
static int made_count;

static MPI_Datatype *next_type(void) { return &made[made_count++]; }

static MPI_Datatype triple(MPI_Datatype a, MPI_Aint at_a, MPI_Datatype b, MPI_Aint at_b,
                           MPI_Datatype c, MPI_Aint at_c) {
    MPI_Datatype *type = next_type();
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){at_a, at_b, at_c}, (MPI_Datatype[]){a, b, c},
                    type);
    MPI_Type_commit(type);
    return *type;
}

/* The first two are the standard's own example. A marker fixes only its own bound. */
static void markers(void) {
    MPI_Datatype both = triple(MPI_LB, -3, MPI_INT, 0, MPI_UB, 6), *two = next_type();
    EXPECT_BOUNDS(both, -3, 6);
    MPI_Type_contiguous(2, both, two);
    EXPECT_BOUNDS(*two, -3, 15);
    EXPECT_BOUNDS(triple(both, 0, MPI_INT, -20, MPI_INT, 40), -3, 6);

    MPI_Datatype upper = triple(MPI_INT, 0, MPI_INT, 8, MPI_UB, 4);
    EXPECT_BOUNDS(upper, 0, 4);
    EXPECT_BOUNDS(triple(MPI_INT, 0, upper, 8, MPI_UB, 32), 0, 32);
    MPI_Datatype lower = triple(MPI_LB, 4, MPI_INT, 0, MPI_CHAR, 8);
    EXPECT_BOUNDS(lower, 4, 12);
    EXPECT_BOUNDS(triple(lower, 0, MPI_INT, -8, MPI_INT, 20), 4, 24);

    int matrix[] = {1, 2, 3, 4}, columns[4];
    MPI_Sendrecv(matrix, 2, upper, 0, 0, columns, 4, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    EXPECT(columns[0] == 1 && columns[1] == 3 && columns[2] == 2 && columns[3] == 4);
}

static void removed_constructors(void) {
    double values[4];
    MPI_Aint first, last;
    EXPECT(!MPI_Address(values, &first) && !MPI_Address(&values[3], &last) && last - first == 24);
    MPI_Datatype *vector = next_type(), *indexed = next_type();
    MPI_Type_hvector(3, 2, 40, MPI_DOUBLE, vector);
    EXPECT_BOUNDS(*vector, 0, 96);
    MPI_Type_hindexed(2, (int[]){1, 2}, (MPI_Aint[]){-8, 16}, MPI_INT, indexed);
    EXPECT_BOUNDS(*indexed, -8, 24);
}

static int seen_code;
static void note_error(MPI_Comm *comm __attribute__((unused)), int *code, ...) {
    seen_code = *code;
}

static void removed_error_handlers(void) {
    MPI_Errhandler handler, again;
    MPI_Errhandler_create(note_error, &handler);
    MPI_Errhandler_set(WORLD, handler);
    EXPECT(!MPI_Errhandler_get(WORLD, &again) && again == handler);
    MPI_Bcast(NULL, 0, MPI_INT, 1, WORLD);
    EXPECT_ERROR(seen_code, MPI_ERR_ROOT, "root");
    EXPECT(!MPI_Errhandler_free(&handler) && !MPI_Errhandler_free(&again));
}

static void statuses(void) {
    MPI_Status status, back;
    MPI_Fint integers[MPI_F_STATUS_SIZE], again[MPI_F_STATUS_SIZE];
    MPI_F08_status typed;
    int count;
    MPI_Sendrecv("abc", 3, MPI_CHAR, 0, 9, (char[4]){0}, 4, MPI_CHAR, 0, 9, WORLD, &status);
    EXPECT(!MPI_Status_c2f(&status, integers) && integers[MPI_F_TAG] == 9);
    EXPECT(!MPI_Status_f2f08(integers, &typed) && typed.MPI_TAG == 9);
    EXPECT(!MPI_Status_f082c(&typed, &back) && !MPI_Status_c2f08(&back, &typed));
    EXPECT(!MPI_Status_f082f(&typed, again) && !MPI_Status_f2c(again, &back));
    EXPECT(!MPI_Get_count(&back, MPI_CHAR, &count) && count == 3);
    EXPECT(MPI_F_STATUS_IGNORE && MPI_F08_STATUSES_IGNORE);
    errors_return();
    EXPECT_ERROR(MPI_Status_c2f(MPI_STATUS_IGNORE, integers), MPI_ERR_ARG, "c_status");
}

int main(void) {
    int level;
    MPI_T_init_thread(1, &level);
    EXPECT_EQUAL(level, MPI_THREAD_FUNNELED);
    MPI_T_finalize();
    MPI_Init_thread(NULL, NULL, 3, &level);
    EXPECT_EQUAL(level, MPI_THREAD_MULTIPLE);
    EXPECT(MPIX_CUDA_AWARE_SUPPORT && MPIX_Query_cuda_support());
    markers();
    removed_constructors();
    removed_error_handlers();
    statuses();
    while (made_count) MPI_Type_free(&made[--made_count]);
    return test_finish();
}
