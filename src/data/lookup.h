/* Predefined types that are found by their properties. Unnamed ones are made on first use, and
 * last as long as the process. */
#pragma once

#include "data/datatype.h"

/* For one of the MPI_COMBINER_F90_ combiners. Integers have no `precision`. */
int datatype_f90(int combiner, int precision, int range, struct datatype **type);

int datatype_match_size(int typeclass, int size, struct datatype **type);

/* Gives NULL if the two make no pair. */
int datatype_value_index(struct datatype *value, struct datatype *index, struct datatype **type);
