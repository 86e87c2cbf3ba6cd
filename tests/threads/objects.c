/* Threads change and read the same local objects at once. */
#include "threads/crowd.h"

#include <stdatomic.h>
#include <string.h>

enum { ROUNDS = 300 };

static MPI_Comm shared, own[THREADS];
static MPI_Datatype shared_type;
static MPI_Info shared_info;
static int shared_key;
static atomic_int live_values;

/* Callbacks may call MPI, and must not find it locked. */
static int delete_value(MPI_Comm comm, int key, void *value, void *state) {
    void *other;
    int is_set;
    (void)value, (void)state;
    live_values--;
    return MPI_Comm_get_attr(comm, key, &other, &is_set);
}

static int copy_value(MPI_Datatype type, int key, void *state, void *value, void *copy, int *flag) {
    (void)type, (void)key, (void)state;
    *(void **)copy = value;
    *flag = true;
    return MPI_SUCCESS;
}

static void use_attributes(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        int key, is_set;
        void *value;
        live_values++;
        MPI_Comm_set_attr(shared, shared_key, &own[thread]);
        MPI_Comm_get_attr(shared, shared_key, &value, &is_set);
        EXPECT(is_set && (MPI_Comm *)value >= own && (MPI_Comm *)value < own + THREADS);

        MPI_Datatype copy;
        MPI_Type_create_keyval(copy_value, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
        MPI_Type_set_attr(shared_type, key, &round);
        MPI_Type_dup(shared_type, &copy);
        MPI_Type_delete_attr(shared_type, key);
        MPI_Type_get_attr(copy, key, &value, &is_set);
        EXPECT(is_set && value == &round);
        MPI_Type_free_keyval(&key);
        MPI_Type_free(&copy);
    }
}

static void use_names(int thread) {
    static const char *const names[] = {"short", "a rather longer name"};
    for (int round = 0; round < ROUNDS; round++) {
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Comm_set_name(shared, names[thread % 2]);
        MPI_Comm_get_name(shared, name, &length);
        EXPECT(!strcmp(name, names[0]) || !strcmp(name, names[1]));
        MPI_Type_set_name(shared_type, names[thread % 2]);
        MPI_Type_get_name(shared_type, name, &length);
        EXPECT(!strcmp(name, names[0]) || !strcmp(name, names[1]));
        EXPECT(MPI_Send(NULL, 0, MPI_INT, 99, 0, shared) != MPI_SUCCESS); /* quotes the name */
    }
}

static void use_hints(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Info got;
        MPI_Comm copy;
        int length, is_set;
        MPI_Info_set(shared_info, "mpi_assert_no_any_tag", thread % 2 ? "true" : "false");
        MPI_Comm_dup_with_info(own[thread], shared_info, &copy);
        MPI_Comm_free(&copy);
        if (thread == 0) MPI_Comm_set_info(shared, shared_info);
        MPI_Comm_get_info(shared, &got);
        MPI_Info_get_valuelen(got, "mpi_assert_no_any_tag", &length, &is_set);
        EXPECT(is_set && (length == 4 || length == 5));
        MPI_Info_free(&got);
        if (round % 100) continue;
        MPI_Get_hw_resource_info(&got);
        MPI_Info_free(&got);
    }
}

static _Thread_local MPI_Comm raised_on;

static void note_comm(MPI_Comm *comm, int *code, ...) {
    (void)code;
    raised_on = *comm;
}

static void replace_handlers(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Errhandler handler;
        MPI_Comm_create_errhandler(note_comm, &handler);
        MPI_Comm_set_errhandler(shared, handler);
        MPI_Comm_set_errhandler(own[thread], handler);
        MPI_Errhandler_free(&handler);
        MPI_Comm_get_errhandler(shared, &handler);
        MPI_Errhandler_free(&handler);
        EXPECT(MPI_Send(NULL, -1, MPI_INT, 0, 0, shared) != MPI_SUCCESS);
        EXPECT(raised_on == shared);

        /* Here only the request names the communicator. */
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, own[thread], &request);
        MPI_Send(&round, 1, MPI_INT, 0, 0, own[thread]);
        EXPECT(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE) == MPI_ERR_IN_STATUS);
        EXPECT(raised_on == own[thread]);
    }
}

static void use_types_and_groups(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Datatype vector, inner, real;
        int integers[3], size;
        MPI_Type_commit(&shared_type);
        MPI_Type_vector(thread + 1, 1, 2, shared_type, &vector);
        MPI_Type_get_contents(vector, 3, 0, 1, integers, NULL, &inner);
        MPI_Type_free(&vector);
        MPI_Type_size(inner, &size);
        EXPECT_EQUAL(size, 3 * sizeof(int));
        MPI_Type_free(&inner);
        MPI_Type_create_f90_real(round % 6 + 1, MPI_UNDEFINED, &real);
        MPI_Type_size(real, &size);
        EXPECT_EQUAL(size, 4);
        MPI_Group group;
        MPI_Comm_group(shared, &group);
        MPI_Group_size(MPI_Group_fromint(MPI_Group_toint(group)), &size);
        EXPECT_EQUAL(size, 1);
        MPI_Group_free(&group);
    }
}

int main(void) {
    test_start_at(MPI_THREAD_MULTIPLE);
    duplicate_world(own, THREADS);
    MPI_Comm_dup(WORLD, &shared);
    MPI_Comm_set_errhandler(shared, MPI_ERRORS_RETURN);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 5}, MPI_INT, &shared_type);
    MPI_Info_create(&shared_info);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_value, &shared_key, NULL);

    crowd_run(THREADS, use_attributes);
    EXPECT_EQUAL(live_values, 1);
    crowd_run(THREADS, use_names);
    crowd_run(THREADS, use_hints);
    crowd_run(THREADS, replace_handlers);
    crowd_run(THREADS, use_types_and_groups);

    MPI_Comm_free(&shared);
    EXPECT_EQUAL(live_values, 0);
    MPI_Comm_free_keyval(&shared_key);
    MPI_Info_free(&shared_info);
    MPI_Type_free(&shared_type);
    free_comms(own, THREADS);
    return test_finish();
}
