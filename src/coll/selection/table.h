/* Selection tables: rules that say which algorithm serves which calls. docs/collectives.md
 * describes their text. */
#pragma once

#include "coll/algorithms/algorithms.h"

enum { TABLE_VERSION = 1, TABLE_BYTE_LIMIT = 256 * KIB };

/* What a rule can ask about a call. */
enum fact { FACT_BYTES, FACT_RANKS, FACT_HOSTS, FACT_PER_HOST, FACT_CROWDED, FACT_COUNT };

/* Both ends included. */
struct range {
    int64_t low, high;
};

static inline bool range_holds(struct range range, int64_t value) {
    return value >= range.low && value <= range.high;
}

struct rule {
    uint32_t kinds; /* bit k for each enum coll_kind */
    struct range ranges[FACT_COUNT];
    const struct algorithm *algorithm;
    int radix, leaders, group_limit;
    unsigned levels; /* bit l for each enum level; the host's is set if any is */

    const char *source; /* a file's name, or "built-in" or "TUTTI_COLLECTIVES" */
    int line;
    char *text;
    bool on_gpu; /* it is for calls in device memory, and the others are not */
};

/* The first rule that applies wins. */
struct table {
    struct rule *rules;
    int count;
};

/* Each appends rules. An error names the source, the line and the cause. The table borrows `source`
 * and `path`. */
int table_add_text(struct table *table, const char *source, const char *text);
int table_add_file(struct table *table, const char *path);
int table_add_builtin(struct table *table);

/* TUTTI_COLLECTIVES, then the file that TUTTI_TUNING names, then the built-in rules. */
int table_add_settings(struct table *table);

bool table_names(const struct table *table, int algorithm);

void table_clear(struct table *table);
