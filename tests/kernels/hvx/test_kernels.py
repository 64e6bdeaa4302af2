"""Each C program in c/ tests a family of HVX kernels against scalar code, under the emulator."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
KERNELS = HERE.parents[2] / "kernels/hvx/c"
COMPILER = [sys.executable, "-m", "ziglang", "cc", "-target", "hexagon-linux-musl"]
FLAGS = ["-mcpu=hexagonv66+hvxv66+hvx_length128b", "-O2", "-Wall", "-Wextra", "-Werror"]


@pytest.mark.parametrize("source", sorted(HERE.glob("c/*.c")), ids=lambda path: path.stem)
def test_agrees_with_scalar_code(source, tmp_path):
    program = tmp_path / "program"
    subprocess.run([*COMPILER, *FLAGS, "-I", KERNELS, source, *KERNELS.glob("*.c"), "-o", program], check=True)
    subprocess.run(["qemu-hexagon", "-cpu", "v67", program], check=True)
