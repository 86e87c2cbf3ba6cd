/* Opening, closing and deleting files. */
#include "comm/construct/construct.h"
#include "comm/recovery/recovery.h"
#include "core/errhandler.h"
#include "core/failure.h"
#include "io/agreement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct comm file_null = {
    .owner = (handle_t)MPI_FILE_NULL, .owner_kind = HANDLE_FILE, .errhandler = &errors_return};

/* Other libraries want to be told the kind of file system, so programs write it before the name. */
static const char *skip_prefix(const char *name) {
    static const char *const prefixes[] = {"ufs:", "nfs:", "xfs:", "gpfs:", "lustre:", "panfs:"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
        if (!strncasecmp(name, prefixes[i], strlen(prefixes[i]))) return name + strlen(prefixes[i]);
    return name;
}

static int check_name(const char *name) {
    return *skip_prefix(name) ? MPI_SUCCESS : error_new(MPI_ERR_BAD_FILE, "filename is empty");
}

static int check_amode(int amode) {
    const int directions = MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY;
    const int creation = MPI_MODE_CREATE | MPI_MODE_EXCL;
    const int others =
        MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_SEQUENTIAL | MPI_MODE_UNIQUE_OPEN;
    const char *rule = NULL;
    if (amode & ~(directions | creation | others))
        rule = "may hold only the MPI_MODE_ flags for files";
    else if (__builtin_popcount(amode & directions) != 1)
        rule = "must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY";
    else if (amode & MPI_MODE_RDONLY && amode & creation)
        rule = "must not have MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY";
    else if (amode & MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
        rule = "must not have MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR";
    return rule ? error_new(MPI_ERR_AMODE, "amode is %d, but %s", amode, rule) : MPI_SUCCESS;
}

static void destroy(struct object *object) {
    struct file *file = (struct file *)object;
    view_release(&file->view);
    object_release(file->comm);
    free(file->aggregators);
    free(file->folder);
    free(file->path);
    free(file->name);
    free(file);
}

static int find_path(struct file *file) {
    const char *given = skip_prefix(file->name);
    char *directory = *given == '/' ? strdup("") : getcwd(NULL, 0);
    if (!directory) return storage_refuse("find the working directory for", given);
    if (asprintf(&file->path, "%s%s%s", directory, *directory ? "/" : "", given) < 0)
        file->path = NULL;
    free(directory);
    if (file->path) file->folder = strndup(file->path, strrchr(file->path, '/') - file->path + 1);
    return file->folder ? MPI_SUCCESS : error_no_memory("a file's name");
}

static int allocate(struct comm *comm, const char *name, int amode, struct file **made) {
    struct file *file = malloc(sizeof *file);
    char *copy = strdup(name);
    if (!file || !copy) {
        free(file);
        free(copy);
        return error_no_memory("a file");
    }
    *file = (struct file){.comm = object_retain(comm),
                          .amode = amode,
                          .name = copy,
                          .storage = STORAGE_CLOSED,
                          .shared_pointer.side_file.storage = STORAGE_CLOSED};
    object_init(&file->object, destroy);
    list_init(&file->collectives);
    int error = object_publish(&file->object, HANDLE_FILE);
    if (!error) *made = file;
    return error;
}

/* With O_CREAT, hosts that do not share the folder would each write a file of their own. */
static int open_after_first(struct storage *storage, const char *path, int flags) {
    file_system_refresh(path);
    if (access(path, F_OK) && errno == ENOENT) file_system_forget_absence(path);
    return storage_open(storage, path, flags, 0);
}

/* Rank 0 goes first, so that only it creates the file. */
static int open_storage(struct file *file, const struct info *info) {
    int amode = file->amode, error = MPI_SUCCESS;
    int flags = amode & MPI_MODE_RDONLY ? O_RDONLY : amode & MPI_MODE_WRONLY ? O_WRONLY : O_RDWR;
    int creation = amode & MPI_MODE_CREATE ? O_CREAT | (amode & MPI_MODE_EXCL ? O_EXCL : 0) : 0;
    const char *path = skip_prefix(file->name);
    bool is_first = file->comm->rank == 0;
    if (is_first) file_system_refresh(path);
    if (is_first)
        error = storage_open(&file->storage, path, flags | creation,
                             file->permissions < 0 ? 0666 : file->permissions);
    file->is_name_unsynced = is_first && creation;
    int64_t stripe = is_first && !error ? file_system_stripe_bytes(file->storage.descriptor) : 0;
    error = file_agree(file, error, &stripe, 1);
    if (error) return error;
    file_follow_stripes(file, stripe);
    if (!is_first) error = open_after_first(&file->storage, path, flags);
    if (!error) file_init_consistency(file);
    /* A name such as /dev/stdout may be a pipe on some ranks only. */
    int64_t terms[1 + HINT_COUNT] = {file->storage.is_stream};
    if (!error) error = file_propose_hints(file, info, terms + 1);
    error = file_agree(file, error, terms, ARRAY_LENGTH(terms));
    file->storage.is_stream = terms[0];
    file_adopt_hints(file, terms + 1);
    return error;
}

static int move_pointers_to_end(struct file *file) {
    int64_t size = 0;
    int error = file->comm->rank == 0 ? storage_size(&file->storage, &size) : MPI_SUCCESS;
    error = file_agree(file, error, &size, 1);
    file->pointer = size;
    return error ? error : shared_pointer_set_together(file, size);
}

static int set_up(struct file *file, const struct info *info) {
    struct datatype *byte = datatype_predefined(MPI_BYTE);
    int error = check_amode(file->amode);
    if (!error) error = check_name(file->name);
    if (!error) error = find_path(file);
    if (!error) error = view_init(&file->view, file, 0, byte, byte, "native");
    if (!error) error = file_init_hints(file, info);
    error = file_agree_on(file, error, "amode", file->amode);
    if (!error) error = open_storage(file, info);
    if (!error) error = shared_pointer_create(file);
    if (!error && file->amode & MPI_MODE_APPEND) error = move_pointers_to_end(file);
    return error;
}

static int adopt_default_handler(struct file *file) {
    tables_lock();
    file->comm->owner = file->object.handle;
    file->comm->owner_kind = HANDLE_FILE;
    int error = errhandler_attach(file_null.errhandler, file->comm);
    tables_unlock();
    return error;
}

static void withdraw(struct file *file) {
    shared_pointer_destroy(file);
    storage_close(&file->storage);
    object_withdraw(&file->object);
}

int file_open(struct comm *parent, const char *name, int amode, const struct info *hints,
              struct file **made) {
    struct comm *comm;
    int error = comm_check_inter(parent, false);
    if (!error) error = recovery_clone_private(parent, &comm);
    if (error) return error;
    struct file *file = NULL;
    error = allocate(comm, name, amode, &file);
    object_release(comm);
    if (error) return error;
    error = set_up(file, hints);
    if (!error) error = adopt_default_handler(file);
    if (error)
        withdraw(file);
    else
        *made = file;
    return error;
}

static int remove_name(const char *path) {
    file_system_refresh(path);
    return unlink(path) ? storage_refuse("delete", path) : MPI_SUCCESS;
}

static int keep_first(int error, int later_error) { return error ? error : later_error; }

int file_close(struct file *file) {
    bool deletes = file->amode & MPI_MODE_DELETE_ON_CLOSE;
    int error = MPI_SUCCESS;
    if (file->split.request) {
        request_finish(file->split.request, MPI_STATUS_IGNORE);
        error = error_new(MPI_ERR_IO, "%s_begin was not ended", file->split.name);
    }
    error = keep_first(error, deletes ? file_agree(file, MPI_SUCCESS, NULL, 0) : file_sync(file));
    error = keep_first(error, storage_close(&file->storage));
    /* NFS keeps a removed file under another name until its host has closed it. */
    side_file_close(&file->shared_pointer.side_file);
    if (deletes) error = file_agree(file, error, NULL, 0);
    if (deletes && file->comm->rank == 0) error = keep_first(error, remove_name(file->path));
    error = file_agree(file, error, NULL, 0);
    if (deletes && error_is_failure(error)) unlink(file->path); /* rank 0 may have died */
    if (error) error_blame(file->comm, error);
    withdraw(file);
    return error;
}

int file_delete(const char *name) { return check_name(name) ?: remove_name(skip_prefix(name)); }
