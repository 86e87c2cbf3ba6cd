#pragma once

extern const char options_help[];
