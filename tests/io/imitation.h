#pragma once

#include <stdbool.h>

extern bool imitation_dies_at_write;
