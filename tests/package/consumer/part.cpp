// A shared library of the user's, in plain C++.
#include <ingot/ingot.hpp>

int sum_in_library() { return static_cast<int>(ingot::sum(ingot::host_array<int, 1>::from({1, 2, 3})).item()); }
