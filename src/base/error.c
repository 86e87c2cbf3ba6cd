#include "base/error.h"

#include "base/lock.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/* A code is its class plus a multiple of CLASS_LIMIT, so any rank can tell its class. The program
 * may keep it for ever, so it is not used twice. Each class has a few codes between the tool
 * interface's and MPI_ERR_LASTCODE, where the program's own begin, and 8 million far above those.
 * MPICH's ABI turns the far ones into numbers below its own MPI_ERR_LASTCODE. */
enum {
    CLASS_LIMIT = 128,
    FIRST_CODE = 2048,
    FIRST_FAR_CODE = (1 << 30) + (1 << 15),
    RECORD_COUNT = 112,
};

static struct record {
    int code;
    char message[MPI_MAX_ERROR_STRING];
} records[RECORD_COUNT];

static bool is_predefined(int code) {
    return (code >= MPI_SUCCESS && code <= MPI_ERR_ABI) ||
           (code >= MPIX_ERR_PROC_FAILED && code <= MPIX_ERR_REVOKED) ||
           (code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC) ||
           code == MPI_ERR_LASTCODE;
}

static bool is_recorded(int code) {
    return (code >= FIRST_CODE && code <= MPI_ERR_LASTCODE) || code >= FIRST_FAR_CODE;
}

static struct record *record_of(int code) {
    for (int i = 0; is_recorded(code) && i < RECORD_COUNT; i++)
        if (records[i].code == code) return &records[i];
    return NULL;
}

static int next_code(int class) {
    static int latest[CLASS_LIMIT];
    int *last = &latest[class % CLASS_LIMIT];
    int64_t next = *last ? (int64_t)*last + CLASS_LIMIT : FIRST_CODE;
    *last = next <= INT_MAX && is_recorded((int)next) ? (int)next : FIRST_FAR_CODE;
    return *last + class;
}

/* The system's words for running out of descriptors, which libraries pass on too, name no limit. */
static void name_descriptor_limit(char *message, size_t capacity) {
    char *cause = strstr(message, strerror(EMFILE)), rest[MPI_MAX_ERROR_STRING];
    struct rlimit limit;
    if (!cause || strstr(message, "ulimit") || strstr(message, strerror(ENFILE)) ||
        getrlimit(RLIMIT_NOFILE, &limit))
        return;
    char *end = cause + strlen(strerror(EMFILE));
    snprintf(rest, sizeof rest, " (ulimit -n is %ld)%s", (long)limit.rlim_cur, end);
    *end = '\0';
    strncat(message, rest, capacity - strlen(message) - 1);
}

int error_record(int class, const char *format, ...) {
    static unsigned recorded;
    tables_lock();
    struct record *record = &records[recorded++ % RECORD_COUNT];
    char message[sizeof record->message]; /* an argument may be the message being replaced */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    name_descriptor_limit(message, sizeof message);
    memcpy(record->message, message, sizeof message);
    int code = record->code = next_code(class);
    tables_unlock();
    return code;
}

void error_add_context(int code, const char *context) {
    tables_lock();
    struct record *record = record_of(code);
    char message[sizeof record->message];
    if (record && snprintf(message, sizeof message, "%s: %s", context, record->message) > 0)
        memcpy(record->message, message, sizeof message);
    tables_unlock();
}

int error_class_of(int code) {
    if (is_predefined(code)) return code;
    int class = code % CLASS_LIMIT;
    return is_recorded(code) && class != MPI_SUCCESS && is_predefined(class) ? class : -1;
}

const char *error_message(int code) {
    struct record *record = record_of(code);
    return record ? record->message : NULL;
}
