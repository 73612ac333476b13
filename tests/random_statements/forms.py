"""The statements of the wider vocabulary, whose seeds start at 1000000.

Seeds that end in 3 or 4 are mostly one kernel, whose launch is kept; 5 assign through a mask, 6 stack, 7 sum both ways,
8 can be split, and 9 are long formulas of named terms.
"""

import collections

import numpy as np
from nodes import Node, Number, Trial
from reference import B1, F2, F4, F8, I2, I8, binary, converted, whole
from schemes import SCHEME_SEEDS, Scheme
from statement import Statement
from wider import WiderTerms

WIDER_SEEDS = 10**6
FORMS = ["usual"] * 3 + ["kept"] * 2 + ["masked", "stack", "two ways", "split", "long"]  # By the seed's last digit.
# The nodes that the basic vocabulary lacks.
KINDS = {
    "scan",
    "recurrence",
    "segments",
    "pad",
    "overlay",
    "contraction",
    "indexed",
    "summary",
    "selection",
    "triangle",
    "masked",
    "stack",
}


class Wider(WiderTerms):
    def __init__(self, seed):
        self.form = FORMS[seed % len(FORMS)]
        super().__init__(seed)

    def suits(self, size, uses, wanted, distinct):
        new = sum(n.kind in KINDS for n in self.nodes)
        if self.form == "long":
            return 420 <= size <= 2500
        if self.form == "kept":  # Only a statement of one kernel and no temporary keeps its launch.
            kinds = collections.Counter(n.kind for n in self.nodes)
            lines = distinct + kinds["scan"] + kinds["recurrence"]
            mapped = any(
                a.count(lambda t: t.kind in ("reduce", "scan", "recurrence"))
                for n in self.nodes
                for a in n.args
                if n.kind not in ("map", "newaxis")
            )
            return (
                5 <= size <= 30
                and kinds["scalar"]
                and new
                and lines <= 2
                and not mapped
                and not kinds.keys() & {"segments", "selection", "summary"}
                and len({to.dims for _, to in self.outputs}) == 1
            )
        if self.form in ("two ways", "split"):
            return size <= 60 and new <= 2
        return 3 <= size <= 30 and uses <= 6 and 2 <= new <= 5 and min(wanted, 1) <= distinct <= wanted + 1

    def draw_outputs(self):
        rng = self.rng
        dims = tuple(self.base[: rng.choice([1, 2, 2, 3])])
        if self.form == "masked":
            self.leaves.append(x := Node("input", dims, rng.choice(self.types)))
            mask = self.binary("less", self.term(dims[: rng.choice([len(dims), 1])], 2), self.scalar(False))
            by = (
                self.scalar(x.dtype.kind == "f")
                if x.dtype != B1 and self.chance(0.5)
                else self.cast(self.term((), 2), x.dtype)
            )
            name = rng.choice(["", "add", "multiply"])

            def value(a, m, b):
                (v, e), m = whole(a), [t.reshape(t.shape + (1,) * (len(dims) - t.ndim)) for t in whole(m)]
                b = converted(b, by.dtype, x.dtype)
                new, bound = binary(name, a, b, x.dtype) if name else b
                return np.where(m[0], new, v), np.where(m[0], bound, e) + m[1]

            text = "{0}({1}) " + {"add": "+", "multiply": "*"}.get(name, "") + "= {2}"
            return [(Node("masked", dims, x.dtype, text, value, (x, mask, by)), Node("output", dims, x.dtype, on=x))]
        if self.form == "stack":
            first, a = self.term(dims, 2), rng.randint(0, len(dims))
            parts = [first] + [
                self.twin(first) if self.chance(0.6) else self.cast(self.term(dims, 1), first.dtype)
                for _ in range(rng.choice([1, 2]))
            ]
            text = "stack(" + "".join(f"{{{k}}}, " for k in range(len(parts))) + f"axis<{a}>)"
            roots = [
                Node(
                    "stack",
                    dims[:a] + (Number(lambda t: len(parts), len(parts)),) + dims[a:],
                    first.dtype,
                    text,
                    lambda *given: tuple(np.stack(t, a) for t in zip(*map(whole, given))),
                    parts,
                )
            ]
        elif self.form == "two ways":
            dims, self.reductions_left = tuple(self.base[: rng.choice([2, 2, 3])]), 0
            self.types = rng.choice([[F4], [F4], [F8], [F2]])
            x, last = self.name(self.binary("multiply", self.leaf(dims), self.leaf(dims))), len(dims) - 1
            rows = self.name(self.reduce(x, [last], True, rng.choice(["sum", "mean", "max"])))
            y = self.name(self.binary(rng.choice(["subtract", "multiply"]), self.term(dims, 1), rows))
            down = lambda: self.reduce(
                rng.choice([x, y, self.twin(x)]), range(last), False, rng.choice(["sum", "mean"])
            )
            roots = [rng.choice([y, y, rows])] + [down() for _ in range(rng.choice([1, 1, 2]))]
        elif self.form == "split":  # Costly terms that a broadcast repeats.
            dims, self.types, a = tuple(self.base[:2]), rng.choice([[F4], [F8], [F2], [F4, I2]]), rng.randrange(2)
            x = self.term(dims[:a] + dims[a + 1 :], rng.choice([0, 1]))
            for name in ("sin", "tanh") * 4:
                x = self.unary(name, x)
            roots = [self.binary("multiply", self.term(dims, 1), self.spread(self.name(x), dims, [a]))]
            roots += [
                self.binary("add", self.term(dims, 1), self.spread(rng.choice([x, self.twin(x)]), dims, [a]))
            ] * self.chance(0.6)
            roots = [self.reduce(e, [rng.randrange(2)], False, "sum") if self.chance(0.3) else e for e in roots]
        elif self.form == "long":
            first = self.chain(dims[:2])
            roots = [first] + [self.chain_twin(first) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
            while len(roots) > 2 or len(roots) > 1 and self.chance(0.6):
                roots = [self.binary("subtract", *roots[:2])] + roots[2:]
        else:
            return super().draw_outputs()
        return [(e, Node("output", e.dims, e.dtype)) for e in roots]

    def chain(self, dims):
        """Named terms that each use those before twice. They are integers, which stay exact however deep they lie."""
        self.types, self.plain, self.reductions_left = [I8], False, 0
        terms = [self.leaf(dims), self.leaf(dims)]
        twists = self.rng.sample(range(1, 8), self.rng.choice([0, 1, 2, 2]))
        for k in range(self.rng.randint(6, 8)):
            x, a = terms[-1], self.rng.randrange(len(dims))
            if k in twists:
                self.term = lambda wanted, depth, x=x: x if wanted == dims else self.leaf(wanted)
                make = self.rng.choice([self.make_scan, self.make_scan, self.make_roll, self.make_overlay, None, None])
                x = make(dims, 1, a) if make else self.reduce(x, [a], True, self.rng.choice(["sum", "max"]))
                del self.term
                if x.dtype != I8:
                    raise TypeError
            y = self.binary(
                self.rng.choice(["add", "multiply", "maximum"]),
                x,
                self.rng.choice([terms[-2], self.scalar(False), self.leaf(dims)]),
            )
            terms.append(self.binary(self.rng.choice(["add", "subtract", "multiply"]), y, terms[-1]))
            terms[-1].named = True
            if self.chance(0.15):
                terms[-1] = self.binary("add", terms[-1], self.chain_twin(terms[-1], {t: t for t in terms[:-1]}))
                terms[-1].named = True
        return terms[-1]

    def chain_twin(self, n, known=None):
        known = {} if known is None else known
        if n not in known:
            known[n] = self.twin(n, lambda a: self.chain_twin(a, known))
        return known[n]

    def draw(self, rng, least, most):
        if least < 10**6 or self.form not in ("two ways", "split"):
            return super().draw(rng, least, most)
        width = rng.choice([8, 24, 33, 64, 100, 128, 257, 768, 1000])  # These forms need many rows.
        for rows in (int(most * 0.9**k) // width + 1 for k in range(200)):
            trial = Trial(
                rng,
                dict(
                    zip(
                        self.base,
                        [rows, width, 2, 3] if len(self.outputs[0][0].dims) < 3 else [rows // 3 + 1, 3, width, 2],
                    )
                ),
            )
            if self.work(trial) <= most:
                return trial
        return super().draw(rng, least, most)


def statement_of(seed):
    return (Scheme if seed >= SCHEME_SEEDS else Wider if seed >= WIDER_SEEDS else Statement)(seed)
