/* Spawning copies of this program. A child's first argument names its role. */
#include "exercise.h"

#include <string.h>
#include <unistd.h>

static char *self;
static MPI_Info place = MPI_INFO_NULL;

static MPI_Comm spawn(char *role, int count, MPI_Comm comm) {
    int size;
    MPI_Comm inter;
    MPI_Comm_size(comm, &size);
    EXPECT(!MPI_Comm_spawn(self, (char *[]){role, NULL}, count, place, size - 1, comm, &inter,
                           MPI_ERRCODES_IGNORE));
    MPI_Comm_remote_size(inter, &size);
    EXPECT_EQUAL(size, count);
    return inter;
}

static void test_exercise(void) {
    MPI_Comm inter = spawn("exercise", 2, WORLD);
    exercise_all(inter, false);
    MPI_Comm_disconnect(&inter);
}

/* Two jobs that know only their parents are introduced through those. */
static void join_relatives(MPI_Comm family, MPI_Comm peers, int remote_leader, bool is_high) {
    MPI_Comm inter;
    MPI_Intercomm_create(family, 0, peers, remote_leader, 3, &inter);
    exercise_all(inter, is_high);
    MPI_Comm_disconnect(&inter);
}

static void test_third_job(void) {
    MPI_Comm first = spawn("sibling", 1, WORLD), second = spawn("stranger", 2, WORLD), family;
    MPI_Intercomm_merge(first, false, &family);
    join_relatives(family, second, 0, false);
    MPI_Comm_free(&family);
    MPI_Comm_free(&first);
    MPI_Comm_free(&second);
}

static void report_start(MPI_Comm parent, char **arguments) {
    char report[300], folder[200];
    int *app, flag;
    MPI_Errhandler handler;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &app, &flag);
    MPI_Comm_get_errhandler(parent, &handler);
    int length = snprintf(report, sizeof report, "%d %d %s", *app, handler == MPI_ERRORS_RETURN,
                          strcmp(getcwd(folder, sizeof folder), "/") ? "here" : "root");
    for (; *arguments; arguments++) length += sprintf(report + length, " [%s]", *arguments);
    MPI_Send(report, length + 1, MPI_CHAR, 0, 0, parent);
}

static void test_several_commands(void) {
    char *name = strrchr(self, '/') + 1, folders[1000];
    snprintf(folders, sizeof folders, "/nowhere:%.*s", (int)(name - self), self);
    char *commands[] = {self, "no-such-program", name};
    char **arguments[] = {(char *[]){"report", ":", "", "a b;$c", "-n", NULL}, NULL,
                          (char *[]){"report", NULL}};
    MPI_Info infos[] = {
        info_of("soft", "9:-3:-4, 0", "appnum", "40", NULL), info_of("soft", "0:2", NULL),
        info_of("path", folders, "wdir", "/", "mpi_initial_errhandler", "MPI_Errors_Return", NULL)};
    int codes[6];
    MPI_Comm inter;
    if (world_rank == 0)
        MPI_Comm_spawn_multiple(3, commands, arguments, (int[]){3, 2, 1}, infos, 0, WORLD, &inter,
                                codes);
    else
        MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, 0, WORLD, &inter, codes);
    for (int i = 0; i < LENGTH(codes); i++)
        if (i % 5)
            EXPECT_ERROR(codes[i], MPI_ERR_SPAWN, "left out");
        else
            EXPECT_EQUAL(codes[i], MPI_SUCCESS);
    const char *expected[] = {"40 0 here [:] [] [a b;$c] [-n]", "2 1 root"};
    for (int child = 0; world_rank == 0 && child < LENGTH(expected); child++) {
        char report[300];
        MPI_Recv(report, sizeof report, MPI_CHAR, child, 0, inter, MPI_STATUS_IGNORE);
        if (strcmp(report, expected[child]) != 0) FAIL("child %d says %s", child, report);
    }
    MPI_Comm_disconnect(&inter);
    for (int i = 0; i < LENGTH(infos); i++) MPI_Info_free(&infos[i]);
}

static int try_spawn(const char *command, int count, const char *key, const char *value) {
    MPI_Comm inter = WORLD;
    MPI_Info info = info_of(key, value, NULL);
    int codes[2] = {0}, error = MPI_Comm_spawn(command, NULL, count, info, 0, WORLD, &inter, codes);
    for (int i = 0; count == 2 && i < count; i++)
        EXPECT_ERROR(codes[i], MPI_ERR_SPAWN, error ? "has not started" : "left out");
    EXPECT(inter == MPI_COMM_NULL);
    MPI_Info_free(&info);
    return error;
}

static void test_failures(void) {
    errors_return();
    EXPECT_ERROR(try_spawn("no-such-program", 2, "k", "v"), MPI_ERR_SPAWN,
                 "no executable file no-such");
    EXPECT_ERROR(try_spawn(self, 2, "wdir", "/nowhere"), MPI_ERR_SPAWN,
                 "cannot enter wdir, /nowhere");
    EXPECT_ERROR(try_spawn("true", 2, "k", "v"), MPI_ERR_SPAWN, "without calling MPI_Init");
    EXPECT_ERROR(try_spawn("false", 2, "k", "v"), MPI_ERR_SPAWN, "exited with code 1");
    EXPECT_ERROR(try_spawn(self, 2, "soft", "3:9"), MPI_ERR_SPAWN, "allows no number");
    EXPECT_ERROR(try_spawn(self, 2, "soft", "1:9:0"), MPI_ERR_INFO_VALUE, "soft is");
    EXPECT_ERROR(try_spawn(self, -1, "k", "v"), MPI_ERR_ARG, "maxprocs is -1");
    EXPECT_ERROR(try_spawn(self, 1 << 30, "k", "v"), MPI_ERR_SPAWN, "at most");
    EXPECT_ERROR(try_spawn(NULL, 2, "k", "v"), MPI_ERR_ARG, "is NULL");
    EXPECT_EQUAL(try_spawn(self, 2, "soft", "0,3"), MPI_SUCCESS);
}

static void test_variables(void) {
    place = info_of("env", "TEST_ONE=a b\r\n\nTEST_TWO==\n", NULL);
    MPI_Comm inter = spawn("variables", 2, WORLD);
    MPI_Comm_disconnect(&inter);
    MPI_Info_free(&place);
    EXPECT_ERROR(try_spawn(self, 2, "env", "A=1\nB"), MPI_ERR_INFO_VALUE, "env has \"B\"");
}

static void check_variables(void) {
    EXPECT(!strcmp(getenv("TEST_ONE") ?: "", "a b") && !strcmp(getenv("TEST_TWO") ?: "", "="));
}

/* This is what clearenv leaves. */
static void test_without_environment(void) {
    char **entries = environ;
    environ = NULL;
    MPI_Comm inter = spawn("idle", 1, WORLD);
    environ = entries;
    MPI_Comm_disconnect(&inter);
}

static void be_child(MPI_Comm parent, char **arguments) {
    MPI_Comm other;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(parent, name, &(int){0});
    MPI_Comm_get_parent(&other);
    EXPECT(other == parent && !strcmp(name, "MPI_COMM_PARENT"));
    if (!strcmp(*arguments, "exercise")) exercise_all(parent, true);
    if (!strcmp(*arguments, "report")) report_start(parent, arguments + 1);
    if (!strcmp(*arguments, "variables")) check_variables();
    if (!strcmp(*arguments, "stranger")) join_relatives(WORLD, parent, 0, true);
    if (!strcmp(*arguments, "sibling")) {
        MPI_Intercomm_merge(parent, true, &other);
        join_relatives(other, MPI_COMM_NULL, 0, false);
        MPI_Comm_free(&other);
    }
    if (**arguments == 's') return; /* these finalize while they are connected */
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&other);
    EXPECT(other == MPI_COMM_NULL);
}

int main(int argc, char **argv) {
    test_start();
    self = argv[0];
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        be_child(parent, argv + 1);
        return test_finish();
    }
    bool is_far = argc > 1;
    if (is_far) place = pretend_children_are_far();
    test_exercise();
    test_third_job();
    if (!is_far) test_several_commands();
    if (!is_far) test_failures();
    if (!is_far) test_variables();
    if (!is_far) test_without_environment();
    EXPECT_EQUAL(has_network(), is_far);
    if (is_far) MPI_Info_free(&place);
    return test_finish();
}
