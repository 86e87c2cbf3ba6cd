/* A stand-in for libfabric.so.1 that passes everything on to the real one. With TEST_FABRIC=strict,
 * it acts as providers for RDMA hardware may, and fails the test if one of libfabric's rules is
 * broken. */
#pragma once

#include "support/expect.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <string.h>

enum { STRICT_MESSAGE_LIMIT = 100000, STRICT_REGION_LIMIT = 8 << 20, STRICT_RECEIVE_LIMIT = 64 };

/* Exported as test_fabric_counts. */
struct fabric_counts {
    long peers, injected, sent, tagged, tagged_bytes, reads, writes;
};

/* memory.c: registration with every mode bit. */
void strict_patch_domain(struct fid_domain *domain);
void strict_check_buffer(const void *start, size_t bytes, void *descriptor, uint64_t access);
uint64_t strict_offset_of(uint64_t address, uint64_t key);
