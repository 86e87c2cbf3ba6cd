/* The C side of the Fortran tests: a tool that counts barriers and notes spawns, and code that
 * shares objects. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* Called from Fortran, which passes everything by address. */
int c_barriers_(void);
int c_spawned_(const char *wanted);
MPI_Aint c_read_word_(const int *comm, const int *keyval);
int c_read_int_(const int *comm, const int *keyval);
void c_set_pointer_(const int *comm, const int *keyval, void *pointer);
int c_holds_pointer_(const int *comm, const int *keyval, const void *pointer);
void c_duplicate_(const int *comm, int *copy);
void c_start_and_wait_(int *request);
void c_sum_(const int *op, const int *comm, int *value);
int c_ignores_(const MPI_Fint *status, const MPI_Fint *statuses);

int c_ignores_(const MPI_Fint *status, const MPI_Fint *statuses) {
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
    barriers++;
    return PMPI_Barrier(comm);
}

int c_barriers_(void) { return barriers; }

static char spawned[200];

static void note(const char *text, const char *separator) {
    size_t used = strlen(spawned);
    snprintf(spawned + used, sizeof spawned - used, "%s%s", text, separator);
}

static void note_program(const char *command, char **arguments, MPI_Info info) {
    note(command, arguments ? "(" : "");
    for (char **next = arguments; next && *next; next++) note(*next, ",");
    note(arguments ? ")" : "", info == MPI_INFO_ENV ? "env " : "");
}

static int note_end(MPI_Comm *intercomm, const int *codes) {
    note(codes == MPI_ERRCODES_IGNORE ? "" : "codes", "");
    *intercomm = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int MPI_Comm_spawn(const char *command, char *argv[], int maxprocs, MPI_Info info, int root,
                   MPI_Comm comm, MPI_Comm *intercomm, int array_of_errcodes[]) {
    (void)maxprocs, (void)root, (void)comm;
    note_program(command, argv, info);
    return note_end(intercomm, array_of_errcodes);
}

int MPI_Comm_spawn_multiple(int count, char *array_of_commands[], char **array_of_argv[],
                            const int array_of_maxprocs[], const MPI_Info array_of_info[], int root,
                            MPI_Comm comm, MPI_Comm *intercomm, int array_of_errcodes[]) {
    (void)array_of_maxprocs, (void)root, (void)comm;
    for (int i = 0; i < count; i++)
        note_program(array_of_commands[i], array_of_argv ? array_of_argv[i] : NULL,
                     array_of_info[i]);
    return note_end(intercomm, array_of_errcodes);
}

int c_spawned_(const char *wanted) {
    int matches = strcmp(spawned, wanted) == 0;
    spawned[0] = '\0';
    return matches;
}

static void *attribute(const int *comm, const int *keyval) {
    void *value = 0;
    int flag;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *keyval, &value, &flag);
    return value;
}

MPI_Aint c_read_word_(const int *comm, const int *keyval) {
    return *(MPI_Aint *)attribute(comm, keyval);
}

int c_read_int_(const int *comm, const int *keyval) { return *(int *)attribute(comm, keyval); }

void c_set_pointer_(const int *comm, const int *keyval, void *pointer) {
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *keyval, pointer);
}

int c_holds_pointer_(const int *comm, const int *keyval, const void *pointer) {
    return attribute(comm, keyval) == pointer;
}

void c_duplicate_(const int *comm, int *copy) {
    MPI_Comm made;
    MPI_Comm_dup(MPI_Comm_f2c(*comm), &made);
    *copy = MPI_Comm_c2f(made);
}

void c_start_and_wait_(int *request) {
    MPI_Request handle = MPI_Request_f2c(*request);
    MPI_Start(&handle);
    MPI_Wait(&handle, MPI_STATUS_IGNORE);
    *request = MPI_Request_c2f(handle);
}

void c_sum_(const int *op, const int *comm, int *value) {
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_Op_f2c(*op), MPI_Comm_f2c(*comm));
}
