/* The sub-commands, and what their command lines have in common. */
#pragma once

#include "coll/call.h"
#include "mpiexec/fail.h"

#include <getopt.h>

/* Each gets the words from its own name on, and exits if it fails. */
void info(int argc, char **argv);
void explain(int argc, char **argv);
void run(int argc, char **argv);
void status(int argc, char **argv);
void tune(int argc, char **argv);

/* getopt_long, but it exits with a message for a bad option, and with `help` for -h. */
int command_next_option(int argc, char **argv, const char *letters, const struct option *known,
                        const char *help);

/* These exit with a message if the word is not what it should be. */
int command_read_count(const char *option, const char *word);
enum coll_kind command_read_collective(const char *word);

/* Exits with the message of an error code from the library, if there is one. */
void command_check(int error);

/* Text that is as a table would spell it, such as "64K". */
struct short_text {
    char text[24];
};

struct short_text command_spell_bytes(int64_t bytes);
