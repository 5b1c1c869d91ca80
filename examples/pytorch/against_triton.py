"""Checks the Rust kernel on PyTorch's tensors and streams, and times it beside the same kernel in Triton.

Usage: PYTHONPATH=benches/peers python3 against_triton.py LIBRARY     Prints TSV: case, peer, measure, microseconds.
"""

import sys
from functools import partial

import torch
from frameworks import rand, report, triton_triad
from triad import Triad, load


def check_order(triad: Triad) -> None:
    """PyTorch's work before and after the kernel is ordered with it, on the default stream and on another."""
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            # From element 1, so that the addresses are not aligned.
            a, b, out = (torch.zeros(2**24 + 1, device="cuda")[1:] for _ in range(3))
            for _ in range(20):
                a.add_(1)
                triad(a, b, 1.0, out)
                b.copy_(out)
            assert (b == 210).all(), f"wrong on {stream}"


def check_refusals(triad: Triad) -> None:
    b, out = rand(8), rand(8)
    for a in (b.double(), b.cpu(), rand(16)[::2], rand(7), out):
        try:
            triad(a, b, 1.0, out)
        except (TypeError, ValueError, RuntimeError):
            continue
        raise AssertionError(f"{a} was not refused")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    triad = load(sys.argv[1])
    check_order(triad)
    check_refusals(triad)
    for n in (4096, 2**20, 2**27):
        a, b, out = (rand(n) for _ in range(3))
        measures = "device call trip" if n <= 2**20 else "device"
        by_rust, by_triton = partial(triad, a, b, 5.0, out), triton_triad(a, b, out, 5.0)
        report(f"python triad {n}", measures, out, a + 5 * b, rust=by_rust, triton=by_triton)


if __name__ == "__main__":
    main()
