#include "p2p/leftovers.h"

#include "core/failure.h"
#include "core/wait_description.h"
#include "p2p/protocol.h"

#include <inttypes.h>
#include <stdio.h>

/* How many there are of one kind, and the first in words. */
struct tally {
    int64_t count;
    struct wait_description first;
};

static void count_messages(const struct lane *lane, struct tally *tally) {
    LIST_FOR_EACH (link, &lane->unexpected.order) {
        const struct message *message = CONTAINER_OF(link, struct message, queued.order);
        struct envelope sent = message->queued.envelope;
        if (sent.context % CHANNEL_COUNT != CHANNEL_USER || tally->count++) continue;
        description_add(&tally->first, "%" PRId64 " bytes from world rank %d with tag %d",
                        message->size, message->peer->link.rank, sent.tag);
    }
}

static void count_request(const struct request *request, void *subject) {
    struct tally *tally = subject;
    if (request->state == REQUEST_INACTIVE || request->cancelled) return;
    if (tally->count++ == 0) describe_request(request, &tally->first);
}

static void describe(const struct tally *tally, const char *noun, char *text, size_t size) {
    bool are_many = tally->count > 1;
    snprintf(text, size, "%" PRId64 " %s%s (%s%s)", tally->count, noun, are_many ? "s" : "",
             are_many ? "such as " : "", tally->first.text);
}

void leftovers_report(void) {
    if (!settings.reports_leftovers || failure_has_struck()) return;
    struct tally messages = {0}, requests = {0};
    for (const struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        count_messages(lane, &messages);
    request_visit_programs(count_request, &requests);
    char unreceived[KIB / 2] = "", pending[KIB / 2] = "";
    if (messages.count) describe(&messages, "unreceived message", unreceived, sizeof unreceived);
    if (requests.count) describe(&requests, "pending request", pending, sizeof pending);
    char both[KIB + 8];
    snprintf(both, sizeof both, "%s%s%s", unreceived,
             messages.count && requests.count ? " and " : "", pending);
    if (*both) job_report_leftovers(both);
}
