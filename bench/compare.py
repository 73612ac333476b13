#!/usr/bin/env python3
"""Times Ingot, Thrust, CUB and the installed Python peers on one GPU, and writes the tables and charts of the docs."""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import charts
from peers import PEERS

HERE = Path(__file__).resolve().parent

WORKLOADS = (
    "triad",
    "black_scholes",
    "adam",
    "bias_gelu",
    "jacobi2d",
    "heat3d",
    "transpose_add",
    "rmse",
    "norms3",
    "column_mean",
    "channel_stats",
    "softmax_32",
    "softmax_4k",
    "softmax_128k",
    "layernorm",
    "standardize",
    "cg_update",
    "kmeans_assign",
    "nbody",
    "tiny_triad",
)
TOOLKIT = {"triad": "thrust_triad", "tiny_triad": "thrust_tiny_triad", "rmse": "cub_rmse"}
PROGRAMS = {
    "everyday_floyd_warshall": "Floyd-Warshall, one statement a step; int32 2800²",
    "everyday_radial_bins": "Means in 1000 radial bins, by a mask; f64 10^6",
    "everyday_convolution": "Convolution as windows times weights; f32 8 × 256² × 3, 20² × 3 × 16",
    "everyday_fir": "FIR filter of 64 taps; f32 2^25",
    "everyday_resize": "Bilinear resize by `take`; f32 48 × 1080 × 1920",
    "everyday_warp": "Bilinear warp by `take`; the same",
    "scans_tridiagonal": "Tridiagonal systems from five fields; f64 256² × 160",
    "scans_alternating_directions": "100 alternating implicit steps; f64 200²",
    "scans_deriche": "Deriche's filter; f64 7680 × 4320",
    "scans_moving_average": "Moving average down columns; f32 2520 × 8192",
    "scans_asian_option": "Asian option; f32 2^20 × 252",
    "scans_cumsum": "One running sum; f32 2^27",
    "segments_sparse_product": "CSR product; f64 2 × 10^6 rows of 0 to 54",
    "edges_channel_flow": "Channel flow, 989 steps in one graph; f64 101²",
    "edges_blur": "Separable blur of 9 taps with repeated edges; f32 24 × 1080 × 1920",
}

Rows = dict[str, dict[str, Any]]
Times = dict[str, dict[str, float]]


def run_ingot(program: Path) -> tuple[str, Rows]:
    """The GPU's name and each benchmark's counters. The program fails if a result is wrong."""
    printed = subprocess.run([program, "--benchmark_format=json"], stdout=subprocess.PIPE, text=True, check=False)
    report = json.loads(printed.stdout or "{}")
    rows = {row["name"].split("/iterations")[0]: row for row in report.get("benchmarks", [])}
    if printed.returncode != 0:
        wrong = [f"{name}: {row['error_message']}" for name, row in rows.items() if "error_message" in row]
        sys.exit("\n".join([f"{program} failed", *wrong]))
    return report["context"]["gpu"], rows


def run_peer(name: str) -> tuple[str, dict[str, float]]:
    printed = subprocess.check_output([sys.executable, HERE / "peers.py", name], text=True)
    fields = dict(line.split(",") for line in printed.splitlines())
    return fields.pop("version"), {workload: float(ms) for workload, ms in fields.items()}


def workload_table(rows: Rows, peers: Times, ratios: dict[str, float]) -> list[str]:
    lines = [
        f"| Workload | Ingot | Of copy | {' | '.join(peers)} | Over the best |",
        "|---|" + "--:|" * (len(peers) + 3),
    ]
    for name, ratio in ratios.items():
        share = f"{rows[name]['of_copy']:.0%}" if rows[name]["of_copy"] > 0.01 else ""
        others = " | ".join(f"{times[name]:.4g}" if name in times else "" for times in peers.values())
        lines.append(f"| `{name}` | {rows[name]['ms']:.4g} | {share} | {others} | {ratio:.2f} |")
    return [*lines, "", f"Geometric mean over the best peer: **{statistics.geometric_mean(ratios.values()):.2f}**."]


def sweep_table(shares: list[float]) -> list[str]:
    return [
        f"| Of {len(shares)} points | Measured |",
        "|---|--:|",
        f"| Median share of the floor's speed | {statistics.median(shares):.0%} |",
        f"| Points at 50% or more | {sum(share >= 0.5 for share in shares) / len(shares):.0%} |",
        f"| Points under 30% | {sum(share < 0.3 for share in shares)} |",
        f"| Worst point | {min(shares):.0%} |",
    ]


def program_table(rows: Rows) -> list[str]:
    lines = ["| Program | Ingot |", "|---|--:|"]
    return lines + [f"| {label} | {rows[name]['ms']:.3g} |" for name, label in PROGRAMS.items()]


def padding_table(rows: Rows) -> list[str]:
    modes = ("zero", "edge", "reflect", "wrap")
    ratios = [rows[f"edges_stencil_{mode}"]["ms"] / rows["edges_stencil_interior"]["ms"] for mode in modes]
    return [
        f"| {' | '.join(modes)} |",
        "|" + "--:|" * len(modes),
        f"| {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |",
    ]


def scan_table(rows: Rows) -> list[str]:
    lines = ["| Scan | Points | Median | Worst |", "|---|--:|--:|--:|"]
    for label, kind in (
        ("`cumulative_sum`, lines of 4 to 2^24", "sum"),
        ("`recurrence`, lines of 4 to 1024", "serial"),
    ):
        shares = [row["of_copy"] for name, row in rows.items() if name.startswith(f"scan_sweep/{kind}/")]
        lines.append(f"| {label} | {len(shares)} | {statistics.median(shares):.0%} | {min(shares):.0%} |")
    return lines


def long_table(rows: Rows) -> list[str]:
    lines = ["| | Named terms | `elementwise` | Ratio |", "|---|--:|--:|--:|"]
    for label, name in (("One set of arrays", "once"), ("The same helper on two sets", "twice")):
        named, function = (rows[f"long_newton/{name}{way}"]["ms"] for way in ("", "_as_function"))
        lines.append(f"| {label} | {named:.3f} | {function:.3f} | {named / function:.2f} |")
    return lines


def scaling_table(rows: Rows) -> list[str]:
    lines = ["| Operation on floats | Size | Milliseconds | At ten times | Extra KiB | At ten times |"]
    lines.append("|---|" + "--:|" * 5)
    for label, name, size in (
        ("Triad", "triad", "2^28"),
        ("`sum`", "sum", "2^28"),
        ("Softmax over rows of 4096", "softmax", "2^28"),
        ("`cumsum`", "cumsum", "2^27"),
        ("Upload from pinned memory", "upload", "2^25"),
    ):
        both = [rows[f"scaling/{name}/{factor}"] for factor in (1, 10)]
        figures = [f"{row['ms']:.3g}" for row in both] + [f"{row['extra_bytes'] / 1024:.0f}" for row in both]
        lines.append(f"| {label} | {size} | {' | '.join(figures)} |")
    return lines


def host_table(rows: Rows) -> list[str]:
    lines = ["| Statement | Ingot | Raw launch | Difference | Heap allocations |", "|---|--:|--:|--:|--:|"]
    for label, name in (
        ("Triad", "host_cost_triad"),
        ("Five-point stencil", "host_cost_five_points"),
        ("20-leaf stencil", "host_cost_stencil"),
    ):
        own, raw, allocations = (rows[name][key] for key in ("us", "raw_us", "allocations"))
        lines.append(f"| {label} | {own:.2f} | {raw:.2f} | {own - raw:.2f} | {allocations:.0f} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, help="a built ingot_bench; by default it is built")
    parser.add_argument("--out", type=Path, default=HERE.parent / "docs" / "figures")
    arguments = parser.parse_args()
    if arguments.program is None:
        for step in (["--preset", "bench"], ["--build", "--preset", "bench", "--target", "ingot_bench"]):
            subprocess.run(["cmake", *step], cwd=HERE.parent, check=True)
    gpu, rows = run_ingot((arguments.program or HERE.parent / "build/bench/bench/ingot_bench").resolve())

    peers: Times = {}
    versions = []
    for name, module in PEERS.items():
        if importlib.util.find_spec(module) is not None:
            print(f"Timing {name}", file=sys.stderr)
            version, peers[name] = run_peer(name)
            versions.append(f"{name} {version}")
    peers["Thrust, CUB"] = {name: rows[own]["ms"] for name, own in TOOLKIT.items()}
    rivals = {name: [times[name] for times in peers.values() if name in times] for name in WORKLOADS}
    ratios = {name: rows[name]["ms"] / min(times) for name, times in rivals.items() if times}
    sweep = {tuple(name.split("/")[1:]): row["of_copy"] for name, row in rows.items() if name.startswith("sweep/")}
    copy_rate = rows["triad"]["GB/s"] / rows["triad"]["of_copy"]

    page = [
        "# Measured figures",
        "",
        "Written by `python3 bench/compare.py`. [Performance](../performance.md) explains them.",
        "",
        f"{gpu}, on which a copy moves {copy_rate:.0f} GB/s. Peers: {', '.join([*versions, 'Thrust and CUB'])}.",
        "\n## Workloads, in milliseconds\n",
        *workload_table(rows, peers, ratios),
        "\n![Each peer's time over Ingot's](workloads.svg)",
        f"\nBlack-Scholes as one `elementwise` function takes {rows['black_scholes_elementwise']['ms']:.4g} ms.",
        "\n## The sweep\n",
        *sweep_table(list(sweep.values())),
        "\n![Each point of the sweep as a share of the floor's speed](sweep.svg)",
        "\n## Small programs, in milliseconds\n",
        *program_table(rows),
        "\n## A five-point stencil over a padded array, over the time of the interior alone\n",
        *padding_table(rows),
        "\n## Scans of 2^27 floats along either axis, as a share of copy speed\n",
        *scan_table(rows),
        "\n## Twelve steps of Newton's method on 2^26 floats, in milliseconds\n",
        *long_table(rows),
        "\n## At ten times the size\n",
        *scaling_table(rows),
        "\n## The host's cost of a statement, in microseconds\n",
        *host_table(rows),
    ]
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "README.md").write_text("\n".join(page) + "\n")
    own = {name: rows[name]["ms"] for name in ratios}
    (arguments.out / "workloads.svg").write_text(charts.slowdowns(own, peers, gpu))
    (arguments.out / "sweep.svg").write_text(charts.sweep(sweep))
    print("\n".join(page))


if __name__ == "__main__":
    main()
