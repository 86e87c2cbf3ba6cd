/* Finds a schedule's dependencies and numbers its messages. A step waits for the last step that
 * wrote the bytes it touches and, if it writes them, for the steps that have read them since. */
#include "coll/schedule/schedule.h"

#include "base/error.h"

#include <stdlib.h>

enum { STEP_NONE = -1 };

/* The bytes from one region boundary to the next, which every step treats alike. */
struct cell {
    uint64_t start; /* the buffer in the top bits, and the offset */
    int writer;
    int readers; /* a list in `readings` */
};

struct analysis {
    struct schedule *schedule;
    struct cell *cells;
    size_t cell_count;
    struct edge *readings;
    int reading_count;
    int *last_edge; /* of each step's dependents */
};

static uint64_t position(enum buffer_name buffer, int64_t offset) {
    return (uint64_t)buffer << 62 | (uint64_t)offset;
}

static int compare_cells(const void *a, const void *b) {
    uint64_t left = ((const struct cell *)a)->start, right = ((const struct cell *)b)->start;
    return (left > right) - (left < right);
}

static void add_boundaries(struct analysis *analysis, struct region region) {
    if (region.bytes == 0) return;
    struct cell *cells = &analysis->cells[analysis->cell_count];
    cells[0] = (struct cell){position(region.buffer, region.offset), STEP_NONE, EDGE_NONE};
    cells[1] = (struct cell){position(region.buffer, region_end(region)), STEP_NONE, EDGE_NONE};
    analysis->cell_count += 2;
}

static void make_cells(struct analysis *analysis) {
    for (int i = 0; i < analysis->schedule->step_count; i++) {
        const struct step *step = &analysis->schedule->steps[i];
        add_boundaries(analysis, step->output);
        add_boundaries(analysis, step->input);
        add_boundaries(analysis, step->operand);
    }
    struct cell *cells = analysis->cells;
    qsort(cells, analysis->cell_count, sizeof *cells, compare_cells);
    size_t distinct = 0;
    for (size_t i = 0; i < analysis->cell_count; i++)
        if (i == 0 || cells[i].start != cells[i - 1].start) cells[distinct++] = cells[i];
    analysis->cell_count = distinct;
}

static void add_dependency(struct analysis *analysis, int earlier, int later) {
    struct schedule *schedule = analysis->schedule;
    if (earlier == STEP_NONE || earlier == later) return;
    bool is_first = schedule->steps[earlier].dependents == EDGE_NONE;
    int *last = &analysis->last_edge[earlier];
    if (!is_first && schedule->edges[*last].step == later) return;
    schedule->edges =
        schedule_grow(schedule, schedule->edges, schedule->edge_count, sizeof(struct edge));
    if (schedule->out_of_memory) return;
    int edge = schedule->edge_count++;
    schedule->edges[edge] = (struct edge){later, EDGE_NONE};
    *(is_first ? &schedule->steps[earlier].dependents : &schedule->edges[*last].next) = edge;
    *last = edge;
    schedule->steps[later].dependency_count++;
}

static void note_read(struct analysis *analysis, int step, struct cell *cell) {
    add_dependency(analysis, cell->writer, step);
    analysis->readings = schedule_grow(analysis->schedule, analysis->readings,
                                       analysis->reading_count, sizeof(struct edge));
    if (analysis->schedule->out_of_memory) return;
    analysis->readings[analysis->reading_count] = (struct edge){step, cell->readers};
    cell->readers = analysis->reading_count++;
}

static void note_write(struct analysis *analysis, int step, struct cell *cell) {
    add_dependency(analysis, cell->writer, step);
    for (int edge = cell->readers; edge != EDGE_NONE; edge = analysis->readings[edge].next)
        add_dependency(analysis, analysis->readings[edge].step, step);
    cell->writer = step;
    cell->readers = EDGE_NONE;
}

static void note_cells(struct analysis *analysis, int step, struct region region,
                       void (*note)(struct analysis *, int, struct cell *)) {
    if (region.bytes == 0) return;
    struct cell first = {.start = position(region.buffer, region.offset)};
    struct cell *cell =
        bsearch(&first, analysis->cells, analysis->cell_count, sizeof first, compare_cells);
    for (; cell->start < position(region.buffer, region_end(region)); cell++)
        note(analysis, step, cell);
}

static void find_dependencies(struct analysis *analysis) {
    make_cells(analysis);
    int fence = STEP_NONE;
    for (int i = 0; i < analysis->schedule->step_count; i++) {
        const struct step *step = &analysis->schedule->steps[i];
        note_cells(analysis, i, step->input, note_read);
        note_cells(analysis, i, step->operand, note_read);
        note_cells(analysis, i, step->output, note_write);
        add_dependency(analysis, fence, i);
        if (step->kind != STEP_FENCE) continue;
        while (++fence < i) add_dependency(analysis, fence, i);
    }
}

static int compare_messages(const void *a, const void *b) {
    const struct step *left = *(struct step *const *)a, *right = *(struct step *const *)b;
    if (left->kind != right->kind) return (int)left->kind - (int)right->kind;
    if (left->peer != right->peer) return left->peer - right->peer;
    return (left > right) - (left < right);
}

static void number_messages(struct schedule *schedule, struct step **messages) {
    size_t count = 0;
    for (int i = 0; i < schedule->step_count; i++)
        if (schedule->steps[i].kind == STEP_SEND || schedule->steps[i].kind == STEP_RECEIVE)
            messages[count++] = &schedule->steps[i];
    qsort((void *)messages, count, sizeof(struct step *), compare_messages);
    for (size_t i = 1; i < count; i++)
        if (messages[i]->kind == messages[i - 1]->kind &&
            messages[i]->peer == messages[i - 1]->peer)
            messages[i]->ordinal = messages[i - 1]->ordinal + 1;
}

int schedule_seal(struct schedule *schedule) {
    enum { BOUNDARIES_PER_STEP = 6 };
    size_t room = (size_t)schedule->step_count + 1;
    struct analysis analysis = {schedule, malloc(room * BOUNDARIES_PER_STEP * sizeof(struct cell)),
                                .last_edge = malloc(room * sizeof(int))};
    struct step **messages = (struct step **)malloc(room * sizeof(struct step *));
    if (analysis.cells && analysis.last_edge && messages) {
        find_dependencies(&analysis);
        number_messages(schedule, messages);
    } else {
        schedule->out_of_memory = true;
    }
    free(analysis.cells);
    free(analysis.readings);
    free(analysis.last_edge);
    free((void *)messages);
    if (!schedule->out_of_memory) return MPI_SUCCESS;
    object_release(schedule);
    return error_no_memory("a collective's schedule");
}
