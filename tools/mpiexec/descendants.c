#include "descendants.h"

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

static int kill_children(void) {
    DIR *processes = opendir("/proc");
    if (!processes) return 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && has_child(P_PID, pid) && !kill(pid, SIGKILL)) count++;
    }
    closedir(processes);
    return count;
}

/* Each generation that dies leaves the next one as our children. */
void descendants_kill(void) {
    for (int count; has_child(P_ALL, 0) && (count = kill_children());)
        while (count--) wait(NULL);
}
