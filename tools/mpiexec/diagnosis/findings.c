#include "mpiexec/diagnosis/findings.h"

#include "base/hash.h"
#include "base/hash_table.h"
#include "base/settings.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/diagnosis/rank_list.h"
#include "mpiexec/diagnosis/source_lines.h"
#include "mpiexec/fail.h"

#include <string.h>

enum { SIDES = 2, MOST_SHOWN = 50 };

/* A call in words. The place is such as "MPI_Send at halo.c:31". */
struct side {
    int rank;
    const char *place, *what;
};

/* The texts are those of the lowest ranks. */
static struct merged {
    struct hash_node node;
    struct merged *next;
    char *title, *places[SIDES], *whats[SIDES];
    int example_ranks[SIDES];
    struct bytes ranks[SIDES];
} * first, **last = &first;

static struct hash_table merged_by_text;
static bool has_mistake;

static struct merged *merged_for(const char *title, const struct side *sides) {
    uint64_t key = hash_text(hash_text(hash_text(0, title), sides[0].place), sides[1].place);
    struct merged *merged = (struct merged *)hash_find(&merged_by_text, key);
    if (merged) return merged;
    merged = *last = must_allocate(1, sizeof *merged);
    last = &merged->next;
    merged->node.key = key;
    hash_insert(&merged_by_text, &merged->node);
    merged->title = must_format("%s", title);
    for (int i = 0; i < SIDES; i++) {
        merged->places[i] = must_format("%s", sides[i].place);
        merged->example_ranks[i] = INT32_MAX;
    }
    return merged;
}

static void merge(const char *title, const struct side *sides) {
    struct merged *merged = merged_for(title, sides);
    const int *example = merged->example_ranks;
    bool is_lower = (sides[0].rank - example[0] ?: sides[1].rank - example[1]) < 0;
    for (int i = 0; i < SIDES; i++) {
        bytes_add(&merged->ranks[i], &sides[i].rank, sizeof(int));
        if (!is_lower) continue;
        free(merged->whats[i]);
        merged->whats[i] = must_format("%s", sides[i].what);
        merged->example_ranks[i] = sides[i].rank;
    }
}

bool findings_take(const struct message *message) {
    struct reader reader = reader_of(message);
    const char *title = reader_text(&reader);
    has_mistake |= !reader_number(&reader, 0, 1);
    struct side sides[SIDES];
    for (struct side *side = sides; side < sides + SIDES; side++) {
        side->rank = reader_number(&reader, 0, INT32_MAX);
        side->place = reader_text(&reader);
        side->what = reader_text(&reader);
    }
    if (!reader.has_failed) merge(title, sides);
    return !reader.has_failed;
}

static void add_call(struct bytes *payload, struct finding_call *call) {
    make_printable(call->site.call, sizeof call->site.call, false);
    make_printable(call->what, sizeof call->what, false);
    const char *line = source_line_of(&call->site);
    char *place = must_format("%s%s%s", *call->site.call ? call->site.call : "an MPI call",
                              *line ? " at " : "", line);
    bytes_add_number(payload, (int32_t)max64(call->rank, 0));
    bytes_add_text(payload, place);
    bytes_add_text(payload, call->what);
    free(place);
}

void findings_note(const struct launch *launch, struct finding *finding) {
    struct bytes payload = {0};
    make_printable(finding->title, sizeof finding->title, false);
    bytes_add_text(&payload, finding->title);
    bytes_add_number(&payload, finding->is_warning != 0);
    for (int i = 0; i < SIDES; i++) add_call(&payload, &finding->calls[i]);
    struct message message = message_with(launch_message(launch, MESSAGE_FINDING, 0, 0), payload);
    if (tree_is_root())
        findings_take(&message);
    else
        tree_send_up(message);
    bytes_free(&payload);
}

static int compare_ranks(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static void print_side(struct merged *merged, int side) {
    int *ranks = (int *)merged->ranks[side].data, count = 1;
    size_t reported = merged->ranks[side].length / sizeof(int);
    qsort(ranks, reported, sizeof(int), compare_ranks);
    for (size_t i = 1; i < reported; i++)
        if (ranks[i] != ranks[count - 1]) ranks[count++] = ranks[i];
    fprintf(stderr, "  %s", merged->places[side]);
    if (count > 1) {
        fputs(", on ", stderr);
        rank_list_print(stderr, ranks, count);
    }
    fprintf(stderr, "\n    rank %d: %s\n", merged->example_ranks[side], merged->whats[side]);
}

int findings_announce(void) {
    int shown = 0;
    for (struct merged *merged = first; merged && shown < MOST_SHOWN; merged = merged->next) {
        warnx("%s", merged->title);
        for (int side = 0; side < SIDES; side++)
            if (*merged->whats[side]) print_side(merged, side);
        shown++;
    }
    if (merged_by_text.count > shown)
        warnx("check: %d more findings are not shown", merged_by_text.count - shown);
    source_lines_forget();
    return has_mistake ? EXIT_FAILURE : EXIT_SUCCESS;
}

int findings_code_for_not_finalizing(const struct launch *launch) {
    return settings.check && !launch->plan.survives_deaths ? EXIT_FAILURE : EXIT_SUCCESS;
}
