/* Device addresses lie in a range without access, and their bytes in files that are mapped
 * elsewhere. The lowest free address is always used, so addresses soon come back. */
#include "double.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANGE_BYTES ((size_t)1 << 33)
enum { GAP = 4096, POISONED_BYTES = 4 << 20, MEMORYTYPE_HOST = 1 };

enum kind { PLAIN, POOLED, IMPORTED, MANAGED, PINNED };

struct handle {
    pid_t owner;
    int descriptor;
    ino_t inode;
    CUdeviceptr start;
    size_t bytes;
};

struct memory {
    struct memory *next; /* by address */
    enum kind kind;
    CUdeviceptr start;
    size_t bytes;
    char *storage;
    CUcontext context;
    unsigned long long id;
    struct handle handle;
    int openings;
};

static CUdeviceptr range;
static struct memory *memories;

static struct memory *find(CUdeviceptr address) {
    struct memory *memory = memories;
    while (memory && address - memory->start >= memory->bytes) memory = memory->next;
    return memory;
}

static CUdeviceptr free_address(size_t bytes) {
    if (!range)
        range = (CUdeviceptr)mmap(NULL, RANGE_BYTES, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CUdeviceptr at = range + GAP;
    for (const struct memory *memory = memories; memory; memory = memory->next)
        if (memory->kind < MANAGED && memory->start < at + bytes + GAP)
            at = (memory->start + memory->bytes + 2 * GAP) / GAP * GAP;
    EXPECT(at + bytes < range + RANGE_BYTES);
    return at;
}

static struct memory *add(enum kind kind, int descriptor, size_t bytes) {
    static unsigned long long ids;
    char *storage = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    EXPECT(storage != MAP_FAILED);
    CUdeviceptr start = kind < MANAGED ? free_address(bytes) : (CUdeviceptr)storage;
    struct memory *memory = allocate(1, sizeof *memory), **at = &memories;
    while (*at && (*at)->start < start) at = &(*at)->next;
    *memory = (struct memory){*at, kind, start, bytes, storage, current_context(), .id = ++ids};
    return *at = memory;
}

static CUresult create(enum kind kind, CUdeviceptr *address, size_t bytes) {
    LOCKED;
    if (!bytes) return ERROR_VALUE;
    check_capture();
    if (kind != POOLED) finish_all_streams();
    int descriptor = memfd_create("gpu", MFD_CLOEXEC);
    struct stat file;
    EXPECT(!ftruncate(descriptor, (off_t)bytes) && !fstat(descriptor, &file));
    struct memory *memory = add(kind, descriptor, bytes);
    memory->handle = (struct handle){getpid(), descriptor, file.st_ino, memory->start, bytes};
    memset(memory->storage, 0xA5, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
    *address = memory->start;
    return 0;
}

static void destroy(struct memory *memory) {
    struct memory **at = &memories;
    while (*at != memory) at = &(*at)->next;
    *at = memory->next;
    munmap(memory->storage, memory->bytes);
    if (memory->kind != IMPORTED) close(memory->handle.descriptor);
    free(memory);
}

void forget_memory_of(CUcontext context) {
    for (struct memory *memory = memories, *next; memory; memory = next) {
        next = memory->next;
        if (memory->context == context) destroy(memory);
    }
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    Dl_info caller;
    if (is_mode("full") && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "libmpi"))
        return ERROR_MEMORY;
    return create(PLAIN, address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    return (void)flags, create(MANAGED, address, bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
    return (void)stream, create(POOLED, address, bytes);
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    return (void)flags, create(PINNED, (CUdeviceptr *)address, bytes);
}

static CUresult release(CUdeviceptr address, bool is_pinned) {
    LOCKED;
    current_context();
    check_capture();
    finish_all_streams();
    struct memory *memory = find(address);
    RULE(memory && memory->start == address && memory->kind != IMPORTED &&
             (memory->kind == PINNED) == is_pinned,
         "memory is freed by the call that matches its allocation");
    RULE(getenv("TUTTI_CUDA_MAPPINGS") || !flock(memory->handle.descriptor, LOCK_EX | LOCK_NB),
         "memory is not freed while another process has it mapped");
    destroy(memory);
    return 0;
}

CUresult cuMemFree_v2(CUdeviceptr address) { return release(address, false); }
CUresult cuMemFreeHost(void *address) { return release((CUdeviceptr)address, true); }

char *storage_for_copy(CUdeviceptr address, size_t bytes) {
    const struct memory *memory = find(address);
    RULE(memory ? address + bytes <= memory->start + memory->bytes
                : !range || address - range >= RANGE_BYTES,
         "an access stays within one allocation");
    return memory ? memory->storage + (address - memory->start) : NULL;
}

char *storage_for_kernel(unsigned long long context_id, CUdeviceptr address, size_t bytes) {
    const struct memory *memory = find(address);
    RULE(memory && (memory->kind >= MANAGED || memory->context->id == context_id),
         "a GPU reaches only its context's memory, and managed and pinned memory");
    RULE(address % bytes == 0, "a GPU's accesses are aligned");
    RULE(address + bytes <= memory->start + memory->bytes, "an access stays within one allocation");
    return memory->storage + (address - memory->start);
}

static void describe(const struct memory *memory, CUpointer_attribute attribute, void *value) {
    switch (attribute) {
    case CUDA_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = memory->kind == POOLED ? NULL : memory->context;
        break;
    case CUDA_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = !memory->start           ? 0
                             : memory->kind == PINNED ? MEMORYTYPE_HOST
                                                      : CUDA_MEMORYTYPE_DEVICE;
        break;
    case CUDA_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = memory->context ? memory->context->device : -2;
        break;
    case CUDA_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        *(bool *)value = memory->start && memory->kind == PLAIN;
        break;
    case CUDA_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)value = memory->kind == MANAGED; break;
    case CUDA_POINTER_ATTRIBUTE_BUFFER_ID: *(unsigned long long *)value = memory->id; break;
    case CUDA_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)value = memory->start; break;
    case CUDA_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)value = memory->bytes; break;
    default: FAIL("the double lacks attribute %u", attribute);
    }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
    LOCKED;
    if (!is_initialized) return ERROR_NOT_INITIALIZED;
    for (unsigned i = 0; i < count; i++)
        describe(find(address) ?: &(struct memory){0}, attributes[i], values[i]);
    return 0;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    LOCKED;
    const struct memory *memory = find(address);
    RULE(memory && memory->kind == PLAIN && memory->start == address,
         "a handle is for the base of memory from cuMemAlloc");
    RULE(memory->context == current_context(), "memory is exported from its own context");
    *handle = (CUipcMemHandle){0};
    memcpy(handle, &memory->handle, sizeof memory->handle);
    static char exports; /* the manual does not promise the same bytes each time */
    handle->reserved[sizeof handle->reserved - 1] = exports = (char)((exports + 1) % 128);
    return 0;
}

static struct memory *find_opened(const struct handle *handle) {
    for (struct memory *memory = memories; memory; memory = memory->next) {
        const struct handle *old = &memory->handle;
        if (memory->kind != IMPORTED || old->owner != handle->owner) continue;
        if (old->inode == handle->inode && memory->context == current_context()) return memory;
        RULE(old->inode == handle->inode || old->start >= handle->start + handle->bytes ||
                 handle->start >= old->start + old->bytes,
             "a freed allocation is closed before its successor is opened");
    }
    return NULL;
}

static struct memory *import(const struct handle *handle) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle->owner, handle->descriptor);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    struct stat file;
    RULE(descriptor >= 0 && !fstat(descriptor, &file) && file.st_ino == handle->inode,
         "a handle is not opened once its memory is freed");
    EXPECT(!flock(descriptor, LOCK_SH)); /* the mapping keeps the lock */
    struct memory *memory = add(IMPORTED, descriptor, handle->bytes);
    memory->handle = *handle;
    close(descriptor);
    return memory;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle given, unsigned flags) {
    LOCKED;
    struct handle handle;
    memcpy(&handle, &given, sizeof handle);
    RULE(flags == CUDA_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, "the flag is required");
    RULE(handle.owner != getpid(), "a handle is for other processes");
    if (is_mode("no_ipc")) return ERROR_MAP_FAILED;
    finish_all_streams();
    struct memory *memory = find_opened(&handle) ?: import(&handle);
    memory->openings++;
    *address = memory->start;
    return 0;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    LOCKED;
    finish_all_streams();
    struct memory *memory = find(address);
    RULE(memory && memory->kind == IMPORTED && memory->start == address &&
             memory->context == current_context(),
         "a mapping is closed by its base, in the context that opened it");
    if (--memory->openings == 0) destroy(memory);
    return 0;
}

int double_count_mappings(void) {
    LOCKED;
    int count = 0;
    for (const struct memory *memory = memories; memory; memory = memory->next)
        count += memory->kind == IMPORTED;
    return count;
}
