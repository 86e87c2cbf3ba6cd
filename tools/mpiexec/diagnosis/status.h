/* The socket on which `tutti status` asks about a job. It is abstract, and each side checks that
 * the other is the same user. The caller sends one byte, an enum report_style. The answer is one
 * byte too, with the descriptor of a file that holds the text, so a slow reader holds nobody up. */
#pragma once

#include "mpiexec/diagnosis/report.h"
#include "mpiexec/ranks/launch.h"

/* The job's number, a hyphen and a random number follow. */
#define STATUS_SOCKET_PREFIX "tutti-status-"

/* The job's number is the process of mpiexec, or under another launcher of the host's first rank.
 */
void status_listen(int job_number);

/* A watcher passes its callers' questions on to the root. This takes those, and their answers. */
bool status_take(const struct message *message);

bool status_is_wanted(void);

/* Answers all who have asked. */
void status_tell(const struct launch *launch, int64_t age, char *(*make_report)(enum report_style));
