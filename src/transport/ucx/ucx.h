/* The netmod for UCX. Without UCX's headers, Tutti is built without it. */
#pragma once

#include "base/list.h"
#include "transport/netmod.h"

#ifdef HAS_UCX
#include <ucp/api/ucp.h>

/* clang-format off */
#define UCX_FUNCTIONS(F) \
    F(ucp_config_read) F(ucp_config_modify) F(ucp_config_release) F(ucp_init_version) \
    F(ucp_cleanup) F(ucp_worker_create) F(ucp_worker_destroy) F(ucp_worker_get_address) \
    F(ucp_worker_release_address) F(ucp_worker_get_efd) F(ucp_worker_arm) F(ucp_worker_progress) \
    F(ucp_ep_create) F(ucp_ep_close_nbx) F(ucp_tag_send_nbx) F(ucp_tag_recv_nbx) \
    F(ucp_request_cancel) F(ucp_request_free) F(ucs_status_string) F(ucp_context_query) \
    F(ucp_mem_map) F(ucp_mem_unmap) F(ucp_rkey_pack) F(ucp_rkey_buffer_release) \
    F(ucp_ep_rkey_unpack) F(ucp_rkey_destroy) F(ucp_get_nbx) F(ucp_put_nbx) F(ucp_ep_flush_nbx)
/* clang-format on */
#define UCX_DECLARE(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */

/* open.c loads these. */
extern struct ucx_functions { UCX_FUNCTIONS(UCX_DECLARE) } ucx;

struct ucx_worker {
    struct netmod netmod;
    ucp_context_h context;
    ucp_worker_h worker;
    struct list posted, ended; /* operations, linked through their scratch */
};

/* operations.c */
extern const struct netmod_ops ucx_ops;
void ucx_close(struct netmod *netmod);
#endif
