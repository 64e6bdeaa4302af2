"""Three ways to run a model on one thread: our C, emx-onnx-cgen's C, and ONNX Runtime."""

import ctypes
import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from library import aligned
from networks import Feed

LEVELS = ("-O2", "-O3 -march=native")

# emx-onnx-cgen allocates all its temporaries as a call starts. This counts them, and keeps their pages for
# the next call, which would otherwise spend its time on page faults.
COUNTED_HEAP = """
#include <stdlib.h>
size_t heap_bytes;
static _Alignas(128) char heap[1 << 29];
static size_t used;
static inline void* counted(size_t bytes) {
  void* start = heap + used;
  heap_bytes = used += (bytes + 15) / 16 * 16;
  return heap_bytes <= sizeof heap ? start : NULL;
}
#define malloc counted
#define free(pointer) (used = 0)
"""


@dataclass(frozen=True)
class Contestant:
    runs: list[Callable[[], Any]]  # One for each level of the C compiler. Each returns the model's output.
    arena_bytes: Callable[[], int]  # To be asked after a run.
    weight_bytes: int


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


def libraries(folder: Path, *flags: str | Path) -> list[ctypes.CDLL]:
    """The folder's C, built at each level."""
    paths = [folder / f"{index}.so" for index in range(len(LEVELS))]
    command = ["cc", "-shared", "-fPIC", "-fno-semantic-interposition", "-I", folder, *flags]
    builds = [
        subprocess.Popen([*command, *level.split(), *folder.glob("*.c"), "-lm", "-o", path])
        for level, path in zip(LEVELS, paths, strict=True)
    ]
    for build in builds:
        if build.wait() != 0:
            raise subprocess.CalledProcessError(build.returncode, build.args)
    return [ctypes.CDLL(str(path)) for path in paths]


def aligned_copy(array: Any) -> Any:
    copy = aligned(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def onnx_runtime(model: Path, feed: Feed, folder: Path) -> Contestant:
    def session(**settings: object) -> Any:
        options = onnxruntime.SessionOptions()
        for name, value in {"intra_op_num_threads": 1, "log_severity_level": 3, **settings}.items():
            setattr(options, name, value)
        return onnxruntime.InferenceSession(model, options)

    optimized = folder / "optimized.onnx"
    profiled = session(
        enable_profiling=True,
        profile_file_prefix=f"{folder}/profile",
        optimized_model_filepath=str(optimized),
    )
    profiled.run(None, feed)
    events = json.loads(Path(profiled.end_profiling()).read_text())
    nodes = [event["args"] for event in events if event["cat"] == "Node"]
    in_use = [int(node["mem_bytes_requested_in_use"]) for node in nodes]
    # What is in use before the first node is weights.
    peak = max(in_use) - (in_use[0] - int(nodes[0]["mem_requested_in_use_delta"]))
    weights = map(onnx.numpy_helper.to_array, onnx.load(optimized).graph.initializer)
    timed = session()
    return Contestant([lambda: timed.run(None, feed)[0]], lambda: peak, sum(w.nbytes for w in weights))


def rewrite_run(binary: Path, model: Path, feed: Feed, like: Any, folder: Path) -> Contestant:
    summary = output_of(binary, model, "--target", "c", "--set", "c.text_weights=0", "-o", folder)
    [(weight_bytes, arena_bytes)] = re.findall(r"(\d+) bytes of weights, an arena of (\d+) bytes", summary)
    inputs, arena = [aligned_copy(x) for x in feed.values()], aligned(int(arena_bytes))

    def run(library: ctypes.CDLL, output: Any) -> Any:
        table = (ctypes.c_void_p * len(inputs))(*map(address, inputs))
        library.model_run(table, ctypes.byref(address(output)), address(arena))
        return output

    runs: list[Callable[[], Any]] = [
        partial(run, built, aligned_copy(0 * like)) for built in libraries(folder)
    ]
    return Contestant(runs, lambda: arena.size, int(weight_bytes))


def emx_onnx_cgen(model: Path, feed: Feed, like: Any, folder: Path) -> Contestant:
    output_of(sys.executable, "-m", "emx_onnx_cgen", "compile", model, folder / "model.c")
    (folder / "heap.h").write_text(COUNTED_HEAP)
    builds = libraries(folder, "-include", folder / "heap.h")
    for built in builds:
        built.model_load(bytes(folder / "model.bin"))

    def run(library: ctypes.CDLL, output: Any) -> Any:
        library.model(*map(address, feed.values()), address(output))
        return output

    weights = re.findall(r"^\w+ (\w+) \w weight\d+_", output_of("nm", "-S", folder / "0.so"), re.M)
    return Contestant(
        [partial(run, built, 0 * like) for built in builds],
        lambda: ctypes.c_size_t.in_dll(builds[0], "heap_bytes").value,
        sum(int(size, 16) for size in weights),
    )
