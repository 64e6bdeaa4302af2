"""Running a model: as generated C under qemu, and in ONNX Runtime."""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime

ROOT = Path(__file__).resolve().parents[3]
COMPILER = [sys.executable, "-m", "ziglang", "cc", "-target", "hexagon-linux-musl", "-O2"]
COMPILER += ["-mllvm", "-hexagon-vector-combine=false"]  # That pass gives other code from run to run.

Array = npt.NDArray[Any]


def generate(binary: Path, model: Path, folder: Path) -> str:
    """Writes the model's C, and returns the summary."""
    command: list[str | Path] = [binary, model, "--target", "hexagon", "-o", folder]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def build(folder: Path, has_hvx: bool = True) -> Path:
    """Makes a program of the sources and objects in `folder`, one of which defines `model_run`."""
    processor = "hexagonv66+hvxv66+hvx_length128b" if has_hvx else "hexagonv66"
    sources = [*sorted(folder.glob("*.[co]")), Path(__file__).with_name("harness.c")]
    subprocess.run([*COMPILER, f"-mcpu={processor}", *sources, "-o", "program"], cwd=folder, check=True)
    return folder / "program"


def emulate(program: Path, inputs: Iterable[Array], like: Array) -> tuple[Array, int]:
    """The output, which has the type of `like`, and the packets executed."""
    given = [array.tobytes() for array in inputs]
    command = ["qemu-hexagon", "-cpu", "v67", str(program), str(like.nbytes), *(str(len(x)) for x in given)]
    done = subprocess.run(command, input=b"".join(given), capture_output=True, check=True)
    return np.frombuffer(done.stdout, like.dtype).reshape(like.shape), int(done.stderr)


def session(model: Path, is_optimized: bool = False) -> Any:
    """The optimizer brings in integer kernels, which round otherwise than ONNX's definitions."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not is_optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)
