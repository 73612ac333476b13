"""Runs a built statement over many shapes and layouts, and compares all the memory around it with NumPy's answer.

Each trial calls its statement several times at the same extents, so that a kept launch meets other addresses, aliasing,
scalars and slices. A call is plain, or on another stream or thread, or in a graph, or in a loop in a graph.
"""

import collections
import contextlib
import ctypes
import fcntl
import json
import math
import os
import random
import re
import signal
import time
from pathlib import Path

import numpy as np
from layouts import lay_out, place_all, random_offsets, random_values
from reference import F8, U1, Unusable

BIG_BYTES = 36 << 30
WAYS = ["plain", "stream", "thread", "graph", "loop", "graph twice", "loop twice"]  # As `way` in harness.hpp.
# The report counts the trials whose plans mention each.
PLAN_WORDS = [
    "vectorised",
    "specialised",
    "tiles",
    "cluster",
    "barrier",
    "last to finish",
    "as a loop",
    "reused",
    "still to be read",
    "fills the temporary",
    "peeled",
    "turned",
    "abreast",
    "bricks",
    "interleaved",
    "components",
    "helpers",
    "persistent",
    "scanning",
    "partial sums",
    "than to store",
    "copies the operand",
    "copies of their code",
    "kept in memory",
]


class Runner:
    """One built file, in a process of its own. Processes take turns on the GPU, so that timings are undisturbed."""

    def __init__(self, library, options):
        self.lib, self.options, self.text = ctypes.CDLL(library), options, ctypes.create_string_buffer(4096)
        self.lib.obtain.restype, self.lib.obtain.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
        self.lib.own.restype, self.lib.own.argtypes = ctypes.c_void_p, [ctypes.c_int, ctypes.c_size_t]
        self.lib.release.argtypes = [ctypes.c_void_p]
        self.lib.transfer.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
        self.lock = os.open(options.folder + "/lock", os.O_WRONLY | os.O_CREAT)
        self.progress = Path(library + ".progress")
        self.room = 768 << 20
        self.memory = self.lib.obtain(self.room)
        assert self.memory, "no GPU, or no memory on it"
        self.held = 0

    @contextlib.contextmanager
    def turn(self):
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        start = time.time()
        yield
        self.held += time.time() - start
        signal.alarm(0)
        fcntl.flock(self.lock, fcntl.LOCK_UN)

    def call(self, statement, trial, places, base, pitch, repeats=1, way="plain"):
        """`base` is the arena's address, or a list of one for each region that has an array of its own."""
        start = lambda p: (p.region, base[p.region] + p.offset) if isinstance(base, list) else (-1, base + p.offset)
        numbers = [
            n for p in places for n in (*start(p), *p.shape, *(s // p.node.dtype.itemsize for s in p.steps(pitch)))
        ]
        numbers += trial(tuple(statement.params))
        function = getattr(self.lib, f"run{statement.seed}")
        function.restype = ctypes.c_float
        signal.alarm(60 if self.options.host else 6)  # A hang ends this process.
        status = function((ctypes.c_int64 * len(numbers))(*numbers), repeats, WAYS.index(way), self.text)
        return status, self.text.value.decode()

    def describe(self, statement, label, trial, places, pitch):
        told = {
            "seed": statement.seed,
            "trial": label,
            "p": trial(tuple(statement.params)),
            "arrays": [(p.shape, [s // p.node.dtype.itemsize for s in p.steps(pitch)], p.offset) for p in places],
        }
        self.progress.write_text(json.dumps(told))  # All that a crash leaves.
        return told

    def check(self, statement, label, least, most, tally, far_memory=None):
        rng = random.Random(f"{statement.seed} {label}")
        trial, layout = statement.draw(rng, least, most), [rng.random(), rng.random()]
        owning = not far_memory and rng.random() < 0.6
        trial.likeness = rng.choice([0, 0.7, 1])
        for k in range(1 if far_memory else 2 if least >= 3000 else 4):
            with contextlib.suppress(Unusable):
                if failure := self.check_call(statement, f"{label}.{k}", trial, layout, rng, owning, tally, far_memory):
                    return failure
            trial = trial.again(rng)
            layout = [rng.random() if rng.random() < p else seed for seed, p in zip(layout, (0.1, 0.4))]

    def check_call(self, statement, label, trial, layout, rng, owning, tally, far_memory):
        """The record of a failure, if there is one. With `far_memory`, the rows of the arena lie gigabytes apart."""
        layout, nudge = map(random.Random, layout)
        style = "far" if far_memory else layout.choice(["plain"] * 4 + ["mixed"] * 3 + ["fortran", "offset", "padded"])
        places, regions, width = place_all(statement, trial, style, layout, nudge)
        rows = max([p.shape[p.far] for p in places if p.far is not None] + [1])
        if rows * width > self.room:
            return
        pitches = [1 << 27, 1 << 28, (1 << 29) + 256, 1 << 30, (1 << 31) - 256, 1 << 31, (1 << 32) + 256]
        pitch = rng.choice([p for p in pitches if p * rows <= BIG_BYTES][-3:]) if far_memory else width
        base, arena = far_memory or self.memory, np.empty((rows, width), U1)
        values = rng.choice(
            ["ties"] * 4 + ["wide"] * 4 + ["nan"] + ["holes"] * 4 * any("nan" in n.text for n in statement.nodes)
        )
        overlapping = any(p.buffer != k for k, p in enumerate(places) if p.node.kind == "output")
        generator, way = np.random.default_rng(rng.getrandbits(32)), rng.choice(WAYS[:5] + ["plain"] * 3)
        way += " twice" * (way in ("graph", "loop") and not overlapping)
        for node, begin, end in regions:
            count = rows * (end - begin) // node.dtype.itemsize
            arena[:, begin:end] = random_values(node, trial, count, values, generator).view(U1).reshape(rows, -1)
        for p in places:
            if p.node.rising:
                p.view(arena)[...] = random_offsets(p.node, trial, generator, rng.random() < 0.3)
        try:
            wanted, may_throw = statement.reference(trial, [p.view(arena) for p in places[: len(statement.inputs)]])
        except ValueError as refusal:
            if not re.search("zero-size|empty sequence", str(refusal)):
                raise
            wanted, may_throw = None, False
        told, results = self.describe(statement, label, trial, places, pitch), []
        with contextlib.nullcontext() if far_memory else self.turn():
            pieces = [(base + row * pitch, row * width, width) for row in range(rows)]
            # A full cache keeps one new launch in seven, and the later calls of a trial should find the first one's.
            calls = 7 if label.endswith(".0") and not far_memory else 2 if statement.work(trial) >= 10**4 else 1
            for _ in range(calls):
                if owning:
                    starts = [self.lib.own(k, end - begin + 2048) for k, (_, begin, end) in enumerate(regions)]
                    pieces = [
                        (at + -at % 256 + 256 * rng.randrange(7), begin, end - begin)
                        for at, (_, begin, end) in zip(starts, regions)
                    ]
                    base = [address - begin for address, begin, _ in pieces]
                results[1:] = []
                results.append(np.empty_like(arena))
                for address, begin, size in pieces:
                    self.lib.transfer(address, arena.ctypes.data + begin, size)
                status, text = self.call(statement, trial, places, base, pitch, way=way)
                for address, begin, size in pieces:
                    self.lib.transfer(results[-1].ctypes.data + begin, address, size)
        tally.update(["runs", "way " + way] + ["again"] * (not label.endswith(".0")) + ["in own arrays"] * owning)
        tally["far"] += bool(far_memory)
        tally["millions"] += statement.work(trial) >= 10**6
        tally["repeated"] += len(results) - 1
        tally["overlapping"] += overlapping
        tally.update(words for words in PLAN_WORDS if status >= 0 and words in text)
        fail = lambda kind, detail="": dict(
            told, failure=kind, detail=detail, plan=text, values=values, way=way, owning=owning
        )
        if status == -1 and may_throw and text.startswith("nanargmax: every value"):
            tally["refused"] += 1
            return None
        if status == -2 and wanted is None and text.endswith("of extent 0"):
            return None  # An empty axis is both reduced and indexed, and NumPy met the reduction first.
        if status == -2 or (status == -1) != (wanted is None):
            return fail("error" if status < 0 else "no error")
        if len(results) > 1 and not np.array_equal(*results):
            return fail("not repeatable")
        for k, (place, (v, e)) in enumerate(zip(places[len(statement.inputs) :], wanted or [])):
            got = place.view(results[0])
            close = (got == v) | (np.abs(got.astype(F8) - v) <= 2 * e) | (np.isnan(got) & np.isnan(v)) | np.isinf(e)
            tally["values"] += got.size
            tally["unchecked"] += int(np.broadcast_to(np.isinf(e), got.shape).sum())
            if not close.all():
                at = tuple(map(int, np.argwhere(~close)[0]))
                v, e = np.broadcast_to(v, got.shape), np.broadcast_to(e, got.shape)
                return fail(
                    "wrong", f"y{k}{at} is {got[at]}, not {v[at]} +- {e[at]:.2g}; {(~close).sum()} of {got.size} differ"
                )
            place.view(arena)[...] = got
        if not np.array_equal(arena, results[0]):
            return fail("stray write", f"byte {np.flatnonzero(arena != results[0])[0]}")

    def time(self, statement, form, memory):
        trial, rng = statement.large(form), random.Random(0)
        places, end = [lay_out(n, trial(n.dims), "plain", rng, 0) for n in statement.arrays], 0
        sizes = [math.prod(p.shape) * p.node.dtype.itemsize for p in places]
        serial = [trial(n.dims) for n in statement.nodes if n.kind == "recurrence"]
        if (
            sum(sizes) > BIG_BYTES // 4
            or statement.work(trial) > 1 << 29
            or any(max(shape) > 1 << 16 for shape in serial)
        ):
            return
        for p, size in zip(places, sizes):
            p.offset, end = end, end + size // 256 * 256 + 256
            if p.node.kind == "input":
                generator = np.random.default_rng(p.offset)
                values = (
                    random_offsets(p.node, trial, generator)
                    if p.node.rising
                    else random_values(p.node, trial, 20011, "wide", generator)
                )
                filled = min(size, values.nbytes)
                self.lib.transfer(memory + p.offset, values.ctypes.data, filled)
                while filled < size:
                    self.lib.transfer(memory + p.offset + filled, memory + p.offset, min(filled, size - filled))
                    filled *= 2
        told = self.describe(statement, form, trial, places, 0)
        ms, text = self.call(statement, trial, places, memory, 0)
        if 0 <= ms < 30:
            ms, text = self.call(statement, trial, places, memory, 0, 4 if ms < 3 else 1)
        if ms < 0:
            return dict(told, failure="error", detail="", plan=text)
        return {
            "seed": statement.seed,
            "timed": form,
            "ms": ms,
            "bytes": sum(sizes),
            "plan": text,
            "shapes": [p.shape for p in places],
            "reuse": statement.work(trial) / max(math.prod(p.shape) for p in places),
        }


def log(options, record):
    if record:
        with open(options.log, "a") as out:
            out.write(json.dumps(record) + "\n")


def test_file(library, statements, options):
    start, runner = time.time(), Runner(library, options)
    sizes = [(0, 40)] * 8 + [(0, 3000)] * 22 + [(3000, 10**5)] * 22 + [(10**5, 6 * 10**5)] * 4
    sizes = (
        sizes[:30] * options.rounds + sizes[30:33]
        if options.host
        else sizes * options.rounds + [(10**6, 5 * 10**6)] * 2
    )
    tallies = {s: collections.Counter() for s in statements}
    for s in statements:
        for label, (least, most) in enumerate(sizes):
            log(options, runner.check(s, label, least, most, tallies[s]))
        log(options, {"seed": s.seed, "tally": tallies[s]})
    if not options.host:
        with runner.turn():
            memory = runner.lib.obtain(BIG_BYTES)
            assert memory, "too little free memory on the GPU for strides past 2^32"
            for s in statements:
                tally = collections.Counter()
                for label in range(3):
                    log(options, runner.check(s, f"far {label}", 30, 5000, tally, memory))
                log(options, {"seed": s.seed, "tally": tally})
                for form in ("round", "odd", ("tall", "wide")[s.seed % 2]) if options.time else ():
                    log(options, runner.time(s, form, memory))
            runner.lib.release(memory)
    log(options, {"done": [s.seed for s in statements], "seconds": time.time() - start, "held": runner.held})
