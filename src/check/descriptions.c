#include "check/descriptions.h"

#include "p2p/p2p.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void description_init(struct description *description, const struct call_site *site,
                      const struct buffer *data) {
    memset(description, 0, offsetof(struct description, data.runs));
    description->site = *site;
    description->process = job.rank;
    description->has_data = data && data->type;
    if (description->has_data) type_summarize(data, &description->data);
}

static void free_sent(struct request *request) {
    free(request->owner);
    request_free(request);
}

void description_send(const struct description *description, struct comm *comm, process_t to,
                      int tag) {
    size_t bytes = offsetof(struct description, data) + type_summary_bytes(&description->data);
    void *copy = memcpy(check_allocate(bytes), description, bytes);
    struct buffer data = buffer_of_bytes(copy, (int64_t)bytes);
    struct request *request;
    job_require(
        p2p_send_or_post(&data, to, description_envelope(comm, comm->rank, tag), comm, &request));
    if (request)
        request_watch(request, free_sent, copy);
    else
        free(copy);
}

struct fetch {
    description_taker *take;
    void *subject;
    struct description description;
};

static void hand_over(struct request *request) {
    struct fetch *fetch = request->owner;
    fetch->take(fetch->subject, request->error ? NULL : &fetch->description, request->comm);
    free(fetch);
    request_free(request);
}

void description_fetch(struct comm *comm, process_t from, struct envelope envelope,
                       description_taker *take, void *subject) {
    struct fetch *fetch = check_allocate(sizeof *fetch);
    fetch->take = take;
    fetch->subject = subject;
    struct buffer data = buffer_of_bytes(&fetch->description, sizeof fetch->description);
    struct request *request;
    job_require(p2p_post_receive(&data, from, envelope, comm, &request));
    request_watch(request, hand_over, fetch);
}

static struct finding_call call_of(const struct description *side, const char *verb,
                                   const struct comm *comm) {
    return finding_call(side->process, &side->site, "%s %s (%" PRId64 " bytes) %s", verb,
                        phrase_of_data(side->data.count, side->data.type_name).text,
                        side->data.bytes, phrase_of_comm(comm).text);
}

void descriptions_compare_data(const struct description *sender, const struct description *receiver,
                               bool is_exact, const struct comm *comm) {
    if (!sender->has_data || !receiver->has_data) return;
    struct type_difference difference =
        type_summaries_compare(&sender->data, &receiver->data, is_exact);
    if (!*difference.text) return;
    struct finding_call first = call_of(sender, "sends", comm);
    struct finding_call second = call_of(receiver, "receives", comm);
    if (difference.at)
        second = finding_call(second.rank, &receiver->site, "%s; they differ from byte %" PRId64,
                              second.what, difference.at);
    finding_report(CHECK_TYPES, &first, &second, "type signatures differ: %s", difference.text);
}
