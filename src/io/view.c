#include "data/derived.h"
#include "io/agreement.h"

#include <inttypes.h>
#include <string.h>

static int check_types(const struct datatype *etype, const struct datatype *filetype,
                       bool may_overlap) {
    return tiling_check_type("etype", etype, may_overlap)
               ?: tiling_check_type("filetype", filetype, may_overlap);
}

int view_resolve(struct view *view) {
    if (view->tile) return MPI_SUCCESS;
    struct datatype *unit = NULL, *tile = NULL;
    struct tiling tiling;
    int error = datarep_file_type(view->datarep, view->etype, &unit);
    if (!error) error = datarep_file_type(view->datarep, view->filetype, &tile);
    if (!error) error = check_types(unit, tile, view->may_overlap);
    if (!error) error = tiling_init(&tiling, view->displacement, tile);
    tables_lock();
    if (!error && !view->tile) {
        view->tiling = tiling;
        view->etype_bytes = unit->size;
        view->tile = object_retain(tile);
    }
    tables_unlock();
    object_release(unit);
    object_release(tile);
    return error;
}

int view_init(struct view *view, const struct file *file, int64_t displacement,
              struct datatype *etype, struct datatype *filetype, const char *datarep) {
    *view = (struct view){.displacement = displacement,
                          .etype = object_retain(etype),
                          .filetype = object_retain(filetype),
                          .may_overlap = file->amode & MPI_MODE_RDONLY};
    if (displacement < 0)
        return error_new(MPI_ERR_ARG, "disp is %" PRId64 ", but must not be negative",
                         displacement);
    if (etype->size ? filetype->size % etype->size : filetype->size)
        return error_new(MPI_ERR_TYPE,
                         "filetype has %" PRId64 " bytes, so it is not made of etypes of %" PRId64,
                         filetype->size, etype->size);
    int error = datarep_find(datarep, &view->datarep);
    return error || datarep_is_users(view->datarep) ? error : view_resolve(view);
}

void view_release(struct view *view) {
    object_release(view->etype);
    object_release(view->filetype);
    object_release(view->tile);
}

int view_locate(struct view *view, int64_t offset, int64_t bytes, struct interval *positions) {
    if (offset < 0)
        return error_new(MPI_ERR_ARG, "offset is %" PRId64 ", but must not be negative", offset);
    int error = view_resolve(view);
    if (error) return error;
    if (__builtin_mul_overflow(offset, view->etype_bytes, &positions->start) ||
        __builtin_add_overflow(positions->start, bytes, &positions->end))
        return error_new(MPI_ERR_ARG, "the offset %" PRId64 " leads past 2^63 bytes", offset);
    return bytes ? tiling_check_range(&view->tiling, positions->end) : MPI_SUCCESS;
}

int file_get_byte_offset(struct file *file, int64_t offset, int64_t *displacement) {
    struct view *view = &file->view;
    struct interval positions = {0};
    int error = view_locate(view, offset, view->filetype->size > 0, &positions);
    if (error) return error;
    *displacement =
        view->filetype->size ? tiling_offset(&view->tiling, positions.start) : view->displacement;
    return MPI_SUCCESS;
}

static int find_current_displacement(struct file *file, int64_t *displacement) {
    int64_t offset;
    return file_agree(file, MPI_SUCCESS, NULL, 0)
               ?: shared_pointer_add_together(file, 0, &offset)
               ?: file_get_byte_offset(file, offset, displacement);
}

static int settle_displacement(struct file *file, int64_t *displacement) {
    bool wants_current = *displacement == MPI_DISPLACEMENT_CURRENT;
    if (!file_is_sequential(file))
        return wants_current ? error_new(MPI_ERR_ARG, "disp is MPI_DISPLACEMENT_CURRENT, which "
                                                      "needs MPI_MODE_SEQUENTIAL")
                             : MPI_SUCCESS;
    int error = find_current_displacement(file, displacement);
    if (error || wants_current) return error;
    return error_new(MPI_ERR_ARG, "disp must be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL");
}

static int64_t hash_of(const char *text) {
    uint64_t hash = 0;
    while (*text) hash = hash * 1099511628211U + (unsigned char)*text++;
    return (int64_t)hash;
}

/* Libraries set a view for each access, so the usual case takes one agreement. */
int file_set_view(struct file *file, int64_t displacement, struct datatype *etype,
                  struct datatype *filetype, const char *datarep, const struct info *hints) {
    enum { DATAREP = 0, POINTER_HAS_MOVED = 2, HINTS, TERMS = HINTS + HINT_COUNT };
    int64_t terms[TERMS] = {MUST_MATCH(hash_of(datarep)), file->shared_pointer.has_moved};
    struct view view = {0};
    int error = settle_displacement(file, &displacement);
    if (!error) error = view_init(&view, file, displacement, etype, filetype, datarep);
    if (!error) error = file_propose_hints(file, hints, terms + HINTS);
    error = file_agree(file, error, terms, TERMS);
    if (!error) error = agreement_check_match(terms + DATAREP, "datarep");
    if (!error && terms[POINTER_HAS_MOVED]) error = shared_pointer_set_together(file, 0);
    view_release(error ? &view : &file->view);
    if (error) return error;
    file_adopt_hints(file, terms + HINTS);
    file->view = view;
    file->pointer = 0;
    file->shared_pointer.has_moved = false;
    return MPI_SUCCESS;
}

/* As MPI_Type_dup, but without the attributes; and a predefined type stands for itself. */
static int copy_type(struct datatype *type, struct datatype **copy) {
    *copy = type;
    if (object_is_predefined(&type->object)) return MPI_SUCCESS;
    int error = derived_create(shape_of(type, 1), type_contents_create(MPI_COMBINER_DUP, NULL, 0),
                               type, copy);
    if (!error) (*copy)->committed = true;
    return error;
}

int file_get_view(struct file *file, int64_t *displacement, struct datatype **etype,
                  struct datatype **filetype, char *datarep) {
    const struct view *view = &file->view;
    int error = copy_type(view->etype, etype);
    if (error) return error;
    error = copy_type(view->filetype, filetype);
    if (error) {
        object_release(*etype);
        return error;
    }
    *displacement = view->displacement;
    stpcpy(datarep, datarep_name(view->datarep));
    return MPI_SUCCESS;
}

int file_get_type_extent(struct file *file, struct datatype *type, int64_t *extent) {
    struct datatype *in_file;
    int error = datarep_file_type(file->view.datarep, type, &in_file);
    if (error) return error;
    *extent = in_file->extent;
    object_release(in_file);
    return MPI_SUCCESS;
}
