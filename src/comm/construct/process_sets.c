#include "comm/construct/process_sets.h"

#include <strings.h>

const char *process_set_name(enum process_set set) {
    return set == PROCESS_SET_WORLD ? "mpi://WORLD" : "mpi://SELF";
}

enum process_set process_set_named(const char *name) {
    enum process_set set = 0;
    while (set < PROCESS_SET_COUNT && strcasecmp(name, process_set_name(set)) != 0) set++;
    return set;
}

bool process_set_has(enum process_set set, process_t process) {
    return set == PROCESS_SET_WORLD ? process < job.size : process == job.rank;
}

int process_set_group(enum process_set set, handle_t session, struct group **group) {
    int error = set == PROCESS_SET_WORLD ? group_from_stride(0, 1, job.size, group)
                                         : group_from_stride(job.rank, 1, 1, group);
    if (!error) (*group)->session = session;
    return error;
}
