/* Random operations against a serial model, on every kind of window and in every kind of epoch.
 * All ranks draw the same operations and keep the whole model. A window is a row of cells, and in
 * one epoch a cell gets only operations whose outcome the standard fixes. */
#include "rma/windows.h"

#include <string.h>

enum { CELLS = 3, CELL = 3000, ELEMENTS = CELLS * CELL, ISSUED_LIMIT = 256 };
enum mode { FENCE, POST_START, LOCK_SHARED, LOCK_EXCLUSIVE, LOCK_ALL, MODE_COUNT };
enum verb { PUT, GET, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, SWAP };

static uint64_t state;
static int draw(int low, int high) { return random_between(&state, low, high); }

/* Elements stand for small whole numbers. A pair's order under MPI_MAXLOC is its number's. */
struct pair {
    short value;
    int index;
};

#define CODEC(name, type, encoded, decoded)                                                        \
    static void store_##name(char *to, int n) { memcpy(to, &(type)encoded, sizeof(type)); }        \
    static int load_##name(const char *from) {                                                     \
        type x;                                                                                    \
        memcpy(&x, from, sizeof x);                                                                \
        return (int)(decoded);                                                                     \
    }
#define LIST(...)                                                                                  \
    { __VA_ARGS__ }
CODEC(byte, uint8_t, {(uint8_t)n}, x)
CODEC(short, short, {(short)n}, x)
CODEC(int, int, {n}, x)
CODEC(long, int64_t, {n}, x)
CODEC(float, float, {(float)n}, x)
CODEC(double, double, {n}, x)
CODEC(wide, long double, {n}, x)
CODEC(pair, struct pair, LIST((short)(n / 16), 15 - n % 16), x.value * 16 + 15 - x.index)

static const struct element {
    MPI_Datatype type;
    int extent;
    void (*store)(char *to, int n);
    int (*load)(const char *from);
    bool is_integer;
} elements[] =
    {
        {MPI_UINT8_T, 1, store_byte, load_byte, true},
        {MPI_SHORT, 2, store_short, load_short, true},
        {MPI_INT, 4, store_int, load_int, true},
        {MPI_INT64_T, 8, store_long, load_long, true},
        {MPI_FLOAT, 4, store_float, load_float, false},
        {MPI_DOUBLE, 8, store_double, load_double, false},
        {MPI_LONG_DOUBLE, sizeof(long double), store_wide, load_wide, false},
        {MPI_SHORT_INT, sizeof(struct pair), store_pair, load_pair, false},
},
  *element;

static MPI_Op draw_commutative_op(void) {
    if (element->type == MPI_SHORT_INT) return MPI_MAXLOC;
    return (MPI_Op[]){MPI_SUM, MPI_MAX, MPI_BXOR}[draw(0, 1 + element->is_integer)];
}

static int combine(MPI_Op op, int old, int given) {
    if (op == MPI_SUM) return element->extent == 1 ? (uint8_t)(old + given) : old + given;
    if (op == MPI_BXOR) return old ^ given;
    if (op == MPI_REPLACE) return given;
    return op == MPI_NO_OP || old > given ? old : given;
}

/* A datatype, with the place in a cell of each of its elements. */
struct shape {
    MPI_Datatype type;
    int count, first, places[CELL];
};

static void make_scattered(struct shape *shape, int n, bool is_built) {
    int lengths[CELL], starts[CELL], blocks = 0, end = 2 * n;
    for (int done = 0; done < n; blocks++) {
        lengths[blocks] = draw(1, n - done < 5 ? n - done : 5);
        starts[blocks] = end -= lengths[blocks] + draw(0, 1);
        for (int i = 0; i < lengths[blocks]; i++) shape->places[done++] = starts[blocks] + i;
    }
    if (is_built) MPI_Type_indexed(blocks, lengths, starts, element->type, &shape->type);
}

/* Several elements, each two strided loops. */
static void make_nested(struct shape *shape, int n, bool is_built) {
    for (int i = 0; i < n; i++) shape->places[i] = i / 4 * 8 + i / 2 % 2 * 5 + i % 2 * 2;
    shape->count = n / 4;
    if (!is_built) return;
    MPI_Datatype inner;
    MPI_Type_vector(2, 1, 2, element->type, &inner);
    MPI_Type_create_hvector(2, 1, (MPI_Aint)5 * element->extent, inner, &shape->type);
    MPI_Type_free(&inner);
}

static void make_shape(struct shape *shape, int n, bool is_plain, bool is_built) {
    int form = is_plain ? 0 : draw(0, 4), stride = form == 1 ? 2 : form == 2 ? -2 : 1;
    *shape = (struct shape){.type = element->type, .count = 1, .first = draw(0, CELL - 2 * n)};
    if (form == 3) {
        make_scattered(shape, n, is_built);
    } else if (form == 4 && n % 4 == 0) {
        make_nested(shape, n, is_built);
    } else {
        if (stride < 0) shape->first += 2 * n - 1;
        for (int i = 0; i < n; i++) shape->places[i] = i * stride;
        if (stride == 1) shape->count = n;
        if (stride != 1 && is_built) MPI_Type_vector(n, 1, stride, element->type, &shape->type);
    }
    for (int i = 0; i < n; i++) shape->places[i] += shape->first;
    if (shape->type != element->type) MPI_Type_commit(&shape->type);
}

static void free_shape(struct shape *shape) {
    if (shape->type != element->type) MPI_Type_free(&shape->type);
}

/* One of this rank's operations, until its epoch ends. */
static struct issued {
    char *operand, *result;
    int *expected;
    MPI_Request request;
    char compared[sizeof(long double)];
} issued[ISSUED_LIMIT];

static int issued_count, skew, *model;
static struct window window;
static enum mode mode;

static char *at(char *memory, int place) {
    return memory + (size_t)place * (size_t)element->extent;
}

struct operation {
    enum verb verb;
    MPI_Op op;
    int origin, target, cell, compared;
    bool has_request;
    struct shape operand, result, remote;
};

static void call(const struct operation *o, struct issued *own) {
    element->store(own->compared, o->compared);
    char *in = at(own->operand, o->operand.first), *out = at(own->result, o->result.first);
    MPI_Aint disp = window.starts[o->target] + skew +
                    (MPI_Aint)(o->cell * CELL + o->remote.first) * element->extent;
    MPI_Win win = window.win;
#define IN in, o->operand.count, o->operand.type
#define OUT out, o->result.count, o->result.type
#define REMOTE o->target, disp, o->remote.count, o->remote.type
#define EITHER(plain, with_request, ...)                                                           \
    (void)(o->has_request ? with_request(__VA_ARGS__, win, &own->request) : plain(__VA_ARGS__, win))
    switch (o->verb) {
    case PUT: EITHER(MPI_Put, MPI_Rput, IN, REMOTE); break;
    case GET: EITHER(MPI_Get_c, MPI_Rget, OUT, REMOTE); break;
    case ACCUMULATE: EITHER(MPI_Accumulate, MPI_Raccumulate, IN, REMOTE, o->op); break;
    case GET_ACCUMULATE:
        EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, IN, OUT, REMOTE, o->op);
        break;
    case FETCH_AND_OP: MPI_Fetch_and_op(in, out, element->type, o->target, disp, o->op, win); break;
    case SWAP:
        MPI_Compare_and_swap(in, own->compared, out, element->type, o->target, disp, win);
        break;
    }
}

static void check_result(struct issued *own) {
    for (int i = 0; i < CELL; i++)
        EXPECT_EQUAL(element->load(at(own->result, i)), own->expected[i]);
}

/* Each way of completing an operation early must leave its result in place. */
static void finish_early(const struct operation *o, struct issued *own, int way) {
    if (way == 0) MPI_Win_flush(o->target, window.win);
    if (way == 1) MPI_Win_flush_local(o->target, window.win);
    if (way == 2) MPI_Win_flush_all(window.win);
    if (way == 3) MPI_Win_flush_local_all(window.win);
    if (way == 4 && o->has_request) MPI_Wait(&own->request, MPI_STATUS_IGNORE);
    if (way > 4 || (way == 4 && !o->has_request)) return;
    check_result(own);
    memset(own->operand, 0x55, (size_t)CELL * (size_t)element->extent);
}

static struct issued *begin_issue(void) {
    EXPECT(issued_count < ISSUED_LIMIT);
    struct issued *own = &issued[issued_count++];
    *own = (struct issued){allocate(CELL, (size_t)element->extent),
                           allocate(CELL, (size_t)element->extent), allocate(CELL, sizeof(int)),
                           .request = MPI_REQUEST_NULL};
    for (int i = 0; i < CELL; i++) element->store(at(own->result, i), 0);
    return own;
}

static void operate(enum verb verb, MPI_Op op, int origin, int target, int cell) {
    static struct operation o;
    o = (struct operation){verb,   op,   origin,
                           target, cell, .has_request = mode > POST_START && draw(0, 1)};
    bool is_single = verb >= FETCH_AND_OP, is_mine = origin == world_rank;
    int size_class = draw(0, 2);
    int n = is_single ? 1 : size_class ? 4 * draw(1, size_class == 1 ? 10 : CELL / 8) : draw(0, 2);
    o.has_request &= !is_single;
    is_single |= n == 0;
    make_shape(&o.operand, n, is_single, is_mine);
    make_shape(&o.result, n, is_single, is_mine);
    make_shape(&o.remote, n, is_single, is_mine);
    struct issued *own = is_mine ? begin_issue() : NULL;
    for (int i = 0; i < n; i++) {
        int given = draw(0, 100),
            *value = &model[target * ELEMENTS + cell * CELL + o.remote.places[i]];
        if (own) element->store(at(own->operand, o.operand.places[i]), given);
        if (own && verb != PUT && verb != ACCUMULATE) own->expected[o.result.places[i]] = *value;
        if (verb == SWAP) o.compared = *value ^ draw(0, 1);
        if (verb != SWAP || o.compared == *value) *value = combine(op, *value, given);
    }
    int way = draw(0, 12);
    if (!own) return;
    call(&o, own);
    free_shape(&o.operand);
    free_shape(&o.result);
    free_shape(&o.remote);
    if (mode > POST_START) finish_early(&o, own, way);
}

/* One origin's accumulates keep their order. Several origins may share one commutative operation.
 */
static void work_on_cell(int target, int cell) {
    int origin = draw(0, world_size - 1), plan = draw(0, 4);
    MPI_Op op = draw_commutative_op();
    if (plan == 0) operate(PUT, MPI_REPLACE, origin, target, cell);
    for (int left = draw(1, 4); plan > 0 && left > 0; left--) {
        enum verb verb = draw(ACCUMULATE, element->is_integer ? SWAP : FETCH_AND_OP);
        MPI_Op any =
            (MPI_Op[]){op, op, MPI_REPLACE, MPI_NO_OP}[draw(0, verb == ACCUMULATE ? 2 : 3)];
        if (plan == 1)
            operate(GET, MPI_NO_OP, draw(0, world_size - 1), target, cell);
        else if (plan == 2)
            operate(ACCUMULATE, op, draw(0, world_size - 1), target, cell);
        else
            operate(verb, verb == SWAP ? MPI_REPLACE : any, origin, target, cell);
    }
}

static void run_epoch(MPI_Group everyone) {
    MPI_Win win = window.win;
    int assertion = mode != FENCE && mode != LOCK_EXCLUSIVE && !draw(0, 3) ? MPI_MODE_NOCHECK : 0;
    if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    if (mode == POST_START) MPI_Win_post(everyone, assertion, win);
    if (mode > POST_START || assertion) MPI_Barrier(WORLD);
    if (mode == POST_START) MPI_Win_start(everyone, assertion, win);
    if (mode == LOCK_ALL) MPI_Win_lock_all(assertion, win);
    bool locks_each = mode == LOCK_SHARED || mode == LOCK_EXCLUSIVE;
    int lock_type = mode == LOCK_SHARED ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
    for (int target = 0; target < world_size; target++) {
        if (locks_each) MPI_Win_lock(lock_type, target, assertion, win);
        for (int cell = 0; cell < CELLS; cell++) work_on_cell(target, cell);
        if (locks_each) MPI_Win_unlock(target, win);
    }
    if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    if (mode == LOCK_ALL) MPI_Win_unlock_all(win);
    if (mode == POST_START) {
        MPI_Win_complete(win);
        if (draw(0, 1))
            MPI_Win_wait(win);
        else
            for (int is_done = false; !is_done;) MPI_Win_test(win, &is_done);
    }
    for (; issued_count > 0; issued_count--) {
        struct issued *own = &issued[issued_count - 1];
        check_result(own);
        MPI_Wait(&own->request, MPI_STATUS_IGNORE);
        free(own->operand);
        free(own->result);
        free(own->expected);
    }
    if (mode > POST_START) MPI_Barrier(WORLD);
    for (int i = 0; i < ELEMENTS; i++)
        EXPECT_EQUAL(element->load(at(window.memory + skew, i)), model[world_rank * ELEMENTS + i]);
}

int main(void) {
    test_start();
    state = random_seed();
    MPI_Group everyone;
    MPI_Comm_group(WORLD, &everyone);
    for (int round = 0; round < KIND_COUNT * LENGTH(elements); round++) {
        element = &elements[round / KIND_COUNT];
        skew = draw(0, 3) ? 0 : draw(1, 7);
        window = window_open(round % KIND_COUNT, (MPI_Aint)ELEMENTS * element->extent + 8);
        model = allocate((size_t)world_size * ELEMENTS, sizeof *model);
        for (int i = 0; i < ELEMENTS; i++) element->store(at(window.memory + skew, i), 0);
        for (mode = 0; mode < MODE_COUNT; mode++) run_epoch(everyone);
        free(model);
        window_close(&window);
    }
    MPI_Group_free(&everyone);
    return test_finish();
}
