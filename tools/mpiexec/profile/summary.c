#include "mpiexec/profile/summary.h"

#include <stdio.h>

static void name_site(char *text, size_t capacity, const struct profile_record *record,
                      const struct profile_site *site) {
    const struct profile_site *origin = record_origin_of(record, site);
    const char *place = record_place_of(record, origin);
    snprintf(text, capacity, "%s%s%s%s%s",
             site->origin ? record_row_of(record, site)->procedure : "",
             site->origin ? " for the " : "", record_row_of(record, origin)->procedure,
             *place ? " at " : "", place);
}

static void sum_loss(struct summary *summary, const struct profile_record *record, enum loss loss) {
    const struct profile_site *worst = record->sites;
    for (const struct profile_site *site = worst; site < record->sites + record->site_count;
         site++) {
        summary->losses[loss] += site->losses[loss];
        if (site->losses[loss] > worst->losses[loss]) worst = site;
    }
    if (summary->losses[loss])
        name_site(summary->sites[loss], sizeof summary->sites[loss], record, worst);
}

static int find_latest_sender(const struct profile_record *record, int rank_count) {
    int latest = rank_count;
    for (int rank = 0; rank < rank_count; rank++)
        if (record->peers[rank].lateness > record->peers[latest].lateness) latest = rank;
    return latest < rank_count ? latest : -1;
}

static int64_t count_small(const struct profile_record *record) {
    int64_t count = 0;
    for (int bits = 0; 1 << bits <= PROFILE_SMALL_BYTES; bits++)
        count += record->sizes[FLOW_MESSAGES][bits] + record->sizes[FLOW_ONE_SIDED][bits] +
                 record->collective_sizes[bits];
    return count;
}

struct summary summary_of(const struct profile_record *record,
                          const struct profile_origin *origin) {
    const struct profile_usage *usage = &record->usage;
    struct summary summary = {.began = record->began + record->epoch,
                              .time = time_between(record->began, record->ended ?: origin->now),
                              .running = usage->running,
                              .queued = usage->queued,
                              .computing = usage->computing,
                              .blocked = usage->blocked,
                              .small_count = count_small(record),
                              .cores = origin->cores,
                              .cpus = usage->cpus,
                              .rank = origin->rank,
                              .latest_sender = find_latest_sender(record, origin->rank_count)};
    snprintf(summary.host, sizeof summary.host, "%s", origin->host);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) sum_loss(&summary, record, loss);
    return summary;
}

/* What cannot be added up is that of the longer part. */
void summary_add(struct summary *sum, struct summary next) {
    next.host[sizeof next.host - 1] = '\0';
    for (int i = 0; i < LOSS_COUNT; i++) next.sites[i][sizeof next.sites[i] - 1] = '\0';
    struct summary shorter = next.time > sum->time ? *sum : next;
    if (next.time > sum->time) *sum = next;
    if (shorter.time) sum->began = min64(sum->began, shorter.began);
    sum->time += shorter.time;
    sum->running += shorter.running;
    sum->queued += shorter.queued;
    sum->computing += shorter.computing;
    sum->blocked += shorter.blocked;
    sum->small_count += shorter.small_count;
    for (int i = 0; i < LOSS_COUNT; i++) sum->losses[i] += shorter.losses[i];
}
