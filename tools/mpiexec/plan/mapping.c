#include "mpiexec/plan/mapping.h"

#include "mpiexec/agents/message.h"
#include "mpiexec/fail.h"

/* Makes `merged` list each host that has slots once, and returns their number. */
static int merge_repeats(const struct hosts *hosts, struct host *merged) {
    struct host_numbers numbers = {0};
    for (const struct host *entry = hosts->entries; entry < hosts->entries + hosts->count;
         entry++) {
        if (!entry->slots) continue;
        struct host *host = &merged[host_numbers_find(&numbers, entry->name)];
        *host = (struct host){entry->name, host->slots + entry->slots};
    }
    host_numbers_free(&numbers);
    return numbers.count;
}

static void fill_each(const struct host *hosts, struct slots slots) {
    for (int next = 0; next < slots.count; hosts++)
        for (int i = 0; i < hosts->slots && next < slots.count; i++)
            slots.hosts[next++] = hosts->name;
}

static void deal_in_turn(struct host *hosts, int count, struct slots slots) {
    for (int next = 0; next < slots.count;) {
        int with_room = 0;
        for (int i = 0; i < count && next < slots.count; i++) {
            slots.hosts[next++] = hosts[i].name;
            if (--hosts[i].slots) hosts[with_room++] = hosts[i];
        }
        count = with_room;
    }
}

struct slots mapping_order_slots(const struct hosts *hosts, struct mapping mapping) {
    struct host *merged = must_allocate((size_t)hosts->count, sizeof *merged);
    int count = merge_repeats(hosts, merged);
    for (int i = 0; mapping.per_host && i < count; i++) merged[i].slots = mapping.per_host;
    int64_t total = mapping.per_host ? (int64_t)count * mapping.per_host : hosts->slot_count;
    /* One slot too many is enough to have a job of that size refused. */
    struct slots slots = {.count = (int)min64(total, MOST_RANKS + 1)};
    slots.hosts = must_allocate((size_t)slots.count, sizeof *slots.hosts);
    if (mapping.by_node)
        deal_in_turn(merged, count, slots);
    else
        fill_each(mapping.per_host ? merged : hosts->entries, slots);
    free(merged);
    return slots;
}
