// Names for the parts of a program.
#pragma once

#include <string>
#include <string_view>

#include "profiler.hpp"

namespace ingot::inline INGOT_ABI {

/// Names what this thread does until the scope ends. The messages of errors start with the name, even those that a
/// later wait throws, and with `INGOT_NVTX` it is a range in Nsight. Labels nest, as in `step/advection`.
class label {
 public:
  [[nodiscard]] explicit label(std::string_view name)
      : names_(detail::text(detail::current_label(), *detail::current_label() != 0 ? "/" : "", name)),
        scope_(names_.c_str()),
        range_(name) {}

 private:
  std::string names_;
  detail::label_scope scope_;
  detail::profiler_range range_;
};

}  // namespace ingot::inline INGOT_ABI
