#include "check/claims.h"

#include "check/bounds.h"
#include "check/checksum.h"
#include "check/sinks.h"
#include "data/gpu/device_type.h"

#include <inttypes.h>
#include <stdlib.h>

/* Buffers with gaps may all lie around one another, and each comparison walks two of them. */
enum { MOST_COMPARISONS = 32 };

struct claim {
    struct interval_node interval;
    struct buffer buffer; /* its type is retained */
    const struct claims *owner;
    enum use use;
    bool can_be_read, is_sealed;
    uint64_t checksum;
    const struct call_site *rival; /* a later call that writes the same buffer, or NULL */
    struct runs runs;              /* found when they are first needed */
};

static const char *const verbs[] = {[USE_READ] = "reads", [USE_WRITE] = "writes"};
static struct interval_node *held[2]; /* by use; the table lock guards them */

static struct finding_call call_of(const struct claim *claim) {
    return finding_call(job.rank, claim->owner->site, "%s %s at %p", verbs[claim->use],
                        phrase_of_buffer(&claim->buffer).text, claim->buffer.base);
}

/* Only what shows without a walk through the layout. */
static bool overlaps_itself(const struct claim *claim) {
    const struct layout *layout = &claim->buffer.type->layout;
    struct run around = claim->interval.run;
    return (uint64_t)buffer_bytes(&claim->buffer) > around.end - around.start ||
           (layout->count > 1 && !layout->list && llabs(layout->stride) < layout->block);
}

void claims_add(struct claims *claims, const struct buffer *buffer, enum use use) {
    if (!buffer->type || !buffer_bytes(buffer)) return;
    bool is_in_bounds = bounds_check(buffer, claims->site, verbs[use]);
    /* What it overlaps beyond its end is the same mistake. */
    if (!is_in_bounds || !check_wants(CHECK_BUFFERS)) return;
    claims->all = check_grow(claims->all, claims->count, sizeof(struct claim));
    struct claim *claim = &claims->all[claims->count++];
    *claim = (struct claim){{.run = run_around(buffer)},
                            *buffer,
                            claims,
                            use,
                            .can_be_read = !buffer_has_device_type(buffer)};
    object_retain(buffer->type);
    if (use == USE_READ || !overlaps_itself(claim)) return;
    struct finding_call call = call_of(claim);
    finding_report(CHECK_BUFFERS, &call, NULL, "a receive buffer's datatype overlaps itself");
}

static struct runs runs_of_claim(struct claim *claim) {
    if (!claim->runs.count) claim->runs = runs_of(&claim->buffer, buffer_bytes(&claim->buffer));
    return claim->runs;
}

struct search {
    struct claim *claim;
    int comparisons;
};

static bool is_same_buffer(const struct buffer *one, const struct buffer *other) {
    return one->base == other->base && one->count == other->count && one->type == other->type;
}

/* Programs that have no use for the data receive it all in one place: by one call, or in a loop. */
static bool is_discarding(const struct claim *earlier, const struct claim *later) {
    if (check_is_strict() || earlier->use == USE_READ || later->use == USE_READ) return false;
    return earlier->owner == later->owner || (earlier->owner->site == later->owner->site &&
                                              is_same_buffer(&earlier->buffer, &later->buffer));
}

/* A receive is posted early for the reply to a message, which is then sent from its buffer. */
static bool awaits_reply(const struct claim *earlier, const struct claim *later) {
    return !check_is_strict() && earlier->owner->delivery && later->use == USE_READ &&
           earlier->owner != later->owner && is_same_buffer(&earlier->buffer, &later->buffer);
}

/* To write a buffer that is in use does no harm if the data is the same. Returns whether that will
 * be found out later. */
static bool leave_to_data(struct claim *earlier, const struct claim *later,
                          const struct finding_call *calls) {
    if (check_is_strict() || later->use == USE_READ ||
        !is_same_buffer(&earlier->buffer, &later->buffer))
        return false;
    struct delivery *first = earlier->owner->delivery, *second = later->owner->delivery;
    if (earlier->is_sealed)
        earlier->rival = later->owner->site;
    else if (earlier->use == USE_WRITE && first && second)
        deliveries_join(first, second, calls);
    else
        return false;
    return true;
}

static bool compare(struct interval_node *interval, void *subject) {
    struct search *search = subject;
    struct claim *earlier = CONTAINER_OF(interval, struct claim, interval), *later = search->claim;
    struct run shared = runs_first_shared(runs_of_claim(earlier), runs_of_claim(later));
    if (shared.start == shared.end) return ++search->comparisons < MOST_COMPARISONS;
    if (is_discarding(earlier, later) || awaits_reply(earlier, later)) return false;
    struct finding_call calls[] = {call_of(earlier), call_of(later)};
    calls[1] =
        finding_call(job.rank, later->owner->site, "%s; both use %" PRIuPTR " bytes at %#" PRIxPTR,
                     calls[1].what, shared.end - shared.start, shared.start);
    if (leave_to_data(earlier, later, calls)) return ++search->comparisons < MOST_COMPARISONS;
    finding_report(CHECK_BUFFERS, &calls[0], &calls[1], OVERLAP_TITLE);
    return false;
}

void claims_hold(struct claims *claims) {
    tables_lock();
    for (int i = 0; i < claims->count; i++) {
        struct claim *claim = &claims->all[i];
        struct search search = {.claim = claim};
        if (interval_visit(held[USE_WRITE], claim->interval.run, compare, &search) &&
            claim->use == USE_WRITE)
            interval_visit(held[USE_READ], claim->interval.run, compare, &search);
        interval_insert(&held[claim->use], &claim->interval);
        claim->is_sealed = false;
        claim->rival = NULL;
    }
    claims->are_held = true;
    tables_unlock();
}

void claims_seal(struct claims *claims, enum use use) {
    for (int i = 0; i < claims->count; i++) {
        struct claim *claim = &claims->all[i];
        if (claim->use != use || !claim->can_be_read) continue;
        claim->checksum = checksum_of(&claim->buffer, INT64_MAX);
        claim->is_sealed = true;
    }
}

/* malloc gives a large block back to the system once the program frees it. */
static bool has_changed(const struct claim *claim) {
    bool may_be_gone = buffer_bytes(&claim->buffer) >= (int64_t)64 * KIB;
    return (may_be_gone && !bounds_are_mapped(&claim->buffer)) ||
           checksum_of(&claim->buffer, INT64_MAX) != claim->checksum;
}

static void verify(const struct claim *claim) {
    if (!claim->is_sealed || !has_changed(claim)) return;
    struct finding_call start = call_of(claim);
    if (claim->rival) {
        struct finding_call rival = finding_call(job.rank, claim->rival, "writes the same buffer");
        return finding_report(CHECK_BUFFERS, &start, &rival, OVERLAP_TITLE);
    }
    struct finding_call end = finding_call(job.rank, call_site_here(), "completes the operation");
    finding_report(CHECK_BUFFERS, &start, &end,
                   "a %s buffer was changed before its operation was complete",
                   claim->use == USE_READ ? "send" : "receive");
}

static void release(struct claims *claims, bool verifies) {
    if (!atomic_exchange(&claims->are_held, false)) return;
    for (int i = 0; verifies && i < claims->count; i++) verify(&claims->all[i]);
    tables_lock();
    for (int i = 0; i < claims->count; i++)
        interval_remove(&held[claims->all[i].use], &claims->all[i].interval);
    tables_unlock();
}

void claims_finish(struct claims *claims) { release(claims, true); }
void claims_drop(struct claims *claims) { release(claims, false); }

void claims_free(struct claims *claims) {
    claims_drop(claims);
    for (int i = 0; i < claims->count; i++) {
        object_release(claims->all[i].buffer.type);
        free(claims->all[i].runs.all);
    }
    free(claims->all);
}

void claims_check_once(struct claims *claims) {
    claims_hold(claims);
    claims_free(claims);
}

void claims_check_buffer(const struct buffer *buffer, enum use use, const struct call_site *site) {
    struct claims claims = {.site = site};
    claims_add(&claims, buffer, use);
    claims_check_once(&claims);
}
