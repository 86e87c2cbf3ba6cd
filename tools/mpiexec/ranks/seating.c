#include "mpiexec/ranks/seating.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/picture.h"
#include "mpiexec/placement/placement.h"
#include "mpiexec/ranks/environment.h"
#include "mpiexec/verdict.h"

#include <stdio.h>
#include <unistd.h>

/* The most that any of the job's programs says. */
static enum threading threading_of(const struct plan *plan) {
    enum threading most = THREADS_UNKNOWN;
    for (const struct app *app = plan->apps; app < plan->apps + plan->app_count; app++) {
        struct words environment = environment_of_app(plan, app);
        char **own = environ;
        environ = environment.entries;
        most = (enum threading)max64(most, spread_threading());
        environ = own;
        free(environment.entries);
    }
    return most;
}

/* Returns NULL, or why the ranks that have this number in `host_of` cannot be seated. */
static char *seat_host(const struct plan *plan, const int32_t *host_of, int host, int count,
                       struct seat *seats) {
    struct words lists = {0};
    for (int rank = 0; rank < plan->lists.count; rank++)
        if (!host_of || host_of[rank] == host) words_add(&lists, plan->lists.entries[rank]);
    struct demand demand = {count, threading_of(plan), (const char **)lists.entries};
    char *cause = placement_choose(&plan->policy, demand, seats);
    char *error =
        cause ? must_format("cannot place %d rank%s: %s", count, count > 1 ? "s" : "", cause)
              : NULL;
    free(cause);
    free(lists.entries);
    return error;
}

bool seating_choose(struct launch *launch) {
    launch->seats = must_allocate((size_t)launch->local_count, sizeof *launch->seats);
    char *error = seat_host(&launch->plan, launch->host_of, launch->this_host, launch->local_count,
                            launch->seats);
    if (error) verdict_record(VERDICT_FATAL, EXIT_FAILURE, "%s", error);
    free(error);
    return !verdict_is_fatal();
}

static const char *name_of(const struct host **host_of, int rank) {
    return host_of && !hosts_is_this_one(host_of[rank]->name) ? host_of[rank]->name
                                                              : hosts_own_name();
}

int seating_rehearse(const struct plan *plan, const struct host **host_of) {
    size_t size = (size_t)plan->rank_count;
    int32_t *numbers = must_allocate(size, sizeof *numbers);
    struct rehearsal {
        int count, shown;
        struct seat *seats;
    } *hosts = must_allocate(size, sizeof *hosts);
    struct host_numbers known = {0};
    for (int rank = 0; rank < plan->rank_count; rank++)
        hosts[numbers[rank] = host_numbers_find(&known, name_of(host_of, rank))].count++;
    char *error = NULL;
    for (int rank = 0; rank < plan->rank_count && !error; rank++) {
        struct rehearsal *host = &hosts[numbers[rank]];
        if (!host->seats) {
            host->seats = must_allocate((size_t)host->count, sizeof *host->seats);
            error = seat_host(plan, numbers, numbers[rank], host->count, host->seats);
        }
        char *line =
            error ? NULL
                  : picture_of_seat(rank, name_of(host_of, rank), &host->seats[host->shown++]);
        if (line) fputs(line, stdout);
        if (error) warnx("on %s: %s", name_of(host_of, rank), error);
        free(line);
    }
    for (int i = 0; i < known.count; i++) free(hosts[i].seats);
    host_numbers_free(&known);
    free(hosts);
    free(numbers);
    int exit_code = error ? EXIT_FAILURE : EXIT_SUCCESS;
    free(error);
    return exit_code;
}
