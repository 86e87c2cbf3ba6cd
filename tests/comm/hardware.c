/* Splits by hardware: on this machine, or with arguments on a synthetic one. */
#include "members.h"

#include <sched.h>
#include <string.h>

static const char resource_key[] = "mpi_hw_resource_type";
static const int descending[MOST] = {0, -1, -2, -3, -4, -5, -6, -7};
static int host_count = 1;
static MPI_Info info;

/* Ranks take turns at the hosts, and fill each host's cores in order. */
static struct members sharing(int cores) {
    struct members world = members_of_world();
    int colors[MOST];
    for (int rank = 0; rank < MOST; rank++)
        colors[rank] = rank / host_count / cores * host_count + rank % host_count;
    return members_split(&world, colors, descending, colors[world_rank]);
}

static bool has_value(MPI_Info holder, const char *key, const char *expected) {
    char value[64];
    int is_set;
    MPI_Info_get_string(holder, key, &(int){sizeof value}, value, &is_set);
    return is_set && !strcmp(value, expected);
}

static void expect_split(int type, const char *resource, struct members expected) {
    MPI_Comm comm;
    MPI_Info_set(info, resource_key, resource);
    MPI_Comm_split_type(WORLD, type, -world_rank, info, &comm);
    expect_members(comm, &expected, NULL);
    free_unless_null(&comm);
}

static void test_hosts(void) {
    struct members host = sharing(MOST), none = {0};
    expect_split(MPI_COMM_TYPE_SHARED, "hwloc://Core", host);
    expect_split(MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory", host);
    expect_split(MPI_COMM_TYPE_RESOURCE_GUIDED, "hwloc://Machine", host);
    expect_split(MPI_COMM_TYPE_HW_GUIDED, "hwloc://Teapot", none);
    if (rank_among(&host, 0) >= 0) host.size--;
    expect_split(world_rank ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, "", host);
}

/* Unguided splits find each level that divides the ranks, from the widest down. */
static void test_descent(const int cores[], const char *const names[], int level_count) {
    MPI_Comm comm, part;
    int size = world_size;
    MPI_Comm_dup(WORLD, &comm);
    for (int level = 0; level < level_count; level++) {
        struct members expected = sharing(cores[level]);
        if (expected.size == size) continue;
        MPI_Comm_split_type(comm, MPI_COMM_TYPE_HW_UNGUIDED, -world_rank, info, &part);
        expect_members(part, &expected, NULL);
        EXPECT(has_value(info, resource_key, names[level]));
        MPI_Comm_free(&comm);
        comm = part;
        size = expected.size;
    }
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &part);
    EXPECT(part == MPI_COMM_NULL);
    MPI_Comm_free(&comm);
}

static void test_synthetic(int package_cores, int cache_cores) {
    const int cores[] = {MOST, package_cores, package_cores, cache_cores, 1};
    const char *const names[] = {"hwloc://Machine", "hwloc://Package", "hwloc://NUMANode",
                                 "hwloc://L3Cache", "hwloc://Core"};
    MPI_Info hardware;
    MPI_Get_hw_resource_info(&hardware);
    for (int level = 0; level < LENGTH(cores); level++) {
        EXPECT(has_value(hardware, names[level], "true"));
        expect_split(MPI_COMM_TYPE_HW_GUIDED, names[level], sharing(cores[level]));
    }
    EXPECT(has_value(hardware, "hwloc://PU", "false"));
    expect_split(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU", (struct members){0});
    expect_split(MPI_COMM_TYPE_HW_GUIDED, "l3", sharing(cache_cores));
    MPI_Info_free(&hardware);
    test_descent(cores, names, LENGTH(cores));
}

static void test_real_binding(void) {
    int cpu = sched_getcpu(), cpus[MOST];
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    EXPECT(!sched_setaffinity(0, sizeof only, &only));
    MPI_Allgather(&cpu, 1, MPI_INT, cpus, 1, MPI_INT, WORLD);
    struct members world = members_of_world();
    expect_split(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU",
                 members_split(&world, cpus, descending, cpu));
}

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

int main(int argc, char **argv) {
    test_start();
    MPI_Info_create(&info);
    if (argc == 4) host_count = number(argv[1]);
    test_hosts();
    if (argc == 4)
        test_synthetic(number(argv[2]), number(argv[3]));
    else
        test_real_binding();
    MPI_Info_free(&info);
    errors_return();
    MPI_Comm made;
    EXPECT_ERROR(MPI_Comm_split_type(WORLD, 5, 0, MPI_INFO_NULL, &made), MPI_ERR_ARG, "is 5");
    return test_finish();
}
