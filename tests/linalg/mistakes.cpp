// Mistakes with transforms and solvers, each followed by the words that the first error must hold.
#include <ingot/fft.hpp>
#include <ingot/linalg.hpp>

using namespace ingot;

struct mistakes {
  host_array<float, 2> on_host;
  device_array<float, 1> vector;
  device_array<complex<float>, 1> spectrum;

  void make() {
#if defined(SOLVE_ON_HOST)  // transforms and solvers are for device arrays
    const auto x = solve(on_host, on_host);
#elif defined(FFT_ON_HOST)       // transforms and solvers are for device arrays
    const auto z = fft(on_host);
#elif defined(SOLVER_ON_VECTOR)  // a solver needs a matrix with at least two axes
    const auto [q, r] = qr(vector);
#elif defined(RFFT_OF_COMPLEX)   // rfft and rfftn take real operands
    const auto z = rfft(spectrum);
#endif
  }
};
