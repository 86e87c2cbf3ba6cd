/* Versions, names, memory, the ABI's description of itself, and handles as integers. */
#include "support/check.h"

#include <string.h>
#include <unistd.h>

static void test_versions(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int major, minor, length;
    EXPECT(!MPI_Get_version(&major, &minor) && major == 5 && minor == 0);
    EXPECT(!MPI_Abi_get_version(&major, &minor) && major == 1 && minor == 0);
    EXPECT(!MPI_Get_library_version(text, &length) && !strncmp(text, "Tutti ", 6));
    EXPECT_EQUAL(length, strlen(text));
}

static void test_names(void) {
    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME], wordy[300] = "";
    int length;
    EXPECT(!MPI_Get_processor_name(name, &length) && !gethostname(host, sizeof host));
    EXPECT(!strcmp(name, host) && length == (int)strlen(host));

    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    EXPECT(!MPI_Comm_get_name(WORLD, name, &length) && !strcmp(name, "MPI_COMM_WORLD"));
    EXPECT(!MPI_Comm_get_name(MPI_COMM_NULL, name, &length) && !strcmp(name, "MPI_COMM_NULL"));
    EXPECT(!MPI_Comm_get_name(comm, name, &length) && length == 0);
    MPI_Comm_set_name(comm, memset(wordy, 'x', sizeof wordy - 1));
    EXPECT(!MPI_Comm_get_name(comm, name, &length) && length == MPI_MAX_OBJECT_NAME - 1);
    MPI_Comm_set_name(comm, " ocean  ");
    EXPECT(!MPI_Comm_get_name(comm, name, &length) && !strcmp(name, " ocean"));
    EXPECT_ERROR(MPI_Comm_remote_size(comm, &length), MPI_ERR_COMM, "ocean must be an intercomm");
    MPI_Comm_free(&comm);
}

static void test_memory(void) {
    MPI_Info info;
    void *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    EXPECT(!MPI_Alloc_mem(100, info, &memory) && (uintptr_t)memory % 65536 == 0);
    EXPECT(!MPI_Free_mem(memset(memory, 1, 100)));
    EXPECT(!MPI_Alloc_mem(0, MPI_INFO_NULL, &memory) && !MPI_Free_mem(memory));
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
    EXPECT_ERROR(MPI_Alloc_mem(1, info, &memory), MPI_ERR_INFO_VALUE, "power of two");
    EXPECT_ERROR(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_ARG, "size is -1");
    MPI_Info_free(&info);
}

static bool has_value(MPI_Info info, const char *key, const char *expected) {
    char value[16];
    int is_set;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &is_set);
    return is_set && !strcmp(value, expected);
}

static void test_abi(void) {
    MPI_Info info;
    MPI_Abi_get_info(&info);
    EXPECT(has_value(info, "mpi_count_size", "8") && has_value(info, "mpi_offset_size", "8"));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    EXPECT(has_value(info, "mpi_integer_size", "4") &&
           has_value(info, "mpi_real8_supported", "true"));
    EXPECT_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "already set");
    MPI_Info_free(&info);
    int yes = -1, no = -1, is_set;
    EXPECT(!MPI_Abi_get_fortran_booleans(4, &yes, &no, &is_set) && is_set && yes == 1 && no == 0);
    EXPECT_ERROR(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG, "size is 3");
}

static void test_conversion(void) {
    MPI_Comm comm, successor;
    MPI_Group group;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_group(comm, &group);
    EXPECT_EQUAL(MPI_Comm_toint(WORLD), (intptr_t)WORLD);
    EXPECT(MPI_Comm_fromint(MPI_Comm_toint(comm)) == comm);
    EXPECT(MPI_Group_f2c(MPI_Group_c2f(group)) == group);
    EXPECT(MPI_Type_fromint(MPI_Type_toint(MPI_DOUBLE)) == MPI_DOUBLE);
    EXPECT(MPI_Request_fromint(MPI_Request_toint(MPI_REQUEST_NULL)) == MPI_REQUEST_NULL);
    int stale = MPI_Comm_toint(comm), size;
    EXPECT_ERROR(MPI_Group_size(MPI_Group_fromint(stale), &size), MPI_ERR_GROUP, "not a valid");
    MPI_Comm_free(&comm);
    MPI_Comm_dup(WORLD, &successor);
    EXPECT_ERROR(MPI_Comm_size(MPI_Comm_fromint(stale), &size), MPI_ERR_COMM, "has been freed");
    MPI_Comm_free(&successor);
    MPI_Group_free(&group);
}

int main(void) {
    test_versions();
    test_start();
    errors_return();
    test_names();
    test_memory();
    test_abi();
    test_conversion();
    MPI_Comm parent;
    EXPECT(!MPI_Comm_get_parent(&parent) && parent == MPI_COMM_NULL);
    int result = test_finish();
    test_versions();
    return result;
}
