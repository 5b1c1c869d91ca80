"""Times PyTorch and CuPy on the cases of benches/primitives.rs. PyTorch's sort always writes positions too."""

from functools import partial

import cupy
import torch
from frameworks import MEASURES, Work, rand

SIZES = [1600, 4096, 2**14, 2**16, 2**18, 2**20, 2**22, 2**24, 2**26, 2**28]


def report(case: str, elements: int, **peers: Work) -> None:
    measure = "call" if elements <= 2**20 else "device"
    for peer, work in peers.items():
        work()
        print(f"{case}\t{peer}\t{measure}\t{MEASURES[measure](work):.2f}", flush=True)


def main() -> None:
    for n in SIZES:
        x, size = rand(n), "2^28" if n == 2**28 else n
        report(f"sum {size}", n, torch=x.sum)
        report(f"scan {size}", n, torch=partial(torch.cumsum, x, 0, out=torch.empty_like(x)))
        report(f"sort {n}", n, torch=x.sort, cupy=partial(cupy.sort, cupy.asarray(x)))
    report("top100 2^24", 2**24, torch=partial(rand(2**24).topk, 100))
    x = rand(2**14, 2**14)
    report("transpose 16384^2", 2**28, torch=partial(torch.empty_like(x).copy_, x.t()))
    for cols in [64, 1024, 2**14]:
        report(f"sort rows of {cols}", 2**24, torch=rand(2**24 // cols, cols).sort)
        report(f"sum rows of {cols}", 2**24, torch=partial(rand(2**24 // cols, cols).sum, 1))


if __name__ == "__main__":
    main()
