"""Traces a formula of formulas.py into the C++ that a user would write, in which a term used twice has a name."""

import collections
import ctypes
from collections.abc import Callable
from typing import Any

from formulas import Body, Operand

CPP = {"bool": "bool", "bfloat16": "bfloat16", "float32": "float", "float64": "double"}
ELEMENTWISE = ["exp", "log", "sqrt", "rsqrt", "tanh", "sin", "cos", "abs", "square", "floor", "erf"]
CHOICES = ["where", "maximum", "minimum"]
REDUCTIONS = {
    "sum": "sum",
    "mean": "mean",
    "max": "amax",
    "min": "amin",
    "var": "var",
    "argmax": "argmax",
    "argmin": "argmin",
}
SOURCE = """#include <ingot/ingot.hpp>
using namespace ingot;
struct tensor { void* data; index_t bytes, extent[8]; };
template <class T, int N> static auto view(const tensor& t) {
  if (t.bytes != sizeof(T)) throw std::runtime_error("a result has another type than the peer's");
  shape<N> extents;
  for (int a = 0; a < N; ++a) extents[a] = t.extent[a];
  return %s(static_cast<T*>(t.data), extents);
}
template <class E> static auto result(const tensor& t) { return view<typename E::value_type, E::rank>(t); }
extern "C" const char* statement(const tensor* t, int calls) {
  static std::string said;
  try {
%s
    for (int call = 0; call < calls; ++call) assign(%s);
    said = calls > 0 ? "" : std::to_string(explain(%s).kernels);
  } catch (const std::exception& e) {
    said = e.what();
  }
  return said.c_str();
}
"""


def cpp_type(dtype: str) -> str:
    return CPP.get(dtype, f"std::{dtype}_t")


def cpp_index(index: Any) -> str:
    if index is None or index is Ellipsis or isinstance(index, int):
        return "newaxis" if index is None else "ellipsis" if index is Ellipsis else str(index)
    bounds = [index.start, index.stop] + [index.step] * (index.step is not None)
    return "_" if index == slice(None) else f"slice({', '.join('_' if b is None else str(b) for b in bounds)})"


class Term:
    """A piece of C++, with a `{}` for each operand."""

    def __init__(self, text: str, *operands: Any) -> None:
        self.text, self.operands = text, operands

    def __getitem__(self, indices: Any) -> "Term":
        return Term(
            "{}(" + ", ".join(map(cpp_index, indices if isinstance(indices, tuple) else (indices,))) + ")", self
        )

    def __neg__(self) -> "Term":
        return Term("(-{})", self)


for method, sign in {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    setattr(Term, f"__{method}__", lambda a, b, s=sign: Term(f"({{}} {s} {{}})", a, b))
    setattr(Term, f"__r{method}__", lambda a, b, s=sign: Term(f"({{}} {s} {{}})", b, a))


def call(name: str, operands: tuple[Any, ...], axes: Any = None, keep: bool = False) -> Term:
    tags = [] if axes is None else [f"axis<{str(axes).strip('(),')}>"] + ["keepdims"] * keep
    return Term(f"{name}({', '.join(['{}'] * len(operands) + tags)})", *operands)


class Tracer:
    """The `xp` that writes C++."""

    def __getattr__(self, name: str) -> Callable[..., Term]:
        if name in REDUCTIONS:
            return lambda x, axes, keep=False: call(name, (x,), axes, keep)
        return lambda *operands: call(name, operands)

    def cast(self, x: Term, dtype: str) -> Term:
        return call(f"cast<{cpp_type(dtype)}>", (x,))

    def arange(self, x: Term, axis: int) -> Term:
        return Term(f"arange<index_t>({{}}.extent({axis}))", x)

    def permute(self, x: Term, axes: tuple[int, ...]) -> Term:
        return call("transpose", (x,), axes)

    def roll(self, x: Term, shift: int, axis: int) -> Term:
        return call("roll", (x, shift), axis)

    def take(self, x: Term, rows: Term) -> Term:
        return call("take", (x, rows), 0)

    def take_along(self, x: Term, columns: Term) -> Term:
        return call("take_along_axis", (x, columns), -1)

    def windows(self, x: Term, like: Term, axis: int) -> Term:
        return Term(f"sliding_window_view({{}}, {{}}.extent(0), axis<{axis}>)", x, like)

    def stack(self, parts: tuple[Term, ...], axis: int) -> Term:
        return call("stack", parts, axis)

    def concatenate(self, parts: tuple[Term, ...], axis: int) -> Term:
        return call("concatenate", parts, axis)


class Tensor(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("bytes", ctypes.c_int64), ("extent", ctypes.c_int64 * 8)]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def traced(body: Body, operands: list[Operand], wrap: str) -> str:
    """A file whose `statement` computes a formula on the memory that the function `wrap` views."""
    leaves = [Term(f"view<const {cpp_type(o.dtype)}, {len(o.shape)}>(t[{k}])") for k, o in enumerate(operands)]
    results = as_tuple(body(Tracer(), *leaves))
    uses = collections.Counter[Term](leaves)
    names: dict[Term, str] = {}
    lines: list[str] = []

    def count(term: Any) -> None:
        if isinstance(term, Term):
            uses[term] += 1
            for operand in term.operands if uses[term] == 1 else ():
                count(operand)

    def write(term: Any) -> str:
        if not isinstance(term, Term):
            return repr(term)
        if term not in names:
            text = term.text.format(*map(write, term.operands))
            if uses[term] == 1:
                return text
            names[term] = f"v{len(names)}"
            lines.append(f"    auto {names[term]} = {text};")
        return names[term]

    for term in results:
        count(term)
    values = [write(term) for term in results]
    lines += [f"    auto out{k} = result<decltype({value})>(t[{len(leaves) + k}]);" for k, value in enumerate(values)]
    outs = ", ".join(f"out{k}" for k in range(len(values)))
    arguments = ", ".join([f"outputs({outs})" if len(values) > 1 else outs, *values])
    return SOURCE % (wrap, "\n".join(lines), arguments, arguments)
