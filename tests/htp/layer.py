"""Builds a model of a few nodes from ONNX's text syntax, in floats or with every float quantized."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper

Feed = dict[str, Any]
CODES = [np.uint8, np.int8, np.uint16, np.int16]
# A quantizer gives the result of these ops the scale and the zero point of their first operand.
MOVES = {
    *("DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "MaxPool", "Reshape"),
    *("Resize", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
# Their second operand has 8 bits if it is constant, and their third is a bias of 32.
WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "LayerNormalization", "MatMul"}


@dataclass(frozen=True)
class Const:
    value: Any
    is_quantized: bool = True  # In a quantized model, if it holds floats.


def infer(model: onnx.ModelProto, feed: Feed) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def described(name: str, value: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def assembled(
    nodes: list[Any], feed: Feed, constants: Feed, outputs: list[str], opset: int
) -> onnx.ModelProto:
    graph = helper.make_graph(
        nodes,
        "layer",
        [described(*item) for item in feed.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    for output, value in zip(model.graph.output, infer(model, feed), strict=True):
        output.CopyFrom(described(output.name, value))
    return model


def parameters(value: Any, codes: Any) -> tuple[Any, Any]:
    """The scale and the zero point that span the values and 0."""
    low, high, limits = min(value.min(), 0), max(value.max(), 1e-6), np.iinfo(codes)
    scale = np.array((high - low) / (limits.max - limits.min), np.float32)
    return scale, np.array(np.round(limits.min - low / scale), codes)


def weight_parameters(value: Any, codes: Any) -> tuple[Any, Any]:
    """Of 8 bits. Beside signed activations, weights are signed and symmetric."""
    if np.iinfo(codes).min == 0:
        return parameters(value, np.uint8)
    return np.array(np.abs(value).max() / 127, np.float32), np.array(0, np.int8)


def quantize(value: Any, scale: Any, zero: Any) -> Any:
    limits = np.iinfo(zero.dtype)
    return np.asarray(np.clip(np.round(value / scale) + zero, limits.min, limits.max)).astype(zero.dtype)


class Layer:
    """Nodes, separated by `;`. Names that start with `y` are outputs, and a list is a constant of i64."""

    def __init__(self, text: str, opset: int = 21, **operands: Any) -> None:
        self.nodes = [onnx.parser.parse_node(line) for line in text.split(";")]
        self.opset = opset
        given = {
            k: Const(np.array(v, np.int64)) if isinstance(v, list | int) else v for k, v in operands.items()
        }
        self.feed = {k: np.asarray(v) for k, v in given.items() if not isinstance(v, Const)}
        self.constants = {k: np.asarray(v.value) for k, v in given.items() if isinstance(v, Const)}
        self.unquantized = {k for k, v in given.items() if isinstance(v, Const) and not v.is_quantized}
        self.results = [name for node in self.nodes for name in node.output if name]
        self.outputs = [name for name in self.results if name.startswith("y")]

    def in_floats(self) -> tuple[onnx.ModelProto, Feed]:
        return assembled(self.nodes, self.feed, self.constants, self.outputs, self.opset), self.feed

    def quantized(self, codes: Any) -> tuple[onnx.ModelProto, Feed]:
        """In the QDQ form. Its inputs and outputs are quantized values, so that steps can be counted."""
        every = assembled(self.nodes, self.feed, self.constants, self.results, self.opset)
        values = self.feed | self.constants | dict(zip(self.results, infer(every, self.feed), strict=True))
        floats = {k for k, v in values.items() if v.dtype == np.float32} - self.unquantized
        grids = {name: parameters(values[name], codes) for name in floats}
        for node in self.nodes:
            if node.op_type in MOVES:
                grids |= {name: grids[node.input[0]] for name in node.output if name in floats}
            if node.op_type in WEIGHTED and node.input[1] in self.constants:
                grids[node.input[1]] = weight_parameters(values[node.input[1]], codes)
            if node.op_type in WEIGHTED and node.input[2:]:
                scale = grids[node.input[0]][0] * grids[node.input[1]][0]
                grids[node.input[2]] = np.asarray(scale), np.array(0, np.int32)

        def converter(op: str, name: str, source: str, result: str) -> onnx.NodeProto:
            return helper.make_node(op, [source, f"{name}_scale", f"{name}_zero"], [result])

        def stored(group: Feed) -> Feed:
            return {k: quantize(v, *grids[k]) if k in floats else v for k, v in group.items()}

        nodes, ready = [], set()
        for node in self.nodes:
            for name in sorted(floats.intersection(node.input) - ready):
                nodes.append(converter("DequantizeLinear", name, name, f"{name}_real"))
                ready.add(name)
            inputs = [f"{name}_real" if name in floats else name for name in node.input]
            outputs = [f"{name}_exact" if name in floats else name for name in node.output]
            nodes.append(helper.make_node(node.op_type, inputs, outputs, domain=node.domain))
            nodes[-1].attribute.extend(node.attribute)
            nodes += [converter("QuantizeLinear", k, f"{k}_exact", k) for k in node.output if k in floats]
        constants = stored(self.constants)
        for name in sorted(grids):
            constants[f"{name}_scale"], constants[f"{name}_zero"] = grids[name]
        feed = stored(self.feed)
        return assembled(nodes, feed, constants, self.outputs, max(self.opset, 21)), feed


def assert_agree(got: list[Any], want: list[Any], share: float, steps: int = 0) -> None:
    """Floats agree within a `share` of the largest, and integers within `steps`."""
    for actual, expected in zip(got, want, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        error = np.abs(actual.astype(float) - expected.astype(float)).max()
        assert error <= (share * np.abs(expected).max() if expected.dtype.kind == "f" else steps)
