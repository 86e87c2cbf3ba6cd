/* A stand-in for libfabric.so.1 that passes everything on to the real one. With TEST_FABRIC=strict,
 * it acts as providers for RDMA hardware may, and fails the test if one of libfabric's rules is
 * broken. TEST_FABRIC may also name a provider, whose quirks it then has: see offers.c. */
#pragma once

#include "support/expect.h"

#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <string.h>

enum { STRICT_MESSAGE_LIMIT = 100000, STRICT_REGION_LIMIT = 8 << 20, STRICT_RECEIVE_LIMIT = 64 };

/* Exported as test_fabric_counts. */
struct fabric_counts {
    long peers, injected, sent, tagged, tagged_bytes, reads, read_bytes, writes;
    long long_regions, gpu_regions; /* the first are of a MiB or more */
    long endpoints, adapter;
};

extern struct fabric_counts test_fabric_counts;

/* offers.c: what fi_getinfo says. */
extern struct quirks {
    const char *name, *decoy; /* the second is a worse provider, which is offered first */
    bool is_strict, demands_regions, has_no_descriptor, is_deaf, writes_lag, reaches_gpus;
    bool caches_without_local_regions, has_rma_from_1_18, echoes_size;
} quirks;

extern void *real_library;
#define REAL(name) ((typeof(name) *)dlsym(real_library, #name))

/* The real provider must not see what fi_getinfo has added. */
extern struct fi_info *real_offer;
struct fi_info *real_offer_for(struct fi_info *info);

/* memory.c: registration with every mode bit. The second gives where a buffer's bytes are kept. */
void strict_patch_domain(struct fid_domain *domain);
void *strict_check_buffer(const void *start, size_t bytes, void *descriptor, uint64_t access);
uint64_t strict_offset_of(uint64_t address, uint64_t key);
