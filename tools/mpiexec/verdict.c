#include "verdict.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct {
    enum gravity gravity;
    int exit_code;
    char message[2 * KIB];
} verdict;

void verdict_record(enum gravity gravity, int exit_code, const char *format, ...) {
    if (gravity <= verdict.gravity) return;
    verdict.gravity = gravity;
    verdict.exit_code = exit_code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict.message, sizeof verdict.message, format, arguments);
    va_end(arguments);
}

bool verdict_is_fatal(void) { return verdict.gravity == VERDICT_FATAL; }

int verdict_announce(void) {
    if (verdict.gravity != VERDICT_NONE) warnx("%s", verdict.message);
    return verdict.exit_code;
}

const char *verdict_signal_name(int signal) {
    static char name[96];
    if (!sigabbrev_np(signal)) return strsignal(signal);
    snprintf(name, sizeof name, "SIG%s (%s)", sigabbrev_np(signal), strsignal(signal));
    return name;
}
