/* Where a process listens to the network. Node memory has the addresses that the host has needed.
 */
#pragma once

#include "job/memory/node_memory.h"

enum { ADDRESS_LIMIT = 32 * KIB }; /* of the whole record, which a greeting must hold */

struct network_address {
    char host_name[64];    /* for messages */
    char provider[42];     /* with its protocol's version; both ends must have the same */
    uint8_t is_in_world;   /* its first call was MPI_Init, and not MPI_Session_init */
    uint8_t further_names; /* `name` has one for each of its networks, all of one length */
    uint32_t length;       /* of `name`; 0 if the address is not known */
    char name[];           /* which only the network understands */
};

static inline size_t address_size(const struct network_address *address) {
    return sizeof *address + address->length;
}

static inline size_t address_name_length(const struct network_address *address) {
    return address->length / (address->further_names + 1U);
}

/* For bytes from outside this host. */
bool address_is_valid(const void *bytes, size_t size);

/* Fails if they are not valid. */
int address_store(struct node_header *memory, int file, int rank, const void *bytes, size_t size);
