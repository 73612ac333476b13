"""Where each array of a trial lies in an arena of bytes, and the values that it holds."""

import numpy as np
from reference import B1, I2, I8


class Place:
    def __init__(self, node, shape, strides, offset, buffer, far=None):
        self.node, self.shape, self.strides, self.offset, self.buffer, self.far = (
            node,
            shape,
            list(strides),
            offset,
            buffer,
            far,
        )

    def span(self):
        steps = [s * (n - 1) for a, (n, s) in enumerate(zip(self.shape, self.strides)) if n and a != self.far]
        return self.offset + sum(min(s, 0) for s in steps), self.offset + sum(
            max(s, 0) for s in steps
        ) + self.node.dtype.itemsize

    def steps(self, pitch):
        return [pitch if a == self.far else s for a, s in enumerate(self.strides)]

    def view(self, arena):
        return np.ndarray(self.shape, self.node.dtype, arena, self.offset, self.steps(arena.shape[1]))


def lay_out(node, shape, style, rng, buffer, written=False):
    if style in ("mixed", "far"):
        style = rng.choice(["plain", "plain", "fortran", "offset", "padded", "wild"]) + " far" * (style == "far")
    order, item = list(range(len(shape))), node.dtype.itemsize
    if "fortran" in style:
        order.reverse()
    elif "wild" in style:
        rng.shuffle(order)
    strides, stride, offset = [0] * len(shape), item, 0
    for a in reversed(order):
        step = (
            rng.choice([1, 1, 1, 2, -1, -3] + [0] * (node.kind == "input" and not written and not node.rising))
            if "wild" in style
            else 1
        )
        strides[a] = stride * step
        stride *= max(shape[a] * abs(step), 1)
        if "padded" in style:
            stride += -stride % 16 + rng.choice([0, 0, 16, item])
    if "offset" in style or "wild" in style:
        offset = item * rng.choice([1, 1, 1, 2, 3, 5])
    far = order[0] if "far" in style and shape and shape[order[0]] <= 260 and rng.random() < 0.7 else None
    return Place(node, shape, strides, offset, buffer, far)


def place_all(statement, trial, style, rng, nudge):
    """Inputs may share memory, and each output may overlap one input. `nudge` decides how, and which twins are one."""
    places, taken = [], set()
    sharing, overlapping = rng.choice([0, 0, 0.8]), rng.choice([0, 0, 0.9]) * (style != "far")
    for node in statement.arrays:
        own = lay_out(node, trial(node.dims), style, rng, len(places), node is statement.outputs[0][1].on)
        twins = [p for p in places if node.kind == "input" and (p.node.family or p.node) is (node.family or node)]
        if node.on or twins and node is not statement.outputs[0][1].on and nudge.random() < trial.likeness:
            same = twins[0] if twins else places[statement.arrays.index(node.on)]
            places.append(Place(node, same.shape, same.strides, same.offset, same.buffer, same.far))
            continue
        if node.kind == "input":
            others = [p for p in places if p.node.dtype == node.dtype and not p.node.limit and not node.limit]
        else:
            others = [p for p in places if p.node.kind == "input" and p.buffer not in taken]
        alike = [
            p
            for p in others
            if p.shape == own.shape and p.node.dtype == node.dtype and (node.kind == "input" or 0 not in p.strides)
        ]
        others = [] if node is statement.outputs[0][1].on else others
        if others and style != "far" and rng.random() < (sharing if node.kind == "input" else overlapping):
            other = rng.choice(alike or others)
            own.buffer = other.buffer
            if alike and rng.random() < 0.9:
                own.strides, own.offset = list(other.strides), other.offset
                how = nudge.choice(["same"] * 4 + ["shift", "flip", "swap", "jump", "jump"]) if own.shape else "same"
                a, b = (nudge.randrange(len(own.shape)) for _ in range(2)) if own.shape else (0, 0)
                if how == "shift":
                    own.offset += nudge.choice([-1, 1, 4]) * own.strides[a]
                elif how == "jump":  # With the same alignment.
                    own.offset += nudge.choice([-256, 256, 1024])
                elif how == "flip":
                    own.offset += own.strides[a] * max(own.shape[a] - 1, 0)
                    own.strides[a] *= -1
                elif how == "swap" and own.shape[a] == own.shape[b]:
                    own.strides[a], own.strides[b] = own.strides[b], own.strides[a]
            elif rng.random() < 0.5:
                own.offset += nudge.randrange(*other.span()) // 8 * 8
        if node.kind == "output":
            taken.add(own.buffer)
        places.append(own)
    regions, end = [], 0
    for buffer in sorted({p.buffer for p in places}):
        members = [p for p in places if p.buffer == buffer]
        low, high = (
            min(p.span()[0] for p in members) // 256 * 256 - 256,
            max(p.span()[1] for p in members) // 256 * 256 + 512,
        )
        for p in members:
            p.offset, p.region = p.offset + end - low, len(regions)
        regions.append((members[0].node, end, end + high - low))
        end += high - low
    return places, regions, end


def random_values(node, trial, count, style, generator):
    if node.limit:
        n = max(trial(node.limit), 1)
        return generator.integers(-n, n, count).astype(node.dtype)
    top = 1 if node.dtype == B1 else 8 if style == "ties" else 250
    values = generator.integers(0 if node.dtype.kind in "ub" else -top, top + 1, count, dtype=I2)
    if node.dtype.kind != "f":
        return values.astype(node.dtype)
    values = (values / np.float32(4 if style == "ties" else 32)).astype(node.dtype)
    if style in ("nan", "holes"):
        values[generator.integers(0, count, 1 + count // (3000 if style == "nan" else 3))] = np.nan
    return values


def random_offsets(node, trial, generator, skewed=False):
    (count,), rows = trial(node.dims), trial(node.limit)
    gap = int(node.rising == "strictly")
    room = max(rows - gap * (count - 1), 0)
    offsets = np.sort(generator.random(count) ** (8 if skewed else 1) * (room + 1)).astype(I8) + gap * np.arange(count)
    if generator.random() < 0.6 and count > 1:
        offsets[0], offsets[-1] = 0, rows
    return offsets.astype(node.dtype)
