#include "contest.h"

#include "command.h"

#include <math.h>

/* A winner's slowest round takes at most this share of the built-in choice's fastest. */
static const double clear_margin = 0.9;

static char *rule_of(const struct contest *contest, const struct entrant *entrant) {
    if (!*entrant->method) return must_format("%s", "");
    return must_format("%s: %s", coll_traits[contest->trial.kind].name, entrant->method);
}

static bool are_alike(const struct choice *a, const struct choice *b) {
    return a->algorithm == b->algorithm && a->radix == b->radix && a->leaders == b->leaders &&
           a->is_composed == b->is_composed && grouping_equals(a->grouping, b->grouping);
}

static bool is_new(const struct contest *contest, const struct entrant *entrant) {
    for (int other = 0; other < contest->entrant_count; other++) {
        bool is_same = true;
        for (int size = 0; size < contest->trial.size_count; size++)
            is_same &= are_alike(&entrant->choices[size], &contest->entrants[other].choices[size]);
        if (is_same) return false;
    }
    return true;
}

static void enter(struct contest *contest, const struct job_shape *shape, struct entrant entrant) {
    const struct trial *trial = &contest->trial;
    struct table table = {0};
    char *rule = rule_of(contest, &entrant);
    command_check(table_add_text(&table, "a candidate", rule));
    command_check(table_add_builtin(&table));
    for (int size = 0; size < trial->size_count; size++) {
        struct question question =
            shape_question(shape, trial->kind, trial->sizes[size], shape_float_order());
        struct choice *choice = &entrant.choices[size];
        *choice = select_algorithm(&table, &question);
        choice->rule = NULL;
        choice->radix = (int)min64(choice->radix, trial->ranks); /* more would change nothing */
        entrant.fastest[size] = INFINITY;
    }
    table_clear(&table);
    free(rule);
    if (!is_new(contest, &entrant)) return;
    contest->entrants = must_exist(
        reallocarray(contest->entrants, (size_t)contest->entrant_count + 1, sizeof entrant));
    contest->entrants[contest->entrant_count++] = entrant;
}

static void enter_algorithm(struct contest *contest, const struct job_shape *shape,
                            const struct algorithm *algorithm) {
    static const char *const radixes[] = {" radix=2", " radix=4", " radix=8"};
    static const struct {
        const char *options;
        int least_per_host;
    } hierarchies[] = {
        {"", 1},
        {" levels=host", 2},
        {" leaders=4", 2},
        {" levels=l3,numa,package group=16", 8},
        {" levels=l3,numa,package group=4", 8},
    };
    for (size_t h = 0; h < ARRAY_LENGTH(hierarchies); h++) {
        if (shape->placement->per_host < hierarchies[h].least_per_host) continue;
        /* Ranks that take turns on the cores gain nothing from sharing a cache. */
        if (shape->is_crowded && h > 0) break;
        for (size_t r = 0; r < ARRAY_LENGTH(radixes); r++) {
            struct entrant entrant = {0};
            snprintf(entrant.method, sizeof entrant.method, "%s%s%s", algorithm->name,
                     algorithm->radix ? radixes[r] : "", hierarchies[h].options);
            enter(contest, shape, entrant);
        }
    }
}

/* Offload stays out: it would pass over the trials' floating-point sums. */
struct contest contest_create(const struct job_shape *shape, struct trial trial) {
    struct contest contest = {.trial = trial};
    enter(&contest, shape, (struct entrant){0});
    for (int i = 0; i < ALGORITHM_COUNT; i++)
        if (algorithms[i].builders[trial.kind] && i != ALGORITHM_OFFLOAD)
            enter_algorithm(&contest, shape, &algorithms[i]);
    return contest;
}

void contest_time(struct contest *contest, int index) {
    struct entrant *entrant = &contest->entrants[index];
    char *rule = rule_of(contest, entrant);
    double times[TRIAL_SIZE_LIMIT];
    trial_run(&contest->trial, rule, times);
    free(rule);
    for (int size = 0; size < contest->trial.size_count; size++) {
        if (times[size] < entrant->fastest[size]) entrant->fastest[size] = times[size];
        if (times[size] > entrant->slowest[size]) entrant->slowest[size] = times[size];
    }
}

static bool wins_clearly(const struct contest *contest, const struct entrant *entrant, int size) {
    const struct entrant *builtin = contest->entrants;
    return !are_alike(&entrant->choices[size], &builtin->choices[size]) &&
           entrant->slowest[size] <= clear_margin * builtin->fastest[size];
}

bool contest_is_open(const struct contest *contest, int index) {
    for (int size = 0; size < contest->trial.size_count; size++)
        if (wins_clearly(contest, &contest->entrants[index], size)) return true;
    return false;
}

const struct entrant *contest_winner(const struct contest *contest, int size) {
    const struct entrant *winner = NULL;
    for (int i = 1; i < contest->entrant_count; i++) {
        const struct entrant *entrant = &contest->entrants[i];
        if (wins_clearly(contest, entrant, size) &&
            (!winner || entrant->slowest[size] < winner->slowest[size]))
            winner = entrant;
    }
    return winner;
}
