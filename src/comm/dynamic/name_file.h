/* The file of one published name, and whether its publisher still runs.
 *
 * The publisher holds a lock on it, which the kernel drops when that process ends. But on some
 * mounts a lock does not reach other hosts. There, they ask the port instead. */
#pragma once

#include "comm/dynamic/port_name.h"

enum publisher {
    PUBLISHER_RUNS,
    PUBLISHER_ENDED,   /* or there was none */
    PUBLISHER_UNSEEN,  /* it is on another host, and its lock cannot be seen from here */
    PUBLISHER_PENDING, /* the file is empty, and one on another host may be about to write it */
};

/* Opens the file that has the path now, and keeps other visitors out, as far as locks reach.
 * `flags` are added to those of open(2). Sets errno if it fails. */
int name_file_visit(const char *path, int flags);
void name_file_leave(int file);

/* Also reads the port's name. Returns false, and sets errno, if it cannot. */
bool name_file_read(int file, char port_name[PORT_NAME_BYTES], enum publisher *publisher);

/* For a visitor that has found no running publisher. It takes that place, and lets others visit. */
bool name_file_publish(int file, const char port_name[PORT_NAME_BYTES]);

/* For the publisher. Removes the name, unless another has taken it over, and leaves. */
void name_file_withdraw(int file, const char *path, const char *port_name);
