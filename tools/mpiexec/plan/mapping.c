#include "mpiexec/plan/mapping.h"

#include "mpiexec/agents/message.h"
#include "mpiexec/fail.h"

/* Each host once, in the order in which they were first named. */
struct tallies {
    struct tally {
        const struct host *host;
        int slots;
    } * all;
    struct host_numbers numbers;
};

static struct tallies tallies_create(int most) {
    return (struct tallies){.all = must_allocate((size_t)most + 1, sizeof(struct tally))};
}

static void tallies_add(struct tallies *tallies, const struct host *host, int slots) {
    struct tally *tally = &tallies->all[host_numbers_find(&tallies->numbers, host->name)];
    *tally = (struct tally){tally->host ?: host, tally->slots + slots};
}

static void tallies_free(struct tallies *tallies) {
    host_numbers_free(&tallies->numbers);
    free(tallies->all);
}

static void fill_as_listed(const struct host *host, struct slots slots) {
    for (int next = 0; next < slots.count; host++)
        for (int i = 0; i < host->slots; i++) slots.hosts[next++] = host;
}

static void deal(struct tallies *tallies, int turn, struct slots slots) {
    struct tally *all = tallies->all;
    for (int next = 0, count = tallies->numbers.count; next < slots.count;) {
        int with_room = 0;
        for (int i = 0; i < count; i++) {
            for (int dealt = 0; dealt < turn && all[i].slots && next < slots.count; dealt++) {
                slots.hosts[next++] = all[i].host;
                all[i].slots--;
            }
            if (all[i].slots) all[with_room++] = all[i];
        }
        count = with_room;
    }
}

struct slots mapping_order_slots(const struct hosts *hosts, struct mapping mapping) {
    struct tallies tallies = tallies_create(hosts->count);
    for (const struct host *host = hosts->entries; host < hosts->entries + hosts->count; host++)
        if (host->slots) tallies_add(&tallies, host, host->slots);
    int64_t total = 0;
    for (struct tally *tally = tallies.all; tally->host; tally++) {
        if (mapping.most_per_host) tally->slots = (int)min64(tally->slots, mapping.most_per_host);
        if (mapping.per_host) tally->slots = mapping.per_host;
        total += tally->slots;
    }
    /* One slot too many is enough to have a job of that size refused. */
    struct slots slots = {.count = (int)min64(total, MOST_RANKS + 1)};
    slots.hosts = must_allocate((size_t)slots.count + 1, sizeof(struct host *));
    if (mapping.turn || mapping.per_host || total != hosts->slot_count)
        deal(&tallies, mapping.turn ?: TURN_WHOLE_HOST, slots);
    else
        fill_as_listed(hosts->entries, slots);
    tallies_free(&tallies);
    return slots;
}

void mapping_renumber(struct slots ranks, int turn) {
    struct tallies tallies = tallies_create(ranks.count);
    for (int i = 0; i < ranks.count; i++) tallies_add(&tallies, ranks.hosts[i], 1);
    deal(&tallies, turn, ranks);
    tallies_free(&tallies);
}
