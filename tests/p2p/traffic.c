#include "p2p/traffic.h"

#include "support/huge_pages.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* The period is prime, so that a piece put in the wrong place shows. */
enum { PERIOD = 65521, GUARD = 64, GAP = 3, UNTOUCHED = 0xA5 };

const int typical_sizes[5] = {0, TINY, SMALL, MEDIUM, LARGE};

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static char text[2 * PERIOD];

__attribute__((constructor)) static void write_text(void) {
    uint64_t state = 0;
    for (int i = 0; i < PERIOD; i++) text[i] = text[i + PERIOD] = (char)random_next(&state);
}

/* At least PERIOD bytes of message `id`, from `position` on. */
static const char *message_at(int id, int64_t position) {
    return text + ((int64_t)id * 7919 + position) % PERIOD;
}

static int64_t offset_of(const struct payload *payload, int64_t position) {
    return position / payload->block * payload->stride + position % payload->block;
}

static int64_t footprint(const struct payload *payload) {
    return GUARD + offset_of(payload, payload->bytes) + GUARD;
}

/* How much of the first `bytes` can be handled in one piece at `position`. */
static int64_t piece_at(const struct payload *payload, int64_t position, int64_t bytes) {
    return smaller(smaller(bytes - position, PERIOD), payload->block - position % payload->block);
}

static MPI_Datatype strided_type(const struct payload *payload) {
    MPI_Count blocks = payload->bytes / payload->block;
    MPI_Datatype whole_blocks, type;
    MPI_Type_vector_c(blocks, payload->block, payload->stride, MPI_BYTE, &whole_blocks);
    MPI_Type_create_struct_c(2, (MPI_Count[]){1, payload->bytes % payload->block},
                             (MPI_Count[]){0, blocks * payload->stride},
                             (MPI_Datatype[]){whole_blocks, MPI_BYTE}, &type);
    MPI_Type_free(&whole_blocks);
    MPI_Type_commit(&type);
    return type;
}

struct payload payload_empty(int64_t bytes, int64_t block) {
    struct payload payload = {.bytes = bytes, .block = block ? block : bytes + 1};
    payload.stride = payload.block + GAP;
    payload.count = block ? 1 : bytes;
    payload.type = block ? strided_type(&payload) : MPI_BYTE;
    payload.memory = allocate(footprint(&payload), 1);
    prefer_huge_pages(payload.memory, footprint(&payload));
    memset(payload.memory, UNTOUCHED, footprint(&payload));
    payload.base = payload.memory + GUARD;
    return payload;
}

void payload_fill(const struct payload *payload, int id) {
    for (int64_t done = 0, piece; done < payload->bytes; done += piece) {
        piece = piece_at(payload, done, payload->bytes);
        memcpy(payload->base + offset_of(payload, done), message_at(id, done), piece);
    }
}

struct payload payload_filled(int64_t bytes, int64_t block, int id) {
    struct payload payload = payload_empty(bytes, block);
    payload_fill(&payload, id);
    return payload;
}

static void expect_untouched(const char *from, const char *to) {
    if (from < to && (*from != (char)UNTOUCHED || memcmp(from, from + 1, to - from - 1) != 0))
        FAIL("rank %d: bytes outside a message were written", world_rank);
}

void payload_expect(const struct payload *payload, int id, int64_t bytes) {
    const char *checked = payload->memory;
    for (int64_t done = 0, piece; done < bytes; done += piece) {
        const char *place = payload->base + offset_of(payload, done);
        piece = piece_at(payload, done, bytes);
        expect_untouched(checked, place);
        if (memcmp(place, message_at(id, done), piece) != 0)
            FAIL("rank %d: message %d of %ld bytes is wrong in the %ld bytes from %ld", world_rank,
                 id, bytes, piece, done);
        checked = place + piece;
    }
    expect_untouched(checked, payload->memory + footprint(payload));
}

void payload_free(struct payload *payload) {
    if (payload->type != MPI_BYTE) MPI_Type_free(&payload->type);
    explicit_bzero(payload->memory, footprint(payload));
    free(payload->memory);
}

void send_message(int64_t bytes, int to, int tag, MPI_Comm comm) {
    struct payload payload = payload_filled(bytes, 0, tag);
    EXPECT_EQUAL(MPI_Send(BUFFER(payload), to, tag, comm), MPI_SUCCESS);
    payload_free(&payload);
}

void receive_message(int64_t bytes, int from, int tag, MPI_Comm comm) {
    struct payload payload = payload_empty(bytes, 0);
    MPI_Status status;
    EXPECT_EQUAL(MPI_Recv(BUFFER(payload), from, tag, comm, &status), MPI_SUCCESS);
    expect_status(&status, from, tag, bytes);
    payload_expect(&payload, tag, bytes);
    payload_free(&payload);
}

bool was_cancelled(const MPI_Status *status) {
    int flag;
    MPI_Test_cancelled(status, &flag);
    return flag;
}

void expect_status(const MPI_Status *status, int source, int tag, int64_t bytes) {
    MPI_Count count;
    MPI_Get_count_c(status, MPI_BYTE, &count);
    EXPECT(!was_cancelled(status));
    EXPECT_EQUAL(status->MPI_SOURCE, source);
    EXPECT_EQUAL(status->MPI_TAG, tag);
    EXPECT_EQUAL(count, bytes);
}

void expect_empty_status(const MPI_Status *status) {
    expect_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

void expect_no_message(MPI_Comm comm) {
    for (int i = 0, found; i < 10; i++) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
        EXPECT(!found);
    }
}

void expect_pending(MPI_Request request) {
    for (int i = 0, done; i < 10; i++) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
    }
}

/* Real-time signals queue, so none is lost. */
static sigset_t wake_signal;
static int process_ids[64];

void outside_set_up(void) {
    int own = getpid();
    EXPECT(world_size <= LENGTH(process_ids));
    sigemptyset(&wake_signal);
    sigaddset(&wake_signal, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &wake_signal, NULL);
    MPI_Allgather(&own, 1, MPI_INT, process_ids, 1, MPI_INT, WORLD);
}

void outside_wait(void) {
    int number;
    EXPECT_EQUAL(sigwait(&wake_signal, &number), 0);
}

void outside_wake(int rank) { EXPECT_EQUAL(kill(process_ids[rank], SIGRTMIN), 0); }
