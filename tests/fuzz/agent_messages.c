/* What mpiexec's agents send each other. AS_ROOT says which end receives. A job's plan is only
 * decoded, and messages that would start a process are passed over. */
#include "fuzz/fuzz.h"
#include "job/memory/node_memory.h"
#include "job/process/address.h"
#include "mpiexec/agents/link.h"
#include "mpiexec/agents/remote.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/streams.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/verdict.h"

enum { RANKS = 3, MOST_ROUNDS = 8 };

/* Rank 0 is on this agent's host. */
static int32_t agent_of[RANKS] = {0, 1, 1};

static void add(struct bytes *stream, enum message_kind kind, int rank, int number,
                struct bytes *payload) {
    struct message message =
        message_with((struct message){kind, .rank = rank, .number = number}, *payload);
    bytes_add_message(stream, &message);
    bytes_free(payload);
}

static void add_address(struct bytes *stream, enum message_kind kind, int rank) {
    struct bytes payload = {0};
    bytes_add(&payload, &(struct network_address){.length = 16}, sizeof(struct network_address));
    bytes_add(&payload, "0123456789abcdef", 16);
    add(stream, kind, rank, 0, &payload);
}

static void write_as_child(struct bytes *stream) {
    struct bytes payload = {0};
    add(stream, MESSAGE_ADDRESS_WANTED, 1, 2, &payload);
    add_address(stream, MESSAGE_ADDRESS, 2);
    for (int rank = 1; rank < RANKS; rank++) bytes_add_number(&payload, rank);
    add(stream, MESSAGE_ARRIVED, 1, 0, &payload);
    add(stream, MESSAGE_ABANDONED, 1, 2, &payload);
    add(stream, MESSAGE_LEFT, 1, DEPARTURE_AT_REST, &payload);
    add(stream, MESSAGE_RETIRED, 2, 3, &payload);
    bytes_add_number(&payload, VERDICT_FATAL);
    bytes_add_number(&payload, 1);
    bytes_add_text(&payload, "host");
    bytes_add_text(&payload, "text");
    add(stream, MESSAGE_VERDICT, 0, 0, &payload);
}

static void write_as_parent(struct bytes *stream) {
    struct bytes payload = {0};
    remote_encode(&payload);
    add(stream, MESSAGE_SETUP, 0, 1, &payload);
    struct words words = {(char *[]){"A=b", "", NULL}, 2};
    struct app app = {words, words, "below", .rank_count = RANKS};
    plan_encode(&(struct plan){&app, 1, RANKS, RANKS, .agent_of = agent_of, .directory = "/"},
                &payload);
    add(stream, MESSAGE_JOB, 0, 0, &payload);
    add_address(stream, MESSAGE_ADDRESS_FOUND, 1);
    add(stream, MESSAGE_EXITED, 1, 0, &payload);
    add(stream, MESSAGE_FENCE_OVER, 0, 0, &payload);
    add(stream, MESSAGE_GONE, 2, 1, &payload);
}

void fuzz_prepare(void) {
    if (AS_ROOT) tree_open(true, NULL);
    struct bytes stream = {0};
    (AS_ROOT ? write_as_child : write_as_parent)(&stream);
    fuzz_add_seed(stream.data, stream.length);
    bytes_free(&stream);
}

/* Whatever is accepted must encode to what was read. */
static bool take_plan(const struct message *message) {
    struct reader reader = reader_of(message);
    struct plan plan = plan_decode(&reader);
    struct bytes again = {0};
    if (!reader.has_failed) plan_encode(&plan, &again);
    REQUIRE(reader.has_failed || (again.length == message->length - reader.left &&
                                  !memcmp(again.data, message->payload, again.length)));
    bytes_free(&again);
    plan_free(&plan);
    return !reader.has_failed;
}

static bool take_setup(const struct message *message) {
    struct reader reader = reader_of(message);
    remote_decode(&reader);
    REQUIRE(remote.fanout > 0 && remote.host_timeout > 0);
    free((void *)remote.shell);
    return !reader.has_failed;
}

static bool take(void *count, const struct message *message) {
    if (++*(int *)count > MOST_ROUNDS) return false; /* each may make a round, which is slow */
    switch (message->kind) {
    case MESSAGE_SETUP: return take_setup(message);
    case MESSAGE_JOB: return take_plan(message);
    case MESSAGE_VERDICT: return verdict_take(message);
    case MESSAGE_GONE:
    case MESSAGE_EXITED:
    case MESSAGE_ADDRESS_FOUND:
    case MESSAGE_FENCE_OVER:
        return (message->number < MOST_ROUNDS || message->number > UINT16_MAX) &&
               launch_take(message);
    case MESSAGE_DATA: return !message->length && launch_take(message);
    case MESSAGE_ARRIVED:
    case MESSAGE_ADDRESS:
    case MESSAGE_ADDRESS_WANTED:
    case MESSAGE_LEFT:
    case MESSAGE_RETIRED:
    case MESSAGE_ABANDONED:
    case MESSAGE_DATA_TAKEN:
    case MESSAGE_DATA_REFUSED: return launch_take(message);
    default: return false;
    }
}

bool fuzz_run(const char *input, size_t length) {
    struct launch launch = {
        .plan = {.rank_count = RANKS, .agent_of = agent_of}, .host_of = agent_of, .local_count = 1};
    launches = &launch;
    rounds_open(&launch);
    streams_open(&launch);
    struct link link = {.received = {fuzz_text(input, length), length, length}};
    bool is_accepted = link_deliver(&link, take, &(int){0}) && !link.received.length;
    bytes_free(&link.received);

    /* Once every rank has retired, the job is over and no round is left. */
    for (int rank = 1; AS_ROOT && rank < RANKS; rank++)
        launch_take(&(struct message){MESSAGE_RETIRED, .rank = rank});
    rounds_retire(&launch, 0, 0);
    REQUIRE(rounds_are_over(&launch));
    free(launch.rounds);
    free(launch.streams);
    launches = NULL;
    return is_accepted;
}
