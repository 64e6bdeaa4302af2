"""The stack that any HVX kernel needs, from the compiler's frame sizes and calls, against docs/hexagon.md."""

import functools
import re
import subprocess
from pathlib import Path

import pytest

from emulation import COMPILER, FLAGS, KERNELS

# What a call adds to the frame that the compiler reports: its return address, and the alignment of vectors.
CALL_BYTES = 8 + 128


@pytest.mark.parametrize(("level", "kilobytes"), [("-O2", 8), ("-O0", 32)])
def test_no_chain_of_calls_exceeds_the_stated_stack(level: str, kilobytes: int, tmp_path: Path) -> None:
    frames: dict[tuple[str, str], int] = {}
    callees: dict[tuple[str, str], set[str]] = {}
    for source in KERNELS.glob("*.c"):
        assembly = tmp_path / f"{source.stem}.s"
        flags = [
            FLAGS[0],
            level,
            "-g0",
            "-fno-sanitize=all",
            "-Wframe-larger-than=1",
            "-Werror=vla",
            "-Werror=alloca",
        ]
        done = subprocess.run(
            [*COMPILER, *flags, "-S", source, "-o", assembly], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        for size, name in re.findall(r"frame size \((\d+)\).* in '(\w+)'", done.stderr):
            frames[source.name, name] = int(size)
        for name, body in re.findall(
            r"^(\w+):(.*?)^\.Lfunc_end", assembly.read_text(), re.MULTILINE | re.DOTALL
        ):
            assert "callr" not in body, f"{name} calls through a pointer"
            callees[source.name, name] = set(re.findall(r"\b(?:call|jump)(?::\w+)? #*(\w+)", body))
    # A static function hides any other of its name. Those of the C library call nothing, and are left out.
    public = {name: (file, name) for file, name in callees}

    @functools.cache
    def deepest(file: str, name: str) -> int:
        inner = [(file, f) if (file, f) in callees else public.get(f) for f in callees[file, name]]
        return CALL_BYTES + frames.get((file, name), 0) + max((deepest(*f) for f in inner if f), default=0)

    assert deepest(*public["hvx_conv"]) > deepest(*public["hvx_load_band"]) > 2 * CALL_BYTES
    most, function = max((deepest(*function), function) for function in callees)
    print(f"{function} takes {most} bytes at {level}")
    assert most <= kilobytes * 1024
