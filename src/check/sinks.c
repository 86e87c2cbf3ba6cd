#include "check/sinks.h"

struct sink {
    struct object object;
    struct finding_call calls[2];
    uint64_t checksum;
    bool is_known;
};

static void pour(const struct delivery *delivery) {
    struct sink *sink = delivery->sink;
    if (!sink || !delivery->is_known) return;
    if (sink->is_known && sink->checksum != delivery->checksum)
        finding_report(CHECK_BUFFERS, &sink->calls[0], &sink->calls[1], OVERLAP_TITLE);
    sink->checksum = delivery->checksum;
    sink->is_known = true;
}

void deliveries_join(struct delivery *earlier, struct delivery *later,
                     const struct finding_call *calls) {
    if (later->sink) return;
    if (!earlier->sink) {
        earlier->sink = check_allocate_object(sizeof(struct sink));
        earlier->sink->calls[0] = calls[0];
        earlier->sink->calls[1] = calls[1];
        pour(earlier);
    }
    later->sink = object_retain(earlier->sink);
    pour(later);
}

void delivery_learn(struct delivery *delivery, uint64_t checksum) {
    tables_lock();
    delivery->checksum = checksum;
    delivery->is_known = true;
    pour(delivery);
    tables_unlock();
}

void delivery_end(struct delivery *delivery) { object_release(delivery->sink); }
