#include "mpiexec/diagnosis/source_lines.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/hash_table.h"
#include "mpiexec/fail.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int64_t patience = (int64_t)3 * SECOND;

/* An addr2line, which answers for one file. */
static struct translator {
    struct translator *next;
    char *file;
    pid_t pid; /* 0 if it did not start */
    int line;
} * translators;

static struct wording {
    struct hash_node node;
    struct wording *next;
    char *text;
} * wordings;

static struct hash_table wordings_by_site;
static int64_t time_spent;

void make_printable(char *text, size_t capacity, bool has_lines) {
    text[capacity - 1] = '\0';
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        if ((*at < ' ' || *at == 0x7f) && !(has_lines && *at == '\n')) *at = '?';
}

/* Returns its process, or 0. */
static pid_t start_addr2line(char *file, int line) {
    char *words[] = {"addr2line", "--basenames", "-e", file, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, line, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, line, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int error = posix_spawnp(&pid, *words, &actions, NULL, words, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return error ? 0 : pid;
}

static const struct translator *translator_for(const char *file) {
    for (const struct translator *known = translators; known; known = known->next)
        if (!strcmp(known->file, file)) return known;
    struct translator *made = must_allocate(1, sizeof *made);
    *made = (struct translator){translators, must_format("%s", file), .line = -1};
    translators = made;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) return made;
    made->pid = start_addr2line(made->file, ends[1]);
    made->line = ends[0];
    close(ends[1]);
    return made;
}

/* An answer that comes too late would pass for the next one, but then there is no next question. */
static bool ask_addr2line(const struct call_frame *frame, char *answer, size_t capacity) {
    if (time_spent >= patience) return false;
    int64_t began = clock_nanoseconds();
    char question[24];
    size_t length = (size_t)snprintf(question, sizeof question, "%#" PRIx64 "\n", frame->address);
    struct pollfd line = {.fd = translator_for(frame->file)->line, .events = POLLIN};
    bool has_answered = send(line.fd, question, length, MSG_NOSIGNAL) > 0 &&
                        poll(&line, 1, (int)((patience - time_spent) / MILLISECOND) + 1) > 0 &&
                        read(line.fd, answer, capacity - 1) > 0;
    time_spent += clock_nanoseconds() - began;
    return has_answered;
}

static char *name_frame(const struct call_frame *frame) {
    const char *file = basename(frame->file);
    if (frame->line) return must_format("%s:%d", file, frame->line);
    char answer[KIB] = "";
    const char *colon = ask_addr2line(frame, answer, sizeof answer) ? strrchr(answer, ':') : NULL;
    if (colon && colon[1] >= '1' && colon[1] <= '9')
        return must_format("%.*s", (int)(colon + 1 - answer + (int)strspn(colon + 1, "0123456789")),
                           answer);
    if (*frame->function) return must_format("%s in %s", frame->function, file);
    return must_format("%s+%#" PRIx64, file, frame->address);
}

static char *name_site(const struct call_site *site) {
    char *caller = name_frame(&site->caller);
    if (!*site->program.file) return caller;
    char *program = name_frame(&site->program);
    char *text = must_format("%s, called from %s", caller, program);
    free(caller);
    free(program);
    return text;
}

/* Ends its texts too. */
static uint64_t hash_frame(uint64_t hash, struct call_frame *frame) {
    frame->file[sizeof frame->file - 1] = frame->function[sizeof frame->function - 1] = '\0';
    hash = hash_number(hash_text(hash, frame->file), frame->address);
    return hash_number(hash, (uint64_t)frame->line);
}

const char *source_line_of(const struct call_site *given) {
    if (!*given->caller.file) return "";
    struct call_site site = *given;
    uint64_t key = hash_frame(hash_frame(0, &site.caller), &site.program);
    struct wording *wording = (struct wording *)hash_find(&wordings_by_site, key);
    if (wording) return wording->text;
    wording = must_allocate(1, sizeof *wording);
    *wording = (struct wording){{.key = key}, wordings, name_site(&site)};
    make_printable(wording->text, strlen(wording->text) + 1, false);
    hash_insert(&wordings_by_site, &wording->node);
    wordings = wording;
    return wording->text;
}

void source_lines_forget(void) {
    for (struct wording *wording; (wording = wordings); free(wording)) {
        wordings = wording->next;
        hash_remove(&wordings_by_site, &wording->node);
        free(wording->text);
    }
    for (struct translator *translator; (translator = translators); free(translator)) {
        translators = translator->next;
        /* The agent's loop may have reaped it, and then its number is another's. */
        if (translator->pid && !waitpid(translator->pid, NULL, WNOHANG) &&
            !kill(translator->pid, SIGKILL))
            waitpid(translator->pid, NULL, 0);
        close(translator->line);
        free(translator->file);
    }
    time_spent = 0;
}
