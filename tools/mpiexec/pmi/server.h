/* PMI 1, by which a library of MPICH's family joins the job. Each rank inherits a socket for it,
 * named by PMI_FD. Tutti's own library uses that too, where it cannot reach the agent by name. */
#pragma once

#include "mpiexec/ranks/launch.h"

struct pmi_client {
    struct launch *launch;
    int rank;
    int socket; /* -1 once closed */
    enum { PMI_UNUSED, PMI_JOINED, PMI_AT_BARRIER, PMI_FINALIZED } stage;
    struct bytes unread;
};

/* Returns the rank's end of the socket, which the caller closes. */
int pmi_open(struct pmi_client *client, struct launch *launch, int rank);

/* Answers requests from now on. */
void pmi_serve(struct pmi_client *client);

/* Takes in what has arrived. */
void pmi_hear(void *subject);

/* Lets the client go on, if it is at the barrier. */
void pmi_end_barrier(struct pmi_client *client);
