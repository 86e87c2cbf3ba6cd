/* A forked child has a snapshot of the memory that MPI gave its parent, as it has of malloc's. Only
 * a shared window stays shared, and it outlasts the parent's use of it. */
#include "support/check.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KIB = 1024, MIB = KIB * KIB };
enum source { ALLOC_MEM, ALLOC_MEM_IN_WINDOW, WIN_ALLOCATE, WIN_ALLOCATE_SHARED, SOURCE_COUNT };

struct block {
    enum source source;
    char *start;
    MPI_Win window;
};

static struct block block_take(enum source source, int bytes) {
    struct block block = {source, NULL, MPI_WIN_NULL};
    if (source == WIN_ALLOCATE)
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &block.start, &block.window);
    else if (source == WIN_ALLOCATE_SHARED)
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &block.start, &block.window);
    else
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block.start);
    if (source == ALLOC_MEM_IN_WINDOW)
        MPI_Win_create(block.start, bytes, 1, MPI_INFO_NULL, WORLD, &block.window);
    return block;
}

static void block_free(struct block block) {
    if (block.window != MPI_WIN_NULL) MPI_Win_free(&block.window);
    if (block.source < WIN_ALLOCATE) MPI_Free_mem(block.start);
}

/* A few short stretches, so that most pages of a large block stay untouched. */
static void scribble(char *memory, char *reference, int bytes, uint64_t *random) {
    for (int stretch = 0; stretch < 6; stretch++) {
        int start = stretch ? random_between(random, 0, bytes - 1) : bytes - 1;
        int end = start + random_between(random, 1, 9000);
        for (int i = start; i < end && i < bytes; i++)
            memory[i] = reference[i] = (char)random_between(random, 1, 127);
    }
}

/* Only what was written is compared: new memory may hold anything. */
static void expect_written(const char *memory, const char *reference, int bytes) {
    for (int i = 0; i < bytes; i++)
        if (reference[i]) EXPECT_EQUAL(memory[i], reference[i]);
}

static void expect_success(pid_t child) {
    int status;
    EXPECT_EQUAL(waitpid(child, &status, 0), child);
    EXPECT_EQUAL(status, 0);
}

static void test_child_reads_later(enum source source, int bytes, uint64_t *random) {
    struct block block = block_take(source, bytes);
    char *reference = allocate(bytes, 1);
    int go[2];
    scribble(block.start, reference, bytes, random);
    EXPECT(!pipe(go));
    pid_t child = fork();
    if (!child) {
        EXPECT_EQUAL(read(go[0], &(char){0}, 1), 1);
        if (source == WIN_ALLOCATE_SHARED) reference[bytes - 1] = -1;
        expect_written(block.start, reference, bytes);
        _exit(0);
    }
    block.start[bytes - 1] = -1;
    block_free(block);
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(write(go[1], "", 1), 1);
    expect_success(child);
    close(go[0]), close(go[1]);
    free(reference);
}

static void test_child_writes(enum source source, int bytes, uint64_t *random) {
    struct block block = block_take(source, bytes);
    char *reference = allocate(bytes, 1);
    scribble(block.start, reference, bytes, random);
    pid_t child = fork();
    if (!child) {
        memset(block.start, -1, bytes);
        pid_t grandchild = fork();
        if (!grandchild) _exit(block.start[bytes - 1] != -1);
        expect_success(grandchild);
        if (source == ALLOC_MEM) MPI_Free_mem(block.start);
        _exit(0);
    }
    expect_success(child);
    if (source == WIN_ALLOCATE_SHARED) memset(reference, -1, bytes);
    expect_written(block.start, reference, bytes);
    block_free(block);
    free(reference);
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static long faults_of_fork(const char *one) {
    long before = page_faults();
    pid_t child = fork();
    if (!child) _exit(*one != 1);
    expect_success(child);
    return page_faults() - before;
}

/* A copy would take a fault for each page, even of huge ones. */
static void test_only_what_is_needed_is_copied(void) {
    long without = faults_of_fork("\1");
    struct block block = block_take(ALLOC_MEM, 1024 * MIB);
    block.start[500 * MIB] = 1;
    EXPECT(faults_of_fork(&block.start[500 * MIB]) - without < 500);
    memset(block.start, 1, 64 * MIB);
    EXPECT_EQUAL(system("true"), 0);
    long before = page_faults();
    EXPECT_EQUAL(system("true"), 0);
    EXPECT(page_faults() - before < 32);
    block_free(block);
}

int main(void) {
    test_start();
    uint64_t random = random_seed() + world_rank;
    const int sizes[] = {100, 16 * KIB, 16 * KIB + 1, 3 * MIB + 5};
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        for (int i = 0; i < LENGTH(sizes); i++) {
            test_child_reads_later(source, sizes[i], &random);
            test_child_writes(source, sizes[i], &random);
        }
    test_only_what_is_needed_is_copied();
    return test_finish();
}
