/* Some networks' libraries take over signals such as SIGSEGV and SIGINT as they load, and some
 * start threads that would take the program's. Open them between these two calls. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct saved_signals {
    struct sigaction actions[NSIG];
    bool is_known[NSIG];
    sigset_t mask;
};

static inline void signals_save_and_block(struct saved_signals *saved) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved->mask);
    for (int i = 1; i < NSIG; i++) saved->is_known[i] = !sigaction(i, NULL, &saved->actions[i]);
}

static inline void signals_restore(const struct saved_signals *saved) {
    for (int i = 1; i < NSIG; i++)
        if (saved->is_known[i]) sigaction(i, &saved->actions[i], NULL);
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
}
