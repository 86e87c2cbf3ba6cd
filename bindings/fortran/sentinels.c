#include "sentinels.h"

#include "base/basics.h"

#include <err.h>
#include <stdlib.h>

/* Given a value, a block lies in the data section, so the linker lets it replace the copies that
 * programs and libraries bring. Compilers may align those for their widest vectors. */
#define COMMON_BLOCK __attribute__((aligned(64)))

COMMON_BLOCK struct sentinels tutti_sentinels_ = {.argv_null = "    ", .argvs_null = "    "};
COMMON_BLOCK MPI_Status tutti_statuses_[2] = {{.MPI_SOURCE = MPI_ANY_SOURCE}};
COMMON_BLOCK MPI_Status tutti_f08_statuses_[2] = {{.MPI_SOURCE = MPI_ANY_SOURCE}};

__attribute__((constructor)) static void show_statuses_to_c(void) {
    MPI_F_STATUS_IGNORE = (MPI_Fint *)&tutti_statuses_[0];
    MPI_F_STATUSES_IGNORE = (MPI_Fint *)&tutti_statuses_[1];
    MPI_F08_STATUS_IGNORE = (MPI_F08_status *)&tutti_f08_statuses_[0];
    MPI_F08_STATUSES_IGNORE = (MPI_F08_status *)&tutti_f08_statuses_[1];
}

/* A block that the linker or loader has not merged with the one that this library sees. Entries are
 * reused but never freed, so readers need no lock. The loader lets one writer run at a time. */
struct copy {
    struct copy *next;
    const char *original;
    size_t bytes;
    _Atomic(const void *) start; /* NULL if the entry is free */
};

static _Atomic(struct copy *) copies;

static struct copy *find_copy(const void *original, const void *start) {
    struct copy *copy = copies;
    while (copy && (copy->original != original || copy->start != start)) copy = copy->next;
    return copy;
}

static void attach(const void *original, size_t bytes, const void *start) {
    if (start == original) return;
    struct copy *copy = find_copy(original, NULL);
    if (!copy) {
        if (!(copy = malloc(sizeof *copy))) errx(EXIT_FAILURE, "out of memory for MPI's sentinels");
        *copy = (struct copy){copies, original, bytes, NULL};
        copies = copy;
    }
    copy->start = start;
}

static void detach(const void *original, const void *start) {
    struct copy *copy = find_copy(original, start);
    if (copy) copy->start = NULL;
}

void tutti_sentinels_attach(const struct sentinel_blocks *blocks) {
    attach(&tutti_sentinels_, sizeof tutti_sentinels_, blocks->sentinels);
    attach(tutti_statuses_, sizeof tutti_statuses_, blocks->statuses);
    attach(tutti_f08_statuses_, sizeof tutti_f08_statuses_, blocks->f08_statuses);
}

void tutti_sentinels_detach(const struct sentinel_blocks *blocks) {
    detach(&tutti_sentinels_, blocks->sentinels);
    detach(tutti_statuses_, blocks->statuses);
    detach(tutti_f08_statuses_, blocks->f08_statuses);
}

/* For an address in a copy, the same place in the original. */
static const void *in_original(const void *address) {
    for (const struct copy *copy = copies; unlikely(copy); copy = copy->next) {
        uintptr_t start = (uintptr_t)copy->start, offset = (uintptr_t)address - start;
        if (start && offset < copy->bytes) return copy->original + offset;
    }
    return address;
}

static _Atomic(void *) automatic_buffer = &tutti_sentinels_.buffer_automatic;

void *sentinel_buffer(void *buffer) {
    const void *original = in_original(buffer);
    if (original == &tutti_sentinels_.in_place) return MPI_IN_PLACE;
    if (original == &tutti_sentinels_.bottom) return MPI_BOTTOM;
    if (original != &tutti_sentinels_.buffer_automatic) return buffer;
    automatic_buffer = buffer;
    return MPI_BUFFER_AUTOMATIC;
}

void *sentinel_automatic_buffer(void) { return automatic_buffer; }

/* C's two constants are one, and programs that mix Fortran's up mean the same. */
void *sentinel_status(void *status) {
    const void *original = in_original(status);
    for (int i = 0; i < 2; i++)
        if (original == &tutti_statuses_[i] || original == &tutti_f08_statuses_[i])
            return MPI_STATUS_IGNORE;
    return status;
}

int *sentinel_weights(int *weights) {
    const void *original = in_original(weights);
    if (original == &tutti_sentinels_.unweighted) return MPI_UNWEIGHTED;
    return original == &tutti_sentinels_.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

int *sentinel_error_codes(int *codes) {
    return in_original(codes) == &tutti_sentinels_.errcodes_ignore ? MPI_ERRCODES_IGNORE : codes;
}

bool sentinel_is_no_arguments(const char *texts) {
    const void *original = in_original(texts);
    return original == tutti_sentinels_.argv_null || original == tutti_sentinels_.argvs_null;
}
