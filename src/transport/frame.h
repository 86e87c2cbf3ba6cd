/* The head of a packet, as it crosses any network. A chunk may follow it. If none does, the zeros
 * at its end are left off, so a message of 16 bytes takes 64, which providers inject. */
#pragma once

#include "transport/link.h"

enum packet_flag {
    FLAG_REFUSES_EAGER = 1, /* as in struct node_rank */
    FLAG_CREDITS_ONLY = 2,  /* the packet has no cell, and no number */
    FLAG_WANTS_CREDITS = 4, /* the cell is empty, and is to be answered at once */
    FLAG_GREETING = 8,      /* credits that are to be answered at once */
    FLAG_FAREWELL = 16,     /* to a dynamic process: the sender has ended */
    FLAG_RESTING = 32,      /* as in struct node_rank */
    FLAG_PARTING = 64,      /* see parting.c; its receiver may have ended in good order */
};

/* A packet with no cell has this count in its place. A greeting's chunk is its sender's address. */
enum { EXTRA_ZCOPIES_RECEIVED };

enum { HANDLED_BITS = 21 };

struct frame {
    uint64_t secret[2]; /* of the receiver's job */
    int32_t rank;
    uint32_t handled : HANDLED_BITS, lane : 4, flags : 7; /* of the first, only the low bits */
    struct cell cell;
    uint64_t job_key; /* of the sender's job, if that is not the receiver's */
};

enum { SHORTEST_FRAME = offsetof(struct frame, cell) };
