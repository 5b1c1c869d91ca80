#!/usr/bin/env python3
"""Draws the charts in benches/charts from one benchmark run. It needs matplotlib."""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import matplotlib
from compare import Times, read_times
from matplotlib.figure import Figure

Lines = dict[str, dict[int, float]]

LABELS = {"cub": "CUB", "cuda_plain": "plain CUDA C", "cupy": "CuPy", "torch": "PyTorch", "triton": "Triton"}


def gigabytes_per_second(times: Times, pattern: str, bytes_moved: Callable[[int], int]) -> Lines:
    """Each peer's rate, by the number that `pattern` finds in a case's name."""
    lines: Lines = defaultdict(dict)
    for (case, measure), peers in times.items():
        if measure == "device" and (found := re.fullmatch(pattern, case)):
            for peer, microseconds in peers.items():
                lines[LABELS.get(peer, peer)][int(found[1])] = bytes_moved(int(found[1])) / microseconds / 1e3
    return lines


def times_by_size(times: Times, case: str) -> Lines:
    """Each peer's microseconds, in whichever measure a size has."""
    lines: Lines = defaultdict(dict)
    for (name, measure), peers in times.items():
        if measure in ("call", "device") and (found := re.fullmatch(rf"{case} (2\^)?(\d+)", name)):
            for peer, microseconds in peers.items():
                lines[LABELS.get(peer, peer)][2 ** int(found[2]) if found[1] else int(found[2])] = microseconds
    return lines


def draw(name: str, title: str, axis: str, lines: Lines, unit: str = "GB/s") -> None:
    """A run that lacks the cases leaves the chart as it is."""
    if not lines:
        return
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for label, points in lines.items():
        style = "ko-" if label == "ours" else "-"
        axes.plot(sorted(points), [points[x] for x in sorted(points)], style, label=label, markersize=4)
    axes.set_xscale("log", base=2)
    axes.set(title=title, xlabel=axis, ylabel=unit)
    axes.set(**{"ylim": (0, None)} if unit == "GB/s" else {"yscale": "log"})
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(Path(__file__).with_name("charts") / f"{name}.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", help="its name, for the titles")
    parser.add_argument("runs", nargs="+", type=Path)
    args = parser.parse_args()

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "charts"})
    times = read_times(args.runs)
    add = gigabytes_per_second(times, r"add (\d+)", lambda elements: 12 * elements)
    draw("add", f"Vector add of f32 on {args.card}", "elements", add)
    copy = gigabytes_per_second(times, r"copy 2\^30 on (\d+) blocks", lambda _: 8 << 30)
    draw("copy", f"Copy of 2^30 f32 on {args.card}", "blocks of 1,024 threads", copy)
    for case in ("sort", "scan"):
        draw(case, f"{case.title()} of f32 on {args.card}", "elements", times_by_size(times, case), "microseconds")


if __name__ == "__main__":
    main()
