"""The basic vocabulary: maps, reductions, views and gathers."""

import math

import numpy as np
from nodes import Node, Number, axis_text
from reference import F2, F4, F8, I4, I8, converted
from terms import Terms


class BasicTerms(Terms):
    """Each `make_` method draws a term of the shape `dims`. Its last argument is a random axis."""

    def weights(self, rank):
        mapped = 0 if self.plain or not rank else 1
        return {
            "make_unary": 10,
            "make_binary": 40,
            "make_scaled": 8,
            "make_where": 6,
            "make_cast": 3,
            "make_reduction": (rank < 4) * (self.reductions_left > 0) * (30 if rank < 2 or self.pairs else 8),
            "make_slice": 7 * (rank > 0),
            "make_stencil": 4 * (rank > 0),
            "make_index": rank < 4,
            "make_transpose": 5 * (rank > 1),
            "make_diagonal": 0.7 * (0 < rank < 4),
            "make_window": 1.5 * (0 < rank < 4) * (self.reductions_left > 0),
            "make_roll": 8 * mapped,
            "make_take": 6 * mapped,
            "make_join": 6 * mapped,
            "make_reshape": 6 * mapped,
            "make_pick": 2 * mapped * (self.reductions_left > 0),
        }

    def make_unary(self, dims, depth, _):
        name = self.rng.choice(["negative", "abs", "square", "square", "tanh", "sin", "exp", "sqrt", "floor"])
        return self.unary(name, self.term(dims, depth))

    def make_binary(self, dims, depth, _):
        name = self.rng.choice(["add", "subtract", "multiply"] * 3 + ["divide", "divide", "maximum", "minimum"])
        x, y = self.term(dims, depth), self.operand(dims, self.rng.randint(max(depth - 1, 0), depth))
        x, y = (x, y) if self.chance(0.75) else (y, x)
        return self.binary(
            name, x, self.binary("add", self.unary("abs", y), self.scalar(False)) if name == "divide" else y
        )

    def make_scaled(self, dims, depth, _):
        return self.binary(self.rng.choice(["add", "multiply"]), self.term(dims, depth), self.scalar(self.chance(0.6)))

    def make_cast(self, dims, depth, _):
        return self.cast(self.term(dims, depth), self.rng.choice([F4, F4, F8, F2, I4, I8]))

    def make_where(self, dims, depth, _):
        x = self.term(dims, depth)
        other = lambda: self.scalar(False) if self.chance(0.4) else self.operand(dims, depth - 1)
        c = self.name(
            self.binary(self.rng.choice(["less", "greater_equal", "equal"]), self.term(dims, depth - 1), other())
        )
        y = other()
        dt = np.result_type(self.sample(x), self.sample(y))

        def value(m, a, b):
            (a, ea), (b, eb) = converted(a, x.dtype, dt), converted(b, y.dtype, dt)
            return np.where(m[0], a, b), np.where(m[0], ea, eb) + m[1]

        return Node("map", dims, dt, "where({0}, {1}, {2})", value, (c, x, y))

    def make_reduction(self, dims, depth, _):
        self.reductions_left -= 1
        source, kept = list(dims), [True] * len(dims)
        for _ in range(min(self.rng.choice([1, 1, 1, 2, 2, 3]), 4 - len(dims))):
            free = [d for d in self.base + [self.short] * bool(self.short) if d not in source]
            d = (
                free[-1]
                if free and free[-1].fixed and self.chance(0.5)
                else free[0]
                if free and self.chance(0.9)
                else self.base[0]
            )
            at = self.rng.choice([len(source), self.rng.randint(0, len(source))])
            source.insert(at, d)
            kept.insert(at, False)
        return self.reduce(
            self.term(tuple(source), depth + self.chance(0.5)), [a for a, k in enumerate(kept) if not k], False
        )

    def padded(self, dims, a):
        d = dims[a]
        step = self.derive(("step", d), lambda t: t.choice([1, 1, 1, 2, 3]))
        room = self.derive(("room", d), lambda t: t.choice([2, 2, 1, 4, 8]))
        return dims[:a] + (self.derive(("padded", d), lambda t: t(d) * t(step) + t(room)),) + dims[a + 1 :], step, room

    def sliced(self, x, dims, a, step, room):
        d = dims[a]
        first = Number(lambda t: t.rng.randint(0, t(room)), free=True)
        sign = Number(lambda t: t.choice([1, 1, 1, 1, -1]), free=True)
        move = lambda v, first, sign, n, step: v[(slice(None),) * a + (slice(first, first + n * step),)][
            (slice(None),) * a + (slice(None, None, sign * step),)
        ]
        return self.moved(
            "slice",
            x,
            dims,
            "{0}(" + "_, " * a + "part({1}, {2}, {3}, {4}))",
            move,
            (first, sign, Number(lambda t: t(d)), Number(lambda t: t(step))),
        )

    def make_slice(self, dims, depth, a):
        source, step, room = self.padded(dims, a)
        return self.sliced(self.term(source, depth), dims, a, step, room)

    def make_stencil(self, dims, depth, a):
        source, step, room = self.padded(dims, a)
        x = self.name(self.term(source, depth))
        return self.binary(
            self.rng.choice(["subtract", "multiply"]), *(self.sliced(x, dims, a, step, room) for _ in range(2))
        )

    def make_index(self, dims, depth, _):
        a, extra = self.rng.randint(0, len(dims)), self.derive("indexed", lambda t: t.choice([1, 2, 3, 4]))
        at = Number(lambda t: t.rng.randrange(-t(extra), t(extra)), free=True)
        return self.moved(
            "index",
            self.term(dims[:a] + (extra,) + dims[a:], depth),
            dims,
            "{0}(" + "_, " * a + "{1})",
            lambda v, i: np.take(v, i, a),
            (at,),
        )

    def make_transpose(self, dims, depth, _):
        order = list(range(len(dims)))
        while order == sorted(order):
            self.rng.shuffle(order)
        x = self.term(tuple(dims[order.index(a)] for a in range(len(dims))), depth)
        return self.moved(
            "transpose", x, dims, f"transpose({{0}}, {axis_text(order)})", lambda v: np.transpose(v, order)
        )

    def make_diagonal(self, dims, depth, _):
        return self.moved("diagonal", self.term(dims[-1:] * 2 + dims[:-1], depth), dims, "diagonal({0})", np.diagonal)

    def make_window(self, dims, depth, a):
        self.reductions_left -= 1
        d, width = dims[a], self.derive("window", lambda t: t.choice([3, 1, 2, 5, 33]))
        source = self.derive(("windowed", d), lambda t: t(d) + t(width) - 1 if t(d) else -1)
        x = self.moved(
            "window",
            self.term(dims[:a] + (source,) + dims[a + 1 :], depth),
            dims + (width,),
            f"sliding_window_view({{0}}, shape<1>({{1}}), axis<{a}>)",
            lambda v, w: np.lib.stride_tricks.sliding_window_view(v, w, a),
            (width,),
        )
        return self.reduce(x, [len(dims)], False)

    def rolled(self, x, a):
        shift = Number(lambda t: t.choice([1, -1, 0, 4, -37, 1000]), free=True)
        return self.moved("roll", x, x.dims, f"roll({{0}}, {{1}}, axis<{a}>)", lambda v, s: np.roll(v, s, a), (shift,))

    def make_roll(self, dims, depth, a):
        return self.rolled(self.term(dims, depth), a)

    def make_take(self, dims, depth, a):
        d = dims[a]
        limit = d if self.chance(0.5) else self.derive(("taken", d), lambda t: t.choice([t(d) + 1, 1, 5, 33]))
        x = self.term(dims[:a] + (limit,) + dims[a + 1 :], depth)
        value = lambda s, i: (np.take(s[0], i[0], a), np.take(np.broadcast_to(s[1], s[0].shape), i[0], a))
        at = Node("input", (d,), self.rng.choice([I4, I8]), limit=limit)
        return Node("take", dims, x.dtype, f"take({{0}}, {{1}}, axis<{a}>)", value, (x, at))

    def make_pick(self, dims, depth, a):
        self.reductions_left -= 1
        at, x = self.name(self.reduce(self.term(dims, depth), [a], True, "argmax")), self.term(dims, depth)

        def value(s, i):
            return np.take_along_axis(s[0], i[0], a), np.take_along_axis(
                np.broadcast_to(s[1], s[0].shape), i[0], a
            ) + i[1]

        picked = Node("take", at.dims, x.dtype, f"take_along_axis({{0}}, {{1}}, axis<{a}>)", value, (x, at))
        return self.binary("subtract", self.term(dims, depth - 1), picked)

    def make_join(self, dims, depth, a):
        d = dims[a]
        head = self.derive(("head", d), lambda t: t.choice([t(d) // 2, t(d) // 2, t(d) // 3, min(t(d), 1), t(d), 0]))
        tail = self.derive(("tail", d), lambda t: t(d) - t(head))
        x, y = (self.term(dims[:a] + (part,) + dims[a + 1 :], depth - k) for k, part in enumerate((head, tail)))
        dt = np.result_type(x.dtype, y.dtype)

        def value(p, q):
            parts = converted(p, x.dtype, dt), converted(q, y.dtype, dt)
            return tuple(np.concatenate([np.broadcast_to(r[k], r[0].shape) for r in parts], a) for k in range(2))

        return Node("concatenate", dims, dt, f"concatenate({{0}}, {{1}}, axis<{a}>)", value, (x, y))

    def make_reshape(self, dims, depth, _):
        flat = self.derive(("flat", dims), lambda t: math.prod(t(dims)))
        x = self.term(self.rng.choice([(flat,), dims[::-1], dims[1:] + dims[:1]]), depth)
        text = "reshape(lazy({0}), " + ", ".join(f"{{{k + 1}}}" for k in range(len(dims))) + ")"
        return self.moved("reshape", x, dims, text, lambda v, *to: np.reshape(v, to), dims)
