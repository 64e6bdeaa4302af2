"""Builds a model of many independent layers, emulates it, and compares it with ONNX Runtime."""

import re

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from drawing import Drawing
from emulation import run_model

OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
WEIGHT_FORMS = ["signed", "unsigned", "signed per channel", "unsigned per channel"]


class Layers(Drawing):
    """A model under construction, with seeded inputs."""

    def __init__(self, element):
        super().__init__(ord(np.dtype(element).kind))
        self.element = element
        self.nodes, self.constants, self.feed, self.outputs = [], [], {}, {}

    def codes(self, shape, element=None):
        limits = np.iinfo(element or self.element)
        return self.random.integers(limits.min, limits.max + 1, shape).astype(limits.dtype)

    def middle(self):
        """A zero point that leaves room on both sides."""
        limits = np.iinfo(self.element)
        return np.array(limits.min + (self.random.integers(100, 156) << limits.bits - 8), self.element)

    def near(self, scale):
        return np.float32(scale * self.random.uniform(0.8, 1.2))

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        self.constants.append(numpy_helper.from_array(np.asarray(operand), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, op, *operands, **attributes):
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, list(map(self.name, operands)), [result], **attributes))
        return result

    def given(self, value):
        self.feed[f"x{len(self.feed)}"] = value
        return f"x{len(self.feed) - 1}"

    def input(self, shape, scale):
        return self.node("DequantizeLinear", self.given(self.codes(shape)), np.float32(scale), self.middle())

    def weights(self, shape, scale, axis, form):
        element = np.uint8 if "unsigned" in form else np.int8
        count = [shape[axis]] if "per channel" in form else []
        scales = (scale * self.random.uniform(0.5, 1.5, count)).astype(np.float32)
        zero_points = self.codes(count, element) if "unsigned" in form else np.zeros(count, element)
        return self.node(
            "DequantizeLinear", self.codes(shape, element), scales, zero_points, axis=axis
        ), scales

    def output(self, label, value, scale):
        self.outputs[self.node("QuantizeLinear", value, np.float32(scale), self.middle())] = label

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            for name, value in self.feed.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "layers", inputs, outputs, self.constants)
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
        return onnx.shape_inference.infer_shapes(model)

    def compare(self, rewrite_run, tmp_path, share_off=0.002):
        """Compares every output, and returns the names of the kernels that the model calls."""
        model, folder = self.model(), tmp_path / "out"
        onnx.save(model, tmp_path / "model.onnx")
        rewrite_run(tmp_path / "model.onnx", "--target", "hexagon", "-o", folder)
        expected = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS).run(None, self.feed)
        outputs = run_model(folder, list(self.feed.values()), expected)
        for label, got, want in zip(self.outputs.values(), outputs, expected, strict=True):
            steps = np.abs(got.astype(float) - want)
            most, off = steps.max(), np.count_nonzero(steps)
            assert most <= 1 and off <= np.ceil(share_off * steps.size), (
                f"{label}: {off} off, by up to {most}"
            )
        return re.findall(r"\bhvx_(\w+)\(", (folder / "model.c").read_text())
