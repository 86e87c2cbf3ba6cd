/* The checked collectives. Each rank describes its call to the next one of its group, so any two
 * that differ have neighbours between them that do. Where blocks have a signature for each pair of
 * ranks, each is described to its receiver. */
#include "check/collectives.h"
#include "check/descriptions.h"
#include "check/watch.h"
#include "coll/signature.h"
#include "core/progress.h"
#include "core/topology.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* A call, until all that was described to it has come. Its lane's lock guards it. */
struct comparison {
    struct object object;
    process_t awaited;
    int pending;
    bool has_differed;
};

struct expected {
    struct comparison *comparison;
    struct description own;
};

struct subject {
    const struct coll_call *call;
    struct comm *comm;
    enum form form;
    const struct call_site *site;
    struct comparison *comparison;
};

static bool is_root(const struct subject *self) {
    return self->call->root == (comm_is_inter(self->comm) ? MPI_ROOT : self->comm->rank);
}

/* Each gives a buffer without a type if this rank has no such side. */
static struct buffer sent_block(const struct coll_call *call, int index) {
    if (call->kind == COLL_BCAST) return call->receive.first;
    if (!call->send.first.type) return (struct buffer){0};
    return blocks_at(&call->send, coll_traits[call->kind].scatters ? index : 0);
}

static struct buffer received_block(const struct coll_call *call, int index) {
    if (!call->receive.first.type) return (struct buffer){0};
    return blocks_at(&call->receive, coll_traits[call->kind].gathers ? index : 0);
}

/* Buffers. */

static void claim_side(struct claims *claims, const struct blocks *side, int count, enum use use) {
    if (!side->first.type) return;
    struct buffer whole = {side->first.base, side->first.count * count, side->first.type};
    if (!side->varying) return claims_add(claims, &whole, use);
    for (int i = 0; i < count; i++) {
        struct buffer block = blocks_at(side, i);
        claims_add(claims, &block, use);
    }
}

/* The blocks of missing neighbours are not touched. */
static void claim_neighbors(struct claims *claims, const struct subject *self) {
    const struct topology *topology = comm_topology(self->comm);
    bool scatters = coll_traits[self->call->kind].scatters;
    for (int i = 0, sent = 0; i < topology->destination_count && (scatters || !sent); i++) {
        if (topology->destinations[i] == MPI_PROC_NULL) continue;
        struct buffer block = sent_block(self->call, i);
        claims_add(claims, &block, USE_READ);
        sent++;
    }
    for (int i = 0; i < topology->source_count; i++) {
        struct buffer block = received_block(self->call, i);
        if (topology->sources[i] != MPI_PROC_NULL) claims_add(claims, &block, USE_WRITE);
    }
}

static void claim_buffers(struct claims *claims, const struct subject *self) {
    const struct coll_call *call = self->call;
    if (coll_is_neighborly(call->kind)) return claim_neighbors(claims, self);
    int sends = coll_send_blocks(call->kind, self->comm);
    int receives = coll_receive_blocks(call->kind, self->comm);
    bool only_sends =
        call->in_place && coll_traits[call->kind].scatters && !coll_traits[call->kind].gathers;
    if (only_sends)
        return claim_side(claims, &call->send, sends,
                          coll_traits[call->kind].reduces ? USE_WRITE : USE_READ);
    if (!call->in_place) claim_side(claims, &call->send, sends, USE_READ);
    bool is_source = call->kind == COLL_BCAST && is_root(self);
    claim_side(claims, &call->receive, receives, is_source ? USE_READ : USE_WRITE);
}

/* Descriptions. */

static void describe(struct description *description, const struct subject *self,
                     struct buffer data) {
    const struct coll_call *call = self->call;
    description_init(description, self->site, &data);
    description->kind = (int32_t)call->kind;
    description->form = (int32_t)self->form;
    /* On an intercommunicator, the ranks rightly name the root in three ways. */
    description->root = comm_is_inter(self->comm) ? MPI_ROOT : call->root;
    description->op = call->reduction.op ? (int32_t)call->reduction.op->code : -1;
}

static const char *difference_of(const struct description *one, const struct description *other) {
    if (one->kind != other->kind) return "are not the same collective";
    if (one->form != other->form) return "mix the blocking, nonblocking and persistent forms";
    if (one->root != other->root) return "name different roots";
    bool both_reduce = one->op >= 0 && other->op >= 0;
    return both_reduce && one->op != other->op ? "name different operations" : NULL;
}

static struct finding_call call_of(const struct description *side, const struct comm *comm) {
    static const char *const forms[] = {"blocking", "nonblocking", "persistent"};
    struct wait_description words = {0};
    description_add(&words, "%s %s", forms[side->form], coll_traits[side->kind].name);
    if (side->op >= 0) description_add(&words, " by %s", op_code_label((enum op_code)side->op));
    if (coll_traits[side->kind].rooted && side->root >= 0)
        description_add(&words, " with root %d", side->root);
    description_add_comm(&words, comm);
    return finding_call(side->process, &side->site, "%s", words.text);
}

/* In the order of the ranks, so that both make the same finding. */
static void report_calls(const struct description *one, const struct description *other,
                         const struct comm *comm) {
    if (one->process > other->process) return report_calls(other, one, comm);
    struct finding_call first = call_of(one, comm), second = call_of(other, comm);
    finding_report(CHECK_TYPES, &first, &second, "collective calls that are paired %s",
                   difference_of(one, other));
}

static void compare(void *subject, const struct description *theirs, const struct comm *comm) {
    struct expected *expected = subject;
    bool differs = theirs && difference_of(theirs, &expected->own);
    if (differs)
        report_calls(theirs, &expected->own, comm);
    else if (theirs)
        descriptions_compare_data(theirs, &expected->own, true, comm);
    expected->comparison->has_differed |= differs;
    expected->comparison->pending--;
    object_release(expected->comparison);
    free(expected);
}

static void send_block(const struct subject *self, const struct group *group, int rank, int tag,
                       struct buffer data) {
    struct description description;
    describe(&description, self, data);
    description_send(&description, self->comm, group_process(group, rank), tag);
}

static void expect_block(const struct subject *self, const struct group *group, int rank, int tag,
                         struct buffer data) {
    struct expected *expected = check_allocate(sizeof *expected);
    describe(&expected->own, self, data);
    expected->comparison = object_retain(self->comparison);
    self->comparison->pending++;
    self->comparison->awaited = group_process(group, rank);
    description_fetch(self->comm, self->comparison->awaited,
                      description_envelope(self->comm, rank, tag), compare, expected);
}

/* On a periodic grid both neighbours may be one rank, whose first block is the second here. */
static void describe_to_neighbors(const struct subject *self) {
    const struct topology *topology = comm_topology(self->comm);
    const struct group *group = self->comm->group;
    for (int i = 0; i < topology->destination_count; i++)
        if (topology->destinations[i] != MPI_PROC_NULL)
            send_block(self, group, topology->destinations[i], TAG_BLOCK,
                       sent_block(self->call, i));
    for (int i = 0; i < topology->source_count; i++) {
        int at = topology->kind == MPI_CART ? i ^ 1 : i;
        if (topology->sources[at] != MPI_PROC_NULL)
            expect_block(self, group, topology->sources[at], TAG_BLOCK,
                         received_block(self->call, at));
    }
}

static void describe_to_peers(const struct subject *self) {
    const struct coll_call *call = self->call;
    const struct group *peers = self->comm->peers;
    const struct coll_traits *traits = &coll_traits[call->kind];
    if (call->kind == COLL_BARRIER || coll_is_reduce_scatter(call->kind)) return;
    bool spreads = call->kind == COLL_BCAST || traits->scatters;
    for (int rank = 0; rank < peers->size; rank++) {
        bool is_from_root = is_root(self), is_to_root = rank == call->root;
        if (!traits->rooted || (spreads ? is_from_root : is_to_root))
            send_block(self, peers, rank, TAG_BLOCK, sent_block(call, rank));
        if (!traits->rooted || (spreads ? is_to_root : is_from_root))
            expect_block(self, peers, rank, TAG_BLOCK, received_block(call, rank));
    }
}

static bool is_pairwise(const struct subject *self) {
    enum coll_kind kind = self->call->kind;
    return comm_is_inter(self->comm) || coll_is_neighborly(kind) ||
           (coll_traits[kind].varies && kind != COLL_ALLGATHERV && kind != COLL_REDUCE_SCATTER);
}

/* With one signature for all blocks, a rank that lacks a side lets the other stand for it. */
static struct buffer either(struct buffer first, struct buffer second) {
    return first.type ? first : second;
}

static void compare_own_block(const struct subject *self) {
    struct description sent, received;
    describe(&sent, self, sent_block(self->call, self->comm->rank));
    describe(&received, self, received_block(self->call, self->comm->rank));
    descriptions_compare_data(&sent, &received, true, self->comm);
}

static void describe_call(const struct subject *self) {
    const struct coll_call *call = self->call;
    const struct comm *comm = self->comm;
    int next = (comm->rank + 1) % comm->size, previous = (comm->rank ?: comm->size) - 1;
    struct buffer out = {0}, in = {0};
    if (coll_is_neighborly(call->kind)) {
        describe_to_neighbors(self);
    } else if (is_pairwise(self)) {
        describe_to_peers(self);
    } else {
        if (!coll_traits[call->kind].reduces && call->kind != COLL_BCAST) compare_own_block(self);
        out = either(sent_block(call, next), received_block(call, next));
        in = either(received_block(call, previous), sent_block(call, previous));
    }
    if (comm->size == 1) return;
    send_block(self, comm->group, next, TAG_CALL, out);
    expect_block(self, comm->group, previous, TAG_CALL, in);
}

/* Waiting. */

/* Whether some ranks need nothing from others, and so would not wait for them. */
static bool is_one_way(enum coll_kind kind) {
    return coll_traits[kind].rooted || kind == COLL_SCAN || kind == COLL_EXSCAN;
}

static void describe_wait(const void *subject, struct wait_description *description) {
    const struct subject *self = subject;
    signature_describe(signature_of(self->call, self->comm), description);
    description_add_comm(description, self->comm);
    if (is_one_way(self->call->kind) || is_pairwise(self))
        description_note(description,
                         "check (buffering): it waits for all ranks, as any collective may");
}

/* Ranks whose calls differ may wait for descriptions that never come. */
static void await_descriptions(const struct subject *self) {
    struct waiter waiter = {.describe = describe_wait, .subject = self};
    while (self->comparison->pending && !self->comparison->has_differed)
        progress_or_pause(&waiter, self->comparison->pending == 1 && !is_pairwise(self)
                                       ? self->comparison->awaited
                                       : PROCESS_UNKNOWN);
    waiter_reset(&waiter);
}

/* A dissemination barrier, so that a program which counts on a collective's not waiting shows its
 * deadlock. */
static void await_all_ranks(const struct subject *self) {
    const struct comm *comm = self->comm;
    for (int gap = 1; gap < comm->size && comm->open_ranks; gap *= 2) {
        send_block(self, comm->group, (comm->rank + gap) % comm->size, TAG_ARRIVAL,
                   (struct buffer){0});
        expect_block(self, comm->group, (comm->rank + comm->size - gap) % comm->size, TAG_ARRIVAL,
                     (struct buffer){0});
        await_descriptions(self);
    }
}

static bool may_leave_early(const struct subject *self) {
    return !comm_is_inter(self->comm) && self->comm->size > 2 && is_one_way(self->call->kind);
}

/* Where ranks may die, some would wait here for others that have given up. */
static void compare_with_others(void *subject) {
    struct subject *self = subject;
    struct comm *comm = self->comm;
    self->comparison = check_allocate_object(sizeof *self->comparison);
    lane_lock(comm->lane);
    if (descriptions_travel_on(comm) && !job.survives_deaths) {
        describe_call(self);
        if (self->form == FORM_BLOCKING && check_wants(CHECK_BUFFERING)) {
            await_descriptions(self);
            if (may_leave_early(self) && !self->comparison->has_differed) await_all_ranks(self);
        }
    }
    object_release(self->comparison);
    lane_unlock(comm->lane);
}

int checked_coll_submit(enum form form, const struct coll_call *call, struct comm *comm,
                        struct request **request) {
    struct subject self = {call, comm, form, .site = call_site_here()};
    if (form == FORM_BLOCKING) {
        struct claims claims = {.site = self.site};
        claim_buffers(&claims, &self);
        claims_check_once(&claims);
        return coll_run_after(comm, call, compare_with_others, &self);
    }
    struct watch *watch = watch_create(sizeof *watch);
    claim_buffers(&watch->claims, &self);
    compare_with_others(&self);
    int error = (form == FORM_PERSISTENT ? coll_prepare : coll_start)(comm, call, request);
    return watch_attach(watch, error, request);
}
