/* A schedule is one rank's part in a collective. An algorithm writes its steps down in order, as if
 * each were a blocking call. Sealing then finds which steps must really wait for which, from the
 * bytes that they read and write, so whatever can overlap does. A schedule holds no addresses and
 * no MPI objects: any number of calls can share it. */
#pragma once

#include "base/object.h"
#include "coll/call.h"
#include "coll/schedule/region.h"

enum step_kind {
    STEP_SEND,    /* `input` goes to `peer` */
    STEP_RECEIVE, /* `output` comes from `peer` */
    STEP_COPY,    /* output = input */
    STEP_REDUCE,  /* output = input op operand */
    STEP_TEAM,    /* a team's collective from `input` to `output` */
    STEP_FENCE,   /* later steps wait for all earlier ones */
};

/* The team of the hosts' first ranks, which is UCC's: see offload/offload.h. */
enum { TIER_OFFLOAD = -1 };

struct team_call {
    enum coll_kind kind;
    int tier; /* which of the rank's teams */
    int size, root;
};

enum { EDGE_NONE = -1 };

/* An entry in a list of steps. */
struct edge {
    int step, next;
};

struct step {
    enum step_kind kind;
    struct region output, input, operand;
    union {
        struct {
            int peer;
            int ordinal; /* a pair's nth send matches its nth receive, whenever they are posted */
        };
        struct team_call team;
    };
    int dependency_count;
    int dependents; /* the first edge of the steps that wait for this one */
};

struct schedule {
    struct object object;
    struct step *steps;
    struct edge *edges;
    int step_count, edge_count, team_step_count;
    int64_t scratch_bytes;
    bool out_of_memory; /* builders carry on, and sealing reports it */
};

int schedule_create(struct schedule **schedule);

/* Ends the building. Releases the schedule on failure. */
int schedule_seal(struct schedule *schedule);

/* Steps that would move no bytes are left out. */
void schedule_send(struct schedule *schedule, int peer, struct region data);
void schedule_receive(struct schedule *schedule, int peer, struct region data);
void schedule_copy(struct schedule *schedule, struct region to, struct region from);
void schedule_reduce(struct schedule *schedule, struct region result, struct region left,
                     struct region right);
void schedule_team(struct schedule *schedule, struct team_call call, struct region output,
                   struct region input);
void schedule_fence(struct schedule *schedule);

struct region schedule_scratch(struct schedule *schedule, int64_t bytes);

/* Returns `array` with room after its `count` elements, or else sets out_of_memory. */
void *schedule_grow(struct schedule *schedule, void *array, int count, size_t element_size);
