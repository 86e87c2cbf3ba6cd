/* Partitioned messages. Initialization matches the two sides and gives them a context of their own.
 * Each of the sender's partitions is then an ordinary message, tagged with its number. */
#pragma once

#include "p2p/p2p.h"

/* `first` is the first partition. */
int partitioned_send_init(const struct buffer *first, int partitions, int dest, int tag,
                          struct comm *comm, struct request **request);
int partitioned_receive_init(const struct buffer *first, int partitions, int source, int tag,
                             struct comm *comm, struct request **request);

int partitioned_ready_range(struct request *request, int low, int high);
int partitioned_ready_list(struct request *request, int length, const int *partitions);

/* `request` is NULL for MPI_REQUEST_NULL. */
int partitioned_arrived(struct request *request, int partition, int *flag);
