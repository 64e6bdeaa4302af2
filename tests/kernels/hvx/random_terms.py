"""Graphs of seeded random terms, emulated and compared with their evaluated legalizations.

A kernel reads and writes the harness's own tensors, which end at a guard page. Set REWRITE_TEST_SEED to
draw other cases.
"""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from emulation import HERE, emulate

ELEMENTS = {"u8": np.uint8, "i8": np.int8, "i32": np.int32, "i64": np.int64, "f32": np.float32}


def literal(element: str, values: Any) -> str:
    array = np.asarray(values).astype(ELEMENTS[element])
    return f'tensor({element}{list(array.shape)}, "{array.tobytes().hex()}")'


class Terms:
    """A graph of independent terms."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng([seed, int(os.environ.get("REWRITE_TEST_SEED", "0"))])
        self.inputs: list[str] = []
        self.outputs: list[tuple[str, int]] = []  # Each with the steps that one rounding can move it by.
        self.hooks: set[str] = set()  # That `check` found in use.

    def draw(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def codes(self, element: str, shape: Sequence[int] = (), low: int = 0, high: int = 256) -> str:
        return literal(element, self.random.integers(low, high, shape) - (128 if element == "i8" else 0))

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
        self.hooks = set(re.findall(r"steps? in (hvx\.\w+)", summary))
        inputs, expected = (
            [numpy_helper.to_array(onnx.load_tensor(case / f"{role}_{i}.pb")) for i in range(len(tensors))]
            for role, tensors in [("input", self.inputs), ("output", self.outputs)]
        )
        shutil.copy(HERE / "harness.c", out)
        sizes = [len(inputs), *(array.nbytes for array in inputs + expected)]
        data = emulate(out.glob("*.c"), folder, sizes, b"".join(array.tobytes() for array in inputs))
        off = total = 0
        for (term, slope), want in zip(self.outputs, expected, strict=True):
            got, data = np.frombuffer(data[: want.nbytes], want.dtype), data[want.nbytes :]
            steps = np.abs(got.astype(float) - want.ravel())
            assert steps.max() <= slope, re.sub(r', "\w*"', "", term)
            off, total = off + np.count_nonzero(steps), total + steps.size
        assert off <= 0.002 * total
        return (out / "model.c").read_text()
