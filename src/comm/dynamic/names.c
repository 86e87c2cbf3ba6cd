#include "comm/dynamic/names.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/settings.h"
#include "comm/dynamic/name_file.h"
#include "comm/dynamic/socket_line.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING ".tutti-name"

#define ANSWERING_TIME ((int64_t)5 * SECOND)

/* How long a publisher on another host may take between making its file and writing it. */
enum { WRITING_TIME = 2 * SECOND, WRITING_CHECK_INTERVAL = 20 * MILLISECOND };

static struct publication {
    struct publication *next;
    int file;
    char path[PATH_MAX], port_name[PORT_NAME_BYTES];
} * publications; /* the table lock guards this */

static int describe_failure(const char *path, int class) {
    return error_new(class, "cannot use %.200s: %s (TUTTI_NAMES chooses the folder)", path,
                     strerror(errno));
}

/* A service's name may hold any characters, so its file is named by hashes. */
static int make_path(const char *service, int class, char *path) {
    const char *folder = *settings.names ? settings.names : getenv("HOME");
    if (!folder || !*folder) return error_new(class, "neither TUTTI_NAMES nor HOME is set");
    uint64_t hash = hash_text(0, service);
    int length =
        snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 "%016" PRIx64 ENDING, folder,
                 *settings.names ? "" : "/.cache/tutti/names", hash, hash_text(~hash, service));
    return length < PATH_MAX ? MPI_SUCCESS : error_new(class, "TUTTI_NAMES is too long");
}

/* Failures show when the file is opened. */
static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
}

/* The system answers for a port, however busy its process is. */
static bool answers_at(struct socket_address address) {
    int line = socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line < 0) return false;
    int cause = connect(line, (struct sockaddr *)&address.storage, address.length) ? errno : 0;
    if (cause == EINPROGRESS && socket_await(&(struct pollfd){.fd = line, .events = POLLOUT}, 1,
                                             clock_nanoseconds() + ANSWERING_TIME))
        getsockopt(line, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    close(line);
    return !cause;
}

/* It stays unseen if what it has published is no port's name. */
static enum publisher ask_port(const char *port_name) {
    struct port_name name;
    if (port_name_read(port_name, &name)) return PUBLISHER_UNSEEN;
    return answers_at(port_name_local_address(&name)) ||
                   (name.internet.length && answers_at(name.internet))
               ? PUBLISHER_RUNS
               : PUBLISHER_ENDED;
}

/* Finds who has published at the path, and removes the file of one that has surely ended. Returns
 * false, and sets errno, if the file cannot be used. */
static bool inspect(const char *path, char *port_name, enum publisher *publisher) {
    *publisher = PUBLISHER_ENDED;
    int file = name_file_visit(path, 0);
    if (file < 0) return errno == ENOENT;
    bool is_read = name_file_read(file, port_name, publisher);
    int cause = errno;
    if (is_read && *publisher == PUBLISHER_ENDED) unlink(path);
    name_file_leave(file);
    errno = cause;
    return is_read || cause == ESTALE; /* another host has just removed it */
}

static void sweep_folder_of(const char *path) {
    char pattern[PATH_MAX], port_name[PORT_NAME_BYTES];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%.*s/*" ENDING, (int)(strrchr(path, '/') - path), path);
    if (glob(pattern, GLOB_NOSORT, NULL, &found)) return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        inspect(found.gl_pathv[i], port_name, &(enum publisher){0});
    globfree(&found);
}

/* Visits the name's file, and finds who else has a claim to it. Where locks do not keep two new
 * publishers apart, the one that made the file wins. */
static int visit_to_publish(const char *path, enum publisher *rival) {
    char port_name[PORT_NAME_BYTES];
    for (int64_t deadline = clock_nanoseconds() + WRITING_TIME;;) {
        int file = name_file_visit(path, O_CREAT | O_EXCL);
        bool is_new = file >= 0;
        if (!is_new && errno == EEXIST) file = name_file_visit(path, O_CREAT);
        if (file < 0) return -1;
        int cause = name_file_read(file, port_name, rival) ? 0 : errno;
        if (!cause && *rival == PUBLISHER_UNSEEN) *rival = ask_port(port_name);
        if (!cause && (*rival != PUBLISHER_PENDING || is_new || clock_nanoseconds() > deadline))
            return file;
        name_file_leave(file);
        errno = cause;
        if (cause) return -1;
        usleep(WRITING_CHECK_INTERVAL / MICROSECOND);
    }
}

static int write_file(struct publication *entry, const char *service) {
    make_folders(entry->path);
    sweep_folder_of(entry->path);
    enum publisher rival;
    int file = entry->file = visit_to_publish(entry->path, &rival), error = MPI_SUCCESS;
    if (file < 0) return describe_failure(entry->path, MPI_ERR_SERVICE);
    if (rival == PUBLISHER_RUNS)
        error = error_new(MPI_ERR_SERVICE, "\"%.200s\" is published already", service);
    else if (!name_file_publish(file, entry->port_name))
        error = describe_failure(entry->path, MPI_ERR_SERVICE);
    if (error) name_file_leave(file);
    return error;
}

int names_publish(const char *service, const char *port_name) {
    if (strnlen(port_name, PORT_NAME_BYTES) == PORT_NAME_BYTES)
        return error_new(MPI_ERR_PORT, "port_name is longer than any that MPI_Open_port gives");
    struct publication *entry = calloc(1, sizeof *entry);
    if (!entry) return error_no_memory("a published name");
    snprintf(entry->port_name, sizeof entry->port_name, "%s", port_name);
    int error = make_path(service, MPI_ERR_SERVICE, entry->path) ?: write_file(entry, service);
    if (error) {
        free(entry);
        return error;
    }
    tables_lock();
    entry->next = publications;
    publications = entry;
    tables_unlock();
    return MPI_SUCCESS;
}

int names_unpublish(const char *service, const char *port_name) {
    char path[PATH_MAX];
    int error = make_path(service, MPI_ERR_SERVICE, path);
    if (error) return error;
    tables_lock();
    struct publication **place = &publications;
    while (*place &&
           (strcmp((*place)->path, path) != 0 || strcmp((*place)->port_name, port_name) != 0))
        place = &(*place)->next;
    struct publication *entry = *place;
    if (entry) *place = entry->next;
    tables_unlock();
    if (!entry)
        return error_new(MPI_ERR_SERVICE,
                         "this process has not published \"%.200s\" with that port", service);
    name_file_withdraw(entry->file, path, port_name);
    free(entry);
    return MPI_SUCCESS;
}

int names_look_up(const char *service, char *port_name) {
    char path[PATH_MAX], text[PORT_NAME_BYTES] = "";
    int error = make_path(service, MPI_ERR_NAME, path);
    if (error) return error;
    enum publisher publisher;
    if (!inspect(path, text, &publisher)) return describe_failure(path, MPI_ERR_NAME);
    if (publisher == PUBLISHER_UNSEEN) publisher = ask_port(text);
    if (publisher == PUBLISHER_ENDED || publisher == PUBLISHER_PENDING)
        return error_new(MPI_ERR_NAME, "no running process has published \"%.200s\"", service);
    memcpy(port_name, text, strlen(text) + 1);
    return MPI_SUCCESS;
}
