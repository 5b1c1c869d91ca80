"""Times PyTorch, eager and compiled, on the cases of benches/networks.

Usage: python3 networks.py [GROUP...]     Prints TSV: case, peer, measure, microseconds.
"""

import sys
from collections.abc import Callable
from functools import partial

import torch
import torch._inductor.config
from frameworks import MEASURES, Work
from torch.nn import functional

ROWS = [(32768, 1024), (8192, 8192), (1024, 131072), (2500000, 13), (1000000, 40), (700001, 53), (200003, 197)]
ROWS += [(100003, 330), (50000, 768), (9001, 3001), (3000, 12288), (700, 50257), (16, 200000), (3, 5000000)]
PRODUCTS = [(size, size, size) for size in (1024, 4096, 8192, 1536)]
PRODUCTS += [(3000, 5000, 2000), (2047, 3001, 1023), (65536, 128, 512), (8192, 8192, 256), (16, 11008, 4096)]
PRODUCTS += [(256, 256, 32768), (200, 50257, 768), (750000, 40, 40), (40, 40, 750000), (20000, 100, 100)]

randn = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
compiled = partial(torch.compile, dynamic=False)
torch._dynamo.config.cache_size_limit = 64


def report(case: str, measure: str, **peers: Work) -> None:
    for peer, work in peers.items():
        work()
        print(f"{case}\t{peer}\t{measure}\t{MEASURES[measure](work):.2f}", flush=True)


def replayed(work: Work) -> Work:
    """Captures `work` as a CUDA graph, and returns its replay."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return lambda: graph.replay()


def rows() -> None:
    operations: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
        "softmax": lambda x, _: x.softmax(-1),
        "layer_norm": lambda x, gain: functional.layer_norm(x, gain.shape, gain, gain),
    }
    for count, columns in ROWS:
        x, gain = randn(count, columns), randn(columns)
        for name, operation in operations.items():
            eager, fused = partial(operation, x, gain), partial(compiled(operation), x, gain)
            report(f"{name} bf16 {count}x{columns}", "device", torch=eager, compile=fused)


def matmul() -> None:
    for count, columns, depth in PRODUCTS:
        size = str(count) if count == columns == depth else f"{count}x{columns}x{depth}"
        for name in ["bfloat16"] if size == "8192" else ["bfloat16", "float32"]:
            a, b = (randn(lines, depth, dtype=getattr(torch, name)) for lines in (count, columns))
            report(f"matmul {name} {size}", "device", cublas=partial(torch.matmul, a, b.t()))


def mlp() -> None:
    network = torch.nn.Sequential(torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)).cuda()
    descent = torch.optim.SGD(network.parameters(), lr=0.01, fused=True)
    images, labels = torch.rand(64, 784, device="cuda"), torch.randint(10, (64,), device="cuda")

    def step() -> None:
        descent.zero_grad()
        functional.cross_entropy(network(images), labels).backward()
        descent.step()

    report("mlp step 784-256-10 batch 64", "call", torch_graph=replayed(step), torch=step)


def gpt2() -> None:
    """One token of the 124M model at position 255: bf16, batch 1, a static cache, random weights."""
    width, heads, context = 768, 12, 256

    def weight(*shape: int) -> torch.Tensor:
        return randn(*shape) * 0.02

    def dense(outputs: int, inputs: int) -> tuple[torch.Tensor, torch.Tensor]:
        return weight(outputs, inputs), weight(outputs)

    tokens, positions, gain, shift = weight(50257, width), weight(1024, width), weight(width), weight(width)
    shapes = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
    layers = [([dense(*shape) for shape in shapes], [weight(1, heads, context, 64) for _ in "kv"]) for _ in range(12)]

    def norm(x: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(x, (width,), gain, shift)

    def step(token: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        x = tokens[token] + positions[position]
        for (split, merge, up, down), (keys, values) in layers:
            query, key, value = functional.linear(norm(x), *split).view(3, 1, heads, 1, 64)
            keys[:, :, position], values[:, :, position] = key, value
            attended = functional.scaled_dot_product_attention(query, keys, values)
            x = x + functional.linear(attended.reshape(1, width), *merge)
            x = x + functional.linear(functional.gelu(functional.linear(norm(x), *up), approximate="tanh"), *down)
        return functional.linear(norm(x), tokens).argmax(-1)

    arguments = [torch.tensor([number], device="cuda") for number in (11, context - 1)]
    with torch.no_grad(), torch._inductor.config.patch(coordinate_descent_tuning=True):
        report("gpt2 token", "call", torch=partial(step, *arguments), torch_graph=replayed(partial(step, *arguments)))
        report("gpt2 token", "call", compile_graph=replayed(partial(compiled(step), *arguments)))


def main() -> None:
    groups = {group.__name__: group for group in (rows, matmul, mlp, gpt2)}
    for name in sys.argv[1:] or groups:
        groups[name]()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
