"""Building for Hexagon and running under the emulator."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
KERNELS = HERE.parents[2] / "kernels/hvx/c"
COMPILER = [sys.executable, "-m", "ziglang", "cc", "-target", "hexagon-linux-musl"]
FLAGS = ["-mcpu=hexagonv66+hvxv66+hvx_length128b", "-O2", "-Wall", "-Wextra", "-Werror"]


def emulate(sources, folder, arguments=(), given=b""):
    """Builds a program in `folder`, runs it, and returns its standard output."""
    program = folder / "program"
    # The original stands in for a copy of a kernel, as the compiler's cache goes by path.
    sources = [KERNELS / path.name if path.name.startswith("hvx_") else path for path in sources]
    subprocess.run([*COMPILER, *FLAGS, "-I", KERNELS, "-I", HERE, *sources, "-o", program], check=True)
    command = ["qemu-hexagon", "-cpu", "v67", program, *map(str, arguments)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def run_model(folder, inputs, expected):
    """Runs the model in `folder` behind guard pages, and returns outputs of the same types as `expected`."""
    shutil.copy(HERE / "harness.c", folder)
    sizes = [len(inputs), *(array.nbytes for array in inputs + expected)]
    data = emulate(folder.glob("*.c"), folder, sizes, b"".join(array.tobytes() for array in inputs))
    outputs = []
    for array in expected:
        outputs.append(np.frombuffer(data[: array.nbytes], array.dtype).reshape(array.shape))
        data = data[array.nbytes :]
    return outputs
