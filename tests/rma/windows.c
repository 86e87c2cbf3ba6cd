#include "rma/windows.h"

#include <string.h>

enum { LARGE_ENOUGH_TO_SHARE = 1 << 16 };

bool is_one_host(void) {
    MPI_Comm host;
    int size;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    return size == world_size;
}

static bool uses_alloc_mem(enum kind kind) {
    return kind == ON_ALLOC_MEM || (kind == ON_BOTH && world_rank % 2 == 0);
}

/* Windows start a little way into their MPI_Alloc_mem block. */
static char *get_memory(enum kind kind, MPI_Aint bytes) {
    if (!uses_alloc_mem(kind)) return allocate((size_t)bytes, 1);
    char *block;
    MPI_Alloc_mem(bytes + LARGE_ENOUGH_TO_SHARE, MPI_INFO_NULL, &block);
    return block + 4096 + 64;
}

struct window window_open(enum kind kind, MPI_Aint bytes) {
    struct window made = {.kind = kind, .starts = allocate((size_t)world_size, sizeof(MPI_Aint))};
    MPI_Info info;
    MPI_Aint start = 0;
    MPI_Info_create(&info);
    if (kind == ALLOCATED_COARSE) MPI_Info_set(info, "mpi_accumulate_granularity", "4096");
    if (kind >= ON_ALLOC_MEM) made.memory = get_memory(kind, bytes);
    if (kind == SHARED && is_one_host()) {
        MPI_Win_allocate_shared(bytes, 1, info, WORLD, &made.memory, &made.win);
    } else if (kind <= SHARED) {
        MPI_Win_allocate(bytes, 1, info, WORLD, &made.memory, &made.win);
    } else if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(info, WORLD, &made.win);
        MPI_Win_attach(made.win, made.memory + bytes / 2, bytes - bytes / 2);
        MPI_Win_attach(made.win, made.memory, bytes / 2);
        MPI_Get_address(made.memory, &start);
    } else {
        MPI_Win_create(made.memory, bytes, 1, info, WORLD, &made.win);
    }
    MPI_Info_free(&info);
    memset(made.memory, 0, (size_t)bytes);
    MPI_Allgather(&start, 1, MPI_AINT, made.starts, 1, MPI_AINT, WORLD);
    return made;
}

void window_close(struct window *window) {
    MPI_Win_free(&window->win);
    EXPECT(window->win == MPI_WIN_NULL);
    if (uses_alloc_mem(window->kind))
        MPI_Free_mem(window->memory - 4096 - 64);
    else if (window->kind >= ON_ALLOC_MEM)
        free(window->memory);
    free(window->starts);
}
