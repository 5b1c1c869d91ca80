"""Times PyTorch, Triton and CuPy on the benchmark cases, with the measures of src/measure.rs.

Usage: python3 frameworks.py [GROUP...]     Prints TSV: case, peer, measure, microseconds.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

# An empty cache, so that `first` compiles.
CACHE = tempfile.TemporaryDirectory()
os.environ.update(TRITON_CACHE_DIR=CACHE.name, CUPY_CACHE_DIR=CACHE.name, TORCHINDUCTOR_CACHE_DIR=CACHE.name)

import cupy
import torch
import triton
import triton.language as tl

Work = Callable[[], object]

# Not set_default_device: its hook slows every later call, which would flatter us.
rand = partial(torch.rand, device="cuda")


def wall(work: Work, calls: int = 1) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls * 1e6


MEASURES: dict[str, Callable[[Work], float]] = {
    "device": lambda work: triton.testing.do_bench(work, warmup=10, rep=60, return_mode="median") * 1e3,
    "call": lambda work: statistics.median(wall(work, 200) for _ in range(7)),
    "trip": lambda work: statistics.median(wall(work) for _ in range(101)),
    "first": wall,
}


def time_peer(case: str, peer: str, measures: str, work: Work) -> None:
    for measure in measures.split():
        if measure != "first":
            work()
        print(f"{case}\t{peer}\t{measure}\t{MEASURES[measure](work):.2f}", flush=True)


def report(case: str, measures: str, out: torch.Tensor, expected: torch.Tensor, **peers: Work) -> None:
    """Times each peer, and checks that it leaves `expected` in `out`."""
    for peer, work in peers.items():
        out.fill_(float("nan"))
        time_peer(case, peer, measures, work)
        assert torch.allclose(out, expected), f"{peer} is wrong on {case}"


@triton.jit
def triad_kernel(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, scale: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(a + at, mask=inside) + scale * tl.load(b + at, mask=inside), mask=inside)


@triton.jit
def copy_kernel(source: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(source + at, mask=at < n), mask=at < n)


def triton_triad(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, scale: float) -> Work:
    return partial(triad_kernel[(triton.cdiv(len(a), 1024),)], a, b, out, scale, len(a), BLOCK=1024)


def add() -> None:
    a, b, out = (rand(4096) for _ in range(3))
    report("add 4096", "first", out, a + b, triton=triton_triad(a, b, out, 1.0))
    for n in [2**power for power in range(12, 28)] + [98432]:
        a, b, out = (rand(n) for _ in range(3))
        report(
            f"add {n}",
            "device call trip" if n <= 2**20 else "device",
            out,
            a + b,
            torch=partial(torch.add, a, b, out=out),
            triton=triton_triad(a, b, out, 1.0),
            cupy=partial(cupy.add, cupy.asarray(a), cupy.asarray(b), out=cupy.asarray(out)),
        )


def stream() -> None:
    a, b, out = (rand(2**28) for _ in range(3))
    report("copy 2^28", "device", out, a, torch=partial(out.copy_, a))
    report("scale 2^28", "device", out, 5 * a, torch=partial(torch.mul, a, 5.0, out=out))
    report("add 2^28", "device", out, a + b, torch=partial(torch.add, a, b, out=out))
    by_torch = partial(torch.add, a, b, alpha=5.0, out=out)
    report("triad 2^28", "device", out, a + 5 * b, torch=by_torch, triton=triton_triad(a, b, out, 5.0))


def copy() -> None:
    a, out = rand(2**30), rand(2**30)
    by_triton = partial(copy_kernel[(2**20,)], a, out, 2**30, BLOCK=1024)
    report("copy 2^30", "device", out, a, torch=partial(out.copy_, a), triton=by_triton)


def eight_steps(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return (torch.relu(x * 1.5 + y) * y - 0.25).abs().sqrt().sum()


def captured(work: Work) -> tuple[Work, object]:
    """The replay of `work` as a CUDA graph, and the result that each replay rewrites."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph.replay, result


def chain8() -> None:
    for n in (4096, 2**20, 2**27):
        case, x, y = f"chain8 {n}", rand(n), rand(n)
        eager, compiled = partial(eight_steps, x, y), partial(torch.compile(eight_steps, dynamic=False), x, y)
        time_peer(case, "compile", "first", compiled)
        replay, replayed = captured(compiled)
        peers: dict[str, Work] = {"torch": eager, "compile": compiled, "compile_graph": replay}
        for peer, work in peers.items():
            time_peer(case, peer, "call trip" if n <= 2**20 else "device", work)
        expected = eight_steps(x.double(), y.double()).float()
        assert all(torch.allclose(total, expected) for total in (eager(), compiled(), replayed)), f"{case} is wrong"


def main() -> None:
    groups = {group.__name__: group for group in (add, stream, copy, chain8)}
    print(f"# torch {torch.__version__}, Triton {triton.__version__}, CuPy {cupy.__version__}")
    for name in sys.argv[1:] or groups:
        groups[name]()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
