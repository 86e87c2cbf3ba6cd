/* What the program can ask about the library and the machine that it runs on. */
#pragma once

#include "base/error.h"

_Noreturn void environment_abort(int code);
