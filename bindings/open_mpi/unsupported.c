#include "foreign/unsupported.h"

UNSUPPORTED_ON_COMM(MPIX_Comm_iagree)

UNSUPPORTED(MPI_Session_set_info)
UNSUPPORTED(OMPI_Affinity_str)
