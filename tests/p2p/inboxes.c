/* Among many ranks, pairs that talk little take little memory. Their messages stay whole and in
 * order when a pair moves to a ring, because it is busy or because the inbox is full. */
#include "support/check.h"

#include <string.h>
#include <unistd.h>

enum { LONGEST = 40000, MOST_MESSAGES = 48, MOST_BYTES_FOR_A_PAIR = 4096 };

static long kibibytes(const char *path, const char *label) {
    FILE *file = fopen(path, "r");
    EXPECT(file);
    long found = -1, sum;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (!strncmp(line, label, strlen(label))) found = strtol(line + strlen(label), NULL, 10);
    fclose(file);
    EXPECT(found >= 0);
    MPI_Allreduce(&found, &sum, 1, MPI_LONG, MPI_SUM, WORLD);
    return sum;
}

static long shared_kibibytes(void) {
    MPI_Barrier(WORLD);
    return kibibytes("/proc/self/smaps_rollup", "Pss_Shmem:");
}

/* A team would run MPI_Alltoall. */
static void test_all_pairs(void) {
    enum { COUNT = 16, ROUNDS = 3 };
    int *out = allocate(world_size, COUNT * sizeof(int)),
        *in = allocate(world_size, COUNT * sizeof(int));
    int *counts = allocate(world_size, sizeof(int)), *places = allocate(world_size, sizeof(int));
    for (int rank = 0; rank < world_size; rank++) counts[rank] = COUNT, places[rank] = rank * COUNT;
    long before = shared_kibibytes();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < world_size * COUNT; i++) out[i] = round + 10 * (world_rank + 5000 * i);
        MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
        for (int i = 0; i < world_size * COUNT; i++)
            EXPECT_EQUAL(in[i], round + 10 * (i / COUNT + 5000 * (world_rank * COUNT + i % COUNT)));
    }
    long for_a_pair = (shared_kibibytes() - before) * 1024 / world_size / world_size;
    if (for_a_pair > MOST_BYTES_FOR_A_PAIR) FAIL("a pair takes %ld bytes", for_a_pair);
    free(out), free(in), free(counts), free(places);
}

/* Both ends of a pair draw the same messages. */
static uint64_t pair_seed(int round, int from, int to) {
    return random_seed() + (((uint64_t)round * world_size + from) * world_size + to) * 7919;
}

static int draw_count(uint64_t *random) {
    return random_between(random, 0, 15) ? random_between(random, 0, 2) : MOST_MESSAGES;
}

static int draw_message(uint64_t *random, unsigned char *data) {
    static const int longest[] = {0, 40, 41, 200, 200, 3000, 16384, LONGEST};
    int bytes = random_between(random, 0, longest[random_between(random, 0, LENGTH(longest) - 1)]);
    uint64_t first = random_next(random);
    for (int i = 0; i < bytes; i++) data[i] = (unsigned char)(first + i + (i >> 8));
    return bytes;
}

static int start_sends(int round, int to, MPI_Request *requests, unsigned char **buffers) {
    static unsigned char data[LONGEST];
    uint64_t random = pair_seed(round, world_rank, to);
    int count = draw_count(&random);
    for (int i = 0; i < count; i++) {
        int bytes = draw_message(&random, data);
        buffers[i] = memcpy(allocate(bytes, 1), data, bytes);
        (bytes % 8 == 7 ? MPI_Issend : MPI_Isend)(buffers[i], bytes, MPI_BYTE, to, i, WORLD,
                                                  &requests[i]);
    }
    return count;
}

static void receive_from(int round, int from) {
    static unsigned char expected[LONGEST], data[LONGEST];
    uint64_t random = pair_seed(round, from, world_rank);
    for (int i = 0, count = draw_count(&random); i < count; i++) {
        MPI_Status status;
        int bytes = draw_message(&random, expected), received;
        MPI_Recv(data, LONGEST, MPI_BYTE, from, MPI_ANY_TAG, WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &received);
        EXPECT(status.MPI_TAG == i && received == bytes && !memcmp(data, expected, bytes));
    }
}

/* Some ranks come late, so that their inboxes fill. */
static void test_random_traffic(int round) {
    MPI_Request *requests = allocate(world_size, MOST_MESSAGES * sizeof(MPI_Request));
    unsigned char **buffers = allocate(world_size, MOST_MESSAGES * sizeof *buffers);
    int count = 0;
    if (world_rank % 8 == round) usleep(100000);
    for (int to = 0; to < world_size; to++)
        count += start_sends(round, to, requests + count, buffers + count);
    for (int from = 0; from < world_size; from++) receive_from(round, from);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    while (count--) free(buffers[count]);
    free(requests), free(buffers);
    MPI_Barrier(WORLD);
}

int main(void) {
    test_start();
    test_all_pairs();
    for (int round = 0; round < 4; round++) test_random_traffic(round);
    return test_finish();
}
