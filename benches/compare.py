#!/usr/bin/env python3
"""Holds one benchmark run against targets.tsv, and exits with 1 if a case is missing or short of its must.

A run is rows of case, peer, measure and microseconds. Our own rows have `ours` as their peer.
"""

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

Times = dict[tuple[str, str], dict[str, float]]


def rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [line.split("\t") for line in lines if "\t" in line and not line.startswith(("#", "case\t"))]


def read_times(runs: list[Path]) -> Times:
    """The microseconds of each peer, by case and measure."""
    times: Times = defaultdict(dict)
    for run in runs:
        for case, peer, measure, microseconds in rows(run):
            times[case, measure][peer] = float(microseconds)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases to compare")
    args = parser.parse_args()

    times = read_times(args.runs)
    targets = [row for row in rows(Path(__file__).with_name("targets.tsv")) if re.search(args.only, row[0])]
    met = 0
    for case, measure, against, must, goal in targets:
        ours = times[case, measure].get("ours")
        peers = {peer: us for peer, us in times[case, measure].items() if peer != "ours" and against in ("all", peer)}
        if ours is None or not peers:
            print(f"{case:24} {measure:7} not measured")
            continue
        best = min(peers, key=peers.__getitem__)
        ratio = peers[best] / ours
        met += ratio >= float(must)
        verdict = "goal" if ratio >= float(goal) else "ok" if ratio >= float(must) else "SHORT"
        print(f"{case:24} {measure:7} {ours:10.1f} us {ratio:7.3f}x {best:12} must {must}, goal {goal}: {verdict}")
    print(f"{met} of {len(targets)} cases reach their must")
    return 0 if targets and met == len(targets) else 1


if __name__ == "__main__":
    sys.exit(main())
