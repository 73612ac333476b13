"""Draws a term of a wanted shape: the leaves, operations and broadcasts that every vocabulary builds on."""

import numpy as np
from nodes import ONE, Node, Number, axis_text
from reference import CPP, I4, binary, converted, doubt, reduced, rounded, unary


class Terms:
    """A statement provides the generator `rng` and the lists to reuse from, and a vocabulary its `weights`."""

    def chance(self, p):
        return self.rng.random() < p

    def derive(self, key, rule):
        return self.derived.setdefault(key, Number(rule))

    def name(self, node):
        if node.kind != "input" and not node.named and self.chance(0.55):
            node.named = True
            self.pool.append(node)
        return node

    def leaf(self, dims):
        if self.pairs and len(dims) > 2:
            cut = self.rng.sample(range(len(dims)), 2)
            x, y = (self.spread(self.leaf(dims[:k] + dims[k + 1 :]), dims, [k]) for k in cut)
            return self.name(self.binary(self.rng.choice(["subtract", "multiply"]), x, y))
        if len(dims) == 1 and self.chance(0.05):
            return Node("arange", dims, I4, "arange<int>({0})", lambda n: (np.arange(n, dtype=I4), 0.0), params=dims)
        old = [n for n in self.leaves if n.dims == dims]
        if old and self.chance(0.55):
            x = self.rng.choice(old)
        else:
            self.leaves.append(x := Node("input", dims, self.rng.choice(self.types)))
        if self.short in dims and self.chance(0.8):
            return self.moved(
                "hint", x, dims, f"with_extent<{dims.index(self.short)}, {self.short.fixed}>({{0}})", lambda v: v
            )
        return x

    def twin(self, n, inner=None):
        """A term of the same C++ type, on other arrays, scalars or slices."""
        if n.kind == "input":
            return (
                Node("input", n.dims, n.dtype, limit=n.limit, rising=n.rising, family=n.family or n)
                if self.chance(0.6)
                else n
            )
        if n.kind == "scalar" and not n.params:
            return self.scalar(n.dtype.kind == "f") if self.chance(0.3) else n
        echo = lambda p: Number(
            lambda t: t(p) if t.likeness and t.rng.random() < t.likeness else p.rule(t), free=p.free
        )
        params = tuple(echo(p) if p.free else p for p in n.params)
        args = tuple(inner(a) if inner else a if self.chance(0.15) else self.twin(a) for a in n.args)
        return Node(
            n.kind, n.dims, n.dtype, n.text, n.value, args, params, n.named, inner=n.inner, may_throw=n.may_throw
        )

    def scalar(self, floating):
        c = self.rng.choice([0.5, -1.25, 2.0, 0.25, 0.3] if floating else [1, 2, 3])
        return Node("scalar", (), type(c), repr(c), lambda: (np.asarray(c), 1e-17 if c == 0.3 else 0.0))

    @staticmethod
    def sample(n):
        return n.dtype.type(1).item() if n.kind == "scalar" else np.ones(1, n.dtype)

    @staticmethod
    def common(*args):
        rank = max(len(a.dims) for a in args)
        columns = zip(*((ONE,) * (rank - len(a.dims)) + a.dims for a in args))
        return [max(c, key=lambda d: (d is not ONE, not hasattr(d, "stretches_to"))) for c in columns]

    def unary(self, name, x):
        if name == "sqrt":
            x = self.unary("abs", x)
        dt, source = getattr(np, name)(self.sample(x)).dtype, x.dtype
        return Node("map", x.dims, dt, name + "({0})", lambda a: unary(name, converted(a, source, dt), dt), (x,))

    def cast(self, x, dt):
        def value(a, source=x.dtype):
            if source.kind != "f" or dt.kind == "f":
                return rounded(*a, dt)
            v, e = a
            fits = abs(v) < 1e9
            if dt.kind != "b":  # The result is unspecified outside the type's range.
                fits = fits & (v > np.iinfo(dt).min - 1.0) & (v < np.iinfo(dt).max + 1.0)
            return rounded(v, doubt(~fits | ~(np.trunc(v - e) == np.trunc(v + e))), dt)

        return Node("map", x.dims, dt, f"cast<{CPP[dt]}>({{0}})", value, (x,))

    def binary(self, name, x, y):
        dt = getattr(np, name)(self.sample(x), self.sample(y)).dtype
        inner = dt if name == "divide" else np.result_type(self.sample(x), self.sample(y))
        sign = {
            "add": "+",
            "subtract": "-",
            "multiply": "*",
            "divide": "/",
            "less": "<",
            "greater_equal": ">=",
            "equal": "==",
        }.get(name)
        value = lambda a, b: binary(name, converted(a, x.dtype, inner), converted(b, y.dtype, inner), dt)
        return Node(
            "map", self.common(x, y), dt, f"({{0}} {sign} {{1}})" if sign else name + "({0}, {1})", value, (x, y)
        )

    def moved(self, kind, x, dims, text, move, params=()):
        def value(a, *p):
            return move(a[0], *p), move(np.broadcast_to(a[1], np.shape(a[0])), *p)

        return Node(kind, dims, x.dtype, text, value, (x,), params)

    def spread(self, x, dims, missing):
        """Gives `x` the axes of `dims` that it lacks, unless broadcasting will."""
        if list(missing) == list(range(len(missing))) and self.chance(0.8):
            return x
        text = "{0}(" + ", ".join("newaxis" if a in missing else "_" for a in range(len(dims))) + ")"
        return self.moved(
            "newaxis",
            x,
            [ONE if a in missing else d for a, d in enumerate(dims)],
            text,
            lambda v: np.expand_dims(v, tuple(missing)),
        )

    def reduce(self, x, axes, keep, name=None):
        name = name or self.rng.choice(
            ["sum"] * 6
            + ["mean", "max"] * 3
            + ["min", "argmax", "var"] * 2
            + ["argmin", "logsumexp", "any", "all", "count_nonzero"]
            + ["prod"] * (x.dtype.kind == "i")
        )
        axes, source = tuple(axes), x.dtype
        dt = getattr(np, "mean" if name == "logsumexp" else name)(np.ones((1, 1), source), axis=0).dtype
        dims = [ONE if a in axes else d for a, d in enumerate(x.dims) if keep or a not in axes]

        def value(a):
            pair = reduced(name, (np.asarray(a[0]), a[1]), source, dt, axes)
            return tuple(np.expand_dims(r, axes) if keep else np.asarray(r) for r in pair)

        return Node("reduce", dims, dt, f"{name}({{0}}, {axis_text(axes)}{', keepdims' * keep})", value, (x,))

    def operand(self, dims, depth):
        """Something that broadcasts to `dims`."""
        rng = self.rng
        fits = [
            n
            for n in self.pool
            if len(n.dims) <= len(dims) and all(d in (ONE, e) for d, e in zip(n.dims[::-1], dims[::-1]))
        ]
        if fits and self.chance(0.3):
            return rng.choice(fits) if self.chance(0.7) else self.add_twin(rng.choice(fits))
        if not dims or self.chance(0.25 if self.reductions_left else 0.55):
            return self.term(dims, depth)
        axes = sorted(rng.sample(range(len(dims)), rng.choice([1, 1, rng.randint(1, len(dims))])))
        if self.reductions_left and self.chance(0.75):
            self.reductions_left -= 1
            keep = self.chance(0.6)
            x = self.name(self.reduce(self.term(dims, depth), axes, keep))
            x = self.name(self.unary(rng.choice(["sqrt", "tanh", "abs"]), x)) if self.chance(0.2) else x
            return x if keep else self.spread(x, dims, axes)
        if self.chance(0.3):
            return self.term(self.softened(dims, axes[0]), depth)
        return self.spread(self.term(tuple(d for a, d in enumerate(dims) if a not in axes), depth), dims, axes)

    def softened(self, dims, a):
        """The same shape, with an extent that may be 1 only at run time."""
        if not dims or dims[a].fixed or hasattr(dims[a], "stretches_to"):
            return dims
        soft = self.derive(("soft", dims[a]), lambda t: t.choice([t(dims[a]), 1, 1]))
        soft.stretches_to = dims[a]
        return dims[:a] + (soft,) + dims[a + 1 :]

    def add_twin(self, n):
        self.pool.append(self.twin(n))
        return self.pool[-1]

    def term(self, dims, depth):
        """Something of exactly the shape `dims`."""
        self.seen.append(dims)
        old = [n for n in self.pool if n.dims == dims]
        if old and self.chance(0.5):
            return self.rng.choice(old) if self.chance(0.7) else self.add_twin(self.rng.choice(old))
        if depth <= 0:
            return self.leaf(dims)
        weights = self.weights(len(dims))
        make = getattr(self, self.rng.choices(list(weights), list(weights.values()))[0])
        return self.name(make(dims, depth - 1, self.rng.randrange(len(dims)) if dims else None))
