#include "base/error.h"
#include "base/settings.h"
#include "transport/ucx/ucx.h"

#ifdef HAS_UCX
#include <dlfcn.h>
#include <fnmatch.h>
#include <glob.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_MINOR = 10 };

struct ucx_functions ucx;

static bool load(void) {
    void *library = dlopen("libucp.so.0", RTLD_LAZY | RTLD_LOCAL);
#define UCX_FIND(name) &&(ucx.name = dlsym(library, #name))
    return library UCX_FUNCTIONS(UCX_FIND);
}

static void append(char *list, size_t room, const char *name, const char *port) {
    size_t used = strlen(list);
    snprintf(list + used, room - used, "%s%s%s%s", used ? "," : "", name, *port ? ":" : "", port);
}

/* UCX takes no patterns, and names each port of an adapter. */
static void list_devices(char *list, size_t room) {
    char path[300];
    glob_t ports;
    for (int by_interface = 0; by_interface < 2; by_interface++) {
        snprintf(path, sizeof path,
                 by_interface ? "/sys/class/net/%.99s/device/infiniband/*/ports/*"
                              : "/sys/class/infiniband/%.99s/ports/*",
                 settings.interface);
        for (size_t i = 0, count = glob(path, 0, NULL, &ports) ? 0 : ports.gl_pathc; i < count;
             i++) {
            char *port = strstr(ports.gl_pathv[i], "/ports/");
            *port = '\0';
            append(list, room, basename(ports.gl_pathv[i]), port + strlen("/ports/"));
        }
        globfree(&ports);
    }
    struct if_nameindex *all = if_nameindex();
    for (const struct if_nameindex *one = all; one && one->if_name; one++)
        if (!fnmatch(settings.interface, one->if_name, 0)) append(list, room, one->if_name, "");
    if (all) if_freenameindex(all);
}

/* Only an adapter's name has a port. */
static bool has_adapter(const char *devices) {
    return *devices ? strchr(devices, ':') != NULL : host_has_adapter("*");
}

/* A packet must need no answer, since its sender may leave MPI. */
static ucs_status_t open_context(struct ucx_worker *self, int64_t packet_bytes,
                                 const char *devices) {
    ucp_config_t *config;
    ucs_status_t status = ucx.ucp_config_read(NULL, NULL, &config);
    if (status) return status;
    char threshold[24];
    snprintf(threshold, sizeof threshold, "%d", (int)packet_bytes + 1);
    ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP};
    if (self->netmod.capabilities & NETMOD_GETS) wanted.features |= UCP_FEATURE_RMA;
    status = ucx.ucp_config_modify(config, "RNDV_THRESH", threshold);
    if (!status && !getenv("UCX_MAX_RMA_RAILS")) /* so that gets stripe as its own messages do */
        status = ucx.ucp_config_modify(config, "MAX_RMA_RAILS", "2");
    if (!status && *devices) status = ucx.ucp_config_modify(config, "NET_DEVICES", devices);
    if (!status)
        status = ucx.ucp_init_version(UCP_API_MAJOR, OLDEST_MINOR, &wanted, config, &self->context);
    ucx.ucp_config_release(config);
    return status;
}

static bool reaches_gpus(const struct ucx_worker *self) {
    ucp_context_attr_t found = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    return self->netmod.capabilities & NETMOD_GETS &&
           !ucx.ucp_context_query(self->context, &found) &&
           found.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA);
}

static ucs_status_t read_address(struct ucx_worker *self) {
    ucp_address_t *name;
    size_t length;
    struct network_address *own = self->netmod.address = calloc(1, ADDRESS_LIMIT);
    ucs_status_t status =
        own ? ucx.ucp_worker_get_address(self->worker, &name, &length) : UCS_ERR_NO_MEMORY;
    if (status) return status;
    bool fits = length <= ADDRESS_LIMIT - sizeof *own;
    *own = (struct network_address){.provider = "UCX", .length = (uint32_t)length};
    if (fits) memcpy(own->name, name, length);
    ucx.ucp_worker_release_address(self->worker, name);
    return fits ? UCS_OK : UCS_ERR_EXCEEDS_LIMIT;
}

static ucs_status_t open_worker(struct ucx_worker *self) {
    ucp_worker_params_t wanted = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    return ucx.ucp_worker_create(self->context, &wanted, &self->worker)
        ?: ucx.ucp_worker_get_efd(self->worker, &self->netmod.wait_descriptor) ?: read_address(self);
}

void ucx_close(struct netmod *netmod) {
    struct ucx_worker *self = (struct ucx_worker *)netmod;
    if (self->worker) ucx.ucp_worker_destroy(self->worker);
    if (self->context) ucx.ucp_cleanup(self->context);
    free(netmod->address);
    free(self);
}

int netmod_open_ucx(int64_t packet_bytes, struct netmod **netmod) {
    enum { INJECT_LIMIT = 256, RECEIVE_LIMIT = 4096 };
    /* On sockets, its gets and puts are only messages. It takes a first send at once, but holds it
     * until the sender polls after the peer's answer, so it does not count as connectionless. */
    enum { ON_RDMA = NETMOD_GETS | NETMOD_PUTS | NETMOD_GETS_ALONE };
    char devices[500] = "";
    if (!load()) return error_new(MPI_ERR_OTHER, "UCX does not load: %s", dlerror());
    if (*settings.interface) list_devices(devices, sizeof devices);
    if (*settings.interface && !*devices)
        return error_new(MPI_ERR_OTHER, "no network fits TUTTI_INTERFACE=%.100s",
                         settings.interface);
    struct ucx_worker *self = calloc(1, sizeof *self);
    if (!self) return error_no_memory("the network");
    self->netmod =
        (struct netmod){&ucx_ops,
                        has_adapter(devices) ? ON_RDMA : NETMOD_ON_SOCKETS,
                        INJECT_LIMIT,
                        1024L * MIB,
                        RECEIVE_LIMIT,
                        .reason = *settings.provider ? "TUTTI_PROVIDER names it"
                                                     : "the host has an adapter of NVIDIA's"};
    snprintf(self->netmod.description, sizeof self->netmod.description, "UCX on %.150s",
             *devices ? devices : "the devices that it picks");
    list_init(&self->posted);
    list_init(&self->ended);
    ucs_status_t status = open_context(self, packet_bytes, devices) ?: open_worker(self);
    if (!status) {
        if (reaches_gpus(self)) self->netmod.capabilities |= NETMOD_REACHES_GPUS;
        *netmod = &self->netmod;
        return MPI_SUCCESS;
    }
    int error = error_new(MPI_ERR_OTHER, "cannot open %s: %s", self->netmod.description,
                          ucx.ucs_status_string(status));
    ucx_close(&self->netmod);
    return error;
}
#else
int netmod_open_ucx(int64_t packet_bytes, struct netmod **netmod) {
    (void)packet_bytes, (void)netmod;
    return error_new(MPI_ERR_OTHER, "this Tutti was built without UCX's headers");
}
#endif
