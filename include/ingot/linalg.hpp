// Matrix products and solvers. The CMake target is ingot::linalg. On the device all need cuBLAS, and only
// the solvers cuSOLVER.
#pragma once

#include "ingot.hpp"

#include "linalg/covariance.hpp"
#include "linalg/products.hpp"
#include "linalg/solvers.hpp"
