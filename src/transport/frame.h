/* The head of a packet, as it crosses any network. A chunk may follow it. */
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

struct frame {
    uint64_t secret[2]; /* of the receiver's job */
    uint64_t job_key;   /* of the sender's */
    int32_t rank;
    uint32_t handled;
    uint32_t lane, flags;
    struct cell cell;
};
