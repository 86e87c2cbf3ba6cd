/* Calls that take place in the order of a communicator's CUDA stream. The stream itself copies GPU
 * buffers to and from pinned memory, so the communication is between host buffers. */
#pragma once

#include "core/request.h"
#include "data/reduction.h"

/* These wait in the stream if `request` is NULL. A status is written when the stream gets there. */
int enqueue_send(const struct buffer *data, int dest, int tag, struct comm *comm,
                 struct request **request);
int enqueue_receive(const struct buffer *data, int source, int tag, struct comm *comm,
                    MPI_Status *status, struct request **request);

/* `send` has no type for MPI_IN_PLACE. */
int enqueue_allreduce(const struct buffer *send, const struct buffer *receive, struct op *op,
                      struct comm *comm);

/* The handles become null at once. */
int enqueue_wait(int count, MPI_Request *handles, MPI_Status *statuses);

/* A binding whose statuses differ cannot translate them after the call, and sets this. */
extern struct status_form {
    size_t bytes;
    void (*write)(const MPI_Status *status, void *place);
} enqueue_status_form;
