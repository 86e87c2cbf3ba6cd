#include "p2p/describe.h"

#include "p2p/protocol.h"

#include <inttypes.h>

enum { MOST_NEAR_MISSES = 3, MOST_SEARCHED = 100000 };

static bool is_the_programs(struct envelope envelope) {
    return envelope.context % CHANNEL_COUNT == CHANNEL_USER;
}

static void add_tag_and_comm(struct wait_description *description, const struct comm *comm,
                             int tag) {
    if (tag == MPI_ANY_TAG)
        description_add(description, " with any tag");
    else
        description_add(description, " with tag %d", tag);
    description_add_comm(description, comm);
}

static void describe_own_message(const struct request *request,
                                 struct wait_description *description) {
    describe_as_text("one of the library's own messages", description);
    description_add_comm(description, request->comm);
}

static void note_why_unbuffered(const struct request *send, struct wait_description *description) {
    if (!settings.buffers_sends)
        description_note(description,
                         "it waits for its receive, because TUTTI_SEND_BUFFERING is off");
    else if (buffer_bytes(&send->data) > settings.eager_limit)
        description_note(description,
                         "it waits for its receive, because it is over TUTTI_EAGER_LIMIT");
    else
        description_note(description,
                         "it waits for its receive, because the receiver's unexpected data had "
                         "reached TUTTI_UNEXPECTED_LIMIT");
}

void describe_send(const struct request *send, struct wait_description *description) {
    description->awaited = send->peer;
    if (send->queued.envelope.context != send->comm->context)
        return describe_own_message(send, description);
    description_add(description, "send %" PRId64 " bytes to ", buffer_bytes(&send->data));
    description_add_peer(description, send->comm, group_rank_of(send->comm->peers, send->peer));
    add_tag_and_comm(description, send->comm, send->queued.envelope.tag);
    if (send->mode == SEND_STANDARD && send->stage == SEND_RTS_SENT)
        note_why_unbuffered(send, description);
    if (send->mode == SEND_UNBUFFERED)
        description_note(description,
                         "check (buffering): it waits for its receive, as any send may");
}

/* Returns whether the message differs from what is wanted in just one of its envelope's parts. */
static bool note_if_near(const struct message *message, struct envelope wanted,
                         struct wait_description *description) {
    struct envelope sent = message->queued.envelope;
    bool has_source =
        wanted.source == MPI_ANY_SOURCE || message->peer->link.rank == description->awaited;
    bool has_tag = wanted.tag == MPI_ANY_TAG || wanted.tag == sent.tag;
    bool has_comm = wanted.context == sent.context;
    if (!is_the_programs(sent) || has_source + has_tag + has_comm != 2) return false;
    description_note(description, "near miss: a message from rank %d%s with tag %d has arrived%s",
                     has_comm ? sent.source : message->peer->link.rank,
                     has_comm ? "" : " of the job", sent.tag,
                     has_comm ? "" : " on another communicator");
    return true;
}

void describe_wanted(const char *action, const struct comm *comm, struct envelope wanted,
                     struct wait_description *description) {
    description_add(description, "%s from ", action);
    description_add_peer(description, comm, wanted.source);
    add_tag_and_comm(description, comm, wanted.tag);
    int found = 0, searched = 0;
    LIST_FOR_EACH (link, &comm->lane->unexpected.order) {
        found +=
            note_if_near(CONTAINER_OF(link, struct message, queued.order), wanted, description);
        if (found == MOST_NEAR_MISSES || ++searched == MOST_SEARCHED) return;
    }
}

void describe_receive(const struct request *receive, struct wait_description *description) {
    description->awaited = receive->peer;
    if (receive->queued.envelope.context != receive->comm->context)
        return describe_own_message(receive, description);
    describe_wanted("receive", receive->comm, receive->queued.envelope, description);
}
