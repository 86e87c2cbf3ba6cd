#include "base/flush.h"

#include <stdio.h>

/* Not fflush(NULL), which would wait for any thread that is reading a stream. */
void flush_output(void) {
    fflush(stdout);
    fflush(stderr);
    fcloseall();
}
