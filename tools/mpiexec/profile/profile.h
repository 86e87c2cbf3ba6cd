/* Gathering the ranks' profiles at the root, which writes the files that --profile and --trace
 * name. */
#pragma once

#include "mpiexec/ranks/launch.h"

/* While the options are read. The first exits if the file could not be written. */
void profile_add_file(const char *option, const char *path);
void profile_note_command(char *const *words);
void profile_read_environment(void);              /* for what no option has given */
void profile_conclude_options(struct plan *plan); /* once the ranks are counted */

/* Takes the record of a process of this host that has ended or is being killed, if it has one. */
void profile_collect(struct launch *launch, int rank);
bool profile_take(const struct launch *launch, const struct message *message);

/* At the root, once the job is over and its verdict announced. Exits on failure. */
void profile_write_files(const struct launch *launch, int exit_code);
