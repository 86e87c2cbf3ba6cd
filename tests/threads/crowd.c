#include "threads/crowd.h"

#include <pthread.h>

static pthread_barrier_t barrier;
static void (*shared_work)(int thread);

void test_start_at(int thread_level) {
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    EXPECT_EQUAL(provided, thread_level);
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
}

void crowd_meet(void) { pthread_barrier_wait(&barrier); }

static void *run(void *number) {
    crowd_meet();
    shared_work((int)(intptr_t)number);
    return NULL;
}

void crowd_run(int count, void (*work)(int thread)) {
    pthread_t *threads = allocate(count, sizeof *threads);
    shared_work = work;
    pthread_barrier_init(&barrier, NULL, count);
    for (intptr_t i = 0; i < count; i++) EXPECT(!pthread_create(&threads[i], NULL, run, (void *)i));
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
    free(threads);
}

void duplicate_world(MPI_Comm comms[], int count) {
    for (int i = 0; i < count; i++) MPI_Comm_dup(WORLD, &comms[i]);
}

void free_comms(MPI_Comm comms[], int count) {
    for (int i = 0; i < count; i++) MPI_Comm_free(&comms[i]);
}
