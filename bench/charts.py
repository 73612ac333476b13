"""The charts of the docs, as SVG text."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Text stays text, and the same figures give the same file.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ingot", "font.size": 9})


def svg(figure: Any) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def slowdowns(own: dict[str, float], peers: dict[str, dict[str, float]], gpu: str) -> str:
    """Each peer's time over Ingot's."""
    figure = Figure(figsize=(8, 0.7 + 0.24 * len(own)), layout="constrained")
    axes = figure.subplots()
    names = list(own)
    for (peer, times), marker in zip(peers.items(), "oDs^v", strict=False):
        timed = [name for name in names if name in times]
        ratios = [times[name] / own[name] for name in timed]
        axes.scatter(ratios, [names.index(name) for name in timed], marker=marker, s=24, alpha=0.8, label=peer)
    axes.axvline(1, color="black", linewidth=1.2, label="Ingot", zorder=0)
    axes.set_xscale("log")
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100) if tick < axes.get_xlim()[1]]
    axes.set_xticks(ticks, labels=map(str, ticks))
    axes.set_yticks(range(len(names)), labels=names)
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.9")
    axes.set_axisbelow(True)
    axes.set_xlabel(f"Time over Ingot's, on an {gpu}. Right of the line, Ingot is faster.")
    figure.legend(loc="outside upper center", ncols=len(peers) + 1)
    return svg(figure)


def sweep(shares: dict[tuple[str, ...], float]) -> str:
    """A cell for each row length, and each operation, type and layout."""
    series = list(dict.fromkeys(key[:-1] for key in shares))
    widths = sorted({int(key[-1]) for key in shares})
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots()
    cells = [[100 * shares[(*line, str(width))] for width in widths] for line in series]
    image = axes.imshow(cells, vmin=0, vmax=100, cmap="viridis", aspect="auto", interpolation="none")
    labels = [
        f"2^{width.bit_length() - 1}" if width > 999 and width.bit_count() == 1 else str(width) for width in widths
    ]
    axes.set_xticks(range(len(widths)), labels=labels, rotation=90)
    axes.set_yticks(range(len(series)), labels=[" ".join(line) for line in series])
    axes.set_xlabel("Row length")
    figure.colorbar(image, label="Share of the floor's speed, %")
    return svg(figure)
