/* Starting and ending communication with the processes of other jobs. */
#pragma once

#include "core/group.h"
#include "job/process/address_record.h"

/* Opens the network, if it is not open yet, so that this process's address record has an address.
 */
int dynamics_open_network(void);

/* Processes of any job. Their addresses lie at a stride, unless all are on one machine. */
struct newcomers {
    int count;
    struct address_record *records;
    void *addresses;
    int64_t stride;
};

/* Gives their group. Those that are new become dynamic processes. */
int dynamics_admit(const struct newcomers *newcomers, struct group **group);

/* Call once all of the group have admitted this process, and while they wait for it. It will then
 * learn if their jobs die. */
void dynamics_greet(const struct group *group);

/* Call at the end of a disconnect, after which the dynamic process may end without this process's
 * help. */
void dynamics_part_from(struct dynamic_process *dynamic);

/* Forgets the dynamic processes that no group holds, if they have ended or were never talked to. */
void dynamics_sweep(void);

/* Completes what this process still owes its dynamic processes, and tells them that it has ended.
 */
void dynamics_dismiss(void);
