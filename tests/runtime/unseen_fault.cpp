// A fault that has been raised is printed if the program ends before a wait. The note is written as a kernel would.
#include <ingot/ingot.hpp>
#include <ingot/runtime/faults.hpp>

int main() {
  if (ingot::device_count() == 0) return 77;
  ingot::detail::fault_note(0)->raise(99, 4);
}
