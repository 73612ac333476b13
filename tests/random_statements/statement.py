"""A seed's statement: its outputs, its C++, NumPy's answer for it, and the extents of its trials."""

import contextlib
import math
import random
import re

import numpy as np
from basic import BasicTerms
from nodes import Node, Number, Trial
from reference import CPP, F2, F4, F8, I2, I4, U1, converted

EXTENTS = [
    1,
    1,
    2,
    2,
    3,
    3,
    4,
    5,
    7,
    8,
    9,
    12,
    13,
    16,
    17,
    24,
    31,
    32,
    33,
    48,
    63,
    64,
    65,
    96,
    100,
    127,
    128,
    129,
    255,
    256,
    257,
    509,
    512,
    768,
    1000,
    1023,
    1024,
    1025,
    2048,
    3001,
    4096,
    4099,
    8192,
    12288,
    16385,
    32768,
    50257,
    65536,
    65537,
    131072,
    300007,
    1 << 20,
    1000003,
    1 << 21,
    3000001,
]


class Statement(BasicTerms):
    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        wanted = self.rng.choice([0, 1, 1, 1, 2, 2, 2, 3, 3])
        self.plain = self.rng.random() < 0.5  # No index mappings.
        self.pairs = wanted > 0 and self.rng.random() < 0.2  # Inputs of rank 2 at most, as in k-means.
        self.types = self.rng.choice(
            [[F4]] * 5 + [[F8], [F2], [I4], [F4, F4, F2], [F4, F8, I4], [U1, I2, F4], list(CPP)]
        )
        while True:
            self.reductions_left = wanted
            with contextlib.suppress(
                TypeError, KeyError
            ):  # NumPy refuses these types, or gives one that is not listed.
                self.build()
                size = sum(e.count(lambda n: n.kind not in ("input", "scalar")) for e, _ in self.outputs)
                uses = sum(e.count(lambda n: n.kind == "reduce") for e, _ in self.outputs)
                distinct = sum(n.kind == "reduce" for n in self.nodes)
                if self.inputs and self.suits(size, uses, wanted, distinct):
                    return

    def suits(self, size, uses, wanted, distinct):
        return 3 <= size <= 30 and uses <= 6 and wanted <= distinct <= wanted + 1

    def build(self):
        rng = self.rng
        self.base = [Number(None) for _ in range(4)]
        short = rng.choice([2, 3, 3, 4])
        self.short = Number(lambda t: short, short) if self.chance(0.5 if self.pairs else 0.08) else None
        self.pool, self.leaves, self.derived, self.seen = [], [], {}, []
        self.outputs, self.nodes = self.draw_outputs(), []

        def visit(n):
            if n not in self.nodes:
                CPP[n.dtype]
                for a in n.args:
                    visit(a)
                self.nodes.append(n)

        for e, _ in self.outputs:
            visit(e)
        self.inputs = [n for n in self.nodes if n.kind == "input"]
        self.params = list(dict.fromkeys(p for n in self.nodes for p in n.params))
        self.arrays = self.inputs + [to for _, to in self.outputs]
        self.shapes = list(
            dict.fromkeys(dims for n in self.nodes + self.arrays for dims in (n.dims, n.inner or n.dims))
        )

    def draw_outputs(self):
        rng = self.rng
        dims = tuple(
            self.base[: rng.choice([0, 1, 1, 2, 2, 2, 2, 3] if self.reductions_left else [1, 2, 2, 2, 3, 3, 4])]
        )
        if self.short and dims and self.chance(0.6):
            dims = dims[:-1] + (self.short,)
        spare = self.reductions_left > 0 and self.chance(0.2)  # A reduction that is left for the later outputs.
        self.reductions_left -= spare
        roots = [self.term(dims, rng.randint(2, 4))]
        self.reductions_left += spare
        targets = {}
        for _ in range(max(spare, rng.choice([0, 0, 0, 1, 1, 2]))):
            if self.leaves and self.chance(0.4):  # An update of an input, by something that the assignment broadcasts.
                to = rng.choice(self.leaves).dims
                roots.append(self.operand(to, 2) if self.chance(0.5) else self.term(self.softened(to, 0), 2))
                targets[roots[-1]] = to
            elif self.pool and self.chance(0.5):
                roots.append(rng.choice(self.pool))
            else:
                roots.append(self.term(rng.choice([dims, rng.choice(self.seen)]), rng.randint(1, 2)))
        outputs = []
        for e in roots:
            to = targets.get(e, ((rng.choice(self.base),) if len(e.dims) < 3 and self.chance(0.05) else ()) + e.dims)
            outputs.append((e, Node("output", to, rng.choice([F4, F8, F2]) if self.chance(0.12) else e.dtype)))
        return outputs

    def source(self):
        names = {n: f"x{k}" for k, n in enumerate(self.inputs)} | {
            to: f"y{k}" for k, (_, to) in enumerate(self.outputs)
        }
        lines = [f"auto {names[n]} = c.view<{CPP[n.dtype]}, {len(n.dims)}>();" for n in self.arrays]
        lines.append("[[maybe_unused]] const index_t* p = c.numbers;")
        terms = []
        for n in self.nodes:
            if n not in names:
                names[n] = n.text.format(*(names[a] for a in n.args), *(f"p[{self.params.index(p)}]" for p in n.params))
                if n.named:
                    terms.append(f"auto t{self.nodes.index(n)} = {names[n]};")
                    names[n] = f"t{self.nodes.index(n)}"
        to = ", ".join(names[to] for _, to in self.outputs)
        call = ", ".join([to if len(self.outputs) == 1 else f"outputs({to})"] + [names[e] for e, _ in self.outputs])
        sources = ", ".join(names[e] for e, _ in self.outputs)
        if self.outputs[0][1].on:
            # It writes what its terms read, so each repeat needs new ones.
            lines += ["while (c.next()) {", *terms, f"{sources};", "}"]
        else:
            lines += terms
            lines += [
                f"c.expect<{CPP[e.dtype]}, std::remove_cvref_t<decltype({names[e]})>>();" for e, _ in self.outputs
            ]
            lines += [f"c.explain(outputs({to}), {sources});", f"while (c.next()) assign({call});"]
        return f"STATEMENT({self.seed}) {{\n  " + "\n  ".join(lines) + "\n}\n"

    def brief(self):
        """The statement in one line, with its arrays' types."""
        text = re.sub(r"\n  (c\.|\[\[|\}).*|while \(c.next\(\)\) \{?|auto |c\.view|\(\)|std::", "", self.source())
        return " ".join(text.split()[2:-1])

    def reference(self, trial, inputs):
        """A pair for each output, and whether NumPy could raise for the values of some term."""
        known = {n: (v.astype(F8) if v.dtype.kind == "f" else v.copy(), 0.0) for n, v in zip(self.inputs, inputs)}
        for n in self.nodes:
            if n not in known:
                v, e = n.value(*(known[a] for a in n.args), *trial(n.params))
                known[n] = np.asarray(v), np.nan_to_num(np.asarray(e, F8), nan=np.inf, posinf=np.inf)
                assert known[n][0].shape == trial(n.dims), (n.text, known[n][0].shape, trial(n.dims))
        may_throw = any(n.may_throw(*(known[a] for a in n.args)) for n in self.nodes if n.may_throw)
        return [converted(known[e], e.dtype, to.dtype) for e, to in self.outputs], may_throw

    def work(self, trial):
        return max(math.prod(max(n, 1) for n in trial(dims)) for dims in self.shapes)

    def draw(self, rng, least, most):
        """Extents for which the largest term has about that many elements."""
        options = [n for n in EXTENTS if n <= most] + [0] * (least == 0)
        options = rng.choice([options, options, [n for n in options if n % 8 == 0]])
        for attempt in range(10**6):
            top = most if attempt < 300 else 40
            extents = [rng.choice([n for n in options if n <= top] + [2] * (attempt >= 50)) for _ in self.base]
            trial = Trial(rng, dict(zip(self.base, extents[:1] * 4 if rng.random() < 0.05 else extents)))
            if (
                least * (attempt < 300) <= self.work(trial) <= most
                and min(min(trial(d), default=0) for d in self.shapes) >= 0
            ):
                return trial

    def large(self, form):
        """Extents for timing, with 2^25 to 2^27 elements in the largest term."""
        used = [
            d
            for d in self.base
            if self.work(Trial(random.Random(0), {b: 8 + 8 * (b is d) for b in self.base}, True))
            > self.work(Trial(random.Random(0), dict.fromkeys(self.base, 8), True))
        ] or self.base
        extents = dict.fromkeys(self.base, 16)
        growing = used[:1] if form == "tall" else used[-1:] if form == "wide" else used
        for k in range(200):
            trial = Trial(random.Random(0), {d: n + (form == "odd") for d, n in extents.items()}, True)
            if self.work(trial) >= 1 << 26:
                break
            extents[growing[-1 - k % len(growing)]] *= 2
        return trial
