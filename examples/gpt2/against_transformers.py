"""Holds the example against `transformers`, on the device that `GPU_DEVICE` names.

Usage: python3 against_transformers.py text|logits FOLDER     FOLDER has the built programs, such as target/release.

text    32 greedy tokens of openai-community/gpt2 in f32 must be the same.
logits  Those of a model of that shape with seeded random weights must be close, in each precision.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

NAME, PROMPT = "openai-community/gpt2", "The first computers were built"
TOLERANCES = {"f32": 1e-5, "f16": 5e-3, "bf16": 4e-2}


def text(programs: Path) -> bool:
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    inputs = tokenizer(PROMPT, return_tensors="pt")
    tokens = GPT2LMHeadModel.from_pretrained(NAME).generate(**inputs, max_new_tokens=32, do_sample=False)
    theirs: str = tokenizer.decode(tokens[0], clean_up_tokenization_spaces=False) + "\n"
    ours = subprocess.check_output([programs / "gpt2", "--tokens", "32", PROMPT], text=True)
    print(f"transformers: {theirs!r}\nours:         {ours!r}")
    return ours == theirs


def logits(programs: Path) -> bool:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    model = GPT2LMHeadModel(GPT2Config()).eval()
    # Biases start at zero and gains at one, which would hide a mistake in them.
    for vector in (parameter for parameter in model.parameters() if parameter.dim() == 1):
        vector += 0.1 * torch.randn_like(vector)
    tokens = torch.randint(50257, (300,))
    expected, passed = model(tokens[None]).logits[0], True
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        for precision, tolerance in TOLERANCES.items():
            output = subprocess.check_output([programs / "logits", folder, precision, *map(str, tokens.tolist())])
            found = torch.frombuffer(bytearray(output), dtype=torch.float32).view_as(expected)
            error = ((found - expected).norm(dim=1) / expected.norm(dim=1)).max().item()
            print(f"{precision}: a relative error of at most {error:.1e} at {len(tokens)} positions")
            passed &= error < tolerance
    return passed


if __name__ == "__main__":
    sys.exit(0 if {"text": text, "logits": logits}[sys.argv[1]](Path(sys.argv[2]).resolve()) else 1)
