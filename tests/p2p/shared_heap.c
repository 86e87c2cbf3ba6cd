/* Under --shared-heap, malloc and its kin keep their promises, and fork its own. */
#include "support/check.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { BLOCKS = 12, STEPS = 400 };

static struct block {
    unsigned char *start;
    size_t bytes;
    unsigned char value;
} blocks[BLOCKS];

static void expect_filled(const unsigned char *start, size_t bytes, unsigned char value) {
    EXPECT(!bytes || (*start == value && !memcmp(start, start + 1, bytes - 1)));
}

static void replace(struct block *block, uint64_t *random) {
    size_t bytes = (size_t)random_between(random, 1, 6000000) >> random_between(random, 0, 7);
    size_t alignment = (size_t)8 << random_between(random, 0, 14);
    int way = random_between(random, 0, 4);
    expect_filled(block->start, block->bytes, block->value);
    if (way) free(block->start);
    switch (way) {
    case 0:
        block->start = realloc(block->start, bytes + 1);
        expect_filled(block->start, bytes < block->bytes ? bytes : block->bytes, block->value);
        break;
    case 1: block->start = malloc(bytes); break;
    case 2: expect_filled(block->start = calloc(bytes, 1), bytes, 0); break;
    case 3: block->start = memalign(alignment, bytes); break;
    default: EXPECT(!posix_memalign((void **)&block->start, alignment, bytes));
    }
    EXPECT(malloc_usable_size(block->start) >= bytes &&
           (way < 3 || (uintptr_t)block->start % alignment == 0));
    *block = (struct block){block->start, bytes, (unsigned char)random_between(random, 1, 255)};
    memset(block->start, block->value, bytes);
}

static void churn(int steps, uint64_t *random) {
    while (steps--) replace(&blocks[random_between(random, 0, BLOCKS - 1)], random);
}

/* A window can be reached by loads and stores only if its memory is shared. */
static void expect_shared(void) {
    char *memory = allocate(1, 1 << 20), *theirs;
    MPI_Win window;
    MPI_Aint bytes;
    *memory = (char)(world_rank + 1);
    MPI_Win_create(memory, 1 << 20, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_shared_query(window, !world_rank, &bytes, &(int){0}, &theirs);
    EXPECT(bytes == 1 << 20 && *theirs == !world_rank + 1);
    MPI_Win_free(&window);
    free(memory);
}

/* As a library might, before MPI has registered any handler. */
static void use_heap_in_child(void) {
    for (struct block *block = blocks; block < blocks + BLOCKS; block++)
        memset(block->start, ++block->value, block->bytes);
}

static void fork_on_shared_stack(void) {
    ucontext_t fibre;
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20};
    makecontext(&fibre, (void (*)(void))fork, 0);
    setcontext(&fibre);
}

int main(int argc, char **argv) {
    (void)argv;
    EXPECT(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
    free(allocate(1, 1));
    EXPECT(strstr(dlerror(), "no_such_symbol"));
    pthread_atfork(NULL, NULL, use_heap_in_child);
    uint64_t random = random_seed();
    churn(2 * BLOCKS, &random);
    test_start();
    if (argc > 1) fork_on_shared_stack();
    expect_shared();
    churn(STEPS / 2, &random);
    pid_t child = fork();
    random += !child;
    churn(STEPS / 4, &random);
    if (!child) _exit(0);
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    int outcome = test_finish();
    churn(STEPS / 4, &random);
    return outcome;
}
