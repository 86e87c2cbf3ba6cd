/* Built with a foreign ABI's own mpi.h: every kind of callback gets that ABI's handles and codes.
 */
#include "support/check.h"

#include <unistd.h>

static struct {
    intptr_t owner;
    int code;
} seen;

static int copy_next(MPI_Comm comm, int key, void *step, void *value, void *copy, int *flag) {
    seen.owner = (intptr_t)comm;
    *(intptr_t *)copy = (intptr_t)value + (intptr_t)step;
    *flag = true;
    return MPI_SUCCESS;
}

static int delete_with_code(MPI_Comm owner, int key, void *value, void *step) {
    seen.owner = (intptr_t)owner;
    return seen.code;
}

static void attributes(void) {
    int key, same, flag;
    void *value;
    MPI_Comm copy;
    MPI_Comm_create_keyval(copy_next, delete_with_code, &key, (void *)2);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &same, NULL);
    MPI_Comm_set_attr(WORLD, key, (void *)40);
    MPI_Comm_set_attr(WORLD, same, &seen);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_attr(copy, key, &value, &flag);
    EXPECT(seen.owner == (intptr_t)WORLD && flag && value == (void *)42);
    MPI_Comm_get_attr(copy, same, &value, &flag);
    EXPECT(flag && value == &seen);

    seen.code = MPI_ERR_REQUEST;
    EXPECT_EQUAL(MPI_Comm_delete_attr(copy, key), MPI_ERR_REQUEST);
    EXPECT_EQUAL(seen.owner, (intptr_t)copy);
    seen.code = MPI_SUCCESS;
    MPI_Comm_free(&copy);
    MPI_Comm_delete_attr(WORLD, key);
    MPI_Comm_free_keyval(&same);
    MPI_Comm_free_keyval(&key);
    EXPECT_EQUAL(key, MPI_KEYVAL_INVALID);

    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, (void *)delete_with_code, &key, NULL);
    MPI_Type_set_attr(MPI_DOUBLE_INT, key, NULL);
    MPI_Type_delete_attr(MPI_DOUBLE_INT, key);
    EXPECT_EQUAL(seen.owner, (intptr_t)MPI_DOUBLE_INT);
    MPI_Type_free_keyval(&key);
}

static void add(void *in, void *inout, int *length, MPI_Datatype *type) {
    seen.owner = (intptr_t)*type;
    for (int i = 0; i < *length; i++) ((int *)inout)[i] += ((int *)in)[i];
}

static void operations(void) {
    MPI_Op op;
    int sums[] = {1, 2};
    MPI_Op_create(add, true, &op);
    MPI_Reduce_local((int[]){10, 20}, sums, 2, MPI_INT, op);
    EXPECT(seen.owner == (intptr_t)MPI_INT && sums[1] == 22);
    MPI_Op_free(&op);
}

static void note_error(MPI_Comm *comm, int *code, ...) {
    seen.owner = (intptr_t)*comm, seen.code = *code;
}

static void error_handlers(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    const int codes[] = {MPI_ERR_ROOT, MPI_T_ERR_INVALID, 54, 1001, 16383, MPI_ERR_LASTCODE, -5};
    for (int i = 0; i < LENGTH(codes); i++) {
        MPI_Comm_call_errhandler(WORLD, codes[i]);
        EXPECT(seen.owner == (intptr_t)WORLD && seen.code == codes[i]);
    }
    errors_return();
}

static int query(void *state, MPI_Status *status) {
    status->MPI_SOURCE = MPI_PROC_NULL;
    status->MPI_TAG = 9;
    MPI_Status_set_cancelled(status, *(int *)state);
    return MPI_Status_set_elements(status, MPI_INT, 6);
}

static int release(void *state) { return MPI_ERR_ROOT; }

static int cancel(void *state, int is_complete) {
    *(int *)state = !is_complete;
    return MPI_SUCCESS;
}

static void generalized_requests(void) {
    MPI_Request request;
    MPI_Status status;
    int state = false, count, is_cancelled;
    MPI_Grequest_start(query, release, cancel, &state, &request);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    EXPECT_EQUAL(MPI_Wait(&request, &status), MPI_ERR_ROOT);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Test_cancelled(&status, &is_cancelled);
    EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == 9 && count == 6 && is_cancelled);
}

static void note_file_error(MPI_File *file, int *code, ...) {
    seen.owner = MPI_File_c2f(*file), seen.code = *code;
}

static int write_doubled(void *buffer, MPI_Datatype type, int count, void *file_buffer,
                         MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((int *)file_buffer)[i] = 2 * ((int *)buffer)[position + i];
    return type == MPI_INT && state == &seen ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *state) {
    *extent = sizeof(int);
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void files(void) {
    char name[32];
    snprintf(name, sizeof name, "file.%d", getpid());
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, value;
    MPI_File file;
    MPI_Errhandler handler;
    EXPECT_EQUAL(MPI_File_open(MPI_COMM_SELF, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_get_amode(file, &value);
    EXPECT(value == mode && MPI_File_f2c(MPI_File_c2f(file)) == file);
    MPI_File_create_errhandler(note_file_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    MPI_File_call_errhandler(file, MPI_ERR_IO);
    EXPECT(seen.owner == MPI_File_c2f(file) && seen.code == MPI_ERR_IO);

    MPI_Status status;
    MPI_Register_datarep("doubled", MPI_CONVERSION_FN_NULL, write_doubled, extent_in_file, &seen);
    MPI_File_set_view(file, 4, MPI_INT, MPI_INT, "doubled", MPI_INFO_NULL);
    EXPECT_EQUAL(MPI_File_write(file, (int[]){3, 4}, 2, MPI_INT, &status), MPI_SUCCESS);
    MPI_Get_count(&status, MPI_INT, &value);
    EXPECT_EQUAL(value, 2);
    MPI_File_seek(file, -1, MPI_SEEK_END);
    MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(value, 8);
    MPI_File_close(&file);
    EXPECT(file == MPI_FILE_NULL && access(name, F_OK) != 0);
}

#ifdef MPICH
/* Newer than some of MPICH's headers. */
int MPIX_Op_create_x(void (*)(void *, void *, MPI_Count, MPI_Datatype, void *), void (*)(void *),
                     int commute, void *state, MPI_Op *op);
int MPIX_Comm_create_errhandler_x(void (*)(MPI_Comm, int, void *), void (*)(void *), void *state,
                                  MPI_Errhandler *errhandler);

static void add_and_count(void *in, void *inout, MPI_Count length, MPI_Datatype type, void *calls) {
    add(in, inout, &(int){(int)length}, &type);
    ++*(int *)calls;
}

static void negate(void *number) { *(int *)number = -*(int *)number; }

static void note_and_count(MPI_Comm comm, int code, void *calls) {
    note_error(&comm, &code);
    ++*(int *)calls;
}

static void operations_with_a_state(void) {
    MPI_Op op;
    int sums[] = {11, 22}, calls = 0;
    MPIX_Op_create_x(add_and_count, negate, true, &calls, &op);
    MPI_Reduce_local((int[]){10, 20}, sums, 2, MPI_UNSIGNED, op);
    EXPECT(seen.owner == (intptr_t)MPI_UNSIGNED && sums[1] == 42 && calls == 1);
    MPI_Op_free(&op);
    EXPECT_EQUAL(calls, -1);
}

static void error_handlers_with_a_state(void) {
    MPI_Errhandler handler;
    int calls = 0;
    MPIX_Comm_create_errhandler_x(note_and_count, negate, &calls, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Bcast(&calls, 1, MPI_INT, world_size, WORLD);
    EXPECT_ERROR(seen.code, MPI_ERR_ROOT, "root");
    errors_return();
    EXPECT_EQUAL(calls, -1);
}

static void note_event(MPI_T_event_instance instance, MPI_T_event_registration registration,
                       MPI_T_cb_safety safety, void *data) {
    *(int *)data = safety;
}

static void tool_events(void) {
    int provided, index, bind, count = 1, safety = -1;
    MPI_Datatype types[2] = {0, 12345};
    EXPECT_EQUAL(MPI_T_event_get_num(&index), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_event_get_index("tutti_unexpected_message", &index);
    MPI_T_event_get_info(index, NULL, NULL, NULL, types, NULL, &count, NULL, NULL, NULL, NULL,
                         &bind);
    EXPECT(bind == MPI_T_BIND_MPI_COMM && types[0] == MPI_COUNT && types[1] == 12345);

    MPI_T_event_registration registration;
    MPI_T_event_handle_alloc(index, &(MPI_Comm){MPI_COMM_SELF}, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL,
                                  &safety, note_event);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(safety, MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    MPI_T_finalize();
}
#endif

int main(void) {
    test_start();
    errors_return();
    attributes();
    operations();
    error_handlers();
    generalized_requests();
    files();
#ifdef MPICH
    operations_with_a_state();
    error_handlers_with_a_state();
    tool_events();
#endif
    return test_finish();
}
