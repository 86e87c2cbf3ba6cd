/* Probes, and receiving a message that a probe has matched. */
#pragma once

#include "p2p/p2p.h"

/* Waits if `flag` is NULL. Takes the message out of the queue unless `matched` is NULL. */
int p2p_probe(int source, int tag, struct comm *comm, int *flag, MPI_Message *matched,
              MPI_Status *status);

int p2p_ireceive_matched(const struct buffer *data, MPI_Message *matched, struct request **request);
int p2p_receive_matched(const struct buffer *data, MPI_Message *matched, MPI_Status *status);
