/* All the processes of a communicator, in an order on which they agree: by rank, and in an
 * intercommunicator the group with the lower first process before the other. The calls that make
 * communicators use it to treat both kinds alike. */
#pragma once

#include "core/comm.h"
#include "core/match.h"

int members_count(const struct comm *comm);
process_t members_at(const struct comm *comm, int position);
int members_position(const struct comm *comm, process_t member);

/* The position of rank 0 of `side`, which is comm->group or comm->peers. */
int members_start(const struct comm *comm, const struct group *side);

/* For a message on CHANNEL_SETUP from one member to another. */
struct envelope members_envelope(const struct comm *comm, process_t sender, int tag);

/* Collects `bytes` bytes from every member, by position. The caller frees *all. */
int members_gather(struct comm *comm, const void *own, int64_t bytes, void **all);

/* The same from the ranks of an intracommunicator that are on this host, in their order. */
int members_gather_on_host(struct comm *comm, const void *own, int64_t bytes, void **all);

/* As MPI_Allreduce. On an intracommunicator, `result` may be `own`. */
int members_combine(struct comm *comm, MPI_Op op, uint64_t *own, uint64_t *result, int count);

/* As MPI_Bcast. */
int members_broadcast(struct comm *comm, void *data, int64_t bytes, int root);

/* Gives all ranks of an intracommunicator one new context. Unlike a broadcast, it waits for all. */
int members_agree_on_context(struct comm *comm, uint64_t *context);
