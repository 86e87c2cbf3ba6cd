/* Each message and collective call is described to its receiver, in a message of the checker's own
 * on CHANNEL_CHECK. Nothing waits for one, and all of this needs the lane locked. */
#pragma once

#include "check/findings.h"
#include "check/type_summary.h"
#include "core/match.h"

/* A message's description has the message's own tag. The others have these. */
enum { TAG_CANCELS = INT32_MIN, TAG_CALL, TAG_BLOCK, TAG_ARRIVAL };

struct description {
    struct call_site site;
    int32_t process;
    int32_t kind, form, root, op; /* of a collective */
    uint64_t checksum;            /* of the start of a message */
    bool has_data;
    struct type_summary data;
};

/* `data` may be NULL. */
void description_init(struct description *description, const struct call_site *site,
                      const struct buffer *data);

/* Another job may not be checked, and calls that are enqueued on a stream describe nothing. */
static inline bool descriptions_travel_on(const struct comm *comm) {
    return comm->open_ranks && !comm->stream && !comm_spans_jobs(comm);
}

static inline struct envelope description_envelope(const struct comm *comm, int source, int tag) {
    return (struct envelope){comm->context + CHANNEL_CHECK, source, tag};
}

void description_send(const struct description *description, struct comm *comm, process_t to,
                      int tag);

/* `take` runs when it has come, perhaps at once, with NULL if a failure has kept it away. */
typedef void description_taker(void *subject, const struct description *description,
                               const struct comm *comm);
void description_fetch(struct comm *comm, process_t from, struct envelope envelope,
                       description_taker *take, void *subject);

/* Reports any difference. */
void descriptions_compare_data(const struct description *sender, const struct description *receiver,
                               bool is_exact, const struct comm *comm);
