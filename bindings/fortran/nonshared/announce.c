/* -lmpifort_abi puts this into every program and library. Each may have common blocks of its own,
 * by RTLD_LOCAL, RTLD_DEEPBIND, -Bsymbolic or a version script, and only code in the same link is
 * sure to see the same ones as its Fortran. */
#include "sentinels.h"

static const struct sentinel_blocks blocks = {&tutti_sentinels_, tutti_statuses_,
                                              tutti_f08_statuses_};

/* Before and after all of the program's own. */
__attribute__((constructor(101))) static void attach(void) { tutti_sentinels_attach(&blocks); }
__attribute__((destructor(101))) static void detach(void) { tutti_sentinels_detach(&blocks); }
