/* Ranks that come late to their session, or leave it without their exit handlers, for
 * departures.py. The first argument picks a scene. Ranks signal to each other outside MPI, by files
 * in the current folder. */
#include "open.h"

#include <string.h>
#include <unistd.h>

enum { EAGER = 100000, LARGE = 1 << 20, MESSAGES = 24, LATENESS = 300000 };

static int rank;
static char **words;
static MPI_Session session;
static char data[MESSAGES][LARGE];

static bool has_word(const char *word) {
    for (char **at = words; *at; at++)
        if (!strcmp(*at, word)) return true;
    return false;
}

static void raise_flag(const char *name) { fclose(fopen(name, "w")); }

static void await_flag(const char *name) {
    while (access(name, F_OK)) usleep(5000);
}

static MPI_Comm open_first(int count) {
    session = open_session(NULL);
    MPI_Group all = group_of(session, "mpi://WORLD"), some;
    MPI_Group_range_incl(all, 1, (int[][3]){{0, count - 1, 1}}, &some);
    MPI_Group_free(&all);
    return comm_of(some, "first");
}

/* Rank 0 is the job that accepts. */
static MPI_Comm connect_jobs(void) {
    session = open_session(NULL);
    MPI_Comm self = comm_of(group_of(session, "mpi://SELF"), "self"), both, merged;
    char port[MPI_MAX_PORT_NAME] = "";
    rank = has_word("connect");
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        EXPECT(!symlink(port, "port"));
        raise_flag("open");
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, self, &both);
        MPI_Close_port(port);
    } else {
        await_flag("open");
        EXPECT(readlink("port", port, sizeof port - 1) > 0);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, self, &both);
    }
    MPI_Intercomm_merge(both, rank, &merged);
    MPI_Comm_free(&both);
    MPI_Comm_free(&self);
    return merged;
}

static void close_with(MPI_Comm comm) {
    (has_word("disconnect") ? MPI_Comm_disconnect : MPI_Comm_free)(&comm);
    MPI_Session_finalize(&session);
}

static void leave(void) {
    if (has_word("exec")) execlp("true", "true", NULL);
    if (has_word("_exit")) _exit(0);
    if (has_word("wait")) await_flag("done");
}

static void send_one(const char *message, int bytes, MPI_Comm comm) {
    MPI_Request request;
    if (!has_word("freed")) {
        (has_word("buffered") ? MPI_Bsend : MPI_Send)(message, bytes, MPI_BYTE, 1, 0, comm);
        return;
    }
    MPI_Isend(message, bytes, MPI_BYTE, 1, 0, comm, &request);
    MPI_Request_free(&request);
}

/* Rank 0 is through long before rank 1. */
static void sender_leaves(void) {
    MPI_Comm comm = has_word("accept") || has_word("connect") ? connect_jobs() : open_first(2);
    int bytes = has_word("large") ? LARGE : EAGER;
    MPI_Barrier(comm);
    if (has_word("buffered")) MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 1) usleep(LATENESS);
    for (int i = 0; i < MESSAGES; i++) {
        memset(data[i], i + 1, (size_t)bytes);
        if (rank == 0) {
            send_one(data[i], bytes, comm);
            continue;
        }
        usleep(2000);
        MPI_Recv(memset(data[MESSAGES - 1], 0, (size_t)bytes), bytes, MPI_BYTE, 0, 0, comm,
                 MPI_STATUS_IGNORE);
        EXPECT(data[MESSAGES - 1][0] == i + 1);
        EXPECT(!memcmp(data[MESSAGES - 1], data[MESSAGES - 1] + 1, (size_t)bytes - 1));
    }
    if (rank == 1) raise_flag("done");
    close_with(comm);
    if (rank == 0) leave();
    if (rank == 0) return;
    /* The other's end is no fault, whenever this rank comes to notice it. */
    session = open_session(NULL);
    comm = comm_of(group_of(session, "mpi://SELF"), "after");
    for (int i = 0, flag; i < 600; i++, usleep(1000))
        MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, MPI_STATUS_IGNORE);
    close_with(comm);
    puts("received");
}

/* The receiver fetches a message while its ring to the sender is full, so its reply has to wait. */
static void receiver_leaves(void) {
    MPI_Comm comm = open_first(2);
    MPI_Request request;
    int flag = true;
    if (rank == 0) {
        MPI_Isend(data, LARGE, MPI_BYTE, 1, 0, comm, &request);
        raise_flag("offered");
        await_flag("full");
        usleep(LATENESS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (; flag; MPI_Iprobe(1, 1, comm, &flag, MPI_STATUS_IGNORE))
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE);
        close_with(comm);
        puts("sent");
        return;
    }
    await_flag("offered");
    while (flag) {
        MPI_Isend(NULL, 0, MPI_BYTE, 0, 1, comm, &request);
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    raise_flag("full");
    MPI_Recv(data, LARGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    close_with(comm);
    leave();
}

/* Rank 1 is done first, and stays outside MPI until rank 0 has finalized. */
static void peer_is_outside(void) {
    MPI_Comm comm = open_first(2);
    if (rank == 0) MPI_Send(data, LARGE, MPI_BYTE, 1, 0, comm);
    if (rank == 1) MPI_Recv(data, LARGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    for (int flag; rank == 0 && !has_word("disconnect") && access("outside", F_OK); usleep(1000))
        MPI_Iprobe(1, 0, comm, &flag, MPI_STATUS_IGNORE); /* a freed one may synchronize */
    (has_word("disconnect") ? MPI_Comm_disconnect : MPI_Comm_free)(&comm);
    if (rank == 0) await_flag("outside");
    if (rank == 0 || !has_word("disconnect")) MPI_Session_finalize(&session);
    raise_flag(rank == 0 ? "done" : "outside");
    await_flag("done");
    if (session != MPI_SESSION_NULL) MPI_Session_finalize(&session);
}

/* The launcher may no longer be listening by the second session. */
static void abort_later(void) {
    close_with(open_first(2));
    MPI_Comm comm = open_first(2);
    if (rank == 1) MPI_Abort(comm, 7);
    MPI_Barrier(comm);
    puts("survived");
}

/* Rank 0 cancels a send that rank 1 has never looked at, and never will. */
static void cancel_late(void) {
    MPI_Comm comm = open_first(2);
    MPI_Request request;
    MPI_Status status;
    int is_cancelled;
    if (rank == 0) MPI_Issend(NULL, 0, MPI_BYTE, 1, 0, comm, &request);
    MPI_Barrier(comm);
    for (int flag; rank == 0 && access("outside", F_OK); usleep(1000))
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    if (rank == 0) {
        usleep(LATENESS);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        EXPECT(is_cancelled);
    }
    close_with(comm);
    raise_flag("outside");
    if (rank == 1) leave();
}

/* Rank 2 makes its first call when the others have a result, and are waiting for its address. */
static void late_rank(void) {
    if (rank == 2) await_flag("summed");
    if (rank == 2) usleep(LATENESS);
    if (rank < 2) {
        MPI_Comm pair = open_first(2);
        expect_sums(pair, 1);
        close_with(pair);
        raise_flag("summed");
    }
    MPI_Comm all = open_first(3);
    expect_sums(all, 2);
    close_with(all);
}

/* Some ranks may keep to sessions while the others call MPI_Init. */
static void beside_world(void) {
    if (rank != 1) MPI_Init(NULL, NULL);
    MPI_Comm all = open_first(3);
    expect_sums(all, 3);
    close_with(all);
    if (rank != 1) MPI_Finalize();
}

static void leave_unneeded(void) {
    if (has_word("after_world")) MPI_Finalize();
    if (!has_word("unused")) session = open_session(NULL);
    if (!has_word("unused") && !has_word("left_open")) MPI_Session_finalize(&session);
    _exit(0);
}

/* Rank 2 leaves. Rank 1 polls in every way, gives up, and sends to rank 0's wildcard. */
static void poller(void) {
    if (has_word("after_world")) MPI_Init(NULL, NULL);
    if (rank == 2) leave_unneeded();
    if (has_word("after_world")) MPI_Finalize();
    MPI_Comm pair = open_first(2);
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, pair, &request);
    for (int i = 0, flag, index; rank == 1 && i < 150; i++, usleep(10000)) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, pair, &flag, MPI_STATUS_IGNORE);
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE);
        MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
    }
    if (rank == 1) MPI_Cancel(&request);
    if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, pair);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    close_with(pair);
}

/* Rank 1 leaves, and rank 0 waits for anyone in their pair, while rank 2 runs on for ever. */
static void deserted_wildcard(void) {
    while (rank == 2) pause();
    MPI_Comm pair = open_first(2);
    if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, pair, MPI_STATUS_IGNORE);
    close_with(pair);
    leave();
}

int main(int argc, char **argv) {
#define SCENE(name)                                                                                \
    { #name, name }
    const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {SCENE(sender_leaves), SCENE(receiver_leaves), SCENE(peer_is_outside),
                  SCENE(late_rank),     SCENE(abort_later),     SCENE(cancel_late),
                  SCENE(beside_world),  SCENE(poller),          SCENE(deserted_wildcard)};
    EXPECT(argc >= 2);
    words = argv + 2;
    const char *number = getenv("TUTTI_RANK") ?: getenv("PMI_RANK") ?: getenv("PMIX_RANK");
    rank = (int)strtol(number ?: "0", NULL, 10);
    for (int i = 0; i < LENGTH(scenes); i++)
        if (!strcmp(scenes[i].name, argv[1])) {
            scenes[i].run();
            return 0;
        }
    FAIL("there is no scene %s", argv[1]);
}
