#include "mpiexec/ranks/environment.h"

#include "mpiexec/agents/remote.h"
#include "mpiexec/agents/tree.h"

#include <string.h>
#include <unistd.h>

/* The starts of entries. */
static const char *const of_any_host[] = {"HOSTNAME=",        "HOST=",
                                          "DISPLAY=",         "XAUTHORITY=",
                                          "WAYLAND_DISPLAY=", "SSH_",
                                          "KRB5CCNAME=",      "XDG_RUNTIME_DIR=",
                                          "XDG_SESSION_",     "DBUS_SESSION_",
                                          "SLURMD_",          "SLURM_NODEID=",
                                          "SLURM_TOPOLOGY_",  "SLURM_CPUS_ON_NODE=",
                                          "PBS_NODENUM=",     "PBS_TASKNUM=",
                                          "PBS_VNODENUM=",    NULL};
static const char *const set_by_batch_system[] = {"CUDA_VISIBLE_DEVICES=",
                                                  "ROCR_VISIBLE_DEVICES=",
                                                  "GPU_DEVICE_ORDINAL=",
                                                  "ZE_AFFINITY_MASK=",
                                                  "TMPDIR=",
                                                  NULL};

static bool starts_with_any(const char *entry, const char *const *starts) {
    while (*starts && strncmp(entry, *starts, strlen(*starts)) != 0) starts++;
    return *starts;
}

static bool has_name(const char *entry, const char *name, size_t length) {
    return !strncmp(entry, name, length) && entry[length] == '=';
}

static bool travels(const char *entry, struct words exported) {
    for (int i = 0; i < exported.count; i++)
        if (has_name(entry, exported.entries[i], strlen(exported.entries[i]))) return true;
    return !starts_with_any(entry, of_any_host) &&
           !(remote.system && starts_with_any(entry, set_by_batch_system));
}

struct words environment_to_travel(struct words exported) {
    struct words result = {0};
    for (char **entry = environ; *entry; entry++)
        if (travels(*entry, exported)) words_add(&result, *entry);
    return result;
}

struct words environment_of_app(const struct plan *plan, const struct app *app) {
    struct words environment = {0};
    for (char **entry = environ; *entry; entry++) words_add(&environment, *entry);
    if (!tree_is_root()) environment_set_all(&environment, plan->inherited);
    environment_set_all(&environment, plan->variables);
    environment_set_all(&environment, app->variables);
    return environment;
}

void environment_set(struct words *environment, const char *entry) {
    size_t length = strcspn(entry, "=");
    for (int i = 0; i < environment->count; i++)
        if (has_name(environment->entries[i], entry, length)) {
            environment->entries[i] = (char *)entry;
            return;
        }
    words_add(environment, entry);
}

void environment_set_all(struct words *environment, struct words entries) {
    for (int i = 0; i < entries.count; i++) environment_set(environment, entries.entries[i]);
}
