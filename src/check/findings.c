#include "check/findings.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/hash_table.h"
#include "check/debug_info.h"
#include "core/wait_description.h"
#include "data/gpu/device_type.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const kind_names[CHECK_KIND_COUNT] = {"types",     "buffers", "conflicts",
                                                         "buffering", "leaks",   "bounds"};
static unsigned skipped_kinds; /* as bits */

static int skip(const char *word, size_t length) {
    for (int kind = 0; kind < CHECK_KIND_COUNT; kind++) {
        if (length != strlen(kind_names[kind]) || strncasecmp(word, kind_names[kind], length) != 0)
            continue;
        skipped_kinds |= 1U << kind;
        return MPI_SUCCESS;
    }
    return error_new(MPI_ERR_ARG,
                     "TUTTI_CHECK_SKIP has \"%.*s\", but takes only: types, buffers, conflicts, "
                     "buffering, leaks, bounds",
                     (int)length, word);
}

int findings_open(void) {
    static const char gaps[] = ", \t\r\n";
    int error = MPI_SUCCESS;
    for (const char *at = settings.check_skip; !error && *(at += strspn(at, gaps));) {
        size_t length = strcspn(at, gaps);
        error = skip(at, length);
        at += length;
    }
    return error;
}

bool check_wants(enum check_kind kind) { return !(skipped_kinds >> kind & 1); }

static void *require_memory(void *allocation) {
    if (!allocation) job_fail(error_no_memory("--check"));
    return allocation;
}

void *check_allocate(size_t bytes) { return require_memory(calloc(1, bytes ?: 1)); }

static void free_object(struct object *object) { free(object); }

void *check_allocate_object(size_t bytes) {
    struct object *object = check_allocate(bytes);
    object_init(object, free_object);
    return object;
}

void *check_grow(void *array, int64_t count, size_t item_bytes) {
    if (count & (count - 1)) return array;
    return require_memory(realloc(array, (size_t)max64(2 * count, 1) * item_bytes));
}

struct phrase phrase_of_data(int64_t count, const char *type_name) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRId64 " %s%.60s", count,
             strncmp(type_name, "MPI", 3) != 0 ? "of " : "", type_name);
    return phrase;
}

struct phrase phrase_of_buffer(const struct buffer *buffer) {
    return phrase_of_data(buffer->count, datatype_label(datatype_original(buffer->type)));
}

struct phrase phrase_of_comm(const struct comm *comm) {
    struct wait_description description = {0};
    description_add_comm(&description, comm);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.80s", description.text + 1);
    return phrase;
}

struct finding_call finding_call(process_t process, const struct call_site *site,
                                 const char *format, ...) {
    struct finding_call call = {(int32_t)process, .site = *site};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call.what, sizeof call.what, format, arguments);
    va_end(arguments);
    return call;
}

/* A loop makes the same mistake again and again. */
static bool is_new(const struct finding *finding) {
    static struct hash_table reported;
    uint64_t key = hash_text(0, finding->title);
    for (const struct finding_call *call = finding->calls; call < finding->calls + 2; call++)
        key = hash_number(hash_number(key, (uint64_t)call->rank), (uint64_t)call->site.number);
    tables_lock();
    bool is_known = hash_find(&reported, key);
    if (!is_known) {
        struct hash_node *node = check_allocate(sizeof *node);
        node->key = key;
        hash_insert(&reported, node);
    }
    tables_unlock();
    return !is_known;
}

/* glibc lets a handler call exit, and then runs the remaining ones. */
static void fail_at_exit(int status, void *unused __attribute__((unused))) {
    if (status == EXIT_SUCCESS && getpid() == job.self->pid) exit(EXIT_FAILURE);
}

static void print_frame(FILE *out, const char *before, const struct call_frame *frame) {
    if (!*frame->file) return;
    struct source_line found = {frame->file, frame->line};
    if (!found.line) found = debug_info_line(frame->file, frame->address);
    if (found.line)
        fprintf(out, "%s%s:%d", before, basename(found.file), found.line);
    else
        fprintf(out, "%s%s+%#" PRIx64, before, basename(frame->file), frame->address);
}

/* Without Tutti's mpiexec, each rank speaks for itself. */
static void print(const struct finding *finding) {
    static atomic_flag will_fail;
    if (!finding->is_warning && !atomic_flag_test_and_set(&will_fail)) on_exit(fail_at_exit, NULL);
    char text[4 * KIB] = "";
    FILE *out = require_memory(fmemopen(text, sizeof text - 1, "w"));
    fprintf(out, "tutti: %s\n", finding->title);
    for (const struct finding_call *call = finding->calls; call < finding->calls + 2; call++) {
        if (!*call->what) continue;
        fprintf(out, "  %s", call->site.call);
        print_frame(out, " at ", &call->site.caller);
        print_frame(out, ", called from ", &call->site.program);
        fprintf(out, "\n    rank %d: %s\n", call->rank, call->what);
    }
    fclose(out);
    dprintf(STDERR_FILENO, "%s", text);
}

static void deliver(const struct finding *finding) {
    if (is_new(finding) && !job_report_finding(finding)) print(finding);
}

void finding_report(enum check_kind kind, const struct finding_call *first,
                    const struct finding_call *second, const char *format, ...) {
    if (!check_wants(kind)) return;
    struct finding finding = {.calls = {*first}};
    if (second) finding.calls[1] = *second;
    int used = snprintf(finding.title, sizeof finding.title, "check (%s): ", kind_names[kind]);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.title + used, sizeof finding.title - (size_t)used, format, arguments);
    va_end(arguments);
    deliver(&finding);
}

void finding_warn(enum check_kind kind, const struct finding_call *call, const char *title) {
    if (check_is_strict() || !check_wants(kind))
        return finding_report(kind, call, NULL, "%s", title);
    struct finding finding = {.is_warning = true, .calls = {*call}};
    snprintf(finding.title, sizeof finding.title, "check (%s): warning: %s", kind_names[kind],
             title);
    deliver(&finding);
}
