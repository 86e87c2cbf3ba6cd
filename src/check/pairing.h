/* Pairing each receive with the description of its message.
 *
 * A description goes just before its message, with the same source and tag. Of the receives that
 * got messages with one envelope, the earlier posted got the earlier sent. So it is enough that
 * they take their descriptions in the order of posting, whatever the order of completion.
 *
 * All of this needs the lane locked. */
#pragma once

#include "check/descriptions.h"
#include "check/sinks.h"
#include "core/request.h"

struct expectation;

void pairing_open(void);

/* For a message that is about to be sent, and for a send that is about to be cancelled. */
void pairing_describe(const struct buffer *data, int dest, int tag, struct comm *comm,
                      const struct call_site *site);
void pairing_warn_of_cancel(int dest, struct comm *comm);

/* For a receive that is about to be posted. NULL, which the rest accept, if nothing will come. A
 * matched probe has no `data` yet, and gives it later. */
struct expectation *pairing_expect(const struct buffer *data, int source, int tag,
                                   struct comm *comm, const struct call_site *site);
void pairing_give_data(struct expectation *expectation, const struct buffer *data,
                       const struct call_site *site);

/* NULL without an expectation, with which it ends. */
struct delivery *pairing_delivery(struct expectation *expectation);

/* Shows what a wildcard has matched before the program knows. NULL takes that back. */
void pairing_follow(struct expectation *expectation, const struct request *receive);

/* The receive has a message, or will never have one. */
void pairing_match(struct expectation *expectation, struct comm *comm, int source, int tag);
void pairing_withdraw(struct expectation *expectation);

void pairing_release(struct expectation *expectation);
