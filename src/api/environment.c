#include "api/environment.h"

#include "job/job.h"

#include <stdio.h>

void environment_abort(int code) {
    char message[64];
    snprintf(message, sizeof message, "MPI_Abort was called with error code %d", code);
    /* An exit code has eight bits, and a failure must not be cut down to success. */
    job_abort(code != 0 && (uint8_t)code == 0 ? 1 : (uint8_t)code, message);
}
