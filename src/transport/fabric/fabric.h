/* The netmod for libfabric. */
#pragma once

#include "transport/netmod.h"

#include <rdma/fabric.h>

/* library.c: the few functions that are not reached through an object. */
extern struct libfabric {
    typeof(fi_getinfo) *getinfo;
    typeof(fi_dupinfo) *dupinfo;
    typeof(fi_freeinfo) *freeinfo;
    typeof(fi_fabric) *fabric;
    typeof(fi_strerror) *strerror;
} libfabric;

int libfabric_load(void);

/* provider.c: picks the provider and interface. The caller frees the result. */
int provider_choose(int64_t packet_bytes, struct fi_info **chosen);
unsigned provider_capabilities(const struct fi_info *chosen);

struct fabric {
    struct netmod netmod;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *ep;
    uint64_t last_key;
    unsigned alarms_without_news;
};

/* operations.c */
extern const struct netmod_ops fabric_ops;
void fabric_close(struct netmod *netmod);
