/* What the point-to-point tests share: buffers that check themselves, and ways to pace ranks. */
#pragma once

#include "support/check.h"

enum { KIB = 1024, MIB = 1024 * KIB };

/* A size for each way that a message can travel; the last is above the eager limit. */
enum { TINY = 8, SMALL = 1000, MEDIUM = 50 * KIB, LARGE = 700 * KIB };
extern const int typical_sizes[5];

/* Room for `bytes` in blocks with gaps between, or in one block. The message that `id` names is a
 * fixed string of random bytes. */
struct payload {
    char *memory, *base;
    int64_t bytes, block, stride;
    MPI_Count count;
    MPI_Datatype type;
};

/* The first three arguments of a send or a receive. */
#define BUFFER(payload) (payload).base, (int)(payload).count, (payload).type

/* A `block` of 0 is dense. */
struct payload payload_empty(int64_t bytes, int64_t block);
struct payload payload_filled(int64_t bytes, int64_t block, int id);
void payload_fill(const struct payload *payload, int id);

/* It holds the first `bytes` of message `id`, and all else in and around it is untouched. */
void payload_expect(const struct payload *payload, int id, int64_t bytes);

/* Spoils the memory first, so that a library that still reads it is caught. */
void payload_free(struct payload *payload);

/* Blocking and dense, with the tag as the id. The receive checks the data and the status. */
void send_message(int64_t bytes, int to, int tag, MPI_Comm comm);
void receive_message(int64_t bytes, int from, int tag, MPI_Comm comm);

void expect_status(const MPI_Status *status, int source, int tag, int64_t bytes);
void expect_empty_status(const MPI_Status *status);
void expect_no_message(MPI_Comm comm);
bool was_cancelled(const MPI_Status *status);

/* The request stays incomplete however often it is tested. */
void expect_pending(MPI_Request request);

/* Signals between ranks that do not pass through MPI. Setting up is collective. */
void outside_set_up(void);
void outside_wait(void);
void outside_wake(int rank);

static inline int next_rank(void) { return (world_rank + 1) % world_size; }
static inline int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }
