"""The files whose builds compile_time.py times and check_build.py guards."""

THRUST = """#include <thrust/device_vector.h>
#include <thrust/transform.h>
using vector = thrust::device_vector<float>;
struct step { __host__ __device__ float operator()(float b, float c) const { return b + 0.4f * c; } };
void f(vector& a, const vector& b, const vector& c) {
  thrust::transform(b.begin(), b.end(), c.begin(), a.begin(), step{});
}"""
INGOT = "#include <ingot/ingot.hpp>\nusing namespace ingot;\n"
TRIAD = (
    INGOT
    + "using vector = device_array<float, 1>;\nvoid f(vector& a, const vector& b, const vector& c) { a = b + 0.4 * c; }"
)
SOFTMAX = (
    INGOT
    + """void f(device_array<float, 2>& p, const device_array<float, 2>& x) {
  auto e = exp(x - max(x, axis<-1>, keepdims));
  p = e / sum(e, axis<-1>, keepdims);
}"""
)
EIGHT = (
    INGOT
    + """using vector = device_array<float, 1>;
using matrix = device_array<float, 2>;
void triad(vector& a, const vector& b, const vector& c) { a = b + 0.4 * c; }
void bias_and_relu(matrix& y, const matrix& x, const vector& bias) { y = maximum(x + bias, 0); }
void stencil(matrix& v, const matrix& u) {
  const slice mid(1, -1), up(2, _), down(_, -2);
  v(mid, mid) = 0.25 * (u(up, mid) + u(down, mid) + u(mid, up) + u(mid, down));
}
void dot_product(device_array<float, 0>& s, const vector& a, const vector& b) { s = sum(a * b); }
void row_norms(vector& n, const matrix& x) { n = sqrt(sum(x * x, axis<1>)); }
void column_means(vector& m, const matrix& x) { m = mean(x, axis<0>); }
void softmax(matrix& p, const matrix& x) {
  auto e = exp(x - max(x, axis<-1>, keepdims));
  p = e / sum(e, axis<-1>, keepdims);
}
void layer_norm(matrix& y, const matrix& x, const vector& gain, const vector& bias) {
  auto c = x - mean(x, axis<-1>, keepdims);
  y = c * rsqrt(mean(c * c, axis<-1>, keepdims) + 1e-5) * gain + bias;
}"""
)
