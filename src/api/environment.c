#include "api/environment.h"

#include "api/lifecycle.h"
#include "core/errhandler.h"
#include "core/error_codes.h"
#include "job/machine/hardware.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

void environment_abort(int code) {
    char message[64];
    snprintf(message, sizeof message, "MPI_Abort was called with error code %d", code);
    job_abort(code, message);
}

int environment_library_version(char *text) {
    return snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "Tutti %s (MPI %d.%d)", TUTTI_VERSION,
                    MPI_VERSION, MPI_SUBVERSION);
}

static struct utsname system_names(void) {
    struct utsname names;
    uname(&names);
    return names;
}

int environment_processor_name(char *text) {
    struct utsname names = system_names();
    return snprintf(text, MPI_MAX_PROCESSOR_NAME, "%s", names.nodename);
}

static bool is_one_host(void) {
    for (int rank = 1; rank < job.size; rank++)
        if (hardware_host_of(rank) != hardware_host_of(0)) return false;
    return true;
}

const int *environment_attribute(int key) {
    static const int tag_limit = INT_MAX, any = MPI_ANY_SOURCE, none = MPI_PROC_NULL;
    static const int yes = true, no = false;
    switch (key) {
    case MPI_TAG_UB: return &tag_limit;
    case MPI_IO: return &any;
    case MPI_HOST: return &none;
    case MPI_WTIME_IS_GLOBAL: return is_one_host() ? &yes : &no;
    case MPI_APPNUM: return &job.app_number;
    case MPI_LASTUSEDCODE: return &error_last_used_class;
    case MPI_UNIVERSE_SIZE: return job.slot_count ? &job.slot_count : &job.size;
    default: return NULL;
    }
}

/* Each part is cut to the length of an info value. */
struct command_line {
    char command[MPI_MAX_INFO_VAL], arguments[MPI_MAX_INFO_VAL];
};

static void add_word(struct command_line *line, int position, const char *word) {
    char *part = position == 0 ? line->command : line->arguments;
    size_t used = strlen(part);
    snprintf(part + used, MPI_MAX_INFO_VAL - used, "%s%s", position > 1 ? " " : "", word);
}

static void read_own_command_line(struct command_line *line) {
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file) return;
    char *word = NULL;
    size_t capacity = 0;
    for (int position = 0; getdelim(&word, &capacity, '\0', file) > 0; position++)
        add_word(line, position, word);
    free(word);
    fclose(file);
}

static int describe_start(struct info *info, int argc, char **argv) {
    struct command_line line = {0};
    for (int i = 0; argv && i < argc && argv[i]; i++) add_word(&line, i, argv[i]);
    if (!*line.command) read_own_command_line(&line);
    struct utsname names = system_names();
    char folder[MPI_MAX_INFO_VAL], size[16];
    snprintf(size, sizeof size, "%d", job.size);
    const char *const pairs[][2] = {
        {"command", line.command},
        {"argv", line.arguments},
        {"maxprocs", lifecycle_phase == PHASE_BEFORE ? getenv("TUTTI_SIZE") ?: size : size},
        {"mpi_initial_errhandler", errhandler_initial_name()},
        {"mpi_memory_alloc_kinds", getenv("TUTTI_MEMORY_KINDS")},
        {"host", names.nodename},
        {"arch", names.machine},
        {"wdir", getcwd(folder, sizeof folder)},
    };
    int error = MPI_SUCCESS;
    for (size_t i = 0; !error && i < ARRAY_LENGTH(pairs); i++)
        if (pairs[i][1] && *pairs[i][1]) error = info_set(info, pairs[i][0], pairs[i][1]);
    return error;
}

int environment_create_info(int argc, char **argv, struct info **info) {
    struct info *made = NULL;
    int error = info_create(&made);
    if (!error) error = describe_start(made, argc, argv);
    return info_finish(made, error, info);
}

int environment_open_info(struct info *info) {
    static bool is_filled;
    if (info != &info_environment || is_filled) return MPI_SUCCESS;
    int error = describe_start(info, 0, NULL);
    is_filled = !error;
    return error;
}

int environment_hardware_info(struct info **info) {
    struct place place = hardware_place();
    struct info *made = NULL;
    int error = info_create(&made);
    for (enum level level = LEVEL_HOST; !error && level < LEVEL_COUNT; level++)
        error =
            info_set_boolean(made, hardware_level_name(level), place.at[level] != PLACE_UNBOUND);
    return info_finish(made, error, info);
}
