"""Trains in PyTorch, in f64, from the weights and batches that `train --steps 100 --trace FOLDER` has left.

Usage: python3 against_pytorch.py FOLDER     Prints the largest gap between the two losses, and PyTorch's every tenth loss.
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional

BATCH, RATE, TOLERANCE = 64, 0.1, 1e-3
Weights = dict[str, torch.Tensor]


def perceptron(weights: Weights, images: torch.Tensor) -> torch.Tensor:
    hidden = functional.linear(images.flatten(1), weights["hidden.weight"], weights["hidden.bias"]).relu()
    return functional.linear(hidden, weights["output.weight"], weights["output.bias"])


def convolutional(weights: Weights, images: torch.Tensor) -> torch.Tensor:
    features = functional.conv2d(images, weights["filters.weight"].permute(0, 3, 1, 2), weights["filters.bias"])
    active = functional.max_pool2d(features, 3).relu().permute(0, 2, 3, 1).flatten(1)
    return functional.linear(active, weights["votes.weight"], weights["votes.bias"])


def main() -> int:
    gaps = []
    for network in (perceptron, convolutional):
        trace = load_file(Path(sys.argv[1], f"{network.__name__}.safetensors"))
        images, labels = trace.pop("images").view(-1, BATCH, 1, 28, 28), trace.pop("labels").view(-1, BATCH)
        ours, theirs = trace.pop("losses").tolist(), []
        weights = {name: tensor.double().requires_grad_() for name, tensor in trace.items()}
        descent = torch.optim.SGD(weights.values(), lr=RATE)
        for pixels, digits in zip(images, labels, strict=True):
            descent.zero_grad()
            loss = functional.cross_entropy(network(weights, pixels.double()), digits.long())
            loss.backward()
            descent.step()
            theirs.append(loss.item())
        gaps.append(max(abs(a - b) for a, b in zip(ours, theirs, strict=True)))
        samples = [round(loss, 6) for loss in [theirs[1], *theirs[9::10]]]
        print(f"{network.__name__}: at most {gaps[-1]:.1e} apart in {len(ours)} steps; steps 2, 10, 20..: {samples}")
    return 0 if all(gap < TOLERANCE for gap in gaps) else 1


if __name__ == "__main__":
    sys.exit(main())
