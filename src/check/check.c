#include "check/check.h"

#include "check/pairing.h"
#include "check/variables.h"

int check_open(void) {
    if (!settings.check) return MPI_SUCCESS;
    variables_open();
    pairing_open();
    return findings_open();
}
