/* The events of `mpiexec --trace`. Where one is returned, it is NULL if there is no trace or no
 * more room in it, and the functions that take one accept that. */
#pragma once

#include "tool/profile/recording.h"

void trace_open(struct trace_event *room, int64_t count);

/* The current call, which ends now. */
void trace_call(int64_t now);

struct trace_event *trace_send(const struct comm *comm, process_t to, int tag, int64_t bytes);
void trace_cancel(struct trace_event *send);

/* A receive takes its event as it is posted, and fills it in once the program learns of its end. */
struct trace_event *trace_reserve(void);
void trace_receive(struct trace_event *reserved, const struct comm *comm, process_t from, int tag,
                   int64_t bytes);
