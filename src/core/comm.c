#include "core/comm.h"

#include "core/errhandler.h"
#include "core/group_algebra.h"
#include "core/lane.h"
#include "job/machine/hardware.h"
#include "job/process/dynamic_process.h"

#include <stdlib.h>

struct comm comm_world, comm_self;

/* The ranks take turns at the numbers that follow the job's key. An odd number of turns makes one
 * rank's successive contexts differ in their low bits. Round 0 is for MPI_COMM_WORLD. */
static uint64_t context_of_turn(uint64_t round, int rank) {
    uint64_t turn = job.key + round * (uint64_t)(job.size | 1) + (uint64_t)rank;
    return lane_make_context(turn, round > 0);
}

uint64_t comm_pick_context(void) {
    static _Atomic uint64_t round;
    return context_of_turn(++round, job.rank);
}

void comm_set_context(struct comm *comm, uint64_t context) {
    comm->context = comm->health.revoked_with = context;
    comm->health.events_seen = 0;
    comm->lane = lane_for_context(context);
}

static void comm_init(struct comm *comm, struct group *group, struct group *peers,
                      struct errhandler *errhandler) {
    *comm = (struct comm){.rank = group->rank,
                          .size = group->size,
                          .group = object_retain(group),
                          .peers = object_retain(peers),
                          .open_ranks = peers->size,
                          .errhandler = object_retain(errhandler)};
}

void comm_visit_dynamics(const struct comm *comm, void (*visit)(struct dynamic_process *)) {
    group_visit_dynamics(comm->group, visit);
    if (comm_is_inter(comm)) group_visit_dynamics(comm->peers, visit);
}

static void count_in(struct dynamic_process *dynamic) { dynamic->comm_count++; }
static void count_out(struct dynamic_process *dynamic) { dynamic->comm_count--; }

static void comm_destroy(struct object *object) {
    struct comm *comm = (struct comm *)object;
    comm_visit_dynamics(comm, count_out);
    object_release(comm->send_buffer);
    object_release(comm->stream);
    object_release(comm->collectives);
    object_release(comm->topology);
    object_release(comm->hints);
    object_release(comm->errhandler);
    object_release(comm->peers);
    object_release(comm->group);
    free(comm->name);
    free(comm);
}

int comm_allocate(const struct comm *parent, struct group *group, struct group *peers,
                  struct comm **comm) {
    struct comm *made = malloc(sizeof *made);
    if (!made) return error_no_memory("a communicator");
    if (parent->group) group_inherit(group, parent->group);
    if (parent->group) group_inherit(peers, parent->group);
    tables_lock();
    comm_init(made, group, peers, parent->errhandler);
    tables_unlock();
    object_init(&made->object, comm_destroy);
    comm_visit_dynamics(made, count_in);
    *comm = made;
    return MPI_SUCCESS;
}

int comm_finish(struct comm *comm, int error, struct comm **result) {
    if (error)
        object_release(comm);
    else
        *result = comm;
    return error;
}

static int define(struct comm *comm, MPI_Comm constant, process_t first, int size,
                  uint64_t context) {
    struct group *group;
    int error = group_from_stride(first, 1, size, &group);
    if (error) return error;
    comm_init(comm, group, group, errhandler_initial());
    object_release(group);
    object_define(&comm->object, HANDLE_NONE, constant);
    comm_set_context(comm, context);
    return MPI_SUCCESS;
}

int comm_define_predefined(void) {
    int error = hardware_read_settings();
    if (!error) error = define(&comm_world, MPI_COMM_WORLD, 0, job.size, context_of_turn(0, 0));
    return error ? error : define(&comm_self, MPI_COMM_SELF, job.rank, 1, comm_pick_context());
}

static void show(struct comm *comm, bool is_shown) {
    handle_slot(comm->object.handle)->kind = is_shown ? HANDLE_COMM : HANDLE_NONE;
    object_release(comm->errhandler);
    comm->errhandler = errhandler_initial();
}

void comm_show_predefined(bool is_shown) {
    tables_lock();
    show(&comm_world, is_shown);
    show(&comm_self, is_shown);
    tables_unlock();
}

int comm_free(struct comm *comm) {
    if (object_is_predefined(&comm->object))
        return error_new(MPI_ERR_COMM, "%s is predefined and cannot be freed", comm_label(comm));
    int error = attributes_clear(&comm->attributes, &comm->object);
    if (!error) object_withdraw(&comm->object);
    return error;
}

int comm_check_inter(const struct comm *comm, bool must_be_inter) {
    if (comm_is_inter(comm) == must_be_inter) return MPI_SUCCESS;
    return error_new(MPI_ERR_COMM, "%s must %sbe an intercommunicator", comm_label(comm),
                     must_be_inter ? "" : "not ");
}

int comm_compare(const struct comm *left, const struct comm *right) {
    if (left == right) return MPI_IDENT;
    int local = group_compare(left->group, right->group);
    int remote = group_compare(left->peers, right->peers);
    if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL) return MPI_UNEQUAL;
    return local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
}

const char *comm_get_name(const struct comm *comm) {
    if (comm->name) return comm->name;
    return comm == &comm_world ? "MPI_COMM_WORLD" : comm == &comm_self ? "MPI_COMM_SELF" : "";
}

const char *comm_label(const struct comm *comm) {
    tables_lock();
    const char *label = *comm_get_name(comm) ? comm_get_name(comm) : "the communicator";
    tables_unlock();
    return label;
}
