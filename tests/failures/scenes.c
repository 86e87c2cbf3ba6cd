/* What each call does about a rank that has died. The argument names a scene, for four ranks. */
#include "support/check.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { VICTIM = 1, LONG = 1 << 18 };

static int data[LONG];
static char *program;

#define EXPECT_DEATH(call) EXPECT_ERROR(call, MPIX_ERR_PROC_FAILED, "has died")
#define EXPECT_PENDING(call) EXPECT_ERROR(call, MPIX_ERR_PROC_FAILED_PENDING, "rank 1 of the job")
#define EXPECT_REVOKED(call) EXPECT_ERROR(call, MPIX_ERR_REVOKED, "has been revoked")

/* A barrier that no later death can make fail. */
static void meet(MPI_Comm comm) { EXPECT(!MPIX_Comm_agree(comm, &(int){1})); }

static void lose(int rank, MPI_Comm comm) {
    meet(comm);
    if (world_rank == rank) raise(SIGKILL);
}

static int wait_for(MPI_Request *request) { return MPI_Wait(request, MPI_STATUS_IGNORE); }

static int poll_for(MPI_Request *request) {
    int error = MPI_SUCCESS;
    for (int is_done = false; !error && !is_done;)
        error = MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
    return error;
}

static int receive_one(int source, int tag, MPI_Comm comm) {
    return MPI_Recv(data, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
}

static void expect_members(MPI_Group group, int count, const int *expected) {
    MPI_Group world, wanted;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, count, expected, &wanted);
    int comparison;
    MPI_Group_compare(group, wanted, &comparison);
    EXPECT_EQUAL(comparison, MPI_IDENT);
    MPI_Group_free(&wanted);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
}

static void expect_sum(MPI_Comm comm, int expected) {
    for (int i = 0, sum; i < 8; i++) {
        EXPECT(!MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, comm));
        EXPECT_EQUAL(sum, expected);
    }
}

static void messages(void) {
    MPI_Request offer, posted, freed;
    if (world_rank != VICTIM) {
        MPI_Issend(data, LONG, MPI_INT, VICTIM, 0, WORLD, &offer);
        MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 1, WORLD, &posted);
        MPI_Issend(NULL, 0, MPI_INT, VICTIM, 0, WORLD, &freed);
        MPI_Request_free(&freed);
    } else {
        MPI_Issend(data, LONG, MPI_INT, 0, 2, WORLD, &offer);
    }
    lose(VICTIM, WORLD);
    EXPECT_DEATH(wait_for(&offer));
    EXPECT_DEATH(poll_for(&posted));
    EXPECT(offer == MPI_REQUEST_NULL && posted == MPI_REQUEST_NULL);
    EXPECT_DEATH(MPI_Recv(data, LONG, MPI_INT, VICTIM, 2, WORLD, MPI_STATUS_IGNORE));
    for (int i = 0; i < 300; i++) EXPECT_DEATH(MPI_Send(data, 1, MPI_INT, VICTIM, 0, WORLD));
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    EXPECT(!MPI_Bsend(data, LONG, MPI_INT, VICTIM, 0, WORLD));
    EXPECT(!MPI_Buffer_detach(&(void *){0}, &(int){0}));
    EXPECT_DEATH(MPI_Probe(VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
    EXPECT_DEATH(MPI_Iprobe(VICTIM, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE));

    MPI_Request requests[2];
    MPI_Status statuses[2];
    EXPECT(!MPI_Isend(&world_rank, 1, MPI_INT, VICTIM, 3, WORLD, &requests[0]));
    EXPECT(!MPI_Isend(&world_rank, 1, MPI_INT, (int[]){2, 0, 3, 0}[world_rank], 3, WORLD,
                      &requests[1]));
    EXPECT_EQUAL(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    EXPECT_DEATH(statuses[0].MPI_ERROR);
    EXPECT(!statuses[1].MPI_ERROR && !receive_one((int[]){3, 0, 0, 2}[world_rank], 3, WORLD));
    EXPECT_EQUAL(*data, ((int[]){3, 0, 0, 2}[world_rank]));
}

static void await_file(const char *name) {
    while (access(name, F_OK)) usleep(1000);
}

/* On one host, what a rank sent before its death is not lost. */
static void last_words(void) {
    meet(WORLD);
    for (int i = 0; world_rank == VICTIM && i < 200; i++) MPI_Send(&i, 1, MPI_INT, 0, 0, WORLD);
    if (world_rank == VICTIM) raise(SIGKILL);
    if (world_rank == 2) {
        EXPECT_DEATH(receive_one(VICTIM, 0, WORLD));
        EXPECT(!symlink(".", "go"));
    }
    if (world_rank != 0) return;
    await_file("go");
    EXPECT_DEATH(receive_one(VICTIM, 1, WORLD));
    for (int i = 0; i < 200; i++) EXPECT(!receive_one(VICTIM, 0, WORLD) && *data == i);
}

static void expect_pending_in_every_call(MPI_Request request) {
    MPI_Request requests[] = {MPI_REQUEST_NULL, request};
    MPI_Status statuses[2];
    int index = -1, count = 0, flag = true;
    EXPECT_PENDING(wait_for(&requests[1]));
    EXPECT_PENDING(poll_for(&requests[1]));
    EXPECT_PENDING(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(index, 1);
    EXPECT_EQUAL(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    EXPECT_PENDING(statuses[1].MPI_ERROR);
    EXPECT_EQUAL(MPI_Waitsome(2, requests, &count, &index, statuses), MPI_ERR_IN_STATUS);
    EXPECT_PENDING(statuses[0].MPI_ERROR);
    EXPECT_EQUAL(MPI_Testall(2, requests, &flag, statuses), MPI_ERR_IN_STATUS);
    EXPECT_PENDING(statuses[1].MPI_ERROR);
    EXPECT(count == 1 && index == 1 && !flag && requests[1] == request);
}

static void wildcards(void) {
    MPI_Request request;
    int value = -1, acknowledged;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    lose(VICTIM, WORLD);
    expect_pending_in_every_call(request);
    EXPECT_DEATH(receive_one(MPI_ANY_SOURCE, 1, WORLD));
    EXPECT_DEATH(MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE));
    EXPECT_DEATH(MPI_Sendrecv_replace(data, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_ANY_SOURCE, 1, WORLD,
                                      MPI_STATUS_IGNORE));
    MPIX_Comm_ack_failed(WORLD, world_size, &acknowledged);
    EXPECT_EQUAL(acknowledged, 1);
    meet(WORLD);
    MPI_Send(&world_rank, 1, MPI_INT, (int[]){2, 0, 3, 0}[world_rank], 0, WORLD);
    EXPECT(!wait_for(&request) && value == ((int[]){3, 0, 0, 2}[world_rank]));
}

static void collectives(void) {
    MPI_Comm young, living, made;
    MPI_Request persistent, started;
    MPI_Comm_dup(WORLD, &young);
    MPI_Comm_split(WORLD, world_rank == VICTIM, 0, &living);
    expect_sum(WORLD, 6);
    MPI_Allreduce_init(MPI_IN_PLACE, data, LONG, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL,
                       &persistent);
    EXPECT(!MPI_Start(&persistent) && !wait_for(&persistent));
    lose(VICTIM, WORLD);
    EXPECT_DEATH(MPI_Barrier(WORLD));
    EXPECT_DEATH(MPI_Bcast(data, 1, MPI_INT, 0, WORLD));
    EXPECT(!MPI_Start(&persistent));
    EXPECT_DEATH(wait_for(&persistent));
    EXPECT(!MPI_Iallreduce(MPI_IN_PLACE, data, LONG, MPI_INT, MPI_MAX, young, &started));
    EXPECT_DEATH(poll_for(&started));
    EXPECT_DEATH(MPI_Comm_split(WORLD, 0, 0, &made));
    expect_sum(living, 5);

    MPI_Group group;
    MPI_Comm_group(living, &group);
    EXPECT(!MPI_Comm_create_group(WORLD, group, 0, &made));
    expect_sum(made, 5);
    EXPECT(!MPI_Comm_free(&made) && !MPI_Comm_free(&living) && !MPI_Comm_free(&young));
    EXPECT(!MPI_Request_free(&persistent) && !MPI_Group_free(&group));
}

/* With no revocation, ranks that wait only for the living must still hear of the death. */
static void creation(void) {
    MPI_Comm half, made;
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    MPI_Comm_split(WORLD, world_rank / 2, 0, &half);
    lose(0, WORLD);
    EXPECT_DEATH(MPI_Comm_create_group(WORLD, world, 0, &made));
    EXPECT_DEATH(MPI_Intercomm_create(half, 1, WORLD, world_rank < 2 ? 3 : 1, 0, &made));
    EXPECT_DEATH(MPI_Comm_dup(WORLD, &made));
    MPI_Group_free(&world);
    MPI_Comm_free(&half);
}

/* Rank 0 has heard of the death, and so stays away from the split that the others wait in. */
static void shunned_split(void) {
    MPI_Comm made;
    lose(VICTIM, WORLD);
    if (world_rank == 0) EXPECT_DEATH(receive_one(VICTIM, 0, WORLD));
    if (world_rank != 0) EXPECT_DEATH(MPI_Comm_split(WORLD, 0, 0, &made));
    EXPECT_ERROR(MPIX_Comm_agree(WORLD, &(int){1}), MPIX_ERR_PROC_FAILED, "1 of the members");
}

static void revocation(void) {
    MPI_Comm comm, shrunk;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int flag, next = (world_rank + 1) % world_size;
    MPI_Comm_dup(WORLD, &comm);
    expect_sum(comm, world_size * (world_size - 1) / 2);
    MPI_Issend(data, LONG, MPI_INT, next, 0, comm, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
    MPI_Send_init(NULL, 0, MPI_INT, next, 1, comm, &requests[2]);
    MPI_Send(NULL, 0, MPI_INT, next, 2, comm);
    EXPECT(!MPIX_Comm_is_revoked(comm, &flag) && !flag);
    meet(comm);
    if (world_rank == world_size - 1) EXPECT(!MPIX_Comm_revoke(comm));
    EXPECT_REVOKED(MPI_Barrier(comm));
    EXPECT(!MPIX_Comm_is_revoked(comm, &flag) && flag && !MPI_Start(&requests[2]));
    EXPECT_EQUAL(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; i++) EXPECT_REVOKED(statuses[i].MPI_ERROR);
    EXPECT_REVOKED(MPI_Send(NULL, 0, MPI_INT, next, 0, comm));
    EXPECT_REVOKED(receive_one(MPI_ANY_SOURCE, 2, comm));
    EXPECT_REVOKED(MPI_Iprobe(MPI_ANY_SOURCE, 2, comm, &flag, MPI_STATUS_IGNORE));
    EXPECT_REVOKED(MPI_Bcast(data, 1, MPI_INT, 0, comm));
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    EXPECT_REVOKED(MPI_Comm_create_group(comm, group, 0, &shrunk));
    MPI_Group_free(&group);
    flag = ~(1 << world_rank);
    EXPECT(!MPIX_Comm_agree(comm, &flag) && flag == -(1 << world_size));
    EXPECT(!MPIX_Comm_shrink(comm, &shrunk));
    expect_sum(shrunk, world_size * (world_size - 1) / 2);
    expect_sum(WORLD, world_size * (world_size - 1) / 2);
    EXPECT(!MPI_Request_free(&requests[2]) && !MPI_Comm_free(&comm) && !MPI_Comm_free(&shrunk));
}

static void acknowledging(void) {
    MPI_Group group;
    int flag = ~(1 << world_rank), count;
    lose(3, WORLD);
    EXPECT_ERROR(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED, "acknowledged only 0");
    EXPECT_EQUAL(flag, ~7);
    if (world_rank != 2) MPIX_Comm_failure_ack(WORLD);
    EXPECT_ERROR(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED, "acknowledged only 0");
    MPIX_Comm_failure_ack(WORLD);
    lose(0, WORLD);
    EXPECT_ERROR(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED, "acknowledged only 1");
    MPIX_Comm_get_failed(WORLD, &group);
    expect_members(group, 2, (int[]){3, 0});
    MPIX_Comm_failure_get_acked(WORLD, &group);
    expect_members(group, 1, (int[]){3});
    EXPECT(!MPIX_Comm_ack_failed(WORLD, 0, &count) && count == 1);
    EXPECT(!MPIX_Comm_ack_failed(WORLD, 9, &count) && count == 2);
    EXPECT_ERROR(MPIX_Comm_ack_failed(WORLD, -1, &count), MPI_ERR_ARG, "num_to_ack is -1");
    meet(WORLD);
}

static void two_groups(void) {
    MPI_Comm half, inter, shrunk;
    MPI_Group group;
    int is_odd = world_rank % 2, flag = ~(1 << world_rank);
    MPI_Comm_split(WORLD, is_odd, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !is_odd, 0, &inter);
    lose(0, WORLD);
    EXPECT_DEATH(MPI_Barrier(inter));
    EXPECT_ERROR(MPIX_Comm_agree(inter, &flag), MPIX_ERR_PROC_FAILED, "1 of the members");
    EXPECT_EQUAL(flag, is_odd ? ~4 : ~10);
    EXPECT(!MPIX_Comm_shrink(inter, &shrunk));
    MPI_Comm_remote_group(shrunk, &group);
    expect_members(group, is_odd ? 1 : 2, is_odd ? (int[]){2} : (int[]){1, 3});
    expect_sum(shrunk, is_odd ? 2 : 4);
    EXPECT(!MPI_Comm_free(&shrunk) && !MPI_Comm_free(&inter) && !MPI_Comm_free(&half));
}

static MPI_Win open_window(void) {
    MPI_Win window;
    int *base;
    MPI_Win_allocate(sizeof data, sizeof *data, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    return window;
}

static void windows(void) {
    MPI_Win locked = open_window(), fenced = open_window(), posted = open_window(),
            watched = open_window();
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    if (world_rank == VICTIM) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, locked);
    MPI_Win_lock_all(0, watched);
    lose(VICTIM, WORLD);
    int error = MPI_SUCCESS;
    while (!error)
        error = MPI_Get(data, 1, MPI_INT, VICTIM, 0, 1, MPI_INT, watched)
                    ?: MPI_Win_flush(VICTIM, watched);
    EXPECT_DEATH(error);
    EXPECT_DEATH(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, locked));
    EXPECT_DEATH(MPI_Win_fence(0, fenced));
    EXPECT(!MPI_Win_post(world, 0, posted));
    EXPECT_DEATH(MPI_Win_start(world, 0, posted));
    EXPECT_DEATH(MPI_Win_wait(posted));
    EXPECT(!MPI_Win_free(&locked) && !MPI_Win_free(&fenced));
    EXPECT(!MPI_Win_free(&posted) && !MPI_Win_free(&watched));
    EXPECT_DEATH(MPI_Win_create(data, sizeof data, 1, MPI_INFO_NULL, WORLD, &locked));
    MPI_Group_free(&world);
}

/* A rank that has seen an error goes straight to its recovery, past the calls that others make. */
static void skipped_windows(void) {
    MPI_Win window = open_window(), unmade;
    MPI_Comm shrunk;
    int flag = ~(1 << world_rank);
    meet(WORLD);
    if (world_rank == 2) {
        EXPECT(!MPIX_Comm_revoke(WORLD));
    } else {
        EXPECT(!MPI_Win_free(&window));
        EXPECT_REVOKED(MPI_Win_create(data, sizeof data, 1, MPI_INFO_NULL, WORLD, &unmade));
    }
    EXPECT(!MPIX_Comm_agree(WORLD, &flag) && flag == ~15);
    if (world_rank == 2) EXPECT(!MPI_Win_free(&window));
    lose(VICTIM, WORLD);
    EXPECT(!MPIX_Comm_shrink(WORLD, &shrunk));
    expect_sum(shrunk, 5);
    MPI_Comm_free(&shrunk);
}

/* Rank 3 stays outside MPI until rank 2 has its memory back, and so has not heard of the death. */
static void late_put(void) {
    MPI_Win window;
    int *memory;
    MPI_Alloc_mem(sizeof data, MPI_INFO_NULL, &memory);
    memset(memory, 0, sizeof data);
    MPI_Win_create(memory, sizeof data, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window);
    meet(WORLD);
    if (world_rank == 3) {
        EXPECT(!symlink(".", "away"));
        await_file("freed");
        MPI_Put(&world_rank, 1, MPI_INT, 2, 0, 1, MPI_INT, window);
    } else {
        await_file("away");
        if (world_rank == VICTIM) raise(SIGKILL);
    }
    EXPECT_DEATH(receive_one(VICTIM, 0, WORLD));
    EXPECT(!MPI_Win_free(&window));
    if (world_rank == 2) EXPECT(!symlink(".", "freed"));
    MPIX_Comm_failure_ack(WORLD);
    meet(WORLD);
    EXPECT_EQUAL(*memory, 0);
    MPI_Free_mem(memory);
}

static void die(int signal __attribute__((unused))) { raise(SIGKILL); }

/* The victim dies within the call that reads this buffer, once it is so many ints in. */
static int *lay_trap(int reach) {
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * sizeof data, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && !mprotect(pages + sizeof data, (size_t)page, PROT_NONE));
    signal(SIGSEGV, die);
    return (int *)(pages + sizeof data) - reach;
}

static void torn_message(void) {
    enum { EAGER = 6000 };
    meet(WORLD);
    if (world_rank == VICTIM) MPI_Send(lay_trap(EAGER - 1), EAGER, MPI_INT, 0, 0, WORLD);
    EXPECT_DEATH(MPI_Recv(data, EAGER, MPI_INT, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
}

static void torn_collective(void) {
    expect_sum(WORLD, 6);
    meet(WORLD);
    const void *input = world_rank == VICTIM ? lay_trap(LONG - 1) : MPI_IN_PLACE;
    EXPECT_DEATH(MPI_Allreduce(input, data, LONG, MPI_INT, MPI_MAX, WORLD));
}

static void torn_accumulate(void) {
    MPI_Win window = open_window();
    int target = world_rank & 2; /* on the same host */
    MPI_Win_lock_all(0, window);
    meet(WORLD);
    if (world_rank == VICTIM)
        MPI_Accumulate(lay_trap(50), 100, MPI_INT, target, 0, 100, MPI_INT, MPI_SUM, window);
    EXPECT_DEATH(receive_one(VICTIM, 0, WORLD));
    EXPECT(!MPI_Accumulate(data, 100, MPI_INT, target, 0, 100, MPI_INT, MPI_SUM, window));
    EXPECT_DEATH(MPI_Win_unlock_all(window));
    EXPECT(!MPI_Win_free(&window));
}

static void files(void) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    EXPECT(!MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file));
    lose(0, WORLD);
    EXPECT_DEATH(MPI_File_write_at_all(file, 0, data, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(!MPI_File_write_at(file, 0, data, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_DEATH(MPI_File_set_size(file, 0));
    EXPECT_DEATH(MPI_File_close(&file));
    EXPECT(access("data", F_OK));
    EXPECT_DEATH(MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file));
}

static void *recover_in_thread(void *comm) {
    MPI_Comm shrunk;
    EXPECT_DEATH(MPI_Barrier(*(MPI_Comm *)comm));
    EXPECT(!MPIX_Comm_shrink(*(MPI_Comm *)comm, &shrunk));
    expect_sum(shrunk, 5);
    EXPECT(!MPI_Comm_free(&shrunk) && !MPI_Comm_free(comm));
    return NULL;
}

static void threads(void) {
    MPI_Comm comms[3];
    pthread_t workers[3];
    for (int i = 0; i < 3; i++) MPI_Comm_dup(WORLD, &comms[i]);
    if (world_rank == VICTIM) return lose(VICTIM, WORLD);
    for (int i = 0; i < 3; i++) pthread_create(&workers[i], NULL, recover_in_thread, &comms[i]);
    lose(VICTIM, WORLD);
    for (int i = 0; i < 3; i++) pthread_join(workers[i], NULL);
}

/* The two jobs have no board in common. */
static void join_other_job(MPI_Comm inter, bool is_new) {
    MPI_Comm whole, shrunk;
    int rank, flag;
    EXPECT(!MPI_Intercomm_merge(inter, is_new, &whole));
    MPI_Comm_set_errhandler(whole, MPI_ERRORS_RETURN);
    MPI_Comm_rank(whole, &rank);
    if (is_new) MPIX_Comm_revoke(whole);
    EXPECT_REVOKED(MPI_Barrier(whole));
    flag = ~(1 << rank);
    EXPECT(!MPIX_Comm_agree(whole, &flag) && flag == ~15 && !MPIX_Comm_shrink(whole, &shrunk));
    expect_sum(shrunk, 5);
    EXPECT(!MPI_Comm_free(&shrunk) && !MPI_Comm_free(&whole) && !MPI_Comm_disconnect(&inter));
}

static void replacement(void) {
    MPI_Comm survivors, inter;
    MPI_Comm_get_parent(&inter);
    if (inter != MPI_COMM_NULL) return join_other_job(inter, true);
    lose(VICTIM, WORLD);
    EXPECT(!MPIX_Comm_shrink(WORLD, &survivors));
    EXPECT(!MPI_Comm_spawn(program, (char *[]){"replacement", NULL}, 1, MPI_INFO_NULL, 0, survivors,
                           &inter, MPI_ERRCODES_IGNORE));
    join_other_job(inter, false);
    MPI_Comm_free(&survivors);
}

/* Longer than mpiexec takes to find a deadlock. */
static void dawdle(void) { usleep(1800 * 1000); }

/* The others sleep in three kinds of wait, and no packet ends any of them. */
static void late_death(void) {
    MPI_Comm half;
    MPI_Comm_split(WORLD, world_rank / 2, 0, &half);
    meet(WORLD);
    if (world_rank == 0) {
        dawdle();
        raise(SIGKILL);
    }
    if (world_rank == 1) EXPECT_DEATH(MPI_Barrier(half));
    if (world_rank == 2) EXPECT_DEATH(receive_one(MPI_ANY_SOURCE, 0, WORLD));
    EXPECT_ERROR(MPIX_Comm_agree(WORLD, &(int){1}), MPIX_ERR_PROC_FAILED, "1 of the members");
    MPI_Comm_free(&half);
}

static void late_revocation(void) {
    lose(VICTIM, WORLD);
    if (world_rank == 3) {
        dawdle();
        MPIX_Comm_revoke(WORLD);
    }
    EXPECT_REVOKED(receive_one(world_rank ? 0 : 2, 0, WORLD));
}

static void deadlock(void) {
    lose(VICTIM, WORLD);
    EXPECT_DEATH(MPI_Ssend(NULL, 0, MPI_INT, VICTIM, 0, WORLD));
    receive_one((int[]){2, 0, 3, 0}[world_rank], 7, WORLD);
}

static void missing_vote(void) {
    lose(VICTIM, WORLD);
    if (world_rank == 3) receive_one(2, 7, WORLD);
    MPIX_Comm_agree(WORLD, &(int){1});
}

static void fatal(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    lose(VICTIM, WORLD);
    MPI_Barrier(WORLD);
}

static void exiting(void) {
    if (world_rank == VICTIM) _Exit(3);
    EXPECT_DEATH(MPI_Barrier(WORLD));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"messages", messages},
                  {"last_words", last_words},
                  {"wildcards", wildcards},
                  {"collectives", collectives},
                  {"creation", creation},
                  {"shunned_split", shunned_split},
                  {"revocation", revocation},
                  {"acknowledging", acknowledging},
                  {"two_groups", two_groups},
                  {"windows", windows},
                  {"skipped_windows", skipped_windows},
                  {"late_put", late_put},
                  {"files", files},
                  {"torn_message", torn_message},
                  {"torn_collective", torn_collective},
                  {"torn_accumulate", torn_accumulate},
                  {"threads", threads},
                  {"late_death", late_death},
                  {"late_revocation", late_revocation},
                  {"deadlock", deadlock},
                  {"missing_vote", missing_vote},
                  {"fatal", fatal},
                  {"exiting", exiting},
                  {"replacement", replacement}};
    program = *argv;
    int scene = 0;
    while (strcmp(scenes[scene].name, argv[1]) != 0) EXPECT(++scene < LENGTH(scenes));
    MPI_Init_thread(&argc, &argv,
                    scenes[scene].play == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &(int){0});
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
    errors_return();
    scenes[scene].play();
    EXPECT(!test_finish());
    puts("done");
    return 0;
}
