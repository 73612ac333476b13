"""The wider vocabulary: scans, segments, borders, arrays of indices, selections and contractions."""

import numpy as np
from nodes import Node, Number, axis_text
from reference import (
    B1,
    F8,
    I2,
    I4,
    I8,
    Unusable,
    contracted,
    converted,
    doubt,
    scanned,
    segmented,
    summarised,
    whole,
)
from statement import Statement


class WiderTerms(Statement):
    def weights(self, rank):
        lined = 0 < rank < 5
        return super().weights(rank) | {
            "make_twins": 14,
            "make_scan": 26 * lined,
            "make_segments": 6 * lined,
            "make_pad": 10 * lined,
            "make_overlay": 9 * lined,
            "make_correlate": 4 * (0 < rank < 4),
            "make_einsum": 4 * (rank < 4),
            "make_indexed": 5 * (0 < rank < 4),
            "make_fitted": 3 * lined,
            "make_summary": 7 * (rank < 4),
            "make_selection": 3 * lined,
            "make_triangle": 2 * (rank > 1),
        }

    def scalar(self, floating):
        c = Number(lambda t: t.choice([2, -5, 8, 1] if floating else [2, 1, 3]), free="value")
        return Node(
            "scalar",
            (),
            float if floating else int,
            "({0} / 4.0)" if floating else "int({0})",
            lambda k: (np.asarray(k / 4 if floating else k), 0.0),
            params=(c,),
        )

    def held(self, x):
        """An operand of a call that runs at once, which needs an array to know where."""
        if not x.count(lambda n: n.kind == "input"):
            raise TypeError
        return x

    def make_twins(self, dims, depth, _):
        x = self.term(dims, max(depth, 1))
        x.named = x.kind != "input"
        y = self.add_twin(x)
        both = self.binary(self.rng.choice(["subtract", "multiply", "maximum"]), x, y)
        return self.binary("add", both, self.rng.choice([x, y])) if self.chance(0.5) else both

    def make_scan(self, dims, depth, a):
        x, back = self.term(dims, depth), self.chance(0.3)
        name = self.rng.choice(
            ["cumulative_sum"] * 4
            + ["cumulative_max", "cumulative_min", "cumulative_logsumexp", "recurrence"]
            + ["linear_recurrence"] * 3
            + ["scan"] * (x.dtype != B1)
            + ["cumulative_prod"] * (x.dtype.kind == "i")
        )
        args, params, text, dt = (x,), (), "{0}", x.dtype
        if name == "linear_recurrence":
            floating = x.dtype.kind == "f"
            factor = self.unary("tanh", self.operand(dims, depth - 1)) if floating else self.operand(dims, depth - 1)
            args, text, dt = (factor, x), "{0}, {1}", np.result_type(factor.dtype, x.dtype)
            if dt == B1 or dt.kind == "f" and not floating:
                raise TypeError
        elif name == "recurrence":
            params = tuple(Number(lambda t: t.choice([0, -6, 3]), free="value") for _ in range(2))
            text, dt = "floored{{{2} / 4.0}}, {1} / 4.0, {0}", F8
        elif name == "scan":
            text = "{0}, 0, latest{{}}"
        elif name not in ("cumulative_max", "cumulative_min"):
            dt = getattr(np, "mean" if "exp" in name else "sum")(np.ones((1, 1), dt), axis=0).dtype

        def value(*given):
            pairs = [converted(g, n.dtype, dt) if len(args) > 1 else g for g, n in zip(given, args)]
            shape = np.broadcast_shapes(*(np.shape(v) for v, _ in pairs))
            lines = [
                tuple(np.moveaxis(np.broadcast_to(t, shape), a, 0)[:: -1 if back else 1] for t in pair)
                for pair in pairs
            ]
            return tuple(
                np.moveaxis(t[:: -1 if back else 1], 0, a)
                for t in whole(scanned(name, dt, *lines, *given[len(args) :]))
            )

        return Node(
            "recurrence" if params else "scan",
            self.common(*args),
            dt,
            f"{name}({text}, axis<{a}>{', reversed' * back})",
            value,
            args,
            params,
        )

    def make_segments(self, dims, depth, _):
        d, name = dims[0], self.rng.choice(["sum", "sum", "mean", "max", "argmax"])
        rows = self.derive(("rows", d), lambda t: t(d) * t.choice([8, 1, 2, 40, 1000]) + t.choice([0, 1, 7]))
        x = self.term((rows,) + dims[1:], depth)
        offsets = Node(
            "input",
            (self.derive(("offsets", d), lambda t: t(d) + 1),),
            self.rng.choice([I4, I8]),
            limit=rows,
            rising="strictly" if "max" in name else "weakly",
        )
        dt = getattr(np, name)(np.ones((1, 1), x.dtype), axis=0).dtype
        return Node(
            "segments",
            dims,
            dt,
            name + "({0}, segments({1}))",
            lambda v, o: segmented(name, whole(v), o[0].astype(I8), dt),
            (x, offsets),
        )

    def make_pad(self, dims, depth, a):
        axes = sorted({a, self.rng.choice([a, self.rng.randrange(len(dims))])})
        inside = lambda d: self.derive(
            ("inside", d), lambda t: max(min(t(d), 1), t(d) - t.choice([2, 2, 1, 0, 8, t(d) // 2, abs(t(d) - 3)]))
        )
        x = self.term(tuple(inside(d) if k in axes else d for k, d in enumerate(dims)), depth)
        mode, params = self.rng.choice(["constant", "constant", "edge", "reflect", "symmetric", "wrap"]), []
        for k in axes:
            room = Number(lambda t, d=dims[k]: t(d) - t(inside(d)))
            params += [
                Number(lambda t, room=room: t.choice([t(room) // 2, t.rng.randint(0, t(room))]), free=True),
                room,
            ]
        widths = ", ".join("{{" + f"{{{k}}}, {{{k + 1}}} - {{{k}}}" + "}}" for k in range(1, len(params), 2))
        how = f"pad_value(int({{{len(params) + 1}}}))" if mode == "constant" else "pad_mode::" + mode
        params += [Number(lambda t: t.choice([0, 1]), free=True)] * (mode == "constant")

        def value(pair, *p):
            sides = [
                (p[2 * axes.index(k)], p[2 * axes.index(k) + 1] - p[2 * axes.index(k)]) if k in axes else (0, 0)
                for k in range(len(dims))
            ]
            v, e = whole(pair)
            return np.pad(v, sides, mode, **({"constant_values": p[-1]} if mode == "constant" else {})), np.pad(
                e, sides, mode
            )

        widths = "{{" + widths + "}}" if len(axes) > 1 else widths
        return Node("pad", dims, x.dtype, f"pad({{0}}, {widths}, {axis_text(axes)}, {how})", value, (x,), params)

    def make_overlay(self, dims, depth, a):
        d, x, single = dims[a], self.term(dims, depth), self.chance(0.35)
        step = self.derive(("step", d), lambda t: t.choice([1, 1, 1, 2, 3]))
        count = self.derive(
            ("part", d), lambda t: t.choice([max(t(d) - 2, 0), t(d), t(d) // 2, min(t(d), 3)]) // t(step)
        )
        part = dims[:a] + (() if single else (count,)) + dims[a + 1 :]
        y = self.scalar(False) if x.dtype != B1 and self.chance(0.3) else self.operand(part, depth - 1)
        y = y if y.kind == "scalar" or y.dtype == x.dtype else self.cast(y, x.dtype)
        params = (
            (Number(lambda t: t.rng.randrange(-t(d), max(t(d), 1)), free=True),)
            if single
            else (
                Number(lambda t: t.rng.randint(0, t(d) - t(count) * t(step)), free=True),
                Number(lambda t: t.choice([1, 1, -1]), free=True),
                count,
                step,
            )
        )

        def value(base, patch, first, sign=None, n=None, step=None):
            out, before = [np.array(base[0]), whole(base)[1].astype(F8)], (slice(None),) * a
            if single and out[0].shape[a] == 0:
                raise Unusable
            for t, new in zip(out, patch):
                target = (
                    t[before + (first, ...)]
                    if single
                    else t[before + (slice(first, first + n * step),)][before + (slice(None, None, sign * step),)]
                )
                target[...] = new
            return out

        text = "overlay({0}, {1}, " + "_, " * a + ("{2})" if single else "part({2}, {3}, {4}, {5}))")
        return Node("overlay", dims, x.dtype, text, value, (x, y), params)

    def contraction(self, text, subscripts, dims, inner, x, y, windows=lambda t, _: t):
        dt = np.result_type(x.dtype, y.dtype)

        def value(p, q):
            p, q = whole(converted(p, x.dtype, dt)), whole(converted(q, y.dtype, dt))
            return contracted(subscripts, [windows(t, q[0].shape) for t in p], q, dt)

        return Node("contraction", dims, dt, text, value, (x, y), inner=inner)

    def make_correlate(self, dims, depth, _):
        m = self.rng.choice([1, 1, min(len(dims), 2)])
        taps = tuple(self.derive(("taps", k), lambda t: t.choice([3, 1, 2, 5, 8, 9, 33])) for k in range(m))
        longer = tuple(
            self.derive(("longer", d, w), lambda t, d=d, w=w: t(d) + t(w) - 1 if t(d) else -1)
            for d, w in zip(dims[-m:], taps)
        )
        windows = lambda t, shape: np.lib.stride_tricks.sliding_window_view(t, shape, tuple(range(-m, 0)))
        return self.contraction(
            "correlate({0}, {1})",
            f"...{'ij'[:m]},{'ij'[:m]}->...",
            dims,
            dims + taps,
            self.term(dims[:-m] + longer, depth),
            self.term(taps, depth - 1),
            windows,
        )

    def make_einsum(self, dims, depth, _):
        inner = dims + (self.rng.choice([d for d in self.base if d not in dims] or self.base),)
        sides = [self.rng.choice(["x", "y", "xy"]) for _ in dims] + ["xy"]
        orders = [[k for k, side in enumerate(sides) if name in side] for name in "xy"]
        for order in orders:
            if self.chance(0.4):
                self.rng.shuffle(order)
        subscripts = ",".join("".join("ijkl"[k] for k in order) for order in orders) + "->" + "ijkl"[: len(dims)]
        x, y = (self.term(tuple(inner[k] for k in order), depth - 1) for order in orders)
        return self.contraction(f'einsum<"{subscripts}">({{0}}, {{1}})', subscripts, dims, inner, x, y)

    def make_indexed(self, dims, depth, a):
        limits = tuple(self.derive(("indexed", k), lambda t: t.choice([33, 1, 2, 5])) for k in range(2))
        apart = a == 0 and len(dims) > 1 and self.chance(0.5)
        source = (limits[0], dims[1], limits[1]) + dims[2:] if apart else dims[:a] + limits + dims[a + 1 :]
        i, j = (
            Node(
                "input",
                self.rng.choice([dims[a : a + 1]] * 3 + [()] * k),
                self.rng.choice([I4, I8, I2]),
                limit=limits[k],
            )
            for k in range(2)
        )
        index = lambda i, j: (i, slice(None), j) if apart else (slice(None),) * a + (i, j)
        x = self.term(source, depth)
        return Node(
            "indexed",
            dims,
            x.dtype,
            "{0}({1}, _, {2})" if apart else "{0}(" + "_, " * a + "{1}, {2})",
            lambda v, i, j: tuple(t[index(i[0], j[0])] for t in whole(v)),
            (x, i, j),
        )

    def make_fitted(self, dims, depth, a):
        extent = self.derive(("fitted", dims[a]), lambda t: t.choice([t(dims[a]) + 1, 1, 5, 33]))
        x, at = self.term(dims[:a] + (extent,) + dims[a + 1 :], depth), self.term(dims[a : a + 1], depth - 1)
        at = at if at.dtype.kind in "iu" else self.cast(at, I4)

        def value(v, i, wraps):
            (v, e), (i, doubtful) = whole(v), whole(i)
            i = i.astype(I8) % v.shape[a] if wraps else np.clip(i.astype(I8), 0, v.shape[a] - 1)
            return np.take(v, i, a), np.take(e, i, a) + doubtful.reshape((-1,) + (1,) * (len(dims) - a - 1))

        return Node(
            "indexed",
            dims,
            x.dtype,
            f"take({{0}}, {{1}}, axis<{a}>, {{2}} ? index_mode::wrap : index_mode::clip)",
            value,
            (x, at),
            (Number(lambda t: t.choice([0, 1]), free=True),),
        )

    def make_triangle(self, dims, depth, _):
        name = self.rng.choice(["tril", "triu"])
        return self.moved(
            "triangle",
            self.term(dims, depth),
            dims,
            name + "({0}, {1})",
            getattr(np, name),
            (Number(lambda t: t.choice([0, 1, -2, 40]), free=True),),
        )

    def make_summary(self, dims, depth, _):
        name = self.rng.choice(["nansum", "nanmean", "nanmax", "nanmin", "nanargmax", "nanvar", "median", "quantile"])
        source, kept = list(dims), [True] * len(dims)
        for _ in range(min(self.rng.choice([1, 1, 2]), 4 - len(dims))):
            at = self.rng.choice([len(source), self.rng.randint(0, len(source))])
            source.insert(at, ([d for d in self.base if d not in source] or self.base)[0])
            kept.insert(at, False)
        x, axes = self.held(self.term(tuple(source), depth)), tuple(a for a, k in enumerate(kept) if not k)
        dt = getattr(np, name[3:] if name.startswith("nan") else "mean")(np.ones((1, 1), x.dtype), axis=0).dtype
        params = (Number(lambda t: t.rng.randint(0, 8), free=True),) * (name == "quantile")

        def may_throw(pair):
            v, e = whole(pair)
            return (np.isnan(v) | np.isinf(e)).all(axes).any()

        return Node(
            "summary",
            dims,
            dt,
            f"{name}({{0}}, {'{1} / 8.0, ' * len(params)}{axis_text(axes)})",
            lambda v, *p: summarised(name, whole(v), x.dtype, dt, axes, *p),
            (x,),
            params,
            may_throw=may_throw if name == "nanargmax" and x.dtype.kind == "f" else None,
        )

    def make_selection(self, dims, depth, a):
        d, least, places = dims[a], self.chance(0.4), self.chance(0.5)
        among = self.derive(("among", d), lambda t: t(d) * t.choice([40, 1, 2, 7, 1000]) + t.choice([0, 1, 5]))
        x = self.held(self.term(dims[:a] + (among,) + dims[a + 1 :], depth))

        def value(pair, k):
            v, e = whole(pair)
            order = (
                np.argsort(v, a, kind="stable")
                if least
                else v.shape[a] - 1 - np.flip(np.argsort(np.flip(v, a), a, kind="stable"), a)
            )
            order, worst = np.take(order, range(k), a), e.max(a, keepdims=True, initial=0)
            return whole((order, doubt(worst > 0)) if places else (np.take_along_axis(v, order, a), worst))

        text = f"topk({{0}}, {{1}}, axis<{a}>{', smallest' * least})." + ("indices" if places else "values")
        return Node("selection", dims, I8 if places else x.dtype, text, value, (x,), (d,))
