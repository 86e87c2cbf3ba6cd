#include "mpiexec/diagnosis/status.h"

#include "command.h"
#include "job/launch/bootstrap.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: tutti status [--all] [PID]\n"
    "Shows what each rank of a running job is doing, without stopping it. PID is the process\n"
    "number of its mpiexec or, under another launcher, of its first rank on this host. Without\n"
    "one, shows all your jobs whose mpiexec is on this host, or that another launcher runs here.\n"
    "\n"
    "  --all   give every rank its own line\n";

enum { SECONDS_TO_ANSWER = 10 };

static void print_file(int descriptor) {
    char text[4 * KIB];
    off_t at = 0;
    for (ssize_t length; (length = pread(descriptor, text, sizeof text, at)) > 0; at += length)
        fwrite(text, 1, (size_t)length, stdout);
}

/* Returns whether it is a running job of this user. */
static bool show_job(const char *name, int pid, enum report_style style) {
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(name, &address);
    int connection = must(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "open a socket");
    struct timeval patience = {.tv_sec = SECONDS_TO_ANSWER};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    int files[2] = {-1, -1};
    bool is_ours = !connect(connection, (struct sockaddr *)&address, length) &&
                   bootstrap_peer(connection) >= 0;
    bool has_answered = is_ours && bootstrap_send(connection, &(uint8_t){style}, 1, NULL) &&
                        bootstrap_receive(connection, &(char){0}, 1, files);
    bool is_silent = is_ours && !has_answered && errno == EAGAIN;
    if (is_silent)
        printf("job %d: there is no answer; it may have been stopped with SIGSTOP\n", pid);
    if (has_answered) print_file(*files);
    for (int i = 0; has_answered && i < 2; i++) close(files[i]);
    close(connection);
    return has_answered || is_silent;
}

/* Reads the names first, because each connection adds a line to the list. */
static char *list_jobs(void) {
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets) err(EXIT_FAILURE, "cannot read /proc/net/unix");
    char *names = NULL, line[256], name[64];
    size_t length;
    FILE *list = must_exist(open_memstream(&names, &length));
    /* These flags mark a socket that listens. */
    while (fgets(line, sizeof line, sockets))
        if (sscanf(line, "%*s %*s %*s 00010000 %*s %*s %*s @%63s", name) == 1 &&
            !strncmp(name, STATUS_SOCKET_PREFIX, strlen(STATUS_SOCKET_PREFIX)))
            fprintf(list, "%s ", name);
    fclose(sockets);
    fclose(list);
    return must_exist(names);
}

static int read_pid(const char *word) {
    char *end;
    long pid = strtol(word, &end, 10);
    if (*end || pid < 1 || pid > INT32_MAX)
        errx(EXIT_USAGE, "\"%s\" is not a process number", word);
    return (int)pid;
}

void status(int argc, char **argv) {
    static const struct option known[] = {
        {"all", no_argument, NULL, 'a'}, {"help", no_argument, NULL, 'h'}, {0}};
    enum report_style style = REPORT_STATUS;
    while (command_next_option(argc, argv, "", known, help) == 'a') style = REPORT_EACH_RANK;
    if (argc - optind > 1) errx(EXIT_USAGE, "give at most one job; see tutti status --help");
    int wanted = optind < argc ? read_pid(argv[optind]) : 0, shown = 0;
    char *names = list_jobs();
    for (const char *name = strtok(names, " "); name; name = strtok(NULL, " ")) {
        int pid = (int)strtol(name + strlen(STATUS_SOCKET_PREFIX), NULL, 10);
        if (!wanted || pid == wanted) shown += show_job(name, pid, style);
    }
    free(names);
    if (shown) return;
    if (wanted)
        errx(EXIT_FAILURE,
             "process %d is no running mpiexec of yours, nor the first rank here of another "
             "launcher's job",
             wanted);
    errx(EXIT_FAILURE,
         "you have no job whose mpiexec is on this host, or that another launcher runs here");
}
