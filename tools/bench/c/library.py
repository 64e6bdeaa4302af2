"""Calls generated C from Python."""

import ctypes
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Bytes = npt.NDArray[np.uint8]


def aligned(size: int) -> Bytes:
    memory = np.zeros(size + 256, np.uint8)
    return memory[-memory.ctypes.data % 128 :][:size]


def call(library: ctypes.CDLL, header: Path, arrays: Sequence[npt.NDArray[Any]]) -> list[Bytes] | None:
    """The bytes of each output of the model that `header` declares, or None if it fails."""
    text = header.read_text()

    def buffers(role: str) -> list[Bytes]:
        return [aligned(int(size)) for size in re.findall(rf"^#define \w+_{role}_BYTES (\d+)", text, re.M)]

    inputs, outputs, [arena] = buffers(r"INPUT_\d+"), buffers(r"OUTPUT_\d+"), buffers("ARENA")
    for memory, array in zip(inputs, arrays, strict=True):
        memory[:] = np.frombuffer(array.tobytes(), np.uint8)
    tables = [(ctypes.c_void_p * len(group))(*[m.ctypes.data for m in group]) for group in (inputs, outputs)]
    status = getattr(library, f"{header.stem}_run")(*tables, ctypes.c_void_p(arena.ctypes.data))
    return outputs if status == 0 else None
