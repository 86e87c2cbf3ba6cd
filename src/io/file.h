/* File objects, and the calls on them that move no data. */
#pragma once

#include "core/info.h"
#include "core/request.h"
#include "io/datarep.h"
#include "io/shared_pointer.h"
#include "io/tiling.h"

#include <limits.h>

struct view {
    int64_t displacement;
    struct datatype *etype, *filetype; /* as the program gave them */
    const struct datarep *datarep;
    bool may_overlap;

    /* view_resolve sets these. */
    struct datatype *_Atomic tile; /* the filetype in the representation */
    int64_t etype_bytes;
    struct tiling tiling;
};

/* The same on all ranks. */
enum hint { HINT_BUFFERING, HINT_BLOCK_SIZE, HINT_BUFFER_SIZE, HINT_NODES, HINT_COUNT };

struct split {
    struct request *request; /* NULL unless a split collective has begun */
    const char *name;        /* of its calls, without _begin or _end */
};

struct file {
    struct object object;
    struct comm *comm; /* private; holds the error handler */
    int amode;
    char *name;   /* as the program gave it */
    char *path;   /* absolute, so that it outlasts a change of directory */
    char *folder; /* of the path */
    struct storage storage;
    bool is_name_unsynced; /* this rank may have created the file */
    bool spans_hosts;
    bool is_atomic;
    bool always_locks; /* for a cache that cannot be bypassed, and that only locks keep coherent */

    bool has_tried_locks;
    enum exclusion exclusion; /* for atomic mode */
    uint64_t token;           /* across hosts: the same on all ranks, and unlike any other file's */
    char lock_path[PATH_MAX]; /* in a folder that all hosts share and may write, or empty */

    struct view view;
    _Atomic int64_t pointer; /* in etypes */
    struct shared_pointer shared_pointer;

    int64_t hints[HINT_COUNT];
    int64_t stripe_bytes; /* as rank 0 found them, or 1 */
    int permissions;      /* the file_perm hint, or -1 */
    int *aggregators;     /* all ranks, in the order in which they are called on */

    struct list collectives; /* accesses, of which the first runs; the lane's lock guards it */
    struct split split;
};

/* Holds the handler of MPI_FILE_NULL, which is that of new files and of calls without a file. */
extern struct comm file_null;

/* The communicator that holds the error handler for any handle. */
static inline struct comm *file_errors_of(MPI_File handle) {
    const struct file *file = handle_lookup((handle_t)handle, HANDLE_FILE);
    return file ? file->comm : &file_null;
}

static inline bool file_is_sequential(const struct file *file) {
    return file->amode & MPI_MODE_SEQUENTIAL;
}

/* open.c */

int file_open(struct comm *parent, const char *name, int amode, const struct info *hints,
              struct file **made);

/* Withdraws the handle even if it fails. */
int file_close(struct file *file);
int file_delete(const char *name);

/* file.c */

int file_check_direction(const struct file *file, enum direction direction);
int file_check_seekable(const struct file *file);

int file_get_size(struct file *file, int64_t *size);
int file_set_size(struct file *file, int64_t size);
int file_preallocate(struct file *file, int64_t size);

/* consistency.c */

/* Once the storage is open. */
void file_init_consistency(struct file *file);

static inline bool file_locks(const struct file *file) {
    return file->is_atomic || file->always_locks;
}

/* These enclose every use of a range of the storage's bytes. file_leave passes `error` on. */
int file_enter(struct file *file, enum direction direction, struct interval range);
int file_leave(struct file *file, int error);

/* Before a rank on another host acts for this one, and after this one has acted for others. */
int file_flush_for_other_hosts(struct file *file);

int file_sync(struct file *file);
int file_set_atomicity(struct file *file, bool is_atomic);

/* view.c. Offsets here are MPI's, which count etypes. */

int view_init(struct view *view, const struct file *file, int64_t displacement,
              struct datatype *etype, struct datatype *filetype, const char *datarep);
void view_release(struct view *view);

/* A user's representation may be asked for its extents only once they are needed. */
int view_resolve(struct view *view);

/* Resolves the view, and finds the positions of `bytes` bytes from an offset. */
int view_locate(struct view *view, int64_t offset, int64_t bytes, struct interval *positions);

int file_set_view(struct file *file, int64_t displacement, struct datatype *etype,
                  struct datatype *filetype, const char *datarep, const struct info *hints);
int file_get_view(struct file *file, int64_t *displacement, struct datatype **etype,
                  struct datatype **filetype, char *datarep);
int file_get_byte_offset(struct file *file, int64_t offset, int64_t *displacement);
int file_get_type_extent(struct file *file, struct datatype *type, int64_t *extent);

/* pointers.c */

int file_seek(struct file *file, int64_t offset, int whence);
int file_seek_shared(struct file *file, int64_t offset, int whence);
int file_get_position(struct file *file, int64_t *offset);
int file_get_position_shared(struct file *file, int64_t *offset);

/* Moves the shared pointer past an independent access, and gives its offset. A read gets only as
 * many of its `etypes` as the file has. */
int file_take_share(struct file *file, enum direction direction, int64_t *etypes, int64_t *offset);

/* Gives each rank its offset in an ordered access, and moves the shared pointer past them all.
 * Fails on all ranks if `error` is set on any. */
int file_take_turn(struct file *file, int error, int64_t etypes, int64_t *offset);

/* hints.c */

/* Sets the defaults, and takes the hints that count only at opening. */
int file_init_hints(struct file *file, const struct info *info);

/* Sets the defaults that depend on the file system. */
void file_follow_stripes(struct file *file, int64_t stripe_bytes);

/* The values that this rank would have after `info`. Ranks then agree on the largest. */
int file_propose_hints(struct file *file, const struct info *info, int64_t hints[HINT_COUNT]);
void file_adopt_hints(struct file *file, const int64_t hints[HINT_COUNT]);

int file_set_hints(struct file *file, const struct info *info);

/* Needs the table lock. */
int file_get_hints(struct file *file, struct info **info);

/* How much of the file an aggregator handles at a time. */
static inline int64_t file_block_bytes(const struct file *file) {
    int64_t block = file->hints[HINT_BLOCK_SIZE], limit = file->hints[HINT_BUFFER_SIZE];
    if (block <= limit) return block;
    return limit < file->stripe_bytes ? limit : limit - limit % file->stripe_bytes;
}
