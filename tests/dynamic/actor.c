/* One side of two jobs, for jobs.py. The arguments are how it meets the other (serve, call, join or
 * spawn, and a word for that), and then what it does. */
#include "exercise.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static char port[MPI_MAX_PORT_NAME];

static bool is(const char *word, const char *other) { return !strcmp(word, other); }

static MPI_Comm meet(char **argv) {
    MPI_Comm inter;
    if (is(argv[1], "serve")) {
        if (world_rank == 0 && !*port) {
            MPI_Open_port(MPI_INFO_NULL, port);
            MPI_Publish_name(argv[2], MPI_INFO_NULL, port);
            dprintf(STDOUT_FILENO, "ready\n");
        }
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
    } else if (is(argv[1], "call")) {
        MPI_Lookup_name(argv[2], MPI_INFO_NULL, port);
        MPI_Comm_connect(port, MPI_INFO_NULL, world_size - 1, WORLD, &inter);
    } else if (is(argv[1], "join")) {
        MPI_Comm_join((int)strtol(argv[2], NULL, 10), &inter);
    } else if (is(argv[1], "spawn")) {
        const char *key = *argv[2] ? getenv("TEST_KEY") ?: "host" : "unused";
        MPI_Info info = info_of(key, *argv[2] ? argv[2] : "-", NULL);
        MPI_Comm_spawn(argv[0], (char *[]){"child", "", argv[4], NULL}, 2, info, 0, WORLD, &inter,
                       MPI_ERRCODES_IGNORE);
        MPI_Info_free(&info);
    } else {
        MPI_Comm_get_parent(&inter);
    }
    return inter;
}

static void print_universe_size(void) {
    int *size;
    MPI_Comm_get_attr(WORLD, MPI_UNIVERSE_SIZE, &size, &(int){0});
    if (world_rank == 0) printf("%d ", *size);
}

int main(int argc, char **argv) {
    EXPECT(argc > 3);
    test_start();
    const char *deed = argv[3];
    MPI_Comm inter = meet(argv);
    if (is(deed, "die-at-once")) raise(SIGKILL);
    if (is(deed, "twice")) {
        exercise_messages(inter);
        MPI_Comm_disconnect(&inter);
        inter = meet(argv);
    }
    if (is(deed, "twice") || is(deed, "work"))
        exercise_all(inter, is(argv[1], "call") || is(argv[1], "child"));
    else
        exercise_messages(inter);
    if (is(deed, "die")) raise(SIGKILL);
    if (is(deed, "wait") || is(deed, "wait-any"))
        MPI_Recv(NULL, 0, MPI_INT, is(deed, "wait") ? 0 : MPI_ANY_SOURCE, 0, inter,
                 MPI_STATUS_IGNORE);
    for (int flag = 0; is(deed, "poll") && !flag;)
        MPI_Iprobe(0, 0, inter, &flag, MPI_STATUS_IGNORE);
    if (!is(deed, "leave")) MPI_Comm_disconnect(&inter);
    if (is(deed, "abort")) MPI_Abort(WORLD, 7);
    if (is(deed, "count")) print_universe_size();
    if (world_rank == 0) printf("%s %s\n", argv[1], has_network() ? "far" : "near");
    if (world_rank == 0 && is(argv[1], "serve")) MPI_Unpublish_name(argv[2], MPI_INFO_NULL, port);
    return test_finish();
}
