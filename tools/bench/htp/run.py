"""Puts `--target htp` beside ONNX Runtime's `qnn_preprocess_model`, and prints a Markdown table.

Each MODEL.onnx needs an input MODEL.npz, which gives it static shapes and calibrates the quantizer. A cell
holds the partitions that Qualcomm's compiler makes and, in parentheses, the nodes that it leaves on the CPU.
The peer runs before the quantizer, and rewrite-run both before and after it, as each is meant to.
"""

import argparse
import logging
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from compiler import Feed, ask
from onnxruntime.quantization import QuantType, quantize
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config, qnn_preprocess_model
from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed

ROOT = Path(__file__).resolve().parents[3]
ACTIVATIONS = {"float": None, "u8": QuantType.QUInt8, "u16": QuantType.QUInt16}


class Calibration:
    def __init__(self, feed: Feed) -> None:
        self.feeds = iter([feed])

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantized(path: Path, feed: Feed, activations: Any) -> Path:
    if activations is None:
        return path
    output = path.with_suffix(".qdq.onnx")
    quantize(path, output, get_qnn_qdq_config(path, Calibration(feed), activation_type=activations))
    return output


def rewritten(binary: Path, path: Path, *flags: str) -> Path:
    output = path.with_suffix(".htp.onnx")
    subprocess.run([binary, path, output, "--target", "htp", *flags], check=True, stderr=subprocess.DEVNULL)
    return output


def cell(path: Path) -> str:
    answer = ask(path)
    if answer.failure:
        return "fails"
    return f"{answer.partitions} ({answer.on_cpu.total()})" if answer.on_cpu else str(answer.partitions)


def measure(path: Path, types: list[str], binary: Path, folder: Path) -> None:
    feed, model = dict(np.load(path.with_suffix(".npz"))), onnx.load(path)
    for name, value in feed.items():
        make_input_shape_fixed(model.graph, name, value.shape)
    static, prepared = folder / "static.onnx", folder / "prepared.onnx"
    onnx.save(model, static)
    is_changed = qnn_preprocess_model(static, prepared, fuse_layernorm=True)
    mildly_masked = rewritten(binary, static, "--fidelity", "approximate")
    for name in types:
        activations = ACTIVATIONS[name]
        before = cell(quantized(static, feed, activations))
        peer = cell(quantized(prepared, feed, activations)) if is_changed else before
        ours = cell(
            rewritten(binary, quantized(mildly_masked, feed, activations) if name != "float" else static)
        )
        print(f"| {path.stem} | {name} | {before} | {peer} | {ours} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--types", nargs="+", choices=ACTIVATIONS, default=list(ACTIVATIONS))
    parser.add_argument("--binary", type=Path, default=ROOT / "build/rewrite-run")
    arguments = parser.parse_args()
    logging.disable()

    print("| Model | Activations | Input | `qnn_preprocess_model` | rewrite-run |\n|---|---|--:|--:|--:|")
    for path in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            measure(path, arguments.types, arguments.binary, Path(scratch))


if __name__ == "__main__":
    main()
