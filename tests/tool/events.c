/* Events carry what happened, reach only those who asked, and stop when they are told to. */
#include "watch.h"

#define RESTRICTED MPI_T_CB_REQUIRE_MPI_RESTRICTED

struct log {
    int calls, frees;
    MPI_Count elements[3], timestamp, dropped;
    int calls_when_dropped;
    MPI_T_event_instance instance;
};

static void record(MPI_T_event_instance instance, MPI_T_event_registration registration,
                   MPI_T_cb_safety safety, void *data) {
    struct log *log = data;
    MPI_Count first, timestamp, now;
    int source;
    EXPECT(registration && safety == RESTRICTED);
    EXPECT_OK(MPI_T_event_copy(instance, log->elements));
    EXPECT_OK(MPI_T_event_read(instance, 0, &first));
    EXPECT_EQUAL(first, log->elements[0]);
    EXPECT_EQUAL(MPI_T_event_read(instance, 3, &first), MPI_T_ERR_INVALID_INDEX);
    EXPECT_OK(MPI_T_event_get_source(instance, &source));
    EXPECT_OK(MPI_T_event_get_timestamp(instance, &timestamp));
    EXPECT_OK(MPI_T_source_get_timestamp(source, &now));
    EXPECT(log->timestamp <= timestamp && timestamp <= now);
    log->timestamp = timestamp;
    log->instance = instance;
    log->calls++;
}

static void record_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) {
    EXPECT(registration && safety <= RESTRICTED);
    ((struct log *)data)->frees++;
}

static void record_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                           MPI_T_cb_safety safety, void *data) {
    struct log *log = data;
    EXPECT(registration && source >= 0 && safety <= RESTRICTED);
    log->dropped += count;
    log->calls_when_dropped = log->calls;
}

static void expect_log(const struct log *log, int calls, MPI_Count first, MPI_Count second,
                       MPI_Count third) {
    EXPECT_EQUAL(log->calls, calls);
    EXPECT_EQUAL(log->elements[0], first);
    EXPECT_EQUAL(log->elements[1], second);
    EXPECT_EQUAL(log->elements[2], third);
}

static void stop_listening(MPI_T_event_registration registration, struct log *log) {
    EXPECT_OK(MPI_T_event_handle_free(registration, log, record_free));
    EXPECT_EQUAL(log->frees, 1);
}

/* The communicator reverses the ranks, so that they differ from the processes' numbers. */
static void test_messages(void) {
    static char data[1 << 20];
    struct log arrivals = {0}, offers = {0}, elsewhere = {0};
    MPI_Comm comm;
    MPI_Comm_split(WORLD, 0, -world_rank, &comm);
    MPI_T_event_registration registrations[] = {
        listen_to("tutti_unexpected_message", comm, RESTRICTED, record, &arrivals),
        listen_to("tutti_rendezvous", comm, RESTRICTED, record, &offers),
        listen_to("tutti_unexpected_message", WORLD, RESTRICTED, record, &elsewhere)};
    MPI_Barrier(comm);
    if (world_rank == 0) {
        MPI_Send(data, 12, MPI_BYTE, 0, 5, comm);
        EXPECT_EQUAL(offers.calls, 0);
        MPI_Ssend(data, 3, MPI_BYTE, 0, 6, comm);
        expect_log(&offers, 1, 0, 6, 3);
        MPI_Send(data, sizeof data, MPI_BYTE, 0, 7, comm);
        expect_log(&offers, 2, 0, 7, sizeof data);
    } else {
        MPI_Probe(1, 6, comm, MPI_STATUS_IGNORE);
        expect_log(&arrivals, 2, 1, 6, 3);
        MPI_Request expected;
        MPI_Irecv(data, sizeof data, MPI_BYTE, 1, 7, comm, &expected);
        MPI_Recv((char[12]){0}, 12, MPI_BYTE, 1, 5, comm, MPI_STATUS_IGNORE);
        MPI_Recv((char[3]){0}, 3, MPI_BYTE, 1, 6, comm, MPI_STATUS_IGNORE);
        MPI_Wait(&expected, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(arrivals.calls, 2);
        EXPECT_EQUAL(MPI_T_event_get_source(arrivals.instance, &(int){0}),
                     MPI_T_ERR_INVALID_HANDLE);
    }
    EXPECT_EQUAL(elsewhere.calls, 0);
    MPI_Comm_free(&comm);
    stop_listening(registrations[0], &arrivals);
    stop_listening(registrations[1], &offers);
    stop_listening(registrations[2], &elsewhere);
}

static void test_limit(void) {
    enum { BYTES = 3000, LIMIT = 8000 };
    static char data[BYTES];
    struct log log = {0};
    MPI_T_event_registration registration =
        listen_to("tutti_unexpected_limit", MPI_COMM_NULL, RESTRICTED, record, &log);
    for (int tag = 0; tag < 3; tag++) {
        EXPECT_EQUAL(log.calls, 0);
        MPI_Send(data, BYTES, MPI_BYTE, 0, tag, MPI_COMM_SELF);
        MPI_Probe(0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    }
    EXPECT(log.elements[0] > LIMIT);
    for (int tag = 0; tag < 3; tag++)
        MPI_Recv(data, BYTES, MPI_BYTE, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(log.calls, 1);
    stop_listening(registration, &log);
}

static void test_schedule(void) {
    struct log log = {0};
    MPI_T_event_registration registration =
        listen_to("tutti_collective_schedule", WORLD, RESTRICTED, record, &log);
    int data[5] = {0}, variable;
    MPI_Bcast(data, LENGTH(data), MPI_INT, 0, WORLD);
    EXPECT_OK(
        MPI_T_pvar_get_index("tutti_bcast_by_scatter_ring", MPI_T_PVAR_CLASS_COUNTER, &variable));
    expect_log(&log, 1, variable, sizeof data, 0);
    stop_listening(registration, &log);
}

static MPI_T_event_registration listen_to_self(MPI_T_cb_safety safety,
                                               MPI_T_event_cb_function *callback, void *data) {
    return listen_to("tutti_unexpected_message", MPI_COMM_SELF, safety, callback, data);
}

static void set_callback(MPI_T_event_registration registration, MPI_T_cb_safety safety,
                         MPI_T_event_cb_function *callback, struct log *log) {
    EXPECT_OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, log, callback));
}

static void test_safety_levels(void) {
    struct log unsafe = {0}, safe = {0}, safest = {0};
    MPI_T_event_registration registration = listen_to_self(MPI_T_CB_REQUIRE_NONE, record, &unsafe);
    send_unexpected(MPI_COMM_SELF, 0); /* dropped before anyone asked to hear of that */
    EXPECT_OK(MPI_T_event_set_dropped_handler(registration, record_dropped));
    send_unexpected(MPI_COMM_SELF, 1);
    send_unexpected(MPI_COMM_SELF, 2);

    set_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, record, &safest);
    send_unexpected(MPI_COMM_SELF, 3);
    EXPECT(safest.dropped == 2 && safest.calls_when_dropped == 0);
    set_callback(registration, RESTRICTED, record, &safe);
    send_unexpected(MPI_COMM_SELF, 4);
    expect_log(&safest, 1, 0, 3, sizeof(int));
    expect_log(&safe, 1, 0, 4, sizeof(int));

    set_callback(registration, RESTRICTED, NULL, NULL);
    set_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, NULL, NULL);
    send_unexpected(MPI_COMM_SELF, 5);
    stop_listening(registration, &unsafe);
    EXPECT(unsafe.calls == 0 && unsafe.dropped == 1 && safe.dropped == 0);
}

static struct log quitter, victim;
static MPI_T_event_registration victim_registration;
static struct watch queue;

static void quit(MPI_T_event_instance instance, MPI_T_event_registration registration,
                 MPI_T_cb_safety safety, void *data) {
    EXPECT_EQUAL(value_of(queue), 1);
    stop_listening(victim_registration, &victim);
    EXPECT_OK(MPI_T_event_handle_free(registration, data, record_free));
    record(instance, registration, safety, data);
    EXPECT_EQUAL(quitter.frees, 0);
}

/* No other rank may send meanwhile, since the queue's length is the whole process's. */
static void test_freeing_in_a_callback(void) {
    struct log bystander = {0};
    queue = watch("tutti_unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    listen_to_self(RESTRICTED, quit, &quitter);
    victim_registration = listen_to_self(RESTRICTED, record, &victim);
    MPI_T_event_registration last = listen_to_self(RESTRICTED, record, &bystander);
    send_unexpected(MPI_COMM_SELF, 0);
    send_unexpected(MPI_COMM_SELF, 1);
    EXPECT(quitter.calls == 1 && quitter.frees == 1 && victim.calls == 0 && bystander.calls == 2);
    stop_listening(last, &bystander);
}

/* Across hosts, a window starts a thread of the library's. */
static void test_beside_a_window(void) {
    struct log log = {0};
    MPI_Win window;
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_T_event_registration registration =
        listen_to("tutti_rendezvous", WORLD, RESTRICTED, record, &log);
    if (world_rank == 0) {
        MPI_Ssend(NULL, 0, MPI_BYTE, 1, 4, WORLD);
        expect_log(&log, 1, 1, 4, 0);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 4, WORLD, MPI_STATUS_IGNORE);
    }
    stop_listening(registration, &log);
    MPI_Win_free(&window);
}

static void test_finalize_ends_callbacks(void) {
    struct log log = {0};
    listen_to_self(RESTRICTED, record, &log);
    EXPECT_OK(MPI_T_finalize());
    send_unexpected(MPI_COMM_SELF, 0);
    EXPECT_EQUAL(log.calls, 0);
}

int main(void) {
    start_tools();
    EXPECT_OK(MPI_T_cvar_write(cvar("TUTTI_UNEXPECTED_LIMIT"), &(MPI_Count){8000}));
    EXPECT_OK(MPI_T_cvar_write(cvar("TUTTI_COLLECTIVES"), "bcast: scatter_ring"));
    test_start();
    if (world_size == 2) {
        test_messages();
        test_schedule();
        test_beside_a_window();
    } else {
        test_limit();
        test_safety_levels();
        test_freeing_in_a_callback();
    }
    test_finalize_ends_callbacks();
    return test_finish();
}
