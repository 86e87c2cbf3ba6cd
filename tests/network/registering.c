/* Many long sends from one buffer register it with the adapter once, as do the receives into one.
 * This program's functions come before libibverbs's, which any network on that library calls. */
#include "p2p/traffic.h"

#include <dlfcn.h>

static struct payload buffer;
static int registrations;

typedef void *registrar(void *domain, char *start, size_t bytes, uint64_t, uint64_t);

static void *pass_on(const char *name, void *domain, char *start, size_t bytes, uint64_t a,
                     uint64_t b) {
    static _Thread_local int depth;
    registrar *real = (registrar *)dlsym(dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
    registrations +=
        !depth && start <= buffer.base + MIB / 2 && buffer.base + MIB / 2 < start + bytes;
    depth++;
    void *region = real(domain, start, bytes, a, b);
    depth--;
    return region;
}

void *ibv_reg_mr(void *domain, char *start, size_t bytes, int access) {
    return pass_on(__func__, domain, start, bytes, (uint64_t)access, 0);
}

void *ibv_reg_mr_iova2(void *domain, char *start, size_t bytes, uint64_t address, unsigned access) {
    return pass_on(__func__, domain, start, bytes, address, access);
}

int main(int argc, char **argv) {
    test_start();
    int sends = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
    buffer = world_rank ? payload_empty(MIB, 0) : payload_filled(MIB, 0, 1);
    for (int i = 0; i < sends; i++)
        if (world_rank)
            MPI_Recv(BUFFER(buffer), 0, 0, WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(BUFFER(buffer), 1, 0, WORLD);
    payload_expect(&buffer, 1, MIB);
    EXPECT_EQUAL(registrations, 1);
    payload_free(&buffer);
    return test_finish();
}
