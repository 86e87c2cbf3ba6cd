#include "check/pairing.h"

#include "check/checksum.h"
#include "data/gpu/device_type.h"
#include "p2p/protocol.h"

#include <stdlib.h>

enum { SUMMED_BYTES = KIB };

struct expectation {
    struct object object; /* the queue and a fetch hold references too */
    struct posted_receive queued;
    struct pairings *pairings; /* NULL once it has left the queue */
    const struct request *receive;
    struct comm *comm;        /* retained while `sent` is kept */
    struct description *sent; /* if it came before the receive's data was known */
    struct delivery delivery;
    struct description own;
};

static struct pairings {
    struct posted_queue unpaired;
    int64_t length;
    struct hash_table confused; /* the contexts in which the order has been lost */
} pairings_by_lane[LANE_COUNT];

static struct pairings *pairings_of(const struct comm *comm) {
    return &pairings_by_lane[comm->lane->port.lane];
}

void pairing_open(void) {
    for (struct pairings *at = pairings_by_lane; at < pairings_by_lane + LANE_COUNT; at++)
        posted_init(&at->unpaired, &at->length);
}

static void send_to(const struct description *description, int dest, int tag, struct comm *comm) {
    if (dest != MPI_PROC_NULL && descriptions_travel_on(comm))
        description_send(description, comm, group_process(comm->peers, dest), tag);
}

void pairing_describe(const struct buffer *data, int dest, int tag, struct comm *comm,
                      const struct call_site *site) {
    struct description description;
    description_init(&description, site, data);
    if (!buffer_has_device_type(data)) description.checksum = checksum_of(data, SUMMED_BYTES);
    send_to(&description, dest, tag, comm);
}

/* The description of a cancelled message stays behind, and passes for the next one's. The warning
 * is never received, so the receiver can always find it. */
void pairing_warn_of_cancel(int dest, struct comm *comm) {
    send_to(&(struct description){0}, dest, TAG_CANCELS, comm);
}

static void destroy(struct object *object) {
    struct expectation *expectation = (struct expectation *)object;
    object_release(expectation->comm);
    delivery_end(&expectation->delivery);
    free(expectation->sent);
    free(expectation);
}

struct expectation *pairing_expect(const struct buffer *data, int source, int tag,
                                   struct comm *comm, const struct call_site *site) {
    if (source == MPI_PROC_NULL || !descriptions_travel_on(comm)) return NULL;
    struct expectation *expectation = check_allocate(sizeof *expectation);
    object_init(&expectation->object, destroy);
    description_init(&expectation->own, site, data);
    expectation->queued.envelope = description_envelope(comm, source, tag);
    expectation->pairings = pairings_of(comm);
    posted_append(&expectation->pairings->unpaired, &expectation->queued);
    return object_retain(expectation);
}

void pairing_give_data(struct expectation *expectation, const struct buffer *data,
                       const struct call_site *site) {
    if (!expectation) return;
    description_init(&expectation->own, site, data);
    if (expectation->sent)
        descriptions_compare_data(expectation->sent, &expectation->own, false, expectation->comm);
}

struct delivery *pairing_delivery(struct expectation *expectation) {
    return expectation ? &expectation->delivery : NULL;
}

void pairing_follow(struct expectation *expectation, const struct request *receive) {
    if (expectation) expectation->receive = receive;
}

void pairing_release(struct expectation *expectation) {
    pairing_follow(expectation, NULL);
    object_release(expectation);
}

void pairing_withdraw(struct expectation *expectation) {
    if (!expectation || !expectation->pairings) return;
    posted_remove(&expectation->pairings->unpaired, &expectation->queued);
    expectation->pairings = NULL;
    object_release(expectation);
}

static bool is_in_order(const struct comm *comm, int source) {
    return !hash_find(&pairings_of(comm)->confused, comm->context) &&
           !unexpected_find(&comm->lane->unexpected,
                            description_envelope(comm, source, TAG_CANCELS));
}

static void take(void *subject, const struct description *sent, const struct comm *comm) {
    struct expectation *expectation = subject;
    if (sent && is_in_order(comm, expectation->queued.envelope.source)) {
        descriptions_compare_data(sent, &expectation->own, false, comm);
        delivery_learn(&expectation->delivery, sent->checksum);
        if (!expectation->own.has_data) {
            expectation->sent = memcpy(check_allocate(sizeof *sent), sent, sizeof *sent);
            expectation->comm = object_retain((struct comm *)comm);
        }
    }
    object_release(expectation);
}

static void lose_order(const struct comm *comm) {
    struct hash_table *confused = &pairings_of(comm)->confused;
    if (hash_find(confused, comm->context)) return;
    struct hash_node *node = check_allocate(sizeof *node);
    node->key = comm->context;
    hash_insert(confused, node);
}

/* It could have taken a message that a later receive got, so it has had one of its own. */
static void match_earlier(struct expectation *earlier, struct comm *comm) {
    struct envelope wanted = earlier->queued.envelope;
    const struct request *receive = earlier->receive;
    if (receive && receive->stage == RECEIVE_MATCHED)
        return pairing_match(earlier, comm, receive->source, receive->tag);
    if (!receive && !envelope_pattern(wanted))
        return pairing_match(earlier, comm, wanted.source, wanted.tag);
    lose_order(comm);
    pairing_withdraw(earlier);
}

void pairing_match(struct expectation *expectation, struct comm *comm, int source, int tag) {
    if (!expectation || !expectation->pairings) return;
    struct envelope sent = description_envelope(comm, source, tag);
    if (source < 0 || !envelope_matches(expectation->queued.envelope, sent))
        return pairing_withdraw(expectation);
    for (struct posted_receive *oldest;
         (oldest = posted_find(&expectation->pairings->unpaired, sent)) != &expectation->queued;)
        match_earlier(CONTAINER_OF(oldest, struct expectation, queued), comm);
    object_retain(expectation);
    pairing_withdraw(expectation);
    expectation->queued.envelope = sent;
    if (unexpected_find(&comm->lane->unexpected, sent))
        description_fetch(comm, group_process(comm->peers, source), sent, take, expectation);
    else
        object_release(expectation);
}
