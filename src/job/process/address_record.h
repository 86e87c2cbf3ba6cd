/* What a process tells the processes of other jobs about itself. */
#pragma once

#include "job/process/process.h"

struct address_record {
    struct identity identity;
    uint64_t machine;
    uint64_t secret[2];
    int32_t host;             /* as its own job numbers them */
    int32_t pid, memory_file; /* by which processes of its machine find its node memory */
    uint32_t address_size;    /* 0 while its network is closed */
    uint64_t memory_inode;
    char host_name[64];
};

/* Equal on processes that can open each other's node memory and ring each other's doorbells. */
uint64_t own_machine_id(void);

struct address_record address_record_of_self(void);

/* These two are for an address record of this machine. */
int record_map_memory(const struct address_record *record, struct node_header **memory, int *file);
bool record_is_alive(const struct address_record *record);
