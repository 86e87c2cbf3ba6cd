/* Gathering the ranks' timelines at the root, which writes the file that --trace names. */
#pragma once

#include "mpiexec/agents/message.h"

/* While the options are read. These exit if the file could not be written, or is a profile's. */
void trace_set_file(const char *option, const char *given);
void trace_set_limit(const char *option, const char *mebibytes);
void trace_read_environment(void);
void trace_refuse_same_file(const char *profile_path);

/* How many events each rank may record: 0 without --trace. */
int trace_capacity_for(int rank_count);

/* Returns whether the timeline makes sense. */
bool trace_take(struct reader *reader, int rank, int rank_count);

/* Does nothing without --trace. Exits on failure. */
void trace_write_file(void);
