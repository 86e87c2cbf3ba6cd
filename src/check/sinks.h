/* Pending receives into one and the same buffer. That does harm only if they bring different data,
 * so they share a sink, which compares the checksums that their senders give. */
#pragma once

#include "check/findings.h"

#define OVERLAP_TITLE "buffers overlap while both are in use"

/* What one receive brings. It starts as all zero, and the table lock guards it. */
struct delivery {
    struct sink *sink;
    uint64_t checksum;
    bool is_known;
};

/* With the table lock held. The calls are those of the finding, should there be one. */
void deliveries_join(struct delivery *earlier, struct delivery *later,
                     const struct finding_call *calls);

void delivery_learn(struct delivery *delivery, uint64_t checksum);
void delivery_end(struct delivery *delivery);
