"""Building for Hexagon and running under the emulator."""

import subprocess
import sys
from pathlib import Path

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
