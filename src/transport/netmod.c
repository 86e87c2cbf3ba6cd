#include "transport/netmod.h"

/* Weak, so that the tests can link the library with a network of their own. */
__attribute__((weak)) int netmod_open(int64_t packet_bytes, struct netmod **netmod) {
    return netmod_open_fabric(packet_bytes, netmod);
}
