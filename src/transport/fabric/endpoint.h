/* The libfabric objects, and the operations that are posted to them. One lock guards all of this.
 * It is taken after a lane's, and nothing that is called with it held may take a lane's. */
#pragma once

#include "base/list.h"
#include "base/lock.h"
#include "transport/fabric/fabric.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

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
int provider_choose(struct fi_info **chosen);

/* Whether a write's completion can be made to mean that the data has arrived. */
bool provider_confirms_delivery(const struct fi_info *chosen);

/* endpoint.c */
extern struct endpoint {
    struct lock lock;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *ep;
    bool confirms_delivery;
    int wait_descriptor; /* -1 if the provider has none */
} endpoint;

static inline void endpoint_lock(void) {
    if (threads_active()) lock_acquire(&endpoint.lock);
}

static inline void endpoint_unlock(void) { lock_release(&endpoint.lock); }

static inline bool endpoint_has_mode(int mr_mode) {
    return endpoint.info->domain_attr->mr_mode & mr_mode;
}

/* Enters the rank in the address vector, the first time. Gives FI_ADDR_NOTAVAIL while
 * job_address_of does not know it. */
int endpoint_address_of(int rank, fi_addr_t *address);

/* Returns 0 or a libfabric error. Memory for local use is registered only if the provider needs
 * that; otherwise `region` is NULL. */
int endpoint_register(void *start, int64_t bytes, uint64_t access, struct fid_mr **region);

static inline void *descriptor_of(struct fid_mr *region) {
    return region ? fi_mr_desc(region) : NULL;
}

/* Successive numbers from a start that no other process can guess. Returns the first. */
uint64_t endpoint_draw_numbers(uint64_t count);

/* bulk.c */
extern int bulks_in_flight;

/* queue.c */
struct operation {
    struct fi_context2 context; /* the provider's, until the operation completes */
    struct list link;
    int rank; /* -1 if unknown, and then a failure only completes it, with -1 bytes */
    ssize_t (*post)(struct operation *operation);
    void (*complete)(struct operation *operation, int64_t bytes_received);
    bool is_expendable; /* it completes even if its rank has ended */
    bool may_fail;      /* and its failure says nothing about that rank */
};

/* Posts the operation. If the provider is busy, returns false and tries again in each poll. */
bool queue_post(struct operation *operation);

/* Judges the result of a call that the caller will repeat, and returns whether it succeeded. */
bool queue_accepts(ssize_t result, int rank);

/* Completes what has finished, and returns whether anything did. */
bool queue_poll(void);

/* For doorbell_watch. Takes the lock itself. */
int64_t queue_prepare_sleep(void);

/* For a process that has ended, and is not known to have failed. */
COLD void queue_note_exit(int rank);

/* Gives the launcher time to tell that the rank has exited, and returns whether it has. */
COLD bool queue_awaits_death(int rank);
/* Ends the job, unless that rank turns out to have exited, which others will explain. A guest
 * only counts as gone from then on. */
COLD void queue_fail(int rank, const char *cause);
