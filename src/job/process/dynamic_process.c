#include "job/process/dynamic_process.h"

#include "base/error.h"
#include "base/lock.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The dynamic processes that are of one job and one host. */
struct dynamic_host {
    struct process_group process_group;
    struct dynamic_host *next;
    uint64_t job_key;
    int host, number, dynamic_count;
};

/* The table lock guards changes to this and to `processes`, so that other threads may search. */
static void *by_identity;

_Atomic int dynamic_span;
static int first_vacancy;          /* none is lower */
static struct dynamic_host *hosts; /* by number */

void dynamic_look(struct dynamic_process *dynamic) {
    if (dynamic_is_near(dynamic) && !dynamic->process.has_exited)
        dynamic->process.has_exited = !record_is_alive(&dynamic->record);
}

/* A dynamic process begins with its identity. */
static int compare(const void *left, const void *right) {
    return identity_compare(*(const struct identity *)left, *(const struct identity *)right);
}

struct dynamic_process *dynamic_find(struct identity identity) {
    tables_lock();
    struct dynamic_process **found = tfind(&identity, &by_identity, compare);
    struct dynamic_process *dynamic = found ? *found : NULL;
    tables_unlock();
    return dynamic;
}

static int host_create(const struct address_record *record, bool is_near,
                       struct dynamic_host **result) {
    struct dynamic_host *host = calloc(1, sizeof *host), **place = &hosts;
    if (!host) return error_no_memory("another job's processes");
    int error =
        is_near ? record_map_memory(record, &host->process_group.memory, &host->process_group.file)
                : 0;
    if (error) {
        free(host);
        return error;
    }
    for (; *place && (*place)->number == host->number; place = &(*place)->next) host->number++;
    memcpy(host->process_group.secret, record->secret, sizeof record->secret);
    host->job_key = record->identity.job_key;
    host->host = record->host;
    host->next = *place;
    *result = *place = host;
    return MPI_SUCCESS;
}

static int host_join(struct dynamic_process *dynamic, bool is_near) {
    const struct address_record *record = &dynamic->record;
    struct dynamic_host *host = hosts;
    while (host && (host->job_key != record->identity.job_key || host->host != record->host ||
                    !host->process_group.memory == is_near))
        host = host->next;
    int error = host ? MPI_SUCCESS : host_create(record, is_near, &host);
    if (error) return error;
    host->dynamic_count++;
    dynamic->host_number = host->number;
    dynamic->process.group = &host->process_group;
    dynamic->process.shown =
        is_near ? &host->process_group.memory->ranks[record->identity.rank] : &dynamic->stand_in;
    return MPI_SUCCESS;
}

static void release(struct dynamic_process *dynamic) {
    struct dynamic_host *host = (struct dynamic_host *)dynamic->process.group, **place = &hosts;
    region_unmap(&dynamic->ring_list);
    free(dynamic->process.address);
    free(dynamic);
    if (!host || --host->dynamic_count > 0) return;
    while (*place != host) place = &(*place)->next;
    *place = host->next;
    if (host->process_group.memory)
        close(host->process_group.file), node_memory_unmap(host->process_group.memory);
    free(host);
}

static int enlist(struct dynamic_process *dynamic) {
    while (first_vacancy < DYNAMIC_PROCESS_LIMIT && dynamic_process_at(first_vacancy))
        first_vacancy++;
    if (first_vacancy == DYNAMIC_PROCESS_LIMIT)
        return error_new(MPI_ERR_OTHER, "a process can know at most %d processes of other jobs",
                         DYNAMIC_PROCESS_LIMIT);
    dynamic->process.number = job.size + first_vacancy;
    tables_lock();
    bool is_listed = tsearch(dynamic, &by_identity, compare);
    if (is_listed) process_table[dynamic->process.number] = &dynamic->process;
    tables_unlock();
    dynamic_span = (int)max64(dynamic_span, first_vacancy + 1);
    return is_listed ? MPI_SUCCESS : error_no_memory("another job's processes");
}

int dynamic_create(const struct address_record *record, const void *address,
                   struct dynamic_process **result) {
    struct dynamic_process *dynamic =
        aligned_alloc(_Alignof(struct dynamic_process), sizeof *dynamic);
    void *copy = dynamic && address ? malloc(record->address_size) : NULL;
    if (!dynamic || (address && !copy)) {
        free(dynamic);
        return error_no_memory("another job's processes");
    }
    if (copy) memcpy(copy, address, record->address_size);
    *dynamic = (struct dynamic_process){{record->identity, .address = copy}, .record = *record};
    int error = host_join(dynamic, !address) ?: enlist(dynamic);
    if (error)
        release(dynamic);
    else
        *result = dynamic;
    return error;
}

void dynamic_unlist(struct dynamic_process *dynamic) {
    tables_lock();
    tdelete(dynamic, &by_identity, compare);
    tables_unlock();
}

void dynamic_destroy(struct dynamic_process *dynamic) {
    tables_lock();
    process_table[dynamic->process.number] = NULL;
    tables_unlock();
    first_vacancy = (int)min64(first_vacancy, dynamic->process.number - job.size);
    release(dynamic);
}
