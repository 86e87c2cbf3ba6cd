#include "base/error.h"
#include "base/settings.h"
#include "coll/hierarchy/compose.h"
#include "coll/offload/library.h"
#include "command.h"
#include "shape.h"

#include <string.h>

static const char help[] =
    "Usage: tutti explain COLLECTIVE [option...]\n"
    "Shows how a collective such as allreduce would run on MPI_COMM_WORLD, and why.\n"
    "It follows TUTTI_COLLECTIVES, TUTTI_TUNING and the other settings, as a job would.\n"
    "\n"
    "  --bytes SIZE       of the vector, or of one rank's block, such as 64K (default: 8)\n"
    "  -n, --ranks N      the job's size (default: one rank for each usable core)\n"
    "  --hosts N          spread the ranks, in order, over N machines like this one\n"
    "  --operation KIND   what a reduction does: float (the default, and any commutative\n"
    "                     user operation), integer, or noncommutative\n"
    "  -h, --help         print this\n";

struct inquiry {
    enum coll_kind kind;
    int64_t bytes;
    int ranks, hosts;
    enum operation_kind { FLOAT, INTEGER, NONCOMMUTATIVE } operation;
};

static const char *const operation_names[] = {"float", "integer", "noncommutative"};

static enum operation_kind read_operation(const char *word) {
    for (size_t i = 0; i < ARRAY_LENGTH(operation_names); i++)
        if (!strcmp(word, operation_names[i])) return i;
    errx(EXIT_USAGE, "--operation is \"%s\", but must be float, integer or noncommutative", word);
}

static struct inquiry read_inquiry(int argc, char **argv) {
    enum { BYTES = 256, HOSTS, OPERATION };
    static const struct option known[] = {{"bytes", required_argument, NULL, BYTES},
                                          {"ranks", required_argument, NULL, 'n'},
                                          {"hosts", required_argument, NULL, HOSTS},
                                          {"operation", required_argument, NULL, OPERATION},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct inquiry inquiry = {.bytes = 8};
    for (int option; (option = command_next_option(argc, argv, "n:", known, help)) != -1;) {
        if (option == 'n') inquiry.ranks = command_read_count("-n", optarg);
        if (option == HOSTS) inquiry.hosts = command_read_count("--hosts", optarg);
        if (option == OPERATION) inquiry.operation = read_operation(optarg);
        if (option == BYTES && !settings_parse_bytes(optarg, &inquiry.bytes))
            errx(EXIT_USAGE, "--bytes is \"%s\", but must be a size such as 4096, 64K or 2M",
                 optarg);
    }
    if (optind != argc - 1)
        errx(EXIT_USAGE,
             "explain needs one collective, as in: tutti explain allreduce --bytes 64K");
    inquiry.kind = command_read_collective(argv[optind]);
    return inquiry;
}

/* As coll_bytes has it: tables see no size where no rank knows all the blocks. */
static bool has_size(enum coll_kind kind) {
    if (kind == COLL_ALLGATHERV || kind == COLL_REDUCE_SCATTER) return true;
    return kind != COLL_BARRIER && !coll_traits[kind].varies;
}

static void print_call(const struct inquiry *inquiry, const struct job_shape *shape) {
    printf("Call:       %s", coll_traits[inquiry->kind].name);
    if (has_size(inquiry->kind)) printf(", %s bytes", command_spell_bytes(inquiry->bytes).text);
    if (coll_traits[inquiry->kind].reduces)
        printf(", %s operation", operation_names[inquiry->operation]);
    printf("\nJob:        ");
    shape_print(shape, stdout);
    putchar('\n');
}

static void print_algorithm(const struct choice *choice) {
    printf("%s", choice->algorithm->name);
    if (choice->algorithm->radix) printf(" radix=%d", choice->radix);
}

/* Runs are shortened, and so is the middle of a long list. */
static void print_ranks(const int *ranks, int count) {
    enum { MOST_ITEMS = 4 };
    for (int first = 0, items = 0, end; first < count; first = end, items++) {
        for (end = first + 1; end < count && ranks[end] == ranks[end - 1] + 1;) end++;
        if (items >= MOST_ITEMS && end < count) continue;
        printf("%s%s%d", items > MOST_ITEMS ? ", ..." : "", items ? ", " : "", ranks[first]);
        if (end > first + 1) printf("-%d", ranks[end - 1]);
    }
}

static void print_group(const char *level, const char *method, const int *ranks, int count) {
    printf("  %-9s %s among %d ranks: ", level, method, count);
    print_ranks(ranks, count);
    putchar('\n');
}

static void print_leaders(const struct question *question, const struct choice *choice) {
    const struct placement *placement = question->placement;
    int *leaders = must_allocate((size_t)placement->host_count, sizeof *leaders);
    for (int host = 0; host < placement->host_count; host++)
        leaders[host] = placement_rank_on(placement, host, 0);
    print_group("network", choice->algorithm->name, leaders, placement->host_count);
    free(leaders);
    if (question->kind == COLL_ALLTOALL)
        puts("            Every rank is a leader, and gets one message from each host.");
    else if (choice->leaders > 1)
        printf("            Up to %d leaders on each host share this work.\n", choice->leaders);
}

static void print_hierarchy(const struct job_shape *shape, const struct question *question,
                            const struct choice *choice) {
    static const char *const levels[] = {[LEVEL_HOST] = "host",
                                         [LEVEL_PACKAGE] = "package",
                                         [LEVEL_NUMA] = "numa",
                                         [LEVEL_L3] = "l3"};
    if (!choice->is_composed) {
        puts("Hierarchy:  none: all ranks form one group");
        return;
    }
    puts("Hierarchy:  rank 0's groups, from the lowest");
    struct place *places = choice->grouping.levels ? shape_places(shape) : NULL;
    struct hierarchy hierarchy;
    command_check(hierarchy_init(&hierarchy, shape->placement, 0, choice->grouping, places));
    bool has_one_host = shape->placement->host_count == 1;
    for (int t = 0; t < hierarchy.tier_count; t++) {
        const struct tier *tier = &hierarchy.tiers[t];
        bool is_top = has_one_host && t == hierarchy.tier_count - 1;
        print_group(levels[tier->within], is_top ? choice->algorithm->name : "team",
                    tier->subgroup.ranks, tier->subgroup.size);
    }
    if (!has_one_host) print_leaders(question, choice);
    hierarchy_destroy(&hierarchy);
    free(places);
}

/* Says so if the hierarchy is not what the rule alone would give. */
static void print_override(const struct table *table, const struct question *question,
                           const struct choice *choice) {
    struct question unordered = *question;
    unordered.order = ORDER_ANY;
    if (select_algorithm(table, &unordered).is_composed != choice->is_composed)
        printf("            The order of summation, which is by %s, overrides the rule's levels.\n",
               question->order == ORDER_BY_RANK ? "rank" : "host");
    else if (choice->rule->levels && compose_reach(question->kind, choice->algorithm) == REACH_NONE)
        printf("            %s with %s ignores the rule's levels.\n",
               coll_traits[question->kind].name, choice->algorithm->name);
}

static void print_rule(const char *label, const struct rule *rule) {
    printf("%-12s%s:%d: ", label, rule->source, rule->line);
    for (const char *word = rule->text; *word;) {
        int length = (int)strcspn(word, " \t");
        printf("%.*s%s", length, word, word[length] ? " " : "\n");
        word += length + strspn(word + length, " \t");
    }
}

static void print_sizes(struct range bytes) {
    printf("            It wins for ");
    if (bytes.low == 0 && bytes.high == INT64_MAX)
        puts("every size.");
    else if (bytes.high == INT64_MAX)
        printf("%s bytes and more.\n", command_spell_bytes(bytes.low).text);
    else
        printf("%s to %s bytes.\n", command_spell_bytes(bytes.low).text,
               command_spell_bytes(bytes.high).text);
}

static void print_obstacle_to_offload(const struct question *question) {
    const struct library *library;
    if (question->placement->host_count == 1)
        puts("offload is for the step between hosts");
    else if (question->order != ORDER_ANY)
        puts("another order of summation could change the result");
    else
        puts(error_message(library_load(&library)));
}

static void print_obstacle(const struct rule *rule, const struct question *question) {
    static const char *const names[] = {"bytes", "ranks", "hosts", "per_host"};
    const struct placement *placement = question->placement;
    int64_t facts[] = {question->bytes, question->size, placement->host_count, placement->per_host};
    printf("              because ");
    for (enum fact fact = FACT_BYTES; fact < FACT_CROWDED; fact++) {
        if (range_holds(rule->ranges[fact], facts[fact])) continue;
        if (fact == FACT_BYTES)
            printf("bytes is %s\n", command_spell_bytes(facts[fact]).text);
        else
            printf("%s is %d\n", names[fact], (int)facts[fact]);
        return;
    }
    if (!range_holds(rule->ranges[FACT_CROWDED], question->crowded))
        printf("crowded is %s\n", question->crowded ? "yes" : "no");
    else if (rule->algorithm == &algorithms[ALGORITHM_OFFLOAD])
        print_obstacle_to_offload(question);
    else
        puts(placement->host_count > 1 ? "a team cannot span hosts"
                                       : "no team can have that number of ranks");
}

static void print_reasons(const struct table *table, const struct question *question,
                          const struct choice *choice) {
    print_rule("Rule:", choice->rule);
    if (has_size(question->kind)) print_sizes(choice->bytes);
    const char *label = "Skipped:";
    for (const struct rule *rule = table->rules; rule < choice->rule; rule++) {
        if (!(rule->kinds >> question->kind & 1) || rule->on_gpu) continue;
        print_rule(label, rule);
        print_obstacle(rule, question);
        label = "";
    }
}

static void print_fallback(const struct table *table, struct question question) {
    const char *when = question.placement->host_count > 1
                           ? "for persistent calls, and wherever UCC has no team"
                           : "while a communicator has no team";
    question.may_use_team = question.may_offload = false;
    struct choice choice = select_algorithm(table, &question);
    printf("Fallback:   ");
    print_algorithm(&choice);
    printf(" (%s:%d), %s\n", choice.rule->source, choice.rule->line, when);
}

static void print_gpu_choice(const struct table *table, struct question question) {
    question.on_gpu = true;
    struct choice choice = select_algorithm(table, &question);
    if (!settings.cuda || !choice.rule) return;
    printf("On GPUs:    ");
    print_algorithm(&choice);
    printf(" (%s:%d), if all ranks' buffers are there\n", choice.rule->source, choice.rule->line);
}

static void print_choice(const struct inquiry *inquiry, const struct job_shape *shape,
                         const struct table *table) {
    const enum order orders[] = {
        [FLOAT] = shape_float_order(), [INTEGER] = ORDER_ANY, [NONCOMMUTATIVE] = ORDER_BY_RANK};
    struct question question =
        shape_question(shape, inquiry->kind, has_size(inquiry->kind) ? inquiry->bytes : 0,
                       orders[inquiry->operation]);
    const struct library *ucc = NULL;
    question.may_offload = table_names(table, ALGORITHM_OFFLOAD) && !library_load(&ucc);
    struct choice choice = select_algorithm(table, &question);
    printf("Algorithm:  ");
    print_algorithm(&choice);
    printf(" (%s)\n", choice.algorithm->summary);
    print_hierarchy(shape, &question, &choice);
    print_override(table, &question, &choice);
    print_reasons(table, &question, &choice);
    if (ucc && choice_is_offload(&choice))
        printf("UCC:        version %s loads here; it must on every host\n", ucc->version());
    if (choice_is_team(&choice) || choice_is_offload(&choice)) print_fallback(table, question);
    if (choice_is_team(&choice) && !choice.is_composed) print_gpu_choice(table, question);
}

void explain(int argc, char **argv) {
    struct inquiry inquiry = read_inquiry(argc, argv);
    static struct job_shape shape;
    static struct table table;
    shape = shape_create(inquiry.ranks, inquiry.hosts);
    command_check(table_add_settings(&table));
    print_call(&inquiry, &shape);
    if (coll_is_neighborly(inquiry.kind))
        puts("Algorithm:  one message to each neighbour; tables do not affect it");
    else if (inquiry.ranks == 1)
        puts("Algorithm:  a copy at most; tables do not affect one rank");
    else
        print_choice(&inquiry, &shape, &table);
}
