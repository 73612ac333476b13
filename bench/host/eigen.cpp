// The basic statements of host.py, with Eigen's Tensor.
#include <cstdint>
#include <unsupported/Eigen/CXX11/Tensor>

/// As in tracing.py.
struct tensor {
  void* data;
  std::int64_t bytes, extent[8];
};

namespace {

using vector = Eigen::TensorMap<Eigen::Tensor<float, 1, Eigen::RowMajor>>;
using matrix = Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::RowMajor>>;
using pair = Eigen::array<Eigen::Index, 2>;
using one = Eigen::array<Eigen::Index, 1>;

vector as_vector(const tensor& t) { return {static_cast<float*>(t.data), t.extent[0]}; }
matrix as_matrix(const tensor& t) { return {static_cast<float*>(t.data), t.extent[0], t.extent[1]}; }

}  // namespace

extern "C" {

void eigen_triad(const tensor* t) { as_vector(t[2]) = as_vector(t[0]) + 0.4F * as_vector(t[1]); }

void eigen_exp(const tensor* t) { as_vector(t[1]) = as_vector(t[0]).exp(); }

void eigen_softmax(const tensor* t) {
  const matrix x = as_matrix(t[0]);
  matrix out = as_matrix(t[1]);
  const pair column{x.dimension(0), 1}, along{1, x.dimension(1)};
  out = (x - x.maximum(one{1}).eval().reshape(column).broadcast(along)).exp();
  out = out / out.sum(one{1}).eval().reshape(column).broadcast(along);
}

void eigen_stencil(const tensor* t) {
  const matrix u = as_matrix(t[0]);
  const auto at = [&](Eigen::Index i, Eigen::Index j) {
    return u.slice(pair{i, j}, pair{t[1].extent[0], t[1].extent[1]});
  };
  as_matrix(t[1]) = at(2, 1) + at(0, 1) + at(1, 2) + at(1, 0) - 4.0F * at(1, 1);
}

void eigen_column_sums(const tensor* t) { as_vector(t[1]) = as_matrix(t[0]).sum(one{0}); }

void eigen_matmul(const tensor* t) {
  const Eigen::array<Eigen::IndexPair<int>, 1> summed{Eigen::IndexPair<int>(1, 0)};
  as_matrix(t[2]) = as_matrix(t[0]).contract(as_matrix(t[1]), summed);
}
}
