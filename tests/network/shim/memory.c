/* Memory regions as the strictest provider has them: local buffers need one, it works only once
 * bound and enabled, the provider picks the key, and peers name virtual addresses. */
#include "network/shim/shim.h"

/* A key is the region's address above a serial number, so that a peer can find the offset. */
enum { SERIAL_BITS = 16 };

struct region {
    struct fid_mr handle;
    struct fid_mr *real;
    const char *start;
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

static int register_region(struct fid *domain, const void *start, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **handle,
                           void *context) {
    static struct fi_ops operations = {.size = sizeof operations,
                                       .close = close_region,
                                       .bind = bind_region,
                                       .control = control_region};
    static uint16_t serial;
    if (bytes > STRICT_REGION_LIMIT) return -FI_ENOMEM;
    struct region *region = allocate(1, sizeof *region);
    key = (uintptr_t)start << SERIAL_BITS | serial++;
    *region = (struct region){{.fid.ops = &operations, .mem_desc = region, .key = key},
                              .start = start,
                              .bytes = bytes,
                              .access = access};
    EXPECT_EQUAL(real.reg(domain, start, bytes, access, offset, key, flags, &region->real, context),
                 0);
    *handle = &region->handle;
    return 0;
}

void strict_patch_domain(struct fid_domain *domain) {
    real = ours = *domain->mr;
    ours.reg = register_region;
    domain->mr = &ours;
}

void strict_check_buffer(const void *start, size_t bytes, void *descriptor, uint64_t access) {
    const struct region *region = descriptor;
    EXPECT(region && region->is_enabled && region->access & access);
    EXPECT((const char *)start >= region->start &&
           (const char *)start + bytes <= region->start + region->bytes);
}

uint64_t strict_offset_of(uint64_t address, uint64_t key) { return address - (key >> SERIAL_BITS); }
