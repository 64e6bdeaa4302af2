"""Counts the packets that single quantized layers take under qemu: ours, scalar C's and Halide's.

usage: .venv/bin/pip install halide==21.0.0 && .venv/bin/python tools/bench/hexagon/run.py [REWRITE_RUN]
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
import peers
from layers import Layer, layers

COMPILER = [sys.executable, "-m", "ziglang", "cc", "-target", "hexagon-linux-musl", "-O2"]
COMPILER += ["-mllvm", "-hexagon-vector-combine=false"]  # That pass gives other code from run to run.
Codes = npt.NDArray[np.uint8]
Writer = Callable[[Layer, Codes, Path], None]


def ours(layer: Layer, _: Codes, folder: Path) -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "build/rewrite-run"
    onnx.save(layer.model(), folder / "layer.onnx")
    command = [binary, str(folder / "layer.onnx"), "--target", "hexagon", "-o", str(folder / "c")]
    subprocess.run(command, check=True, capture_output=True)


def reference(layer: Layer) -> Codes:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(layer.model().SerializeToString(), options)
    return np.asarray(session.run(None, layer.feed())[0], np.uint8)


def measure(layer: Layer, write: Writer) -> str:
    """The layer's rate, and the share of its outputs that differ from ONNX Runtime's."""
    expected, inputs = reference(layer), layer.feed().values()
    processor = "hexagonv66" if write is peers.scalar else "hexagonv66+hvxv66+hvx_length128b"
    with tempfile.TemporaryDirectory() as name:
        write(layer, expected, Path(name))
        sources = [*Path(name).rglob("*.[co]"), Path(__file__).with_name("harness.c")]
        subprocess.run([*COMPILER, f"-mcpu={processor}", *sources, "-o", f"{name}/program"], check=True)
        sizes = [str(array.size) for array in [expected, *inputs]]
        command = ["qemu-hexagon", "-cpu", "v67", f"{name}/program", *sizes]
        done = subprocess.run(command, input=b"".join(map(bytes, inputs)), capture_output=True, check=True)
    steps = np.abs(np.frombuffer(done.stdout, np.uint8).astype(int) - expected.ravel())
    if steps.max() > 1:
        sys.exit(f"{layer.name} by {write.__name__} is off by {steps.max()} steps")
    packets = int(done.stderr)
    rate = layer.work / packets if layer.work else 128 * packets / expected.size
    return f"{rate:.2f} ({steps.mean():.3%})"


def main() -> None:
    print("| Layer | Unit | rewrite-run | Halide | Scalar C |\n|---|---|---|---|---|")
    for layer in layers():
        unit = "multiply-adds a packet" if layer.work else "packets per 128 bytes"
        has_peers = not layer.op.startswith("Conv")
        others = [measure(layer, peer) if has_peers else "" for peer in (peers.halide, peers.scalar)]
        print(f"| {' | '.join([layer.name, unit, measure(layer, ours), *others])} |", flush=True)


if __name__ == "__main__":
    main()
