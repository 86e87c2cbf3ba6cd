/* Buffered sends round a ring, from the process's buffer and from a communicator's. */
#include "p2p/traffic.h"

/* The communicator whose own buffer is under test, or MPI_COMM_NULL for the process's. */
static MPI_Comm owner;
static MPI_Comm comm;

static int attach(void *buffer, int size) {
    return owner == MPI_COMM_NULL ? MPI_Buffer_attach(buffer, size)
                                  : MPI_Comm_attach_buffer(owner, buffer, size);
}

static int detach(void *address, int *size) {
    return owner == MPI_COMM_NULL ? MPI_Buffer_detach(address, size)
                                  : MPI_Comm_detach_buffer(owner, address, size);
}

static int flush(void) {
    return owner == MPI_COMM_NULL ? MPI_Buffer_flush() : MPI_Comm_flush_buffer(owner);
}

static int start_flush(MPI_Request *request) {
    return owner == MPI_COMM_NULL ? MPI_Buffer_iflush(request)
                                  : MPI_Comm_iflush_buffer(owner, request);
}

/* At an odd address, and ending where the allocation does, so that a sanitizer sees an overrun. */
static char *attach_new(int size) {
    char *buffer = (char *)allocate(size + 1, 1) + 1;
    EXPECT_EQUAL(attach(buffer, size), MPI_SUCCESS);
    return buffer;
}

static void detach_and_free(char *buffer, int size) {
    char *address;
    int detached_size;
    EXPECT_EQUAL(detach(&address, &detached_size), MPI_SUCCESS);
    EXPECT(address == buffer);
    EXPECT_EQUAL(detached_size, size);
    for (volatile char *byte = buffer; byte < buffer + size; byte += 64) *byte = 0;
    free(buffer - 1);
}

static int room_for(int bytes) {
    int packed;
    MPI_Pack_size(bytes, MPI_BYTE, comm, &packed);
    return packed + MPI_BSEND_OVERHEAD;
}

/* Every form is local: it ends whether or not the receive has been posted. */
static int send_buffered(int bytes, int tag) {
    struct payload out = payload_filled(bytes, tag % 2 * 200, tag);
    MPI_Request request = MPI_REQUEST_NULL;
    int code;
    switch (tag % 3) {
    case 0: code = MPI_Bsend(BUFFER(out), next_rank(), tag, comm); break;
    case 1: code = MPI_Ibsend(BUFFER(out), next_rank(), tag, comm, &request); break;
    default:
        MPI_Bsend_init(BUFFER(out), next_rank(), tag, comm, &request);
        code = MPI_Start(&request);
    }
    if (!code) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    payload_free(&out);
    return code;
}

static void test_exact_fit(int bytes) {
    enum { COUNT = 6 };
    char *buffer = attach_new(COUNT * room_for(bytes));
    for (int round = 0; round < 2; round++) {
        for (int tag = 0; tag < COUNT; tag++) EXPECT_EQUAL(send_buffered(bytes, tag), MPI_SUCCESS);
        for (int tag = COUNT - 1; tag >= 0; tag--)
            receive_message(bytes, previous_rank(), tag, comm);
        EXPECT_EQUAL(flush(), MPI_SUCCESS);
    }
    detach_and_free(buffer, COUNT * room_for(bytes));
}

/* The standard's model keeps a circular queue of contiguous entries, and frees them from the head.
 * Any send for which the model has room must succeed. All ranks draw the same sizes. */
static void test_model_of_buffer_use(void) {
    enum { SIZE = 1500 * KIB, COUNT = 60 };
    int sizes[COUNT], starts[COUNT], head = 0, tail_end = 0;
    uint64_t random = random_seed();
    char *buffer = attach_new(SIZE);
    for (int next = 0; next < COUNT; next++) {
        sizes[next] =
            random_between(&random, 0, 3) ? random_between(&random, 130 * KIB, 500 * KIB) : next;
        int room = room_for(sizes[next]);
        for (;; head++) {
            bool is_wrapped = head < next && starts[head] >= tail_end;
            starts[next] = tail_end;
            if (tail_end + room <= (is_wrapped ? starts[head] : SIZE)) break;
            starts[next] = 0;
            if (head == next || (!is_wrapped && room <= starts[head])) break;
            receive_message(sizes[head], previous_rank(), head, comm);
            /* A reply tells the sender that its message has been received. */
            MPI_Sendrecv(NULL, 0, MPI_BYTE, previous_rank(), COUNT, NULL, 0, MPI_BYTE, next_rank(),
                         COUNT, comm, MPI_STATUS_IGNORE);
        }
        tail_end = starts[next] + room;
        EXPECT_EQUAL(send_buffered(sizes[next], next), MPI_SUCCESS);
    }
    for (; head < COUNT; head++) receive_message(sizes[head], previous_rank(), head, comm);
    detach_and_free(buffer, SIZE);
}

static void test_detach_waits(void) {
    struct payload in = payload_empty(LARGE, 0);
    MPI_Request request;
    char *buffer = attach_new(room_for(LARGE));
    EXPECT_EQUAL(send_buffered(LARGE, 0), MPI_SUCCESS);
    MPI_Irecv(BUFFER(in), previous_rank(), 0, comm, &request);
    detach_and_free(buffer, room_for(LARGE));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    payload_expect(&in, 0, LARGE);
    payload_free(&in);
}

/* A flush covers the messages in the buffer when it starts, and no later ones. */
static void test_automatic_buffer_and_flushes(void) {
    MPI_Request empty, first, second;
    void *address;
    int size;
    EXPECT_EQUAL(attach(MPI_BUFFER_AUTOMATIC, 0), MPI_SUCCESS);
    start_flush(&empty);
    for (int tag = 0; tag < 6; tag++) {
        if (tag == 3) start_flush(&first);
        EXPECT_EQUAL(send_buffered(LARGE, tag), MPI_SUCCESS);
    }
    start_flush(&second);
    EXPECT_EQUAL(MPI_Wait(&empty, MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (int tag = 0; tag < 6; tag++) {
        if (tag == 3) EXPECT_EQUAL(MPI_Wait(&first, MPI_STATUS_IGNORE), MPI_SUCCESS);
        expect_pending(tag < 3 ? first : second);
        MPI_Barrier(WORLD);
        receive_message(LARGE, previous_rank(), tag, comm);
    }
    EXPECT_EQUAL(MPI_Wait(&second, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQUAL(detach(&address, &size), MPI_SUCCESS);
    EXPECT(address == MPI_BUFFER_AUTOMATIC);
}

static void test_misuse(void) {
    void *address;
    int size;
    for (int tag = 0; tag < 3; tag++) EXPECT_ERROR(send_buffered(LARGE, tag), MPI_ERR_BUFFER, "");
    EXPECT_ERROR(detach(&address, &size), MPI_ERR_BUFFER, "");
    EXPECT_ERROR(attach(NULL, 100), MPI_ERR_BUFFER, "");
    char *buffer = attach_new(room_for(LARGE));
    EXPECT_ERROR(attach(MPI_BUFFER_AUTOMATIC, 0), MPI_ERR_BUFFER, "");
    EXPECT_ERROR(send_buffered(2 * LARGE, 0), MPI_ERR_BUFFER, "1433600");
    EXPECT_EQUAL(send_buffered(LARGE, 0), MPI_SUCCESS);
    EXPECT_ERROR(send_buffered(LARGE, 1), MPI_ERR_BUFFER, "716800");
    MPI_Barrier(WORLD);
    receive_message(LARGE, previous_rank(), 0, comm);
    detach_and_free(buffer, room_for(LARGE));
    expect_no_message(comm);
    MPI_Barrier(WORLD);
}

static void test_buffers_are_not_combined(void) {
    void *address;
    MPI_Count size;
    MPI_Buffer_attach_c(MPI_BUFFER_AUTOMATIC, 0);
    char *buffer = attach_new(room_for(TINY));
    EXPECT_ERROR(send_buffered(LARGE, 0), MPI_ERR_BUFFER, "");

    /* A duplicate does not inherit the small buffer. */
    MPI_Comm_dup(owner, &comm);
    EXPECT_EQUAL(send_buffered(LARGE, 0), MPI_SUCCESS);
    receive_message(LARGE, previous_rank(), 0, comm);
    MPI_Comm_free(&comm);
    comm = owner;
    detach_and_free(buffer, room_for(TINY));
    EXPECT_EQUAL(MPI_Buffer_detach_c(&address, &size), MPI_SUCCESS);
}

int main(void) {
    test_start();
    errors_return();
    MPI_Comm_dup(WORLD, &comm);
    for (int level = 0; level < 2; level++) {
        owner = level ? comm : MPI_COMM_NULL;
        for (int i = 0; i < LENGTH(typical_sizes); i++) test_exact_fit(typical_sizes[i] + level);
        test_model_of_buffer_use();
        test_detach_waits();
        test_automatic_buffer_and_flushes();
        test_misuse();
    }
    test_buffers_are_not_combined();
    MPI_Comm_free(&comm);

    /* MPI_Finalize delivers what is still in the buffer. */
    comm = WORLD;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (world_rank + 1 < world_size) EXPECT_EQUAL(send_buffered(LARGE, 0), MPI_SUCCESS);
    if (world_rank > 0) receive_message(LARGE, world_rank - 1, 0, WORLD);
    return test_finish();
}
