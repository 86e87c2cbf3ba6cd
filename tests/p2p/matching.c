/* Random traffic against a naive matcher. Every rank draws the same list of messages. A receiver
 * takes its share in random ways. The library is free to choose the source of a wildcard receive;
 * given the source, the list says which message it must be. The argument is the number of rounds.
 */
#include "p2p/traffic.h"

enum { MOST_MESSAGES = 400, MOST_RANKS = 64, MOST_POSTED = 48 };

/* Ready sends have a communicator to themselves, where no other receive can take their match. */
enum { PLAIN, DUPLICATE, REVERSED, READY_ONLY, COMM_COUNT };
enum mode { STANDARD, SYNCHRONOUS, BUFFERED, READY };

/* In ranks of MPI_COMM_WORLD. */
struct pattern {
    int comm, source, tag;
};

struct message {
    struct pattern envelope;
    int to, bytes;
    enum mode mode;
    bool is_taken;
};

struct operation {
    struct pattern pattern;
    struct payload payload;
    MPI_Request request;
};

static MPI_Comm comms[COMM_COUNT], control;
static struct message messages[MOST_MESSAGES];
static int message_count;
static uint64_t shared_random, own_random;

/* To rule out deadlock, only these ranks block in sends, and never in a send to one of them. */
static bool may_block[MOST_RANKS];

static int draw(int low, int high) { return random_between(&own_random, low, high); }

/* Between ranks in MPI_COMM_WORLD and in `comm`, in either direction. */
static int translate(int comm, int rank) {
    return comm == REVERSED && rank != MPI_ANY_SOURCE ? world_size - 1 - rank : rank;
}

/* Unlike a barrier, this follows the messages already sent, so they have as a rule arrived. */
static void meet(void) {
    for (int step = 1; step < world_size; step++)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (world_rank + step) % world_size, 0, NULL, 0, MPI_BYTE,
                     (world_rank + world_size - step) % world_size, 0, control, MPI_STATUS_IGNORE);
}

/* The reference. */

static bool matches(struct pattern pattern, const struct message *message) {
    return message->to == world_rank && !message->is_taken &&
           pattern.comm == message->envelope.comm &&
           (pattern.source == MPI_ANY_SOURCE || pattern.source == message->envelope.source) &&
           (pattern.tag == MPI_ANY_TAG || pattern.tag == message->envelope.tag);
}

/* Checks a status against the first match from the source that it names, and returns that match. */
static int identify(struct pattern pattern, const MPI_Status *status) {
    if (pattern.source == MPI_ANY_SOURCE)
        pattern.source = translate(pattern.comm, status->MPI_SOURCE);
    for (int id = 0; id < message_count; id++) {
        if (!matches(pattern, &messages[id])) continue;
        expect_status(status, translate(pattern.comm, pattern.source), messages[id].envelope.tag,
                      messages[id].bytes);
        return id;
    }
    FAIL("rank %d got a message from %d that was not sent", world_rank, pattern.source);
    return -1;
}

static void take(int id, struct payload *payload) {
    payload_expect(payload, id, messages[id].bytes);
    payload_free(payload);
    messages[id].is_taken = true;
}

/* The plan. */

static int plan_size(int most) {
    static const int edges[] = {0,        8,        16,        40,        64,
                                104,      KIB,      4 * KIB,   8 * KIB,   16 * KIB,
                                32 * KIB, 64 * KIB, 128 * KIB, 256 * KIB, MIB};
    int bytes = edges[random_between(&shared_random, 0, LENGTH(edges) - 1)] +
                random_between(&shared_random, -1, 1);
    if (bytes >= 0 && bytes <= most && random_between(&shared_random, 0, 2)) return bytes;
    return random_between(&shared_random, 0, most >> random_between(&shared_random, 0, 5));
}

static void plan_round(int round, bool with_blocking) {
    static const struct {
        int count, bytes;
    } limits[] = {
        {MOST_MESSAGES, 110}, {200, 5 * KIB}, {100, 40 * KIB}, {40, 260 * KIB}, {12, 4 * MIB}};
    uint64_t *random = &shared_random;
    int tags = 1 << random_between(random, 0, 6);
    int favourite = random_between(random, 0, world_size - 1);
    for (int rank = 0; rank < world_size; rank++)
        may_block[rank] = with_blocking && random_between(random, 0, 1);
    message_count = random_between(random, 1, limits[round % LENGTH(limits)].count);
    for (struct message *message = messages; message < messages + message_count; message++) {
        *message = (struct message){.mode = random_between(random, STANDARD, READY)};
        if (random_between(random, 0, 2) == 0) message->mode = STANDARD;
        message->envelope.comm =
            message->mode == READY ? READY_ONLY : random_between(random, PLAIN, REVERSED);
        message->envelope.source = random_between(random, 0, world_size - 1);
        message->envelope.tag = random_between(random, 0, tags - 1) * 512;
        message->to = random_between(random, 0, 2 * world_size - 1);
        if (message->to >= world_size) message->to = favourite;
        message->bytes = plan_size(limits[round % LENGTH(limits)].bytes);
    }
}

static int draw_block(int bytes) {
    return draw(0, 2) ? 0 : draw(1, 9) + draw(bytes / 4000, bytes / 40);
}

/* Sending. */

static void start_send(int id, struct operation *send) {
    static __typeof__(MPI_Send) *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static __typeof__(MPI_Isend) *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Ibsend,
                                                       MPI_Irsend};
    static __typeof__(MPI_Isend) *const persistent[] = {MPI_Send_init, MPI_Ssend_init,
                                                        MPI_Bsend_init, MPI_Rsend_init};
    const struct message *message = &messages[id];
    MPI_Comm comm = comms[message->envelope.comm];
    int to = translate(message->envelope.comm, message->to), tag = message->envelope.tag;
    bool is_safe = message->mode == BUFFERED || (may_block[world_rank] && !may_block[message->to]);
    send->payload = payload_filled(message->bytes, draw_block(message->bytes), id);
    send->request = MPI_REQUEST_NULL;
    if (is_safe && draw(0, 2)) {
        blocking[message->mode](BUFFER(send->payload), to, tag, comm);
        payload_fill(&send->payload, id + 1);
    } else if (draw(0, 3)) {
        immediate[message->mode](BUFFER(send->payload), to, tag, comm, &send->request);
    } else {
        persistent[message->mode](BUFFER(send->payload), to, tag, comm, &send->request);
        MPI_Start(&send->request);
    }
}

static void finish(MPI_Request *request, MPI_Status *status) {
    int done = 0;
    if (draw(0, 1)) MPI_Test(request, &done, status);
    if (!done) MPI_Wait(request, status);
    if (*request != MPI_REQUEST_NULL) MPI_Request_free(request);
}

/* Receiving. */

static bool is_expected(int id) {
    return messages[id].to == world_rank && !messages[id].is_taken && messages[id].mode != READY;
}

/* The first from `start` on, going round; -1 if there is none. */
static int find_expected(int start) {
    for (int i = 0; i < message_count; i++)
        if (is_expected((start + i) % message_count)) return (start + i) % message_count;
    return -1;
}

/* One that comes even if this rank receives nothing else meanwhile. */
static int draw_certain(void) {
    int id = find_expected(draw(0, message_count - 1));
    return may_block[messages[id].envelope.source] ? find_expected(0) : id;
}

static struct pattern draw_pattern(int id) {
    struct pattern pattern = messages[id].envelope;
    if (draw(0, 2) == 0) pattern.source = MPI_ANY_SOURCE;
    if (draw(0, 2) == 0) pattern.tag = MPI_ANY_TAG;
    return pattern;
}

static struct payload room_for(struct pattern pattern) {
    int bytes = 0;
    for (int id = 0; id < message_count; id++)
        if (matches(pattern, &messages[id]) && messages[id].bytes > bytes)
            bytes = messages[id].bytes;
    return payload_empty(bytes + (draw(0, 1) ? 0 : draw(0, 100)), draw_block(bytes));
}

#define FROM(pattern)                                                                              \
    translate((pattern).comm, (pattern).source), (pattern).tag, comms[(pattern).comm]

static struct operation post_receive(struct pattern pattern) {
    struct operation receive = {pattern, room_for(pattern), MPI_REQUEST_NULL};
    bool is_persistent = draw(0, 3) == 0;
    (is_persistent ? MPI_Recv_init : MPI_Irecv)(BUFFER(receive.payload), FROM(pattern),
                                                &receive.request);
    if (is_persistent) MPI_Start(&receive.request);
    return receive;
}

/* Posts up to `count` receives, which may compete for messages. Returns how many. */
static int post_batch(struct operation *batch, int count) {
    if (find_expected(0) < 0) return 0;
    for (int i = 0; i < count; i++)
        batch[i] = post_receive(draw_pattern(find_expected(draw(0, message_count - 1))));
    return count;
}

/* Cancels what has not matched, last first. So a receive that was cancelled was waiting for as long
 * as any later one, which therefore cannot have taken a message that suits both. */
static void finish_batch(struct operation *batch, int count) {
    bool is_cancelled[MOST_POSTED + 1];
    for (int i = count - 1; i >= 0; i--) MPI_Cancel(&batch[i].request);
    for (int i = 0; i < count; i++) {
        MPI_Status status;
        finish(&batch[i].request, &status);
        is_cancelled[i] = was_cancelled(&status);
        if (is_cancelled[i]) {
            payload_expect(&batch[i].payload, 0, 0);
            payload_free(&batch[i].payload);
            continue;
        }
        int id = identify(batch[i].pattern, &status);
        for (int earlier = 0; earlier < i; earlier++)
            EXPECT(!is_cancelled[earlier] || !matches(batch[earlier].pattern, &messages[id]));
        take(id, &batch[i].payload);
    }
}

static void receive_batch(void) {
    struct operation batch[MOST_POSTED + 1];
    MPI_Request requests[MOST_POSTED + 1];
    int count = post_batch(batch, draw(0, MOST_POSTED >> draw(1, 4)));
    batch[count++] = post_receive(draw_pattern(draw_certain()));
    for (int i = 0; i < count; i++) requests[i] = batch[i].request;
    for (int index, done = 0; !done;)
        MPI_Request_get_status_any(count, requests, &index, &done, MPI_STATUS_IGNORE);
    finish_batch(batch, count);
}

static void receive_blocking(struct pattern pattern) {
    struct payload payload = room_for(pattern);
    MPI_Status status;
    MPI_Recv(BUFFER(payload), FROM(pattern), &status);
    take(identify(pattern, &status), &payload);
}

static void receive_probed(struct pattern pattern) {
    MPI_Status status;
    int found = draw(0, 1);
    if (found) MPI_Probe(FROM(pattern), &status);
    while (!found) MPI_Iprobe(FROM(pattern), &found, &status);
    int id = identify(pattern, &status);
    receive_blocking(messages[id].envelope);
    EXPECT(messages[id].is_taken);
}

static void receive_matched(struct pattern pattern) {
    MPI_Message handle;
    MPI_Status status;
    int found = draw(0, 1);
    if (found) MPI_Mprobe(FROM(pattern), &handle, &status);
    while (!found) MPI_Improbe(FROM(pattern), &found, &handle, &status);
    int id = identify(pattern, &status);
    struct payload payload = room_for(messages[id].envelope);

    /* No other receive may see the message now. */
    struct operation batch[2];
    messages[id].is_taken = true;
    finish_batch(batch, post_batch(batch, draw(0, LENGTH(batch))));

    if (draw(0, 1)) {
        MPI_Mrecv(BUFFER(payload), &handle, &status);
    } else {
        MPI_Request request;
        MPI_Imrecv(BUFFER(payload), &handle, &request);
        finish(&request, &status);
    }
    EXPECT(handle == MPI_MESSAGE_NULL);
    expect_status(&status, translate(pattern.comm, messages[id].envelope.source),
                  messages[id].envelope.tag, messages[id].bytes);
    take(id, &payload);
}

static void receive_the_rest(void) {
    while (find_expected(0) >= 0) switch (draw(0, 3)) {
        case 0: receive_batch(); break;
        case 1: receive_blocking(draw_pattern(draw_certain())); break;
        case 2: receive_probed(draw_pattern(draw_certain())); break;
        default: receive_matched(draw_pattern(draw_certain()));
        }
}

static void run_round(int round) {
    static struct operation sends[MOST_MESSAGES], ready[MOST_MESSAGES], early[MOST_POSTED];
    int send_count = 0, ready_count = 0;
    bool with_blocking = random_between(&shared_random, 0, 1);
    plan_round(round, with_blocking);

    for (int id = 0; id < message_count; id++)
        if (messages[id].to == world_rank && messages[id].mode == READY)
            ready[ready_count++] = post_receive(messages[id].envelope);
    int early_count = post_batch(early, draw(0, 1) ? draw(1, MOST_POSTED) : 0);
    meet();
    for (int id = 0; id < message_count; id++)
        if (messages[id].envelope.source == world_rank) start_send(id, &sends[send_count++]);
    if (!with_blocking) meet();
    finish_batch(early, early_count);
    receive_the_rest();

    for (int i = 0; i < ready_count; i++) {
        MPI_Status status;
        finish(&ready[i].request, &status);
        take(identify(ready[i].pattern, &status), &ready[i].payload);
    }
    for (int i = 0; i < send_count; i++) {
        finish(&sends[i].request, MPI_STATUS_IGNORE);
        payload_free(&sends[i].payload);
    }
}

int main(int argc, char **argv) {
    test_start();
    EXPECT(argc == 2 && world_size <= MOST_RANKS);
    shared_random = random_seed();
    own_random = random_next(&shared_random) + world_rank;
    comms[PLAIN] = WORLD;
    MPI_Comm_dup(WORLD, &comms[DUPLICATE]);
    MPI_Comm_split(WORLD, 0, -world_rank, &comms[REVERSED]);
    MPI_Comm_dup(WORLD, &comms[READY_ONLY]);
    MPI_Comm_dup(WORLD, &control);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    for (int round = 0; round < strtol(argv[1], NULL, 10); round++) run_round(round);

    meet();
    for (int i = 0; i < COMM_COUNT; i++) expect_no_message(comms[i]);
    for (int i = DUPLICATE; i < COMM_COUNT; i++) MPI_Comm_free(&comms[i]);
    MPI_Comm_free(&control);
    return test_finish();
}
