/* A line between two leaders that have nothing in common but a stream socket. While they wait on
 * it, their other communication goes on. */
#pragma once

#include "comm/construct/meeting.h"

#include <poll.h>

#define NEVER INT64_MAX

struct socket_line {
    struct line line;
    int socket;
};

/* It has no socket yet. */
struct socket_line socket_line_create(void);

/* Returns false if the deadline passes before one of the descriptors is ready. */
bool socket_await(struct pollfd *descriptors, int count, int64_t deadline);

/* Sends and receives at once; either may be of no bytes. Returns 0 or an errno value. */
int socket_swap(int socket, struct buffer out, struct buffer in, int64_t deadline);
