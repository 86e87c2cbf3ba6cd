/* What programs that use Open MPI's modules link against, beyond mpif.h's procedures. The names
 * and layouts are those that gfortran gives to a module's contents. */
#include "glue.h"

/* Unlike the other interfaces, mpi_f08 gives the address back. */
EXPORTED void mpi_buffer_detach_f08_(void **address, int *size, int *ierror) {
    int error = foreign_MPI_Buffer_detach(address, size);
    if (ierror) *ierror = error;
}
ALIAS(pmpi_buffer_detach_f08_, mpi_buffer_detach_f08_);
ALIAS(ompi_buffer_detach_f08, mpi_buffer_detach_f08_);
ALIAS(pompi_buffer_detach_f08, mpi_buffer_detach_f08_);

/* MPI_Sizeof has a specific procedure for each type and rank. */

#define SIZEOF_RANK(type, rank)                                                                    \
    ALIAS(mpi_sizeof_##type##_##rank##_, size_of_##type);                                          \
    ALIAS(pmpi_sizeof_##type##_##rank##_, size_of_##type);

#define SIZEOF_RANKS(type, a, b, c, d)                                                             \
    SIZEOF_RANK(type, a) SIZEOF_RANK(type, b) SIZEOF_RANK(type, c) SIZEOF_RANK(type, d)

#define SIZEOF(type, bytes)                                                                        \
    static void size_of_##type(const void *variable, int *size, int *ierror) {                     \
        *size = bytes;                                                                             \
        if (ierror) *ierror = MPI_SUCCESS;                                                         \
    }                                                                                              \
    SIZEOF_RANKS(type, scalar, r1, r2, r3)                                                         \
    SIZEOF_RANKS(type, r4, r5, r6, r7)                                                             \
    SIZEOF_RANKS(type, r8, r9, r10, r11)                                                           \
    SIZEOF_RANKS(type, r12, r13, r14, r15)

SIZEOF(character, 1)
SIZEOF(logical, 4)
SIZEOF(int8, 1)
SIZEOF(int16, 2)
SIZEOF(int32, 4)
SIZEOF(int64, 8)
SIZEOF(real32, 4)
SIZEOF(real64, 8)
SIZEOF(real128, 16)
SIZEOF(complex32, 8)
SIZEOF(complex64, 16)
SIZEOF(complex128, 32)

/* A derived type's table, for CLASS(*) variables. SAME_TYPE_AS compares the hashes. */

struct type_table {
    int hash;
    size_t bytes;
    const void *extends, *initial;
    void (*copy)(const void *from, void *to);
    const void *finalize, *deallocate;
};

#define DERIVED_TYPE(module, type, bytes)                                                          \
    EXPORTED char __##module##_MOD___def_init_##type[bytes];                                       \
    EXPORTED void __##module##_MOD___copy_##type(const void *from, void *to) {                     \
        memcpy(to, from, bytes);                                                                   \
    }                                                                                              \
    EXPORTED struct type_table __##module##_MOD___vtab_##type = {                                  \
        INT_MAX - __COUNTER__, bytes, .initial = __##module##_MOD___def_init_##type,               \
        .copy = __##module##_MOD___copy_##type};

static int are_equal(const int *a, const int *b) { return *a == *b; }
static int are_unequal(const int *a, const int *b) { return *a != *b; }

#define HANDLE_IN(module, name)                                                                    \
    DERIVED_TYPE(module, module##_Mpi_##name, sizeof(int))                                         \
    ALIAS(__##module##_MOD_ompi_##name##_op_eq, are_equal);                                        \
    ALIAS(__##module##_MOD_ompi_##name##_op_ne, are_unequal);

/* Open MPI 5 has moved the types to another module. */
#define HANDLE(name) HANDLE_IN(mpi_f08_types, name) HANDLE_IN(mpi_types, name)

HANDLE(comm)
HANDLE(datatype)
HANDLE(errhandler)
HANDLE(file)
HANDLE(group)
HANDLE(info)
HANDLE(message)
HANDLE(op)
HANDLE(request)
HANDLE(session)
HANDLE(win)
DERIVED_TYPE(mpi_f08_types, mpi_f08_types_Mpi_status, sizeof(struct foreign_status))
DERIVED_TYPE(mpi_types, mpi_types_Mpi_status, sizeof(struct foreign_status))
DERIVED_TYPE(mpi_f08_types, __iso_c_binding_C_ptr, sizeof(void *))
DERIVED_TYPE(mpi_f08_types, __iso_c_binding_C_funptr, sizeof(void *))
