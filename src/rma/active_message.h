/* The active messages of a window. An origin sends messages, and the target answers each in turn.
 *
 * A target that happens to be inside MPI is faster than the kernel, so operations on ROUTE_KERNEL
 * are first offered to it. It may leave at any time, and then the origin takes back the rest. The
 * two settle who does a tentative message on their word of the target's `claims`: it holds the
 * number of the last message that is done or taken back, and CLAIM_BUSY while the target works. */
#pragma once

#include "p2p/active.h"
#include "rma/transfer.h"

enum action {
    AM_PIECE,     /* body: the operand, then the runs if there are several */
    AM_TENTATIVE, /* the same, but it may be taken back */
    AM_LOCK_SHARED,
    AM_LOCK_EXCLUSIVE,
    AM_LOCK_FOR_ALL, /* shared, as part of MPI_Win_lock_all */
    AM_UNLOCK,
    ANSWER_DONE,     /* body: what was fetched */
    ANSWER_DECLINED, /* the tentative message was not done */
    ANSWER_REFUSED,  /* `address` and `bytes` are outside the window */
    NOTICE_POST,
    NOTICE_COMPLETE,
};

#define CLAIM_BUSY ((uint64_t)1 << 32)

struct message_header {
    handle_t window;  /* the receiver's handle */
    uint64_t address; /* of the first run */
    int32_t sender;
    uint32_t number; /* of the message, from 1 for each origin and target */
    uint16_t bytes;
    uint8_t run_count, action;
    struct effect effect;
};

_Static_assert(sizeof(struct message_header) == ACTIVE_HEADER_BYTES, "the header fills its room");
_Static_assert((int)PIECE_BYTES <= (int)ACTIVE_BODY_LIMIT, "a piece fits one message");

enum completeness { COMPLETE_AT_ORIGIN, COMPLETE_AT_TARGET };

/* active_message.c: the origin's side. These first ones need the lane locked. */
void message_send(const struct window *window, const struct target *to,
                  struct message_header header, const struct active_body *body);
int am_next_piece(struct transfer *transfer);
int am_lock(struct window *window, struct target *target, bool is_exclusive);
int am_begin_unlock(struct window *window, struct target *target); /* am_await ends it */
void am_take_answer(struct window *window, struct target *target,
                    const struct message_header *answer, const char *body, int64_t bytes);

/* Advances the transfer for as long as the target answers at once. */
void am_while_attentive(struct transfer *transfer);

/* Waits for the messages sent so far, and returns the error of any that was refused. */
int am_await(struct window *window, struct target *target, enum completeness how);

/* Completes the request once the messages sent so far are complete at the origin. */
void am_track(struct window *window, struct target *target, struct request *request);

bool am_interrupt(struct request *request); /* for the type of those */

/* serve.c: the target's side. */
active_handler serve_message;
void serve_answer(const struct window *window, const struct target *origin, const char *fetched,
                  int64_t bytes);

/* grant.c: the locks of this host's ranks. The first takes one, if the ticket's turn has come. */
bool grant_try(const struct window *window, const struct target *target, struct ticket ticket);
void grant_release(const struct window *window, const struct target *target, bool is_exclusive);

/* These are for origins on other hosts, and this rank's own lock. */
void grant_take_request(struct window *window, struct target *origin, enum action action);
void grant_take_release(struct window *window, struct target *origin);
bool grant_waiters(struct task *granter);
