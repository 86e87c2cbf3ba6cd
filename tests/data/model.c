#include "model.h"

#include <string.h>

enum { ENTRY_LIMIT = 3000, SPAN_LIMIT = 50000 };

static const struct basic basics[] = {
    {MPI_CHAR, 1, 1},   {MPI_SHORT, 2, 2},         {MPI_INT, 4, 4},
    {MPI_DOUBLE, 8, 8}, {MPI_LONG_DOUBLE, 16, 16}, {MPI_C_FLOAT_COMPLEX, 8, 4},
};

static int64_t extent_of(const struct model *model) { return model->ub - model->lb; }

static int64_t argument(struct model *model, enum role role, int64_t value) {
    model->roles[model->argument_count] = role;
    return model->arguments[model->argument_count++] = value;
}

static void add_entry(struct model *model, const struct basic *basic, int64_t offset) {
    if (model->entry_count < ENTRY_LIMIT)
        model->entries[model->entry_count++] = (struct entry){basic, offset};
}

static void add_markers(struct model *model, int64_t lb, int64_t ub) {
    if (!model->has_markers || lb < model->lb) model->lb = lb;
    if (!model->has_markers || ub > model->ub) model->ub = ub;
    model->has_markers = true;
}

static void replace_markers(struct model *model, int64_t lb, int64_t ub) {
    model->has_markers = false;
    add_markers(model, lb, ub);
}

static void add_copies(struct model *model, const struct model *old, int64_t count,
                       int64_t offset) {
    for (; count > 0; count--, offset += extent_of(old)) {
        for (int64_t i = 0; i < old->entry_count; i++)
            add_entry(model, old->entries[i].basic, offset + old->entries[i].offset);
        if (old->has_markers) add_markers(model, offset + old->lb, offset + old->ub);
    }
}

static void measure(struct model *model) {
    int alignment = 1;
    for (int64_t i = 0; i < model->entry_count; i++) {
        struct entry entry = model->entries[i];
        int64_t end = entry.offset + entry.basic->size;
        if (i == 0 || entry.offset < model->true_lb) model->true_lb = entry.offset;
        if (i == 0 || end > model->true_ub) model->true_ub = end;
        if (entry.basic->alignment > alignment) alignment = entry.basic->alignment;
        model->size += entry.basic->size;
    }
    if (model->has_markers) return;
    model->lb = model->true_lb;
    model->ub = model->true_ub;
    while (extent_of(model) % alignment) model->ub++;
}

/* Mostly small, since counts of 0 and 1 are the special cases. */
static int random_count(uint64_t *state, int most) {
    if (random_between(state, 0, 24) == 0) return 0;
    return random_between(state, 1, random_between(state, 0, 2) ? 3 : most);
}

static void make_named(struct model *model, uint64_t *state) {
    int choice = random_between(state, 0, LENGTH(basics) + 1);
    if (choice < LENGTH(basics)) {
        model->named = basics[choice].handle;
        add_entry(model, &basics[choice], 0);
        return;
    }
    bool is_short = choice == LENGTH(basics);
    model->named = is_short ? MPI_SHORT_INT : MPI_DOUBLE_INT;
    add_entry(model, &basics[is_short ? 1 : 3], 0);
    add_entry(model, &basics[2], is_short ? 4 : 8);
}

static void make_vector(struct model *model, uint64_t *state) {
    const struct model *old = model->children[0];
    int64_t count = argument(model, ROLE_COUNT, random_count(state, 70));
    int64_t length = argument(model, ROLE_COUNT, random_count(state, 9));
    int64_t stride = random_between(state, 0, 3) ? length + random_between(state, 0, 2)
                                                 : random_between(state, -9, 9);
    if (model->combiner == MPI_COMBINER_VECTOR)
        stride = argument(model, ROLE_COUNT, stride) * extent_of(old);
    else
        stride =
            argument(model, ROLE_ADDRESS, stride * extent_of(old) + random_between(state, -1, 1));
    for (int64_t i = 0; i < count; i++) add_copies(model, old, length, i * stride);
}

/* Blocks may touch, be evenly spaced or lie anywhere: each is normalised differently. */
static void make_blocks(struct model *model, uint64_t *state) {
    int combiner = model->combiner;
    bool is_struct = combiner == MPI_COMBINER_STRUCT;
    bool one_length =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_extents = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
    int64_t count = argument(model, ROLE_COUNT,
                             is_struct ? model->child_count : random_count(state, MODEL_BLOCKS));
    const int64_t *lengths = &model->arguments[1];
    for (int i = 0; i < (one_length ? 1 : count); i++)
        argument(model, ROLE_COUNT, random_count(state, 6));
    int style = random_between(state, 0, 3), even_gap = random_between(state, 0, 2);
    int64_t next = random_between(state, -3, 3);
    for (int i = 0; i < count; i++) {
        const struct model *old = model->children[is_struct ? i : 0];
        int64_t length = lengths[one_length ? 0 : i], unit = in_extents ? extent_of(old) : 1;
        if (style == 0) next = random_between(state, -40, 40);
        add_copies(model, old, length,
                   unit * argument(model, in_extents ? ROLE_COUNT : ROLE_ADDRESS, next));
        next += length * (in_extents ? 1 : extent_of(old)) +
                (style == 1 ? even_gap : random_between(state, 0, 1));
    }
}

/* Walks the whole array in storage order, and takes the elements that every dimension selects. */
static void take_from_array(struct model *model, int ndims, const int64_t *sizes, int order,
                            bool selected[][16]) {
    const struct model *old = model->children[0];
    int64_t total = 1;
    for (int i = 0; i < ndims; i++) total *= sizes[i];
    for (int64_t element = 0; element < total; element++) {
        bool taken = true;
        int64_t rest = element;
        for (int level = 0; level < ndims; level++) {
            int i = order == MPI_ORDER_C ? ndims - 1 - level : level;
            taken &= selected[i][rest % sizes[i]];
            rest /= sizes[i];
        }
        if (taken) add_copies(model, old, 1, element * extent_of(old));
    }
    replace_markers(model, 0, total * extent_of(old));
}

static int random_order(struct model *model, uint64_t *state) {
    return (int)argument(model, ROLE_INT,
                         random_between(state, 0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN);
}

static void make_subarray(struct model *model, uint64_t *state) {
    int ndims = (int)argument(model, ROLE_INT, random_between(state, 1, 3));
    int64_t sizes[3], subsizes[3];
    bool selected[3][16] = {0};
    for (int i = 0; i < ndims; i++)
        sizes[i] = argument(model, ROLE_COUNT, random_between(state, 1, 7));
    for (int i = 0; i < ndims; i++)
        subsizes[i] = argument(model, ROLE_COUNT, random_between(state, 1, (int)sizes[i]));
    for (int i = 0; i < ndims; i++) {
        int64_t start =
            argument(model, ROLE_COUNT, random_between(state, 0, (int)(sizes[i] - subsizes[i])));
        for (int k = 0; k < subsizes[i]; k++) selected[i][start + k] = true;
    }
    take_from_array(model, ndims, sizes, random_order(model, state), selected);
}

static void make_darray(struct model *model, uint64_t *state) {
    static const int ways[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int ndims = random_between(state, 1, 3), size = 1, rank = 0;
    int64_t sizes[3], distribs[3], dargs[3], psizes[3];
    bool selected[3][16];
    for (int i = 0; i < ndims; i++) {
        sizes[i] = random_between(state, 1, 15 / ndims + 1);
        distribs[i] = ways[random_between(state, 0, 2)];
        psizes[i] = distribs[i] == MPI_DISTRIBUTE_NONE ? 1 : random_between(state, 1, 3);
        int64_t block =
            distribs[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] + psizes[i] - 1) / psizes[i];
        dargs[i] = random_between(state, 0, 1) ? MPI_DISTRIBUTE_DFLT_DARG
                                               : (block += random_between(state, 0, 2));
        int coordinate = random_between(state, 0, (int)psizes[i] - 1);
        for (int k = 0; k < sizes[i]; k++) selected[i][k] = k / block % psizes[i] == coordinate;
        size *= (int)psizes[i];
        rank = rank * (int)psizes[i] + coordinate;
    }
    argument(model, ROLE_INT, size);
    argument(model, ROLE_INT, rank);
    argument(model, ROLE_INT, ndims);
    for (int i = 0; i < ndims; i++) argument(model, ROLE_COUNT, sizes[i]);
    for (int i = 0; i < ndims; i++) argument(model, ROLE_INT, distribs[i]);
    for (int i = 0; i < ndims; i++) argument(model, ROLE_INT, dargs[i]);
    for (int i = 0; i < ndims; i++) argument(model, ROLE_INT, psizes[i]);
    take_from_array(model, ndims, sizes, random_order(model, state), selected);
}

static void make_resized(struct model *model, uint64_t *state) {
    const struct model *old = model->children[0];
    int64_t extents[] = {old->size, extent_of(old) + 3, -extent_of(old),
                         random_between(state, -4, 20)};
    int64_t lb = argument(model, ROLE_ADDRESS, random_between(state, -9, 9));
    add_copies(model, old, 1, 0);
    replace_markers(model, lb,
                    lb + argument(model, ROLE_ADDRESS, extents[random_between(state, 0, 3)]));
}

static struct model *model_attempt(uint64_t *state, int depth) {
    static const int combiners[] = {
        MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,     MPI_COMBINER_VECTOR,
        MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,        MPI_COMBINER_HINDEXED,
        MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT,
        MPI_COMBINER_STRUCT,        MPI_COMBINER_SUBARRAY,       MPI_COMBINER_DARRAY,
        MPI_COMBINER_RESIZED};
    struct model *model = allocate(1, sizeof *model);
    model->entries = malloc(ENTRY_LIMIT * sizeof *model->entries);
    model->combiner =
        depth ? combiners[random_between(state, 0, LENGTH(combiners) - 1)] : MPI_COMBINER_NAMED;
    model->large = random_between(state, 0, 1);
    bool is_struct = model->combiner == MPI_COMBINER_STRUCT;
    model->child_count = is_struct ? random_count(state, MODEL_BLOCKS) : depth > 0;
    for (int i = 0; i < model->child_count; i++)
        model->children[i] =
            model_random(state, is_struct ? random_between(state, 0, depth - 1) : depth - 1);
    switch (model->combiner) {
    case MPI_COMBINER_NAMED: make_named(model, state); break;
    case MPI_COMBINER_DUP: add_copies(model, model->children[0], 1, 0); break;
    case MPI_COMBINER_CONTIGUOUS:
        add_copies(model, model->children[0], argument(model, ROLE_COUNT, random_count(state, 70)),
                   0);
        break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: make_vector(model, state); break;
    case MPI_COMBINER_SUBARRAY: make_subarray(model, state); break;
    case MPI_COMBINER_DARRAY: make_darray(model, state); break;
    case MPI_COMBINER_RESIZED: make_resized(model, state); break;
    default: make_blocks(model, state);
    }
    measure(model);
    return model;
}

struct model *model_random(uint64_t *state, int depth) {
    for (;;) {
        struct model *model = model_attempt(state, depth);
        if (model->entry_count < ENTRY_LIMIT && model->true_ub - model->true_lb < SPAN_LIMIT &&
            llabs(extent_of(model)) < SPAN_LIMIT)
            return model;
        model_free(model);
    }
}

void model_free(struct model *model) {
    for (int i = 0; i < model->child_count; i++) model_free(model->children[i]);
    free(model->entries);
    free(model);
}

static char *at_offset(const char *base, int64_t offset) {
    return (char *)((uintptr_t)base + offset);
}

struct region region_make(const struct model *model, int count, uint64_t *state) {
    int64_t reach = count ? (count - 1) * extent_of(model) : 0;
    struct region region = {.bytes = model->true_ub - model->true_lb + llabs(reach)};
    region.memory = allocate(region.bytes, 1);
    region.base = at_offset(region.memory, -model->true_lb - (reach < 0 ? reach : 0));
    for (int64_t i = 0; i < region.bytes; i += 8)
        memcpy(region.memory + i, &(uint64_t){random_next(state)},
               region.bytes - i < 8 ? region.bytes - i : 8);
    return region;
}

char *model_pack(const struct model *model, int count, const char *base) {
    char *packed = allocate(count * model->size, 1), *next = packed;
    for (int element = 0; element < count; element++)
        for (const struct entry *entry = model->entries;
             entry < model->entries + model->entry_count; entry++)
            next = mempcpy(next, at_offset(base, element * extent_of(model) + entry->offset),
                           entry->basic->size);
    return packed;
}

struct region region_after_unpack(struct region region, const struct model *model, int count,
                                  const char *packed) {
    struct region copy = region;
    copy.memory = memcpy(allocate(region.bytes, 1), region.memory, region.bytes);
    copy.base =
        at_offset(copy.memory, (int64_t)((uintptr_t)region.base - (uintptr_t)region.memory));
    for (int element = 0; element < count; element++)
        for (const struct entry *entry = model->entries;
             entry < model->entries + model->entry_count; entry++) {
            memcpy(at_offset(copy.base, element * extent_of(model) + entry->offset), packed,
                   entry->basic->size);
            packed += entry->basic->size;
        }
    return copy;
}
