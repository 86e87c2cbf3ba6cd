#include "device/ipc.h"

#include "base/list.h"
#include "base/settings.h"
#include "device/stall.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { REMEMBERED_EXPORTS = 64 };

struct ipc_mapping {
    struct list link;
    struct gpu *gpu;
    int64_t owner;
    struct ipc_export export;
    char *start; /* NULL if the driver refused, which is as slow to learn again */
    int users;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list mappings = {&mappings, &mappings}; /* least recently used first */
static struct ipc_export exports[REMEMBERED_EXPORTS];

static bool make_export(const struct allocation *allocation, struct ipc_export *export) {
    struct ipc_export made = {.id = allocation->id,
                              .start = (uintptr_t)allocation->start,
                              .bytes = (uint64_t)allocation->bytes};
    gpu_enter(gpu_of(allocation->start));
    CUresult result = cuda.IpcGetMemHandle(&made.handle, made.start);
    gpu_leave();
    if (!result) *export = made;
    return !result;
}

bool ipc_export(const void *address, int64_t bytes, struct ipc_export *export) {
    struct allocation allocation;
    if (!allocation_find(address, &allocation) || !allocation.can_export ||
        bytes > allocation.start + allocation.bytes - (const char *)address)
        return false;
    pthread_mutex_lock(&mutex);
    struct ipc_export *known = &exports[allocation.id % REMEMBERED_EXPORTS];
    bool is_made = (known->bytes && known->id == allocation.id) || make_export(&allocation, known);
    *export = *known;
    pthread_mutex_unlock(&mutex);
    export->address = (uintptr_t)address;
    return is_made;
}

/* A context that the program has destroyed took its mappings with it. */
static void close_mapping(struct ipc_mapping *mapping) {
    unsigned long long id;
    if (mapping->start && is_gpu_memory(mapping->start) &&
        !cuda.CtxGetId(mapping->gpu->context, &id) && id == mapping->gpu->id) {
        gpu_enter(mapping->gpu);
        cuda.IpcCloseMemHandle((uintptr_t)mapping->start); /* its owner may have exited */
        gpu_leave();
    }
    list_remove(&mapping->link);
    free(mapping);
}

static bool is_spare(const struct ipc_mapping *mapping) {
    return !mapping->users && !mapping->export.is_lasting;
}

static void close_spares(void) {
    if (!stall_begin()) return;
    int64_t spares = 0;
    LIST_FOR_EACH (link, &mappings)
        spares += is_spare(CONTAINER_OF(link, struct ipc_mapping, link));
    LIST_FOR_EACH (link, &mappings) {
        struct ipc_mapping *mapping = CONTAINER_OF(link, struct ipc_mapping, link);
        if (is_spare(mapping) && spares-- > settings.cuda_mappings) close_mapping(mapping);
    }
    stall_end();
}

static bool is_same(const struct ipc_export *a, const struct ipc_export *b) {
    return a->id == b->id && !memcmp(&a->handle, &b->handle, sizeof a->handle);
}

static bool overlap(const struct ipc_export *a, const struct ipc_export *b) {
    return a->start < b->start + b->bytes && b->start < a->start + a->bytes;
}

static struct ipc_mapping *find(const struct gpu *gpu, int64_t owner,
                                const struct ipc_export *export) {
    LIST_FOR_EACH (link, &mappings) {
        struct ipc_mapping *mapping = CONTAINER_OF(link, struct ipc_mapping, link);
        if (mapping->owner == owner && mapping->gpu == gpu && is_same(&mapping->export, export))
            return mapping;
    }
    return NULL;
}

/* An allocation that overlaps a newer one has been freed. Its mapping keeps the memory from being
 * released, and the driver would refuse to map the new one beside it. */
static void close_stale(int64_t owner, const struct ipc_export *newer) {
    LIST_FOR_EACH (link, &mappings) {
        struct ipc_mapping *mapping = CONTAINER_OF(link, struct ipc_mapping, link);
        if (mapping->owner == owner && !mapping->users && overlap(&mapping->export, newer) &&
            !is_same(&mapping->export, newer))
            close_mapping(mapping);
    }
}

static char *open_handle(const struct gpu *gpu, const struct ipc_export *export) {
    CUdeviceptr start;
    gpu_enter(gpu);
    CUresult result =
        cuda.IpcOpenMemHandle(&start, export->handle, CUDA_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    gpu_leave();
    return result ? NULL : (char *)start;
}

static struct ipc_mapping *create(struct gpu *gpu, int64_t owner, const struct ipc_export *export) {
    if (!stall_begin()) return NULL;
    close_stale(owner, export);
    struct ipc_mapping *mapping = malloc(sizeof *mapping);
    if (mapping)
        *mapping = (struct ipc_mapping){{0}, gpu, owner, *export, open_handle(gpu, export), 0};
    stall_end();
    return mapping;
}

char *ipc_map(struct gpu *gpu, int64_t owner, const struct ipc_export *export) {
    pthread_mutex_lock(&mutex);
    struct ipc_mapping *mapping = find(gpu, owner, export);
    if (mapping)
        list_remove(&mapping->link);
    else
        mapping = create(gpu, owner, export);
    char *address = NULL;
    if (mapping) list_append(&mappings, &mapping->link);
    if (mapping && mapping->start) {
        mapping->users++;
        address = mapping->start + (export->address - export->start);
    } else {
        close_spares();
    }
    pthread_mutex_unlock(&mutex);
    return address;
}

/* Two mappings can have one address: the driver counts the openings of an allocation, and does not
 * promise that all its handles have the same bytes. */
void ipc_unmap(const void *address) {
    struct ipc_mapping *latest = NULL;
    pthread_mutex_lock(&mutex);
    LIST_FOR_EACH (link, &mappings) {
        struct ipc_mapping *mapping = CONTAINER_OF(link, struct ipc_mapping, link);
        if (mapping->users &&
            (uintptr_t)address - (uintptr_t)mapping->start < mapping->export.bytes)
            latest = mapping;
    }
    if (latest) latest->users--;
    close_spares();
    pthread_mutex_unlock(&mutex);
}

void ipc_finish(void) {
    pthread_mutex_lock(&mutex);
    LIST_FOR_EACH (link, &mappings) {
        struct ipc_mapping *mapping = CONTAINER_OF(link, struct ipc_mapping, link);
        if (!mapping->users) close_mapping(mapping);
    }
    pthread_mutex_unlock(&mutex);
}
