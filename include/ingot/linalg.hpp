// Matrix products and solvers. The CMake target is ingot::linalg; products on the device need only cuBLAS, and solvers
// cuSOLVER too.
#pragma once

#include "ingot.hpp"

#include "linalg/products.hpp"
#include "linalg/solvers.hpp"
