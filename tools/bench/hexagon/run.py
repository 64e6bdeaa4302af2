"""Counts the packets that single quantized layers take under qemu: ours, Halide's and scalar C's.

Each rate is followed by the share of outputs that are one step from ONNX Runtime's. None may be further.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import peers
from layers import Layer, layers
from running import ROOT, Array, build, emulate, generate, session


def rate(layer: Layer, expected: Array, program: Path) -> str:
    actual, packets = emulate(program, layer.feed().values(), expected)
    steps = np.abs(actual.astype(int) - expected)
    if steps.max() > 1:
        sys.exit(f"{layer.name} by {program.parent.name} is off by {steps.max()} steps")
    return f"{layer.work / packets if layer.work else 128 * packets / expected.size:.2f} ({steps.mean():.3%})"


def measure(layer: Layer, binary: Path, folder: Path) -> list[str]:
    model, ours, halide, scalar = (folder / name for name in ("layer.onnx", "ours", "halide", "scalar"))
    onnx.save(layer.model(), model)
    expected = session(model).run(None, layer.feed())[0]
    generate(binary, model, ours)
    for write, peer in ((peers.halide, halide), (peers.scalar, scalar)):
        peer.mkdir()
        write(layer, expected, peer)
    programs = build(ours), build(halide), build(scalar, has_hvx=False)
    return [rate(layer, expected, program) for program in programs]


def main() -> None:
    by_name = {layer.name: layer for layer in layers()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", nargs="+", choices=list(by_name), default=list(by_name))
    parser.add_argument("--binary", type=Path, default=ROOT / "build/rewrite-run")
    arguments = parser.parse_args()

    print("| Layer | Unit | rewrite-run | Halide | Scalar C |\n|---|---|--:|--:|--:|")
    for name in arguments.layers:
        unit = "multiply-adds a packet" if by_name[name].work else "packets per 128 bytes"
        with tempfile.TemporaryDirectory() as folder:
            rates = measure(by_name[name], arguments.binary, Path(folder))
        print(f"| {' | '.join([name, unit, *rates])} |", flush=True)


if __name__ == "__main__":
    main()
