#include "command.h"
#include "contest.h"
#include "meter.h"
#include "mpiexec/replace.h"

static const char help[] =
    "Usage: tutti tune [COLLECTIVE...] [option...]\n"
    "Times the algorithms of the collectives on this machine, and writes a table for\n"
    "TUTTI_TUNING with those that clearly beat the built-in choice. The table applies only\n"
    "to jobs of the size that was measured. Run this while the machine is idle.\n"
    "\n"
    "  -n, --ranks N      the job's size (default: one rank for each usable core)\n"
    "  -o, --output FILE  where to write the table (default: tutti.table)\n"
    "  --quick            time fewer sizes, briefly; the table will be rough\n"
    "  -h, --help         print this\n";

/* Those that tutti-measure can time. */
static const enum coll_kind tunable[] = {COLL_BARRIER, COLL_BCAST,     COLL_GATHER,
                                         COLL_SCATTER, COLL_ALLGATHER, COLL_ALLTOALL,
                                         COLL_REDUCE,  COLL_ALLREDUCE, COLL_REDUCE_SCATTER_BLOCK};

/* Each measured size stands for those up to `reach` times larger or smaller. */
static const struct effort {
    int rounds, microseconds, reach;
} thorough = {5, 4000, 2}, quick = {2, 200, 8};

enum { SMALLEST_BYTES = 8, LARGEST_BYTES = 2 * MIB, JOB_BYTE_LIMIT = 256 * MIB };

struct assignment {
    uint32_t kinds; /* bit k for each enum coll_kind */
    int ranks;
    const char *path;
    const struct effort *effort;
};

static uint32_t read_kinds(char **words, int count) {
    uint32_t allowed = 0, chosen = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(tunable); i++) allowed |= 1U << tunable[i];
    for (int i = 0; i < count; i++) {
        chosen |= 1U << command_read_collective(words[i]);
        if (chosen & ~allowed)
            errx(EXIT_USAGE,
                 "%s cannot be tuned: scans and the v, w and neighbourhood forms keep "
                 "their built-in rules",
                 words[i]);
    }
    return chosen ? chosen : allowed;
}

static struct assignment read_command_line(int argc, char **argv) {
    enum { QUICK = 256 };
    static const struct option known[] = {{"ranks", required_argument, NULL, 'n'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"quick", no_argument, NULL, QUICK},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct assignment task = {.path = "tutti.table", .effort = &thorough};
    for (int option; (option = command_next_option(argc, argv, "n:o:", known, help)) != -1;) {
        if (option == 'n') task.ranks = command_read_count("-n", optarg);
        if (option == 'o') task.path = optarg;
        if (option == QUICK) task.effort = &quick;
    }
    task.kinds = read_kinds(argv + optind, argc - optind);
    return task;
}

static struct trial plan_trial(enum coll_kind kind, int ranks, const struct effort *effort) {
    struct trial trial = {kind, ranks, effort->microseconds, .size_count = 1};
    if (kind == COLL_BARRIER) return trial;
    const struct coll_traits *traits = &coll_traits[kind];
    int64_t blocks = (int64_t)ranks * (traits->gathers || traits->scatters ? ranks : 1);
    int64_t largest = min64(LARGEST_BYTES, JOB_BYTE_LIMIT / blocks);
    int factor = effort->reach * effort->reach;
    trial.sizes[0] = SMALLEST_BYTES;
    for (int64_t bytes = SMALLEST_BYTES * factor; bytes <= largest; bytes *= factor)
        trial.sizes[trial.size_count++] = bytes;
    return trial;
}

/* Rounds alternate between the entrants, so that a disturbance does not favour one. */
static void hold(struct contest *contest, int rounds, int *done, int total) {
    for (int round = 0; round < rounds; round++) {
        bool has_rival = false;
        for (int i = 1; i < contest->entrant_count; i++) has_rival |= contest_is_open(contest, i);
        for (int i = 0; i < contest->entrant_count; i++) {
            meter_show(coll_traits[contest->trial.kind].name, (*done)++, total);
            if (i == 0 ? has_rival : contest_is_open(contest, i)) contest_time(contest, i);
        }
    }
}

/* Writes a rule for each run of sizes with one winner, and returns how many. */
static int write_rules(FILE *table, const struct contest *contest, const struct job_shape *shape,
                       int reach) {
    const struct trial *trial = &contest->trial;
    const struct placement *placement = shape->placement;
    int count = 0;
    for (int first = 0, last; first < trial->size_count; first = last + 1) {
        const struct entrant *winner = contest_winner(contest, first);
        for (last = first;
             last + 1 < trial->size_count && contest_winner(contest, last + 1) == winner;)
            last++;
        if (!winner) continue;
        fputc('\n', table);
        for (int size = first; size <= last; size++)
            fprintf(table, "# %s bytes: %.2f us, against %.2f us for %s\n",
                    command_spell_bytes(trial->sizes[size]).text, winner->fastest[size],
                    contest->entrants->fastest[size],
                    contest->entrants->choices[size].algorithm->name);
        fprintf(table, "%s ranks=%d hosts=%d per_host=%d crowded=%s", coll_traits[trial->kind].name,
                placement->size, placement->host_count, placement->per_host,
                shape->is_crowded ? "yes" : "no");
        if (first > 0)
            fprintf(table, " bytes>%s", command_spell_bytes(trial->sizes[first] / reach).text);
        if (trial->kind != COLL_BARRIER)
            fprintf(table, " bytes<=%s", command_spell_bytes(trial->sizes[last] * reach).text);
        fprintf(table, ": %s\n", winner->method);
        count++;
    }
    return count;
}

static void write_table(const struct assignment *task, const struct job_shape *shape,
                        const struct contest *contests, int contest_count) {
    char *text;
    size_t length;
    FILE *table = must_exist(open_memstream(&text, &length));
    fprintf(table, "version %d\n# Written by tutti tune, of Tutti " TUTTI_VERSION ", for ",
            TABLE_VERSION);
    shape_print(shape, table);
    fputs(".\n# Where no rule here applies, nothing clearly beat the built-in choice.\n", table);
    int rules = 0;
    for (int i = 0; i < contest_count; i++)
        rules += write_rules(table, &contests[i], shape, task->effort->reach);
    must(fclose(table), "compose the table");
    replace_file(task->path, text);
    free(text);
    if (!rules) {
        printf("Nothing clearly beat the built-in choices, so %s has no rules.\n", task->path);
        return;
    }
    char *full_path = realpath(task->path, NULL);
    printf("Wrote %d rule%s. To use the table, set TUTTI_TUNING=%s\n", rules, rules == 1 ? "" : "s",
           full_path ? full_path : task->path);
    free(full_path);
}

static void announce(const struct job_shape *shape) {
    fputs("Timing ", stderr);
    shape_print(shape, stderr);
    fputc('\n', stderr);
    double load;
    if (getloadavg(&load, 1) == 1 && load > 1)
        warnx("the machine's load is %.1f; other work can make the table wrong", load);
}

void tune(int argc, char **argv) {
    struct assignment task = read_command_line(argc, argv);
    static struct job_shape shape;
    shape = shape_create(task.ranks, 0);
    int ranks = shape.placement->size;
    if (ranks == 1) errx(EXIT_USAGE, "one rank has no collectives to tune; give -n 2 or more");
    replace_check(task.path);

    static struct contest contests[ARRAY_LENGTH(tunable)];
    int count = 0, done = 0, total = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(tunable); i++) {
        if (!(task.kinds >> tunable[i] & 1)) continue;
        contests[count] = contest_create(&shape, plan_trial(tunable[i], ranks, task.effort));
        total += contests[count++].entrant_count * task.effort->rounds;
    }
    announce(&shape);
    for (int i = 0; i < count; i++) hold(&contests[i], task.effort->rounds, &done, total);
    meter_clear();
    write_table(&task, &shape, contests, count);
}
