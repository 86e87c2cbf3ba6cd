#include "shortage/makers.h"

/* Frees an object, if there is one, and keeps the earlier error. Freeing a collective object may
 * need memory too. */
#define FREE(error, Kind, KIND, object)                                                            \
    ((object) == MPI_##KIND##_NULL ? (error) : either(error, MPI_##Kind##_free(&(object))))

static int either(int first, int second) { return first ?: second; }

static int make_infos(MPI_Comm comm) {
    MPI_Info info = MPI_INFO_NULL, copy = MPI_INFO_NULL, environment = MPI_INFO_NULL,
             hints = MPI_INFO_NULL;
    int error = MPI_Info_create(&info)
        ?: MPI_Info_set(info, "mpi_assert_no_any_tag", "false") ?: MPI_Info_set(info, "b", "2")
        ?: MPI_Info_dup(info, &copy) ?: MPI_Info_create_env(0, NULL, &environment)
        ?: MPI_Comm_set_info(comm, info) ?: MPI_Comm_get_info(comm, &hints);
    error = FREE(error, Info, INFO, info);
    error = FREE(error, Info, INFO, copy);
    error = FREE(error, Info, INFO, hints);
    return FREE(error, Info, INFO, environment);
}

static int make_groups(MPI_Comm comm) {
    MPI_Group groups[6];
    for (int i = 0; i < LENGTH(groups); i++) groups[i] = MPI_GROUP_NULL;
    int error = MPI_Comm_group(comm, &groups[0])
        ?: MPI_Group_incl(groups[0], 1, (int[]){0}, &groups[1])
        ?: MPI_Group_range_excl(groups[0], 1, (int[][3]){{0, 0, 1}}, &groups[2])
        ?: MPI_Group_union(groups[2], groups[1], &groups[3])
        ?: MPI_Group_intersection(groups[3], groups[0], &groups[4])
        ?: MPI_Group_difference(groups[4], groups[2], &groups[5]);
    for (int i = 0; i < LENGTH(groups); i++) error = FREE(error, Group, GROUP, groups[i]);
    return error;
}

static int make_datatypes(MPI_Comm comm) {
    MPI_Datatype types[8];
    for (int i = 0; i < LENGTH(types); i++) types[i] = MPI_DATATYPE_NULL;
    int lengths[] = {1, 2}, places[] = {5, 0}, sizes[] = {4, 6}, size = 0;
    int error = MPI_Type_contiguous(3, MPI_INT, &types[0])
        ?: MPI_Type_vector(2, 1, 3, types[0], &types[1])
        ?: MPI_Type_indexed(2, lengths, places, types[1], &types[2])
        ?: MPI_Type_create_struct(2, lengths, (MPI_Aint[]){0, 999}, &types[1], &types[3])
        ?: MPI_Type_create_subarray(2, sizes, lengths, lengths, MPI_ORDER_C, types[0], &types[4])
        ?: MPI_Type_create_darray(2, 1, 2, sizes, (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK},
                                  (int[]){1, MPI_DISTRIBUTE_DFLT_DARG}, lengths, MPI_ORDER_C,
                                  MPI_INT, &types[5])
        ?: MPI_Type_create_resized(types[3], 0, 8, &types[6]) ?: MPI_Type_dup(types[6], &types[7])
        ?: MPI_Type_set_name(types[7], "name") ?: MPI_Type_commit(&types[7])
        ?: MPI_Pack_size(1, types[7], comm, &size);
    if (!error) EXPECT_EQUAL(size, 24 + 2 * 72);
    for (int i = 0; i < LENGTH(types); i++) error = FREE(error, Type, DATATYPE, types[i]);
    return error;
}

static void never_handle(MPI_Comm *comm, int *code, ...) {
    FAIL("got %d on %p", *code, (void *)comm);
}

static void never_reduce(void *in, void *out, int *count, MPI_Datatype *type) {
    FAIL("got %p, %p, %d and %p", in, out, *count, (void *)type);
}

static int make_callbacks(MPI_Comm comm) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Op op = MPI_OP_NULL;
    MPI_Comm copy = MPI_COMM_NULL, again = MPI_COMM_NULL;
    int key = MPI_KEYVAL_INVALID;
    int error = MPI_Comm_create_errhandler(never_handle, &handler)
        ?: MPI_Op_create(never_reduce, 1, &op)
        ?: MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL)
        ?: MPI_Comm_dup(comm, &copy) ?: MPI_Comm_set_attr(copy, key, &key)
        ?: MPI_Comm_set_name(copy, "name") ?: MPI_Comm_dup(copy, &again);
    if (key != MPI_KEYVAL_INVALID) MPI_Comm_free_keyval(&key);
    error = FREE(error, Comm, COMM, copy);
    error = FREE(error, Comm, COMM, again);
    error = FREE(error, Op, OP, op);
    return FREE(error, Errhandler, ERRHANDLER, handler);
}

static int make_communicators(MPI_Comm comm) {
    MPI_Comm comms[6];
    for (int i = 0; i < LENGTH(comms); i++) comms[i] = MPI_COMM_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Request request;
    int error = MPI_Comm_split(comm, 0, -world_rank, &comms[0])
        ?: MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[1])
        ?: MPI_Comm_group(comms[0], &group) ?: MPI_Comm_create(comm, group, &comms[2])
        ?: MPI_Comm_create_group(comm, group, 7, &comms[3])
        ?: MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comms[4])
        ?: MPI_Comm_idup(comm, &comms[5], &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(comms); i++) error = FREE(error, Comm, COMM, comms[i]);
    return FREE(error, Group, GROUP, group);
}

static int make_intercommunicators(MPI_Comm comm) {
    MPI_Comm inter = MPI_COMM_NULL, merged = MPI_COMM_NULL;
    if (world_size != 2) return MPI_SUCCESS;
    int error = MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, 1 - world_rank, 3, &inter)
                    ?: MPI_Intercomm_merge(inter, world_rank, &merged);
    error = FREE(error, Comm, COMM, inter);
    return FREE(error, Comm, COMM, merged);
}

static int make_topologies(MPI_Comm comm) {
    MPI_Comm comms[5];
    for (int i = 0; i < LENGTH(comms); i++) comms[i] = MPI_COMM_NULL;
    int one[] = {1}, *self = &world_rank, got[2];
    int error = MPI_Cart_create(comm, 1, &world_size, one, 0, &comms[0])
        ?: MPI_Cart_sub(comms[0], one, &comms[1])
        ?: MPI_Neighbor_allgather(self, 1, MPI_INT, got, 1, MPI_INT, comms[1])
        ?: MPI_Graph_create(comm, 1, one, (int[]){0}, 0, &comms[2])
        ?: MPI_Dist_graph_create(comm, 1, self, one, self, one, MPI_INFO_NULL, 0, &comms[3])
        ?: MPI_Dist_graph_create_adjacent(comm, 1, self, one, 1, self, one, MPI_INFO_NULL, 0,
                                          &comms[4]);
    if (!error) EXPECT_EQUAL(got[1], (world_rank + 1) % world_size);
    for (int i = 0; i < LENGTH(comms); i++) error = FREE(error, Comm, COMM, comms[i]);
    return error;
}

static int make_requests(MPI_Comm comm) {
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int one = 1, sum = 0, ones[] = {1, 1}, places[] = {0, 1}, ranks[2];
    int error = MPI_Send_init(&one, 1, MPI_INT, world_rank, 0, comm, &requests[0])
        ?: MPI_Psend_init(&one, 1, 1, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_INFO_NULL, &requests[1])
        ?: MPI_Allreduce_init(&one, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[2])
        ?: MPI_Start(&requests[2]) ?: MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    error = FREE(error, Request, REQUEST, requests[2]);
    error = error ?: MPI_Iallgatherv(&world_rank, 1, MPI_INT, ranks, ones, places, MPI_INT, comm, &requests[2])
        ?: MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    if (!error) EXPECT(sum == world_size && ranks[world_size - 1] == world_size - 1);
    for (int i = 0; i < LENGTH(requests); i++) error = FREE(error, Request, REQUEST, requests[i]);
    return error;
}

/* A new window's errors are fatal. */
static int free_window(int error, MPI_Win window) {
    if (window == MPI_WIN_NULL) return error;
    MPI_Win_set_errhandler(window, world_size > 1 ? MPI_ERRORS_ARE_FATAL : MPI_ERRORS_RETURN);
    return either(error, MPI_Win_free(&window));
}

static int make_windows(MPI_Comm comm) {
    MPI_Win windows[4] = {MPI_WIN_NULL, MPI_WIN_NULL, MPI_WIN_NULL, MPI_WIN_NULL};
    MPI_Comm near = getenv("TUTTI_PRETEND_HOSTS") ? MPI_COMM_SELF : comm;
    void *memory = NULL, *base;
    int error = MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &memory)
        ?: MPI_Win_create(memory, 64, 1, MPI_INFO_NULL, comm, &windows[0])
        ?: MPI_Win_allocate(64, 1, MPI_INFO_NULL, comm, &base, &windows[1])
        ?: MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, near, &base, &windows[2])
        ?: MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &windows[3]);
    for (int i = 0; i < LENGTH(windows); i++) error = free_window(error, windows[i]);
    if (memory) MPI_Free_mem(memory);
    return error;
}

static int make_files(MPI_Comm comm) {
    MPI_File file = MPI_FILE_NULL;
    MPI_Info hints = MPI_INFO_NULL;
    int value = 7, found = 0;
    int error = MPI_File_open(comm, "shortage.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                              MPI_INFO_NULL, &file)
        ?: MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL)
        ?: MPI_File_write_at_all(file, world_rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE)
        ?: MPI_File_read_shared(file, &found, 1, MPI_INT, MPI_STATUS_IGNORE)
        ?: MPI_File_set_view(file, 64, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL)
        ?: MPI_File_write_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE)
        ?: MPI_File_get_info(file, &hints);
    if (!error && world_size == 1) EXPECT_EQUAL(found, value);
    error = FREE(error, Info, INFO, hints);
    return file == MPI_FILE_NULL ? error : either(error, MPI_File_close(&file));
}

static int make_sessions(MPI_Comm comm) {
    (void)comm;
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Info info = MPI_INFO_NULL;
    int error = MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session)
        ?: MPI_Group_from_session_pset(session, "mpi://WORLD", &group)
        ?: MPI_Session_get_pset_info(session, "mpi://SELF", &info);
    error = FREE(error, Info, INFO, info);
    error = FREE(error, Group, GROUP, group);
    return session == MPI_SESSION_NULL ? error : either(error, MPI_Session_finalize(&session));
}

static int make_error_codes(MPI_Comm comm) {
    (void)comm;
    int class = 0, code = 0;
    int error = MPI_Add_error_class(&class) ?: MPI_Add_error_code(class, &code)
        ?: MPI_Add_error_string(code, "text") ?: MPI_Remove_error_string(code);
    if (code) EXPECT(!MPI_Remove_error_code(code));
    if (class) EXPECT(!MPI_Remove_error_class(class));
    return error;
}

static int make_named_datatypes(MPI_Comm comm) {
    (void)comm;
    MPI_Datatype real, pair;
    return MPI_Type_create_f90_real(6, 30, &real)
               ?: MPI_Type_get_value_index(MPI_FLOAT, MPI_SHORT, &pair);
}

static int query_nothing(void *state, MPI_Status *status) {
    (void)state;
    return MPI_Status_set_cancelled(status, false);
}

static int free_nothing(void *state) { return state ? MPI_ERR_ARG : MPI_SUCCESS; }
static int cancel_nothing(void *state, int is_complete) { return state && is_complete; }

static int make_generalized_requests(MPI_Comm comm) {
    (void)comm;
    MPI_Request request;
    return MPI_Grequest_start(query_nothing, free_nothing, cancel_nothing, NULL, &request)
        ?: MPI_Grequest_complete(request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int make_buffers(MPI_Comm comm) {
    int error = MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    if (error) return error;
    int sent = 7, got = 0, size;
    void *buffer;
    MPI_Request receive = MPI_REQUEST_NULL, request;
    error = MPI_Irecv(&got, 1, MPI_INT, world_rank, 0, comm, &receive)
                ?: MPI_Bsend(&sent, 1, MPI_INT, world_rank, 0, comm);
    if (error && receive != MPI_REQUEST_NULL) MPI_Cancel(&receive);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    error = error ?: MPI_Comm_iflush_buffer(comm, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE)
        ?: MPI_Isendrecv_replace(&got, 1, MPI_INT, world_rank, 0, world_rank, 0, comm, &request)
        ?: MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (!error) EXPECT_EQUAL(got, sent);
    int detaching = MPI_Comm_detach_buffer(comm, &buffer, &size);
    if (detaching) EXPECT(!MPI_Comm_detach_buffer(comm, &buffer, &size));
    return either(error, detaching);
}

/* Enough calls for a communicator to get its teams, and its plans for them. */
static int make_collectives(MPI_Comm comm) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    int ones[] = {1, 1}, places[] = {0, sizeof(int)}, error = MPI_Comm_dup(comm, &copy);
    for (int i = 0; i < 3 && !error; i++) {
        int sum = 0, share = 0, got[2] = {0};
        error = MPI_Allreduce(ones, &sum, 1, MPI_INT, MPI_SUM, copy)
            ?: MPI_Reduce_scatter(ones, &share, ones, MPI_INT, MPI_SUM, copy)
            ?: MPI_Alltoallw(ones, ones, places, types, got, ones, places, types, copy);
        if (!error) EXPECT(sum == world_size && share == sum && got[0] + got[1] == sum);
    }
    return FREE(error, Comm, COMM, copy);
}

static int make_ports(MPI_Comm comm) {
    (void)comm;
    char port[MPI_MAX_PORT_NAME];
    int error = MPI_Open_port(MPI_INFO_NULL, port);
    return error ?: MPI_Close_port(port);
}

/* These codes carry no message. */
static int make_tools(MPI_Comm comm) {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle variable;
    MPI_T_cvar_handle setting;
    MPI_T_event_registration registration;
    int count, error = MPI_T_init_thread(MPI_THREAD_SINGLE, &count);
    if (error) return error;
    error = MPI_T_pvar_session_create(&session)
        ?: MPI_T_pvar_handle_alloc(session, 0, NULL, &variable, &count)
        ?: MPI_T_cvar_handle_alloc(0, NULL, &setting, &count)
        ?: MPI_T_event_handle_alloc(0, &comm, MPI_INFO_NULL, &registration);
    error = either(error, MPI_T_finalize());
    return error == MPI_T_ERR_MEMORY ? MPI_ERR_NO_MEM : error;
}

const struct maker makers[] = {{"error_codes", make_error_codes},
                               {"named_datatypes", make_named_datatypes},
                               {"generalized_requests", make_generalized_requests},
                               {"buffers", make_buffers},
                               {"collectives", make_collectives},
                               {"ports", make_ports},
                               {"tools", make_tools},
                               {"infos", make_infos},
                               {"groups", make_groups},
                               {"datatypes", make_datatypes},
                               {"callbacks", make_callbacks},
                               {"communicators", make_communicators},
                               {"intercommunicators", make_intercommunicators},
                               {"topologies", make_topologies},
                               {"requests", make_requests},
                               {"windows", make_windows},
                               {"files", make_files},
                               {"sessions", make_sessions}};
const int maker_count = LENGTH(makers);
