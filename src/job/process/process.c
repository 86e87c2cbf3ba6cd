#include "job/process/process.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/sparse.h"
#include "job/memory/region.h"

#include <string.h>

struct process *_Atomic *process_table;
static struct process *ranks;

int processes_init(void) {
    process_table =
        sparse_allocate(((size_t)job.size + DYNAMIC_PROCESS_LIMIT) * sizeof *process_table);
    ranks = sparse_allocate((size_t)job.size * sizeof *ranks);
    return process_table && ranks ? MPI_SUCCESS : error_no_memory("the table of processes");
}

struct process *process_add_rank(process_t rank) {
    static struct process_group local, remote;
    assert(rank < job.size);
    struct process_group *process_group =
        node_memory_has_rank(node_memory, (int)rank) ? &local : &remote;
    tables_lock();
    if (!process_group->file) {
        *process_group = (struct process_group){
            .memory = process_group == &local ? node_memory : NULL, node_memory_file};
        memcpy(process_group->secret, node_memory->secret, sizeof process_group->secret);
    }
    if (!process_table[rank]) {
        ranks[rank] =
            (struct process){{job.key, rank}, rank, process_group, .shown = process_shown(rank)};
        process_table[rank] = &ranks[rank];
    }
    tables_unlock();
    return &ranks[rank];
}

enum rank_stage process_stage(process_t process) {
    bool has_exited = process >= job.size && process_table[process]->has_exited;
    const struct node_rank *shown = process_shown(process);
    enum rank_stage stage = shown->stage;
    if (!has_exited || stage == STAGE_GONE) return stage;
    return stage == STAGE_RUNNING && !shown->is_resting ? STAGE_GONE : STAGE_EXITED;
}

const struct network_address *process_address(process_t process) {
    static const struct network_address unknown;
    struct process *record = process_record(process);
    tables_lock();
    if (!record->address && process < job.size && record->shown->address) {
        record->address = region_load(node_memory_file, record->shown->address);
        if (!record->address) job_abort(MPI_ERR_NO_MEM, "out of memory for a network address");
    }
    tables_unlock();
    const struct network_address *known = record->address;
    return known ?: &unknown;
}
