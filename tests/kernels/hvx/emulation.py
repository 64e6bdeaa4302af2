"""Building for Hexagon and running under the emulator."""

import subprocess
import sys

COMPILER = [sys.executable, "-m", "ziglang", "cc", "-target", "hexagon-linux-musl"]
FLAGS = ["-mcpu=hexagonv66+hvxv66+hvx_length128b", "-O2", "-Wall", "-Wextra", "-Werror"]


def emulate(main, library, folder, arguments=(), given=b""):
    """Builds `main` with the C files in `library`, runs it, and returns its standard output."""
    program = folder / "program"
    subprocess.run([*COMPILER, *FLAGS, "-I", library, main, *library.glob("*.c"), "-o", program], check=True)
    command = ["qemu-hexagon", "-cpu", "v67", program, *map(str, arguments)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout
