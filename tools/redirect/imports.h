/* Explains what the loader is about to report only as an undefined symbol. */
#pragma once

#include <link.h>

/* Warns if an object that has just been mapped needs a symbol of Open MPI's that Tutti's `library`
 * lacks. If the object is the library itself, this checks all earlier ones. */
__attribute__((visibility("hidden"))) void imports_check(const struct link_map *map,
                                                         const struct link_map *library);
