// Common mistakes, each followed by the words that the first error must hold.
#include <ingot/ingot.hpp>
#if defined STD_COMPLEX || defined STD_COMPLEX_POINTER
#include <complex>
#elif defined SAVE_STRUCTS
#include <ingot/npy.hpp>
#elif defined PRINT_STRUCTS
#include <iostream>
#endif
#if defined STENCIL_MODES || defined STENCIL_OF_WIDE_FORMULA
#include <ingot/stencil.hpp>
#endif
#ifdef SORT_DISTRIBUTED
#include <ingot/algorithm/sort.hpp>
#include <ingot/distributed/array.hpp>
#endif

using namespace ingot;

#ifdef __CUDACC__
template <class T, int N>
using array = device_array<T, N>;
#else
template <class T, int N>
using array = host_array<T, N>;
#endif

struct unmarked {
  float operator()(float x) const { return x; }
};

float plain_function(float x);

struct state {
  float density, energy;
};

struct oversized {
  double values[17];
};

struct named {
  std::string name;
};

template <class View, std::size_t... K>
auto add_all(const View& view, std::index_sequence<K...>) {
  return (... + view(ellipsis, slice(K, _, 128)));
}

template <class E, int... K>
auto add_numbers(const E& e, std::integer_sequence<int, K...>) {
  return (e + ... + K);
}

struct look_up {
  float table[10000];
  INGOT_FN float operator()(int k) const { return table[k]; }
};

#ifdef NO_MISTAKE
// A program's own templates win over Ingot's functions of the same names.
int sigmoid(auto);
int trace(const expression auto&);
int zeros_like(auto&&);
int cross(const auto&, const auto&);
int max(const auto&, const auto&);
template <class E>
int gradient(const E&, double);

template <class T, int N>
int rank_of(host_view<T, N>);
#endif

struct operands {
  array<float, 2> a, b;
  array<float, 3> cube;
  array<int, 2> counts;
  array<state, 2> states;
  host_array<float, 2> on_host;
  device_array<float, 2> on_gpu;

  void mistake() {
#if defined(HIGHER_RANK)  // the right side has a higher rank than the destination
    a = cube;
#elif defined(LOWER_RANK)                  // an array made from an expression must have the expression's rank
    array<float, 2> totals = sum(a, axis<0>);
#elif defined(EXTENT_COUNT)                // an array needs one extent for each of its axes
    array<float, 2> c(3, 4, 5);
#elif defined(INDEX_COUNT)                 // there are more indices than the operand has axes
    a(1, 2, 3) = 0;
#elif defined(FLOATS_AS_INDICES)           // indices must be integers
    cube = a(b);
#elif defined(WRITE_AT_INDICES)            // at indices use put
    a(counts(0)) = 1;
#elif defined(READ_UNDER_MASK)             // to read those elements use compress(a, mask)
    array<float, 1> positive = a(a > 0);
#elif defined(ARRAY_UNDER_MASK)            // write a = where(mask, b, a)
    a(a > 0) = b(a > 0);
#elif defined(FLOAT_UNDER_MASK)            // would lower the kind of the values
    counts(counts > 0) /= 2;
#elif defined(SQUARE_BRACKETS)             // index with parentheses
    b = a[0];
#elif defined(MAX_OF_TWO)                  // to compare two use minimum or maximum
    b = max(a, b);
#elif defined(STD_COMPLEX)                 // for a complex scalar use ingot::complex
    b = a * std::complex<float>(0, 1);
#elif defined(WRITE_TO_DIAGONAL)           // to write a diagonal use fill_diagonal
    diagonal(a) = 1;
#elif defined(FORMULA_AS_VARIABLE)         // make it one with auto t = eval(...)
    auto t = a * 2;
    t = t + b;
#elif defined(EINSUM_RANK)                 // einsum needs one subscript for each axis of an operand
    b = einsum<"ij,jk">(a, cube);
#elif defined(WHOLE_EXPRESSION)            // whole needs an array or a view
    b = whole(a + 1);
#elif defined(AXIS_OUT_OF_RANGE)           // this axis is out of range for the operand's rank
    b = sum(a, axis<2>);
#elif defined(AXIS_AS_NUMBER)              // name an axis as axis<1>
    b = sum(a, 1);
#elif defined(HOST_WITH_DEVICE)            // host and device operands cannot be mixed
    on_host = on_host + on_gpu;
#elif defined(DEVICE_INTO_HOST)            // host and device operands cannot be mixed
    on_host = on_gpu;
#elif defined(FLOAT_INTO_INT)              // would lower the kind of the values, as float to int does
    counts = a * 2;
#elif defined(ARRAY_AS_CONDITION)          // an array is not a condition
    if (a < b) return;
#elif defined(WRITE_TO_CONST)              // the destination is read-only
    std::as_const(a)(0) = 1;
#elif defined(WRITE_TO_EXPRESSION)         // a lazy expression is read-only
    (a + b)(0) = 1;
#elif defined(EXPRESSION_INTO_NAMED_VIEW)  // to write elements use out(ellipsis)
    auto row = a(0);
    row = b(0) + 1;
#elif defined(TEMPORARY_INTO_NAMED_VIEW)   // to write elements use out(ellipsis) =
    auto row = a(0);
    row = eval(b(0) + 1);
#elif defined(EXPRESSION_AS_VIEW)          // an expression has no elements; pass eval(...)
    [](host_view<const float, 2>) {}(on_host + 1);
#elif defined(BRACES_OF_RANK_1)            // for an extent use parentheses
    const array<float, 1> ambiguous{5};
#elif defined(STD_COMPLEX_POINTER)         // reinterpret_cast the pointer
    std::complex<float> z;
    b += wrap_device(&z, shape{1});
#elif defined(AT_ON_DEVICE)                // read one element of a device array with a(i, j).item()
    on_gpu.at(0, 0) = 1;
#elif defined(BITWISE_ON_FLOAT)            // bitwise operations need integer or bool operands
    b = a & b;
#elif defined(FUNCTION_ARITY)              // needs a const call operator that takes one element of each operand
    b = elementwise(unmarked{}, a, b);
#elif defined(STRUCT_ARITHMETIC)           // have no arithmetic or order; use elementwise
    states = states * 2;
#elif defined(STRUCT_SUM)                  // have no arithmetic or order; use elementwise
    states = sum(states, axis<0>);
#elif defined(NUMBER_INTO_STRUCT)          // mix with no other type; convert them with elementwise
    states = 0;
#elif defined(PRINT_STRUCTS)               // do not print; print a member
    std::cout << states;
#elif defined(SAVE_STRUCTS)                // holds no elements of your own type; save each member
    save_npy("states.npy", states);
#elif defined(ELEMENT_TOO_LARGE)           // an element may have at most 128 bytes
    const array<oversized, 1> large(3);
#elif defined(ELEMENT_NOT_TRIVIAL)         // or a trivially copyable type
    const array<named, 1> names(3);
#elif defined(FOREIGN_MEMBER)              // needs a member of the operand's own element type
    b = member(a, &state::energy);
#elif defined(TOO_MANY_OPERATIONS)         // Ingot: this expression has more than 1000 operations
    b = add_numbers(a, std::make_integer_sequence<int, 1100>{});
#elif defined(SORT_DISTRIBUTED)            // do not run on distributed arrays
    on_host = sort(distributed_host_array<float, 2>());
#elif defined(CXX_17)                      // Ingot needs C++20
    // The mistake is on the command line.
#elif defined(DEVICE_WITHOUT_NVCC)         // evaluating a device expression needs nvcc
    on_gpu = on_gpu + 1;
#elif defined(NVCC_ONLY_UNMARKED_FUNCTOR)  // function_needs_INGOT_FN_to_run_on_the_gpu
    b = elementwise(unmarked{}, a);
#elif defined(STENCIL_MODES)               // Ingot: stencil takes one mode or one for each axis
    static_cast<void>(stencil(a, pad_mode::edge, pad_mode::wrap, pad_mode::edge));
#elif defined(STENCIL_OF_WIDE_FORMULA)     // store the formula with eval first
    static_cast<void>(stencil<3>(a + b));
#elif defined(NVCC_ONLY_FUNCTION_POINTER)  // a function pointer cannot run on the GPU
    b = elementwise(plain_function, a);
#elif defined(NVCC_ONLY_DEVICE_LAMBDA)     // mark the lambda INGOT_FN instead
    b = elementwise([] __device__(float x) { return x; }, a);
#elif defined(NVCC_ONLY_KERNEL_TOO_LARGE)  // Ingot: this statement is too large for one kernel
    b = elementwise(look_up{}, counts);
#elif defined(NO_MISTAKE)
    a = sum(add_all(cube(newaxis), std::make_index_sequence<56>{}), axis<0, 1>);
    auto whole = a(ellipsis);
    whole = b;
    whole = b(ellipsis);
    auto read_only = std::as_const(a)(ellipsis);
    read_only = array<float, 2>(2, 2);
    auto formula = a * 2;
    auto other = b * 3;
    static_cast<void>(formula = other);
    static_cast<void>(formula = a * 4);
    static_assert(std::is_same_v<int, decltype(sigmoid(a * 2) + trace(a) + zeros_like(a) + cross(a, b + 1) + max(a, b) +
                                               gradient(a, 0.5) + rank_of(on_host(ellipsis)))>);
#endif
  }
};
