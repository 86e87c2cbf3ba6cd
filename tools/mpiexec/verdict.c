#include "mpiexec/verdict.h"

#include "mpiexec/agents/agent.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct {
    enum gravity gravity;
    int exit_code;
    char message[2 * KIB];
    char *explanation;
} verdict;

static void tell_root(enum gravity gravity, int exit_code, const char *text) {
    struct bytes finding = {0};
    bytes_add_number(&finding, (int32_t)gravity);
    bytes_add_number(&finding, exit_code);
    bytes_add_text(&finding, tree_own_host());
    bytes_add_text(&finding, text);
    tree_send_up(message_with((struct message){.kind = MESSAGE_VERDICT}, finding));
    bytes_free(&finding);
}

void verdict_record(enum gravity gravity, int exit_code, const char *format, ...) {
    if (gravity <= verdict.gravity) return;
    char text[sizeof verdict.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (tree_own_host()) tell_root(gravity, exit_code, text);
    size_t used = strlen(verdict.message);
    if (verdict.gravity == VERDICT_INTERRUPTED) {
        snprintf(verdict.message + used, sizeof verdict.message - used, "; then %.1500s", text);
    } else if (verdict.gravity != VERDICT_DEATH || gravity != VERDICT_FATAL) {
        memcpy(verdict.message, text, sizeof text);
        verdict.exit_code = exit_code;
    }
    verdict.gravity = gravity;
    if (gravity == VERDICT_DEATH && tree_is_root() && !verdict_signal()) verdict_escalate();
}

enum gravity verdict_gravity(void) { return verdict.gravity; }

int verdict_signal(void) {
    int signal = verdict.exit_code - EXIT_SIGNAL_BASE;
    return signal_ends_job(signal) ? signal : 0;
}

void verdict_escalate(void) {
    if (verdict.gravity >= VERDICT_DEATH) verdict.gravity = VERDICT_FATAL;
}

void verdict_explain(char *lines) { verdict.explanation = lines; }

bool verdict_take(const struct message *message) {
    struct reader reader = reader_of(message);
    enum gravity gravity = (enum gravity)reader_number(&reader, VERDICT_WARNING, VERDICT_FATAL);
    int exit_code = reader_number(&reader, 0, UINT8_MAX);
    const char *host = reader_text(&reader), *text = reader_text(&reader);
    reader.has_failed |=
        gravity == VERDICT_INTERRUPTED && !signal_ends_job(exit_code - EXIT_SIGNAL_BASE);
    if (!reader.has_failed) verdict_record(gravity, exit_code, "on %s: %s", host, text);
    return !reader.has_failed;
}

bool verdict_is_fatal(void) { return verdict.gravity == VERDICT_FATAL; }

char *verdict_text(void) {
    return must_format("%s%s%s", verdict.message, verdict.explanation ? "\n" : "",
                       verdict.explanation ?: "");
}

int verdict_announce(void) {
    if (verdict.gravity != VERDICT_NONE) warnx("%s", verdict.message);
    if (verdict.explanation) fputs(verdict.explanation, stderr);
    return verdict.exit_code;
}

/* glibc has these names only from 2.32 on. */
const char *verdict_signal_name(int signal) {
#define N(name) [name] = #name
    static const char *const names[] = {
        N(SIGHUP),  N(SIGINT),    N(SIGQUIT), N(SIGILL),  N(SIGTRAP), N(SIGABRT), N(SIGBUS),
        N(SIGFPE),  N(SIGKILL),   N(SIGUSR1), N(SIGSEGV), N(SIGUSR2), N(SIGPIPE), N(SIGALRM),
        N(SIGTERM), N(SIGCONT),   N(SIGSTOP), N(SIGTSTP), N(SIGTTIN), N(SIGTTOU), N(SIGXCPU),
        N(SIGXFSZ), N(SIGVTALRM), N(SIGPROF), N(SIGIO),   N(SIGPWR),  N(SIGSYS)};
#undef N
    static char name[96];
    if ((size_t)signal >= ARRAY_LENGTH(names) || !names[signal]) return strsignal(signal);
    snprintf(name, sizeof name, "%s (%s)", names[signal], strsignal(signal));
    return name;
}
