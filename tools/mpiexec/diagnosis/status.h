/* The socket on which `tutti status` asks about a job. It is abstract, and each side checks that
 * the other is the same user. The caller sends one byte, an enum report_style. The answer is one
 * byte too, with the descriptor of a file that holds the text, so a slow reader holds nobody up. */
#pragma once

#include "mpiexec/diagnosis/report.h"
#include "mpiexec/ranks/launch.h"

/* mpiexec's process number, a hyphen and a random number follow. */
#define STATUS_SOCKET_PREFIX "tutti-status-"

void status_listen(void);
bool status_is_wanted(void);

/* Answers all who have asked. */
void status_tell(const struct launch *launch, int64_t age, char *(*make_report)(enum report_style));
