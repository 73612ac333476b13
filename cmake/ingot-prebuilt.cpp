// The one source of the target ingot::prebuilt.
#include <ingot/prebuilt.hpp>
