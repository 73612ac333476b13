// The host code that does not depend on a formula, for files built with INGOT_PREBUILT. One .cu file of each program or
// shared library includes this, before any other of Ingot's headers.
#pragma once

#ifdef INGOT_ABI
#error "Ingot: include ingot/prebuilt.hpp first, best in a file of its own"
#endif

#undef INGOT_PREBUILT
#define INGOT_DETAIL_PREBUILDING
#include "ingot.hpp"
