/* What the program can ask about the library and the machine that it runs on. */
#pragma once

#include "base/error.h"
#include "core/info.h"

_Noreturn void environment_abort(int code);

/* Both return the length of the text. */
int environment_library_version(char *text);
int environment_processor_name(char *text);

/* The value of a predefined communicator attribute, or NULL if `key` is none of those. */
const int *environment_attribute(int key);

/* Describes how the program was started. Without `argv`, asks the system for the command line. */
int environment_create_info(int argc, char **argv, struct info **info);

/* Fills in `info` if it is MPI_INFO_ENV and this is its first use. */
int environment_open_info(struct info *info);

int environment_hardware_info(struct info **info);
