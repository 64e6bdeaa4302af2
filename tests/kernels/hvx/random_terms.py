"""Graphs of seeded random terms, emulated and compared with their evaluated legalizations.

A kernel reads and writes the harness's own tensors, which end at a guard page.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from drawing import Drawing
from emulation import run_model

# The share of results that may differ at all, by their bytes. At 16 bits, the rounding error of `f32` itself
# decides a few in a hundred.
SHARES_OFF = {1: 0.002, 2: 0.1}


def dtype(element: str) -> np.dtype[Any]:
    return np.dtype(f"{element[0]}{int(element[1:]) // 8}")


def literal(element: str, values: Any) -> str:
    array = np.asarray(values).astype(dtype(element))
    return f'tensor({element}{list(array.shape)}, "{array.tobytes().hex()}")'


class Terms(Drawing):
    """A graph of independent terms."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.inputs: list[str] = []
        self.outputs: list[tuple[str, int]] = []  # Each with the steps that one rounding can move it by.
        self.hooks: dict[str, int] = {}  # The steps that `check` found in each.

    def codes(self, element: str, shape: Sequence[int] = (), low: int = 0, high: int = 256) -> str:
        """The bounds are in 256ths of the element's range."""
        limits = np.iinfo(dtype(element))
        unit = 1 << limits.bits - 8
        return literal(element, limits.min + self.random.integers(low * unit, high * unit, shape))

    def input(self, element: str, shape: Sequence[int]) -> str:
        self.inputs.append(f"x{len(self.inputs)}: {element}{list(shape)}")
        return f"x{len(self.inputs) - 1}"

    def check(self, rewrite_run: Callable[..., Any], folder: Path) -> str:
        """Compares every output, and returns the text of model.c."""
        terms = ",\n".join(term for term, _ in self.outputs)
        graph, case, out = folder / "model.ir", folder / "case", folder / "out"
        graph.write_text(f"graph main({', '.join(self.inputs)}) {{ return {terms} }}")
        rewrite_run("eval", graph, "--rules", "hexagon", "-o", case)
        summary = rewrite_run(graph, "--target", "hexagon", "-o", out).stderr
        self.hooks = {hook: int(steps) for steps, hook in re.findall(r"(\d+) steps? in (hvx\.\w+)", summary)}
        inputs, expected = (
            [numpy_helper.to_array(onnx.load_tensor(case / f"{role}_{i}.pb")) for i in range(len(tensors))]
            for role, tensors in [("input", self.inputs), ("output", self.outputs)]
        )
        outputs = run_model(out, inputs, expected)
        differences = defaultdict(list)
        for (term, slope), got, want in zip(self.outputs, outputs, expected, strict=True):
            step = 1e-5 * np.abs(want).max() if want.dtype.kind == "f" else 1
            assert np.abs(got.astype(float) - want).max() <= slope * step, re.sub(r', "\w*"', "", term)
            differences[want.itemsize].append((got != want).ravel())
        for width in SHARES_OFF.keys() & differences.keys():
            assert np.concatenate(differences[width]).mean() <= SHARES_OFF[width]
        return (out / "model.c").read_text()
