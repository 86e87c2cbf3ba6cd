#include "mpiexec/agents/command.h"

#include "mpiexec/agents/agent.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Killing srun while it starts or ends a step leaves Slurm waiting for it, and the node with it. */
enum { MOST_SAID = 600, SECONDS_TO_TERMINATE = 3, SECONDS_TO_KILL = 6 };

static struct command *commands;

void command_note_said(struct command *command, const char *text, size_t length) {
    bytes_add(&command->said, text, length);
    if (command->said.length > MOST_SAID)
        bytes_drop_first(&command->said, command->said.length - MOST_SAID);
}

static void hear_errors(void *subject) {
    struct command *command = subject;
    char text[64 * KIB];
    ssize_t length = read(command->errors, text, sizeof text);
    if (length > 0)
        command_note_said(command, text, (size_t)length);
    else if (length == 0 || errno != EAGAIN)
        events_close(&command->errors);
}

char *command_what_it_said(struct command *command) {
    if (command->errors >= 0) hear_errors(command);
    char *text = must_allocate(command->said.length + 1, 1), *end = text;
    for (size_t i = 0; i < command->said.length; i++) {
        if ((unsigned char)command->said.data[i] > ' ')
            *end++ = command->said.data[i];
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    }
    if (end > text && end[-1] == ' ') end[-1] = '\0';
    return text;
}

static _Noreturn void become_command(char *const *words, const int streams[3], pid_t parent) {
    sigset_t none;
    sigemptyset(&none);
    setsid();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent) _exit(EXIT_FAILURE);
    for (int i = 0; i < 3; i++) dup2(streams[i], i);
    /* A batch system signals this too, and the far ranks need it while they finish. */
    for (int number = 1; number < SIGSYS; number++)
        if (signal_ends_job(number)) signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv("/bin/sh", words);
    _exit(EXIT_CANNOT_RUN);
}

struct command *command_start(char *text, char *const *words, bool joins_output,
                              void (*prepare)(void)) {
    int input[2], output[2] = {-1, -1}, errors[2];
    must(pipe2(input, O_CLOEXEC) | pipe2(errors, O_CLOEXEC), "open a pipe");
    if (!joins_output) must(pipe2(output, O_CLOEXEC), "open a pipe");
    int far_ends[] = {input[0], joins_output ? errors[1] : output[1], errors[1]};
    pid_t parent = getpid(), pid = must(fork(), "start an agent");
    if (!pid && prepare) prepare();
    if (!pid) become_command(words, far_ends, parent);
    for (int i = 0; i < 3 - joins_output; i++) close(far_ends[i]);
    struct command *command = must_allocate(1, sizeof *command);
    *command = (struct command){commands, text, pid, input[1], output[0], .errors = errors[0]};
    fcntl(command->errors, F_SETFL, O_NONBLOCK);
    events_watch(command->errors, EPOLLIN, hear_errors, command);
    return commands = command;
}

void command_kill(struct command *command) {
    events_close(&command->errors);
    if (!command->pid) return;
    kill(command->pid, SIGKILL); /* which may not have made its group yet */
    kill(-command->pid, SIGKILL);
}

void commands_count_second(void) {
    for (struct command *command = commands; command; command = command->next) {
        if (!command->pid || command->user_count) continue;
        if (command->idle_seconds == SECONDS_TO_TERMINATE) kill(command->pid, SIGTERM);
        if (command->idle_seconds++ == SECONDS_TO_KILL) command_kill(command);
    }
}

struct command *commands_find(pid_t pid) {
    struct command *command = commands;
    while (command && command->pid != pid) command = command->next;
    return command;
}

bool commands_are_over(void) {
    for (const struct command *command = commands; command; command = command->next)
        if (command->pid) return false;
    return true;
}
