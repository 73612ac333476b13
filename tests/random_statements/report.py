"""Sums up a log, which holds a JSON object on each line."""

import collections
import json
from pathlib import Path


def print_failures(records):
    failures = collections.defaultdict(list)
    for r in records:
        failures[r["seed"], r["failure"]].append(r)
    print("failures:", dict(collections.Counter(kind for _, kind in failures)))
    for (seed, kind), found in sorted(failures.items()):
        first = found[0]
        print(
            f"  {seed}: {kind} in {len(found)} trials, first {first.get('trial')}: {first['detail'] or first['plan']}"
        )


def print_timings(records):
    # Terms much larger than any array are bound by arithmetic, and left out.
    bound_by_memory = [r for r in records if r["reuse"] <= 1.5 and r["bytes"] >= 32 << 20]
    for form in ("round", "odd", "tall", "wide"):
        if rates := sorted((r["bytes"] / 1e6 / r["ms"], r["seed"]) for r in bound_by_memory if r["timed"] == form):
            spread = " ".join(f"{rates[len(rates) * q // 100][0]:.0f}" for q in (5, 25, 50, 75, 95))
            worst = " ".join(f"{seed}:{rate:.0f}" for rate, seed in rates[:6])
            print(f"{form}: {len(rates)} timed; GB/s at 5/25/50/75/95%: {spread}; worst {worst}")


def report(log, seeds=()):
    """True if a statement failed, or none was finished, or one of `seeds` was not."""
    records = [json.loads(line) for line in Path(log).read_text().splitlines()]

    def having(key):
        return [r for r in records if key in r]

    done = {seed for r in having("done") for seed in r["done"]}
    tally = sum((collections.Counter(r["tally"]) for r in having("tally")), collections.Counter())
    print(len(done), "statements;", dict(tally))
    print_failures(having("failure"))
    if builds := sorted((round(r["seconds"]), r["built"]) for r in having("built") if r["ok"]):
        print(f"{len(builds)} files, median {builds[len(builds) // 2][0]} s; slowest", builds[-3:])
    print_timings(having("timed"))
    if unfinished := sorted(set(seeds) - done):
        print("not finished:", *unfinished)
    return bool(having("failure") or unfinished or not done)
