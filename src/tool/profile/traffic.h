/* The hooks of base/observer.h that tell of data. */
#pragma once

#include "base/observer.h"
#include "job/job.h"

void traffic_on_started_send(process_t to, int64_t bytes);
void traffic_on_collective(const struct coll_call *call, const struct comm *comm);
void traffic_on_algorithm(const struct coll_call *call, const struct comm *comm,
                          const struct choice *choice);
void traffic_on_collective_send(process_t to, int64_t bytes);
