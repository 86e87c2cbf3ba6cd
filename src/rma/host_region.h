/* Each host has one region for a window: a count of its users, its ranks' control words, the
 * records of all the window's ranks, and then any memory that the window allocates. */
#pragma once

#include "rma/window.h"

/* What each rank tells the others of its host. Lists of these are by seat. */
struct offer {
    int64_t size, disp_unit, alignment;
    int64_t shared_offset; /* of a created window's memory, if others can map it */
    bool is_valid, wants_gaps, wants_guard, is_on_gpu;
};

/* The same on all ranks of a host. */
struct region_layout {
    int64_t bytes, alignment;
    bool has_gaps;
};

int host_region_plan(struct window *window, const struct offer *offers,
                     struct region_layout *layout);

/* One rank reserves, and all map. Mapping needs the lane locked, and also maps what the others have
 * from MPI_Alloc_mem. */
int host_region_reserve(const struct window *window, int64_t bytes, int64_t *offset);
int host_region_map(struct window *window, const struct offer *offers,
                    const struct region_layout *layout, int64_t offset, void *own_base);

/* For good, after a failure: others may have got the window, and not yet counted as its users. */
void host_region_keep(const struct window *window);

/* The last to leave releases it. */
void host_region_leave(struct window *window);
