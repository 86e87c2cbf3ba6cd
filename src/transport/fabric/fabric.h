/* The netmod for libfabric. */
#pragma once

#include "transport/netmod.h"

#include <ifaddrs.h>
#include <rdma/fabric.h>

/* library.c: the few functions that are not reached through an object. */
extern struct libfabric {
    typeof(fi_version) *version;
    typeof(fi_getinfo) *getinfo;
    typeof(fi_dupinfo) *dupinfo;
    typeof(fi_freeinfo) *freeinfo;
    typeof(fi_fabric) *fabric;
    typeof(fi_strerror) *strerror;
} libfabric;

int libfabric_load(void);

/* traits.c: what fi_getinfo does not tell of a provider, or tells wrongly. */
enum provider_trait {
    PROVIDER_IS_DEAF = 1 << 16, /* its descriptor never becomes readable */
    PROVIDER_CACHES = 1 << 17,  /* registrations, but only if it is left to make them */
};

struct provider {
    const char *pattern;
    unsigned traits; /* those above, and the netmod's capabilities */
    int merit;       /* 0 for one that reaches no other host */
    const char *reason;
};

struct provider provider_of(const struct fi_info *offer);

/* adapter.c. `TUTTI_INTERFACE` may name an adapter, or the interface that has its address. */
bool adapter_fits_interface(const struct fi_info *offer, const struct ifaddrs *interfaces);

/* Whether a rank could use `other` in place of `first`, and still reach the same hosts as fast. */
bool adapters_are_alike(const struct fi_info *first, const struct fi_info *other,
                        const struct ifaddrs *interfaces);

/* Which of several such this thread should take. */
enum { ADAPTER_LIMIT = ARRAY_LENGTH(node_memory->adapter_turns) };
int adapter_choose(const struct fi_info *const offers[], int count);
int adapter_take_turn(const int distances[], int count, _Atomic uint32_t turns[]);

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
