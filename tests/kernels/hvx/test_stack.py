"""The stack that docs/hexagon.md states, against the frame sizes and calls of a model and of every kernel."""

import functools
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from emulation import COMPILER, FLAGS, KERNELS

# What a call adds to the frame that the compiler reports: its return address, and the alignment of vectors.
CALL_BYTES = 8 + 128

# Float layers are portable C, whose steps have frames of their own.
MODEL = """graph main(x: f32[1, 16, 40, 40], w: f32[48, 16, 3, 3], codes: u8[300, 70]) {
  return softmax(conv2d(x, w, pads = [1, 1, 1, 1]), axis = 1), permute_dims(codes, axes = [1, 0])
}"""


@pytest.mark.parametrize(("level", "kilobytes"), [("-O2", 8), ("-O0", 32)])
def test_no_chain_of_calls_exceeds_the_stated_stack(
    rewrite_run: Callable[..., Any], level: str, kilobytes: int, tmp_path: Path
) -> None:
    (tmp_path / "model.ir").write_text(MODEL)
    rewrite_run(tmp_path / "model.ir", "--target", "hexagon", "-o", tmp_path / "out")
    frames: dict[tuple[str, str], int] = {}
    callees: dict[tuple[str, str], set[str]] = {}
    for source in [tmp_path / "out/model.c", *KERNELS.glob("*.c")]:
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

    assert deepest(*public["model_run"]) > deepest(*public["hvx_transpose"]) > CALL_BYTES
    # Any step might call the deepest kernel.
    step = max(size for (file, _), size in frames.items() if file == "model.c")
    most, function = max((deepest(*function), function) for function in callees)
    assert 2 * (CALL_BYTES + step) + most <= kilobytes * 1024, function
