#include "mpiexec/diagnosis/source_lines.h"

#include "base/clock.h"
#include "mpiexec/fail.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct place {
    struct place *next;
    struct call_site site;
    char text[160];
};

static struct place *places;
static int64_t deadline;

/* Returns its process, or 0. */
static pid_t start_addr2line(const struct call_site *site, int output) {
    char address[24];
    snprintf(address, sizeof address, "%#" PRIx64, site->address);
    char *words[] = {"addr2line", "--basenames", "-e", (char *)site->file, address, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int error = posix_spawnp(&pid, *words, &actions, NULL, words, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return error ? 0 : pid;
}

static bool look_up(struct place *place) {
    int ends[2], patience = (int)((deadline - clock_nanoseconds()) / MILLISECOND);
    if (patience <= 0 || pipe2(ends, O_CLOEXEC)) return false;
    pid_t pid = start_addr2line(&place->site, ends[1]);
    close(ends[1]);
    bool has_spoken = poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, patience) > 0 &&
                      read(ends[0], place->text, sizeof place->text - 1) > 0;
    close(ends[0]);
    if (pid && !kill(pid, SIGKILL)) waitpid(pid, NULL, 0);
    const char *colon = has_spoken ? strrchr(place->text, ':') : NULL;
    if (!colon || colon[1] < '1' || colon[1] > '9') return false;
    place->text[(size_t)(colon + 1 - place->text) + strspn(colon + 1, "0123456789")] = '\0';
    return true;
}

const char *source_line_of(const struct call_site *site) {
    if (!*site->file) return "";
    for (const struct place *place = places; place; place = place->next)
        if (place->site.address == site->address && !strcmp(place->site.file, site->file))
            return place->text;
    if (!places) deadline = clock_nanoseconds() + SECOND;
    struct place *place = must_allocate(1, sizeof *place);
    *place = (struct place){places, .site = *site};
    places = place;
    if (!look_up(place))
        snprintf(place->text, sizeof place->text, "%.128s+%#" PRIx64, basename(site->file),
                 site->address);
    return place->text;
}

void source_lines_forget(void) {
    for (struct place *place; (place = places); free(place)) places = place->next;
}
