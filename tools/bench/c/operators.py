"""Counts the operator tests of the onnx package that compile to C, and those that then give their outputs.

Many tests pass a shape, an axis or a count as an input, which a real model has as a constant. So a test that
is refused is tried again with each input but the first as a constant, if it has at most eight elements.

usage: .venv/bin/python tools/bench/c/operators.py [NAME_PART...]
"""

import argparse
import ctypes
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from library import Bytes, call
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

BATCH = 100
Collected = list[tuple[str, onnx.ModelProto, tuple[list[Any], list[Any]]]]


@dataclass
class Test:
    name: str
    model: onnx.ModelProto
    inputs: list[onnx.TensorProto]
    outputs: list[onnx.TensorProto]


def collected(cache: Path) -> Collected:
    """The package takes a minute to generate its tests, so they are kept."""
    if not cache.exists():
        np.random.seed(0)  # noqa: NPY002
        with warnings.catch_warnings(action="ignore"):
            cases = collect_testcases(None)
        cache.write_bytes(pickle.dumps([(c.name, c.model, c.data_sets[0]) for c in cases if c.data_sets]))
    tests: Collected = pickle.loads(cache.read_bytes())
    return tests


def on_numbers(name: str, model: onnx.ModelProto, data: tuple[list[Any], list[Any]]) -> Test | None:
    """None if it takes or gives anything but tensors of numbers."""
    elements = [value.type.tensor_type.elem_type for value in [*model.graph.input, *model.graph.output]]
    if {onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING} & set(elements):
        return None
    arrays = [
        [numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in each] for each in data
    ]
    inputs, outputs = ([numpy_helper.from_array(np.asarray(array)) for array in each] for each in arrays)
    for value, tensor in zip(model.graph.input, inputs, strict=True):
        value.CopyFrom(onnx.helper.make_tensor_value_info(value.name, tensor.data_type, tensor.dims))
        tensor.name = value.name
    return Test(name, model, inputs, outputs)


def fix_small_inputs(test: Test) -> bool:
    small = [k for k, tensor in enumerate(test.inputs) if k > 0 and np.prod(tensor.dims) <= 8]
    for k in reversed(small):
        test.model.graph.initializer.append(test.inputs.pop(k))
        del test.model.graph.input[k]
    test.model.ir_version = max(test.model.ir_version, 4)
    return bool(small)


def emit(binary: str, test: Test, folder: Path, symbol: str) -> str:
    """The error, if there is one."""
    onnx.save(test.model, folder / "model.onnx")
    command = [
        binary,
        str(folder / "model.onnx"),
        "--target",
        "c",
        "--name",
        symbol,
        "-o",
        str(folder),
        "-j1",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stderr.split("model.onnx: ")[-1].strip() or "it crashed"


def agrees(got: Bytes, expected: onnx.TensorProto) -> bool:
    if got.size != len(expected.raw_data):
        return False
    actual = onnx.TensorProto(data_type=expected.data_type, dims=expected.dims, raw_data=got.tobytes())
    a, b = numpy_helper.to_array(actual), numpy_helper.to_array(expected)
    if "float" not in b.dtype.name:
        return bool(np.array_equal(a, b))
    relative, absolute = (1e-3, 1e-6) if b.itemsize >= 4 else (1e-2, 1e-3)
    return bool(np.allclose(a.astype(float), b.astype(float), relative, absolute, equal_nan=True))


def outcomes(binary: str, tests: list[Test], folder: Path) -> list[tuple[Test, str, str]]:
    """What became of each test, and why. All are linked into one library."""
    results, compiled = [], []
    for index, test in enumerate(tests):
        symbol = f"test{index}"
        error, outcome = emit(binary, test, folder, symbol), "pass as they are"
        if error and fix_small_inputs(test):
            error, outcome = emit(binary, test, folder, symbol), "pass with small inputs as constants"
        if error:
            results.append((test, "are refused", error))
        else:
            compiled.append((test, symbol, outcome))
    if not compiled:
        return results
    weights = "".join(path.read_text() for path in folder.glob("*_weights.c"))
    (folder / "all.c").write_text(weights)
    sources = [path for path in folder.glob("*.c") if not path.name.endswith("_weights.c")]
    subprocess.run(
        ["cc", "-O0", "-pipe", "-shared", "-fPIC", *sources, "-lm", "-o", folder / "all.so"], check=True
    )
    library = ctypes.CDLL(str(folder / "all.so"))
    for test, symbol, outcome in compiled:
        inputs = [np.frombuffer(tensor.raw_data, np.uint8) for tensor in test.inputs]
        got = call(library, folder / f"{symbol}.h", inputs)
        is_right = got is not None and all(map(agrees, got, test.outputs))
        results.append(
            (test, outcome if is_right else "give other results", "" if is_right else "other results")
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="NAME_PART")
    parser.add_argument("--binary", default="build/rewrite-run")
    parser.add_argument("--cache", type=Path, default=Path(f"build/operator-tests-{onnx.__version__}.pickle"))
    arguments = parser.parse_args()
    chosen = [c for c in collected(arguments.cache) if any(part in c[0] for part in arguments.parts or [""])]
    tests = [test for case in chosen if (test := on_numbers(*case))]
    counts: Counter[str] = Counter()
    for start in range(0, len(tests), BATCH):
        with tempfile.TemporaryDirectory() as name:
            for test, outcome, reason in outcomes(arguments.binary, tests[start : start + BATCH], Path(name)):
                counts[outcome] += 1
                if reason:
                    print(f"{test.name}: {reason.splitlines()[0]}", file=sys.stderr)
    print(f"onnx {onnx.__version__} has {len(chosen)} tests, {len(tests)} of them on tensors of numbers:")
    for outcome, count in counts.most_common():
        print(f"{count:6} {outcome}")


if __name__ == "__main__":
    main()
