/* Built with a foreign ABI's own mpi.h: handles, named integers, statuses and arrays of them. */
#include "support/check.h"

#include <string.h>

#ifdef MPICH
/* MPI 4.1, which is newer than some of MPICH's headers. */
int MPI_Abi_get_version(int *major, int *minor);
int MPI_Status_get_source(const MPI_Status *status, int *source);
int MPI_Status_get_tag(const MPI_Status *status, int *tag);
int MPI_Status_set_tag(MPI_Status *status, int tag);
#ifndef MPI_BUFFER_AUTOMATIC
#define MPI_BUFFER_AUTOMATIC ((void *)-2)
#endif
#ifndef MPIX_BFLOAT16
#define MPIX_BFLOAT16 ((MPI_Datatype)0x4c00024c)
#endif
#else
#include <mpi-ext.h>
#endif

static int next, previous;

static int count_of(const MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static void wildcards_and_null_processes(void) {
    short sent[3] = {1, 2, 3}, got[5];
    MPI_Status status = {.MPI_ERROR = 12345};
    MPI_Sendrecv(sent, 3, MPI_SHORT, next, 7, got, 5, MPI_SHORT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 &status);
    EXPECT(status.MPI_SOURCE == previous && status.MPI_TAG == 7 && status.MPI_ERROR == 12345);
    EXPECT_EQUAL(count_of(&status, MPI_SHORT), 3);
    EXPECT_EQUAL(count_of(&status, MPI_INT), MPI_UNDEFINED);
    MPI_Barrier(WORLD);

    int flag;
    MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &flag, &status);
    EXPECT(!flag && status.MPI_TAG == 7 && count_of(&status, MPI_SHORT) == 3);

    MPI_Message message;
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    EXPECT(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(got, 1, MPI_SHORT, &message, &status);
    EXPECT(message == MPI_MESSAGE_NULL);
    EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
#ifdef MPICH
    int value;
    MPI_Status_get_source(&status, &value);
    EXPECT_EQUAL(value, MPI_PROC_NULL);
    MPI_Status_set_tag(&status, MPI_ANY_TAG);
    MPI_Status_get_tag(&status, &value);
    EXPECT(value == MPI_ANY_TAG && status.MPI_TAG == MPI_ANY_TAG);
#endif
}

static void a_status_holds_a_large_count_and_a_flag(void) {
    MPI_Status status = {.MPI_SOURCE = 3}, copy;
    MPI_Count large = 0x1234567890, count;
    MPI_Fint integers[sizeof status / sizeof(MPI_Fint)];
    int is_cancelled;
    MPI_Status_set_cancelled(&status, true);
    MPI_Status_set_elements_x(&status, MPI_INT, large);
    MPI_Status_c2f(&status, integers);
    MPI_Status_f2c(integers, &copy);
    MPI_Test_cancelled(&copy, &is_cancelled);
    MPI_Status_set_cancelled(&copy, false);
    MPI_Get_elements_x(&copy, MPI_INT, &count);
    EXPECT(count == large && is_cancelled && copy.MPI_SOURCE == 3);
}

static void arrays_of_requests(int count) {
    MPI_Request *requests = allocate(count, sizeof *requests);
    MPI_Status *statuses = allocate(count + 1, sizeof *statuses);
    int *values = allocate(count, sizeof *values), *indices = allocate(count, sizeof *indices);
    for (int i = 0; i < count; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (i % 3) MPI_Irecv(&values[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
    }
    int done;
    MPI_Send(&count, 1, MPI_INT, next, 1, WORLD);
    statuses[1].MPI_TAG = -77;
    MPI_Waitsome(count, requests, &done, indices, statuses);
    EXPECT(done == 1 && indices[0] == 1 && statuses[0].MPI_TAG == 1 && statuses[1].MPI_TAG == -77);
    EXPECT(requests[1] == MPI_REQUEST_NULL && requests[2] != MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);
    for (int i = 2; i < count; i++)
        if (i % 3) MPI_Send(&i, 1, MPI_INT, next, i, WORLD);
    MPI_Waitall(count, requests, statuses);
    for (int i = 2; i < count; i++) {
        EXPECT(requests[i] == MPI_REQUEST_NULL);
        EXPECT_EQUAL(statuses[i].MPI_SOURCE, i % 3 ? previous : MPI_ANY_SOURCE);
        EXPECT_EQUAL(statuses[i].MPI_TAG, i % 3 ? i : MPI_ANY_TAG);
        EXPECT_EQUAL(values[i], i % 3 ? i : 0);
    }
    MPI_Waitany(count, requests, &done, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(done, MPI_UNDEFINED);
    free(requests), free(statuses), free(values), free(indices);
}

static void persistent_requests_keep_their_handles(void) {
    MPI_Request requests[2], before[2];
    int got;
    MPI_Recv_init(&got, 1, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Send_init(&world_rank, 1, MPI_INT, next, 0, WORLD, &requests[1]);
    memcpy(before, requests, sizeof before);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(got == previous && !memcmp(before, requests, sizeof before));
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
    EXPECT(requests[1] == MPI_REQUEST_NULL);
}

static void partitioned_counts_are_wide(void) {
#if defined MPICH || OMPI_MAJOR_VERSION > 4
    MPI_Request request;
    char byte = 0;
    MPI_Count negative_as_int = (MPI_Count)1 << 31;
    EXPECT_EQUAL(MPI_Psend_init(&byte, 1, negative_as_int, MPI_CHAR, MPI_PROC_NULL, 0, WORLD,
                                MPI_INFO_NULL, &request),
                 MPI_SUCCESS);
    MPI_Request_free(&request);
#endif
}

static void special_buffers(void) {
    int sum = world_rank + 1, size;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT_EQUAL(sum, world_size * (world_size + 1) / 2);

    char room[sizeof sum + MPI_BSEND_OVERHEAD];
#ifdef MPICH
    void *buffers[] = {room, MPI_BUFFER_AUTOMATIC}, *detached;
#else
    void *buffers[] = {room}, *detached;
#endif
    for (int i = 0; i < LENGTH(buffers); i++) {
        MPI_Buffer_attach(buffers[i], sizeof room);
        EXPECT_EQUAL(MPI_Bsend(&world_rank, 1, MPI_INT, next, 0, WORLD), MPI_SUCCESS);
        MPI_Recv(&sum, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Buffer_detach(&detached, &size);
        EXPECT(sum == previous && detached == buffers[i]);
    }
}

#ifdef MPICH
static void short_floats(void) {
    const struct {
        MPI_Datatype type;
        uint16_t numbers[4]; /* 0, 1, 2 and 3 */
    } formats[] = {{MPIX_BFLOAT16, {0, 0x3f80, 0x4000, 0x4040}},
#ifdef __FLT16_MAX__
                   {MPIX_C_FLOAT16, {0, 0x3c00, 0x4000, 0x4200}}
#endif
    };
    for (int i = 0; i < LENGTH(formats); i++) {
        uint16_t sum;
        MPI_Allreduce(&formats[i].numbers[world_rank < 3], &sum, 1, formats[i].type, MPI_SUM,
                      WORLD);
        EXPECT_EQUAL(sum, formats[i].numbers[world_size < 3 ? world_size : 3]);
    }
}

/* MPICH's C++ library throws if a call fails, and it then finds this handler. */
static void the_handler_for_exceptions(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPIR_ERRORS_THROW_EXCEPTIONS);
    EXPECT_ERROR(MPI_Send(NULL, 0, MPI_INT, world_size, 0, comm), MPI_ERR_RANK, "dest");
    MPI_Comm_get_errhandler(comm, &handler);
    EXPECT_EQUAL(handler, MPIR_ERRORS_THROW_EXCEPTIONS);
    EXPECT(!MPI_Errhandler_free(&handler) && !MPI_Comm_free(&comm));
}

static void what_only_this_abi_has(void) {
    int major, minor;
    MPI_Request request;
    MPI_Abi_get_version(&major, &minor);
    EXPECT(major == -1 && minor == -1);
    short_floats();
    the_handler_for_exceptions();
    EXPECT_ERROR(MPIX_Grequest_class_allocate(0, NULL, &request), MPI_ERR_UNSUPPORTED_OPERATION,
                 "class_allocate");
}
#else
static void strings_fit_open_mpis_limits(void) {
    char name[100] = {0}, got[MPI_MAX_OBJECT_NAME + 1], key[MPI_MAX_INFO_KEY];
    int length, count, flag;
    memset(name, 'n', sizeof name - 1);
    got[MPI_MAX_OBJECT_NAME] = '!';
    MPI_Comm_set_name(MPI_COMM_SELF, name);
    MPI_Comm_get_name(MPI_COMM_SELF, got, &length);
    EXPECT(length == MPI_MAX_OBJECT_NAME - 1 && !got[length] && got[length + 1] == '!');

    MPI_Info hints;
    MPI_Comm_get_info(WORLD, &hints);
    EXPECT(!MPI_Info_get_nkeys(hints, &count) && count > 0);
    for (int i = 0; i < count; i++) {
        MPI_Info_get_nthkey(hints, i, key);
        EXPECT(!MPI_Info_get_valuelen(hints, key, &length, &flag) && flag);
    }
    MPI_Info_free(&hints);
}

static void what_only_this_abi_has(void) {
    int major, minor, size, ranks[world_size];
    MPI_Get_version(&major, &minor);
    EXPECT(major == MPI_VERSION && minor == MPI_SUBVERSION);
    EXPECT_EQUAL(MPI_Send(NULL, 0, MPI_INT, world_size, 0, WORLD), MPI_ERR_RANK);
    strings_fit_open_mpis_limits();

    MPI_Datatype never_set = (void *)8;
    ranks[world_rank] = world_rank;
    MPI_Allgather(MPI_IN_PLACE, 0, never_set, ranks, 1, MPI_INT, WORLD);
    EXPECT_EQUAL(ranks[next], next);
    EXPECT_ERROR(MPI_Type_size(never_set, &size), MPI_ERR_TYPE, "not a valid datatype");

    MPI_Comm host;
    MPI_Comm_split_type(WORLD, OMPI_COMM_TYPE_HOST, 0, MPI_INFO_NULL, &host);
    EXPECT(!MPI_Comm_size(host, &size) && size == world_size);
    EXPECT(MPI_Comm_f2c(MPI_Comm_c2f(host)) == host && MPI_Comm_f2c(0) == WORLD);
    MPI_Comm_free(&host);
    EXPECT_ERROR(OMPI_Affinity_str(0, NULL, NULL, NULL), MPI_ERR_UNSUPPORTED_OPERATION, "Affinity");
}
#endif

static void arrays_of_datatypes(void) {
    int counts[world_size], places[world_size], values[world_size];
    MPI_Datatype types[world_size];
    for (int i = 0; i < world_size; i++)
        counts[i] = 1, places[i] = 4 * i, values[i] = 10 * world_rank + i, types[i] = MPI_INT;
    MPI_Datatype *ignored = (void *)8;
    MPI_Alltoallw(MPI_IN_PLACE, counts, places, ignored, values, counts, places, types, WORLD);
    for (int i = 0; i < world_size; i++) EXPECT_EQUAL(values[i], 10 * i + world_rank);

    MPI_Comm ring;
    int sources[] = {previous, previous}, destinations[] = {next, next}, kind;
    MPI_Dist_graph_create_adjacent(WORLD, 2, sources, MPI_UNWEIGHTED, 2, destinations,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, false, &ring);
    MPI_Topo_test(ring, &kind);
    EXPECT_EQUAL(kind, MPI_DIST_GRAPH);
    struct {
        double real;
        int whole;
    } out = {world_rank + 0.5, world_rank}, in;
    MPI_Datatype pair[] = {MPI_DOUBLE, MPI_INT};
    MPI_Aint offsets[] = {0, 8};
    MPI_Neighbor_alltoallw(&out, (int[]){1, 1}, offsets, pair, &in, (int[]){1, 1}, offsets, pair,
                           ring);
    EXPECT(in.real == previous + 0.5 && in.whole == previous);
    MPI_Comm_free(&ring);

    MPI_Datatype both, members[3] = {0, 0, MPI_BYTE};
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, pair, &both);
    MPI_Type_get_contents(both, 3, 2, 3, (int[3]){0}, offsets, members);
    EXPECT(members[0] == MPI_DOUBLE && members[1] == MPI_INT && members[2] == MPI_BYTE);
    MPI_Type_free(&both);
    EXPECT(both == MPI_DATATYPE_NULL);
}

/* 19 is MPI_DISTRIBUTE_DFLT_DARG in the standard ABI. */
static void distributed_arrays(void) {
    int given[] = {4,
                   0,
                   2,
                   20,
                   6,
                   MPI_DISTRIBUTE_CYCLIC,
                   MPI_DISTRIBUTE_CYCLIC,
                   19,
                   MPI_DISTRIBUTE_DFLT_DARG,
                   2,
                   2,
                   MPI_ORDER_FORTRAN};
    int integers[LENGTH(given)], size, combiner;
    MPI_Datatype type, old;
    MPI_Type_create_darray(4, 0, 2, given + 3, given + 5, given + 7, given + 9, given[11], MPI_CHAR,
                           &type);
    MPI_Type_size(type, &size);
    EXPECT_EQUAL(size, 19 * 3);
    MPI_Type_get_envelope(type, &size, &(int){0}, &(int){0}, &combiner);
    EXPECT(combiner == MPI_COMBINER_DARRAY && size == LENGTH(given));
    MPI_Type_get_contents(type, size, 0, 1, integers, NULL, &old);
    EXPECT(!memcmp(integers, given, sizeof given) && old == MPI_CHAR);
    MPI_Type_free(&type);
}

static void groups_and_grids(void) {
    MPI_Group group;
    int ranks[2], result, source, dest;
    MPI_Comm_group(WORLD, &group);
    MPI_Group_translate_ranks(group, 2, (int[]){MPI_PROC_NULL, 0}, MPI_GROUP_EMPTY, ranks);
    EXPECT(ranks[0] == MPI_PROC_NULL && ranks[1] == MPI_UNDEFINED);
    MPI_Group_free(&group);

    MPI_Comm line, host;
    MPI_Cart_create(WORLD, 1, &world_size, &(int){false}, false, &line);
    MPI_Cart_shift(line, 0, world_size, &source, &dest);
    EXPECT(source == MPI_PROC_NULL && dest == MPI_PROC_NULL);
    MPI_Comm_split_type(line, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_compare(line, host, &result);
    EXPECT_EQUAL(result, MPI_CONGRUENT);
    MPI_Comm_free(&host);
    MPI_Comm_split(line, MPI_UNDEFINED, 0, &host);
    EXPECT(host == MPI_COMM_NULL);
    MPI_Comm_free(&line);
}

static int window_attribute(MPI_Win window, int key) {
    int *value, flag;
    MPI_Win_get_attr(window, key, &value, &flag);
    return *value;
}

static void windows(void) {
    MPI_Win window;
    int *base, old;
    MPI_Win_allocate(sizeof *base, 1, MPI_INFO_NULL, WORLD, &base, &window);
    EXPECT_EQUAL(window_attribute(window, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_ALLOCATE);
    EXPECT_EQUAL(window_attribute(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(&world_rank, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Put(&world_rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Fetch_and_op(NULL, &old, MPI_INT, next, 0, MPI_NO_OP, window);
    MPI_Win_unlock(next, window);
    EXPECT_EQUAL(old, world_rank);
    MPI_Win_free(&window);
}

static void a_long_key_fits_the_limit(void) {
    char key[MPI_MAX_INFO_KEY + 1] = {0}, got[MPI_MAX_INFO_KEY + 1];
    memset(key, 'k', MPI_MAX_INFO_KEY);
    got[MPI_MAX_INFO_KEY] = '!';
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, "value");
    MPI_Info_get_nthkey(info, 0, got);
    EXPECT(strlen(got) == MPI_MAX_INFO_KEY - 1 && got[MPI_MAX_INFO_KEY] == '!');
    MPI_Info_free(&info);
}

static void errors(void) {
    errors_return();
    int value = 0, class, code, flag, *last;
    MPI_Request stale, request;
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    stale = request;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_ERROR(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "freed");
    EXPECT_ERROR(MPI_Bcast(&value, 1, MPI_INT, MPI_ANY_SOURCE, WORLD), MPI_ERR_ROOT, "root");
    EXPECT_ERROR(MPI_Send(&value, 1, MPI_INT, -4, 0, WORLD), MPI_ERR_RANK, "dest");
    EXPECT_ERROR(MPI_Recv(&value, 1, MPI_INT, 0, -2, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG, "tag");
    EXPECT_ERROR(MPI_Comm_size(MPI_COMM_NULL, &value), MPI_ERR_COMM, "MPI_COMM_NULL");
    EXPECT_ERROR(MPI_Comm_dup(WORLD, NULL), MPI_ERR_ARG, "newcomm is NULL");

    MPI_Status status;
    MPI_Irecv(&value, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(&world_size, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    EXPECT_EQUAL(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    EXPECT_ERROR(status.MPI_ERROR, MPI_ERR_TRUNCATE, "");

    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "my own");
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &flag);
    EXPECT(class > MPI_ERR_LASTCODE && *last == class);
    EXPECT_ERROR(code, class, "my own");
}

static void environment(void) {
    int flag, *value, level;
    MPI_Query_thread(&level);
    EXPECT_EQUAL(level, MPI_THREAD_SERIALIZED);
    MPI_Comm_get_attr(WORLD, MPI_IO, &value, &flag);
    EXPECT(flag && *value == MPI_ANY_SOURCE);
    MPI_Comm_get_attr(WORLD, MPI_HOST, &value, &flag);
    EXPECT(flag && *value == MPI_PROC_NULL);
}

int main(void) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
    next = (world_rank + 1) % world_size;
    previous = (world_rank + world_size - 1) % world_size;
    environment();
    wildcards_and_null_processes();
    a_status_holds_a_large_count_and_a_flag();
    arrays_of_requests(5);
    arrays_of_requests(700);
    persistent_requests_keep_their_handles();
    partitioned_counts_are_wide();
    special_buffers();
    arrays_of_datatypes();
    distributed_arrays();
    groups_and_grids();
    windows();
    a_long_key_fits_the_limit();
    errors();
    what_only_this_abi_has();
    return test_finish();
}
