/* Performance variables. Each is the sum of one word for each lane, which the library keeps up to
 * date whether or not a tool is watching. */
#pragma once

#include "coll/call.h"
#include "tool/catalog.h"
#include "tool/tool.h"

struct pvar {
    struct entry entry;
    int class;
    const void *first_word;
    size_t stride;    /* from one lane's word to the next */
    bool is_indirect; /* the word points to the real one, once MPI has started */
};

/* Both are set by pvars_define, which does nothing the second time. */
extern struct pvar pvars[];
extern int pvar_count;
void pvars_define(void);

int pvar_find(const char *name, int class, int *index);

/* The index of the variable that counts the algorithm's runs of the collective. */
int pvar_for_algorithm(enum coll_kind kind, int algorithm);

/* A level is continuous and read-only. All others only rise, and a handle counts from its start. */
static inline bool pvar_is_level(const struct pvar *pvar) {
    return pvar->class == MPI_T_PVAR_CLASS_LEVEL;
}

/* Takes no lock, so any thread, event callback or signal handler may call it. */
uint64_t pvar_sum(const struct pvar *pvar);
