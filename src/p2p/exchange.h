/* The send-receive calls. The replace forms pass one buffer as both `out` and `in`. */
#pragma once

#include "p2p/p2p.h"

int p2p_exchange(const struct buffer *out, int dest, int send_tag, const struct buffer *in,
                 int source, int receive_tag, struct comm *comm, MPI_Status *status);
int p2p_iexchange(const struct buffer *out, int dest, int send_tag, const struct buffer *in,
                  int source, int receive_tag, struct comm *comm, struct request **request);
