/* The memory that operations are using. While one reads a buffer, nothing may write to it; and
 * while one writes, nothing else may touch it. */
#pragma once

#include "check/interval_tree.h"
#include "job/diagnosis/call_site.h"

enum use { USE_READ, USE_WRITE };

/* The buffers of one operation. It starts as claims_here gives it. */
struct claims {
    const struct call_site *site;
    struct delivery *delivery; /* if it receives a message; lasts while they are held */
    struct claim *all;
    int count;
    _Atomic bool are_held;
};

static inline struct claims claims_here(void) { return (struct claims){.site = call_site_here()}; }

/* Checks the buffer's bounds too, so no lock may be held. One that is empty or has no type is
 * passed over. All are added before the first claims_hold. */
void claims_add(struct claims *claims, const struct buffer *buffer, enum use use);

/* The operation begins: reports overlaps with those that are held, and among its own buffers. */
void claims_hold(struct claims *claims);

/* Notes the contents of the buffers with this use, which must stay as they are from now on. */
void claims_seal(struct claims *claims, enum use use);

/* The operation ends, if it had begun. Only the first of these reports changed contents. */
void claims_finish(struct claims *claims);
void claims_drop(struct claims *claims);

void claims_free(struct claims *claims);

/* All of that, for an operation that ends before its call returns. */
void claims_check_once(struct claims *claims);
void claims_check_buffer(const struct buffer *buffer, enum use use, const struct call_site *site);
