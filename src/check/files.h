/* The checked forms of the calls that read and write files. */
#pragma once

#include "check/check.h"
#include "io/access.h"

STAND_IN(file_access);
STAND_IN(file_begin_access);
STAND_IN(file_start_access);
