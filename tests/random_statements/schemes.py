"""The vocabulary of schemes, whose seeds start at 2000000: terms that are read at several places, and stacks."""

import functools

import numpy as np
from nodes import Node, Number
from wider import WiderTerms

SCHEME_SEEDS = 2 * 10**6


class Scheme(WiderTerms):
    def weights(self, rank):
        stages = {"make_stage": 50 * (rank > 0), "make_periodic_stage": 30 * (rank > 0)}
        return super().weights(rank) | stages | {"make_system": 60 * (rank < 4)}

    def suits(self, size, uses, wanted, distinct):
        written = [n for n in self.nodes if n.kind not in ("input", "scalar")]
        stacked = self.seed % 2 == 0
        enough = any(n.kind == "stack" for n in written) if stacked else size > 200
        return enough and size <= 1500 and len(written) <= 45 and distinct <= 2

    def named(self, x):
        x.named = x.kind != "input"
        return x

    def make_stage(self, dims, depth, a):
        source, step, room = self.padded(dims, a)
        x = self.named(self.unary("tanh", self.unary("sin", self.term(source, depth))))
        places = [self.sliced(x, dims, a, step, room) for _ in range(self.rng.choice([2, 3, 4]))]
        return self.combined(places)

    def make_periodic_stage(self, dims, depth, a):
        """A total, as a time step is, stands both inside the term and beside its rolls."""
        total = self.named(self.reduce(self.leaf(dims), range(len(dims)), False))
        x = self.binary("multiply", self.term(dims, depth), total)
        x = self.named(self.unary("tanh", self.unary("sin", x)))
        return self.combined([*(self.rolled(x, a) for _ in range(self.rng.choice([2, 3, 4]))), total])

    def combined(self, terms):
        return functools.reduce(lambda p, q: self.binary(self.rng.choice(["add", "multiply"]), p, q), terms)

    def stacked(self, dims, depth, a):
        rest = dims[:a] + dims[a + 1 :]
        common = self.named(self.term(rest, depth))
        others = [self.binary("multiply", common, self.term(rest, depth - 1)) for _ in range(dims[a].fixed - 1)]
        parts = [self.cast(x, others[0].dtype) for x in [common, *others]]

        def value(*pairs):
            return tuple(np.stack([np.broadcast_to(p[k], p[0].shape) for p in pairs], a) for k in range(2))

        text = "stack(" + "".join(f"{{{k}}}, " for k in range(len(parts))) + f"axis<{a}>)"
        return Node("stack", dims, parts[0].dtype, text, value, tuple(parts))

    def make_system(self, dims, depth, _):
        """Arithmetic on a stack, or two fields of it if the shape has no axis of a fixed extent."""
        fixed = [a for a, d in enumerate(dims) if (d.fixed or 0) > 1]
        if fixed:
            return self.binary("add", self.stacked(dims, depth, fixed[0]), self.operand(dims, depth))
        a, count = self.rng.randint(0, len(dims)), self.rng.choice([2, 3])
        system = self.named(self.make_system(dims[:a] + (Number(lambda t: count, count),) + dims[a:], depth, None))
        at = lambda: (Number(lambda t: t.rng.randrange(count), free=True),)
        text = "{0}(" + "_, " * a + "{1})"
        fields = (self.moved("index", system, dims, text, lambda v, i: np.take(v, i, a), at()) for _ in range(2))
        return self.binary("subtract", *fields)

    def draw_outputs(self):
        if self.seed % 4 == 0:  # The stack's axis reaches the output.
            self.short = self.short or Number(lambda t: 3, 3)
            dims = [*self.base[: self.rng.choice([1, 2])], self.short]
            self.rng.shuffle(dims)
            e = self.term(tuple(dims), 3)
            return [(e, Node("output", e.dims, e.dtype))]
        return super().draw_outputs()
