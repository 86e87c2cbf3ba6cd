/* This alone calls hwloc directly. In a file of its own, it stays out of mpiexec, which then starts
 * without loading hwloc and the libraries that it needs. */
#include "job/machine/machine.h"

#include <hwloc.h>
#include <string.h>

#define PROVIDER "hwloc://"

static const char *const level_names[LEVEL_COUNT] = {
    PROVIDER "Machine", PROVIDER "Package", PROVIDER "NUMANode", PROVIDER "L3Cache",
    PROVIDER "L2Cache", PROVIDER "L1Cache", PROVIDER "Core",     PROVIDER "PU"};

const char *hardware_level_name(enum level level) { return level_names[level]; }

enum level hardware_level_named(const char *name) {
    if (!strncmp(name, PROVIDER, strlen(PROVIDER))) name += strlen(PROVIDER);
    hwloc_obj_type_t type;
    if (hwloc_type_sscanf(name, &type, NULL, 0)) return LEVEL_COUNT;
    enum level level = LEVEL_HOST;
    while (level < LEVEL_COUNT && machine_level_types[level] != (int)type) level++;
    return level;
}
