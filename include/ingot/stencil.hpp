// Rules on neighbourhoods, and statements that are repeated many times: `stencil` and `iterate`.
#pragma once

#include "ingot.hpp"
#include "stencil/iterate.hpp"
#include "stencil/operand.hpp"
