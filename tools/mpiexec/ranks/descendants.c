#include "mpiexec/ranks/descendants.h"

#include "base/basics.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

void descendants_adopt(void) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

static bool has_child(idtype_t kind, pid_t pid) {
    return !waitid(kind, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
}

int descendants_list_children(bool (*is_spared)(pid_t), pid_t children[DESCENDANTS_AT_ONCE]) {
    DIR *processes = opendir("/proc");
    if (!processes) return 0;
    int count = 0;
    for (const struct dirent *entry; count < DESCENDANTS_AT_ONCE && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && has_child(P_PID, pid) && !(is_spared && is_spared(pid)))
            children[count++] = pid;
    }
    closedir(processes);
    return count;
}

static int kill_children(bool (*is_spared)(pid_t)) {
    pid_t killed[DESCENDANTS_AT_ONCE];
    int count = 0;
    for (int i = 0, found = descendants_list_children(is_spared, killed); i < found; i++)
        if (!kill(killed[i], SIGKILL)) killed[count++] = killed[i];
    for (int i = 0; i < count; i++) waitpid(killed[i], NULL, 0);
    return count;
}

/* Each generation that dies leaves the next one as our children. */
void descendants_kill(bool (*is_spared)(pid_t)) {
    while (has_child(P_ALL, 0) && kill_children(is_spared)) continue;
}
