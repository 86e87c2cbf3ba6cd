#include "mpiexec/plan/allocation.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

#include <stdio.h>

enum { MOST_HOST_FILE = 64 * MIB };

void allocation_add_list(struct hosts *hosts, const char *option, const char *list) {
    int slots_before = hosts->slot_count;
    char *error = hosts_parse_list(list, hosts);
    if (error) errx(EXIT_USAGE, "%s: %s", option, error);
    if (hosts->slot_count == slots_before) errx(EXIT_USAGE, "%s names no host with a slot", option);
}

void allocation_add_file(struct hosts *hosts, const char *path) {
    FILE *file = fopen(path, "re");
    char *text = must_exist(malloc(MOST_HOST_FILE + 1));
    size_t length = file ? fread(text, 1, MOST_HOST_FILE + 1, file) : 0;
    if (!file || ferror(file)) err(EXIT_USAGE, "cannot read host file %s", path);
    fclose(file);
    if (length > MOST_HOST_FILE)
        errx(EXIT_USAGE, "host file %s is larger than %d MiB", path, MOST_HOST_FILE / MIB);
    int slots_before = hosts->slot_count;
    char *error = hosts_parse_file(text, length, hosts);
    if (error) errx(EXIT_USAGE, "host file %s: %s", path, error);
    if (hosts->slot_count == slots_before)
        errx(EXIT_USAGE, "host file %s names no host with a slot", path);
    free(text);
}

/* A rank, or a task of srun other than an interactive shell, has been given its place already. */
static bool is_placed(void) {
    const char *job = getenv("TUTTI_JOB");
    return (job && *job) || (getenv("SLURM_STEP_NUM_TASKS") && !getenv("SLURM_PTY_PORT"));
}

static void add_slurm_nodes(struct hosts *hosts) {
    const char *nodes = getenv("SLURM_JOB_NODELIST"), *counts = getenv("SLURM_TASKS_PER_NODE");
    if (!counts) counts = getenv("SLURM_JOB_CPUS_PER_NODE");
    if (!nodes || !*nodes || !counts || is_placed()) return;
    char *error = hosts_parse_slurm(nodes, counts, hosts);
    if (error) errx(EXIT_USAGE, "cannot use Slurm's allocation: %s", error);
}

static void count_ranks(struct plan *plan, struct app *app, int preset) {
    if (!app->rank_count) app->rank_count = preset;
    plan->rank_count += app->rank_count;
    if (plan->rank_count > MOST_RANKS)
        errx(EXIT_USAGE, "a job can have at most %d ranks", MOST_RANKS);
}

static void assign_here(struct plan *plan, int per_host) {
    for (struct app *app = plan->apps; app < plan->apps + plan->app_count; app++) {
        bool takes_all = plan->app_count == 1 && !app->rank_count;
        count_ranks(plan, app, !takes_all ? 1 : per_host ? per_host : cpus_usable_cores());
    }
    plan->universe_size = (int)max64(plan->rank_count, (int64_t)cpus_capacity());
}

/* Gives the app the slots from `first` on. */
static void assign_app(struct plan *plan, struct app *app, struct slots slots, int first,
                       struct words *host_of) {
    count_ranks(plan, app, plan->app_count == 1 ? slots.count : 1);
    for (int i = 0; i < app->rank_count; i++)
        words_add(host_of, slots.hosts[(first + i) % slots.count]);
}

/* The first app's hosts serve the others too, if the job has none. */
static struct hosts *common_hosts(struct allocation *allocation, int app_count) {
    struct hosts *hosts = &allocation->hosts;
    if (!hosts->count && allocation->app_hosts[0].count) return &allocation->app_hosts[0];
    if (!hosts->count) add_slurm_nodes(hosts);
    for (int i = 0; i < app_count && !hosts->slot_count; i++)
        if (allocation->app_hosts[i].count) allocation_add_list(hosts, "--host", "localhost");
    return hosts;
}

const char **allocation_assign(struct allocation *allocation, struct plan *plan) {
    const struct hosts *common = common_hosts(allocation, plan->app_count);
    if (!common->slot_count) {
        assign_here(plan, allocation->mapping.per_host);
        return NULL;
    }
    struct slots shared = mapping_order_slots(common, allocation->mapping);
    struct words host_of = {0};
    for (int i = 0, taken = 0; i < plan->app_count; i++) {
        const struct hosts *own = &allocation->app_hosts[i];
        if (own->count && own != common) {
            struct slots slots = mapping_order_slots(own, allocation->mapping);
            assign_app(plan, &plan->apps[i], slots, 0, &host_of);
            free(slots.hosts);
        } else {
            assign_app(plan, &plan->apps[i], shared, taken, &host_of);
            taken += plan->apps[i].rank_count;
        }
    }
    plan->universe_size = (int)max64(plan->rank_count, shared.count);
    free(shared.hosts);
    for (int rank = 0; rank < host_of.count; rank++)
        if (!hosts_is_this_one(host_of.entries[rank])) return (const char **)host_of.entries;
    free(host_of.entries);
    return NULL;
}
