/* Memory regions as the strictest provider has them: local buffers need one, it works only once
 * bound and enabled, the provider picks the key, and peers name virtual addresses. */
#include "network/shim/shim.h"

/* A key is the region's address above a serial number, so that a peer can find the offset. */
enum { SERIAL_BITS = 16 };

struct region {
    struct fid_mr handle;
    struct fid_mr *real;
    const char *start;
    char *storage;
    size_t bytes;
    uint64_t access;
    bool is_bound, is_enabled;
};

static struct fi_ops_mr real, ours;

static int close_region(struct fid *handle) {
    struct region *region = (struct region *)handle;
    int result = fi_close(&region->real->fid);
    memset(region, 0, sizeof *region);
    free(region);
    return result;
}

static int bind_region(struct fid *handle, struct fid *to, uint64_t flags) {
    EXPECT(to->fclass == FI_CLASS_EP && !flags);
    ((struct region *)handle)->is_bound = true;
    return 0;
}

static int control_region(struct fid *handle, int command, void *argument) {
    struct region *region = (struct region *)handle;
    EXPECT(command == FI_ENABLE && !argument && region->is_bound);
    region->is_enabled = true;
    return 0;
}

typedef char *storage_finder(uint64_t address, size_t bytes);

/* The double of the CUDA driver has this. */
static storage_finder *gpu_storage_finder(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return driver ? (storage_finder *)dlsym(driver, "storage_for_copy") : NULL;
}

__attribute__((destructor)) static void expect_gpus_to_be_reached(void) {
    EXPECT(!quirks.reaches_gpus || !gpu_storage_finder() || test_fabric_counts.gpu_regions > 0);
}

static int register_region(struct fid *domain, const struct fi_mr_attr *wanted, uint64_t flags,
                           struct fid_mr **handle) {
    static struct fi_ops operations = {.size = sizeof operations,
                                       .close = close_region,
                                       .bind = bind_region,
                                       .control = control_region};
    static _Atomic uint16_t serial;
    char *start = wanted->mr_iov->iov_base;
    size_t bytes = wanted->mr_iov->iov_len;
    bool is_on_gpu = wanted->iface == FI_HMEM_CUDA;
    EXPECT(!is_on_gpu || quirks.reaches_gpus);
    if ((quirks.is_strict && bytes > STRICT_REGION_LIMIT) || (is_on_gpu && !gpu_storage_finder()))
        return -FI_ENOMEM;
    test_fabric_counts.long_regions += bytes >= 1 << 20;
    test_fabric_counts.gpu_regions += is_on_gpu;
    struct region *region = allocate(1, sizeof *region);
    uint64_t key = (uintptr_t)start << SERIAL_BITS | serial++;
    *region = (struct region){{.fid.ops = &operations, .mem_desc = region, .key = key},
                              .start = start,
                              .storage =
                                  is_on_gpu ? gpu_storage_finder()((uintptr_t)start, bytes) : start,
                              .bytes = bytes,
                              .access = wanted->access};
    EXPECT_EQUAL(real.reg(domain, region->storage, bytes, wanted->access, 0, key, flags,
                          &region->real, NULL),
                 0);
    *handle = &region->handle;
    return 0;
}

/* The real provider's own calls come here too. */
static int register_if_ours(struct fid *domain, const struct fi_mr_attr *wanted, uint64_t flags,
                            struct fid_mr **handle) {
    static _Thread_local bool is_nested;
    if (is_nested) return real.regattr(domain, wanted, flags, handle);
    is_nested = true;
    int result = register_region(domain, wanted, flags, handle);
    is_nested = false;
    return result;
}

void strict_patch_domain(struct fid_domain *domain) {
    real = ours = *domain->mr;
    ours.regattr = register_if_ours;
    domain->mr = &ours;
}

void *strict_check_buffer(const void *start, size_t bytes, void *descriptor, uint64_t access) {
    const struct region *region = descriptor;
    EXPECT(region && region->is_enabled && region->access & access);
    EXPECT((const char *)start >= region->start &&
           (const char *)start + bytes <= region->start + region->bytes);
    return region->storage + ((const char *)start - region->start);
}

uint64_t strict_offset_of(uint64_t address, uint64_t key) { return address - (key >> SERIAL_BITS); }
