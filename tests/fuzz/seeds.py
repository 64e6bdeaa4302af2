"""Fills a fuzzer's corpus with small valid inputs: seeds.py rules|ir|onnx FOLDER."""

import re
import sys
from pathlib import Path

import onnx
import onnx.backend.test
from onnx import numpy_helper

RULES = Path(__file__).resolve().parents[2] / "rules"
LARGEST = 8192


def rules():
    for path in sorted(RULES.rglob("*.rules")):
        yield from (paragraph.encode() for paragraph in path.read_text().split("\n\n"))


def ir():
    for paragraph in rules():
        yield from re.findall(rb"graph main\([^{}]*\{[^{}]*\}", paragraph)


def onnx_models():
    """ONNX's operator tests, as they are and with their inputs made constant so that they fold."""
    for path in sorted((Path(onnx.backend.test.__file__).parent / "data/node").glob("*/model.onnx")):
        model = onnx.load(path)
        yield model.SerializeToString()
        if all(value.type.HasField("tensor_type") for value in model.graph.input):
            for index, value in enumerate(model.graph.input):
                values = numpy_helper.to_array(
                    onnx.load_tensor(path.parent / f"test_data_set_0/input_{index}.pb")
                )
                model.graph.initializer.append(numpy_helper.from_array(values, value.name))
            del model.graph.input[:]
            yield model.SerializeToString()


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate({"rules": rules, "ir": ir, "onnx": onnx_models}[sys.argv[1]]()):
        if len(seed) <= LARGEST:
            (folder / f"seed-{number}").write_bytes(seed)
