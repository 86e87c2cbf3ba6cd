#include "mpiexec/plan/batch.h"

#include "mpiexec/fail.h"
#include "mpiexec/plan/text_file.h"

#include <string.h>
#include <strings.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Slurm comes first, since sites have it set the others' variables for the sake of old scripts. */
enum batch_system batch_system(void) {
    if (variable("SLURM_JOB_NODELIST")) return BATCH_SLURM;
    if (variable("PBS_NODEFILE") && variable("PBS_JOBID"))
        return strncasecmp(variable("PBS_VERSION") ?: "", "TORQUE", 6) ? BATCH_PBS : BATCH_TORQUE;
    if (variable("LSB_MCPU_HOSTS") && variable("LSB_JOBID")) return BATCH_LSF;
    return variable("PE_HOSTFILE") && variable("JOB_ID") ? BATCH_GRID_ENGINE : BATCH_NONE;
}

/* A rank, or a task of srun other than an interactive shell. */
static bool is_placed(void) {
    return variable("TUTTI_JOB") || (getenv("SLURM_STEP_NUM_TASKS") && !getenv("SLURM_PTY_PORT"));
}

static char *add_slurm_nodes(struct hosts *hosts) {
    const char *counts = getenv("SLURM_TASKS_PER_NODE") ?: getenv("SLURM_JOB_CPUS_PER_NODE");
    return counts ? hosts_parse_slurm(variable("SLURM_JOB_NODELIST"), counts, hosts) : NULL;
}

char *batch_own_slurm_node(void) {
    struct hosts nodes = {0};
    char *own = NULL;
    free(hosts_parse_list(variable("SLURM_JOB_NODELIST"), &nodes));
    for (int i = 0; i < nodes.count && !own; i++)
        if (hosts_is_this_one(nodes.entries[i].name))
            own = must_format("%s", nodes.entries[i].name);
    hosts_free(&nodes);
    return own;
}

static char *add_from_file(const char *name, char *(*parse)(const char *, size_t, struct hosts *),
                           struct hosts *hosts) {
    size_t length;
    char *text = text_file_read(name, variable(name), &length), *error = parse(text, length, hosts);
    free(text);
    return error || hosts->slot_count ? error : must_format("%s names no host with a slot", name);
}

/* A batch system may list this host with a domain that the host itself does not use. */
static void drop_own_domain(struct hosts *hosts) {
    const char *own = hosts_own_name();
    size_t length = strlen(own);
    for (struct host *host = hosts->entries; host < hosts->entries + hosts->count; host++)
        if (!strncasecmp(host->name, own, length) && host->name[length] == '.')
            host->name[length] = '\0';
}

static char *add_hosts(enum batch_system system, struct hosts *hosts) {
    switch (system) {
    case BATCH_SLURM: return add_slurm_nodes(hosts);
    case BATCH_LSF: return hosts_parse_lsf(variable("LSB_MCPU_HOSTS"), hosts);
    case BATCH_GRID_ENGINE: return add_from_file("PE_HOSTFILE", hosts_parse_grid_engine, hosts);
    default: return add_from_file("PBS_NODEFILE", hosts_parse_file, hosts);
    }
}

void batch_add_hosts(struct hosts *hosts) {
    static const char *const names[BATCH_SYSTEM_COUNT] = {"",    "Slurm", "Torque",
                                                          "PBS", "LSF",   "Grid Engine"};
    enum batch_system system = batch_system();
    if (!system || is_placed()) return;
    char *error = add_hosts(system, hosts);
    if (error) errx(EXIT_USAGE, "cannot use %s's allocation: %s", names[system], error);
    if (system != BATCH_SLURM && hosts->count) drop_own_domain(hosts);
}
