"""The costs in rules/hexagon, held against the packets that `simulate` counts.

They decide which of two equal graphs is chosen, and the summary's share of scalar C is made of them.
"""

import re
import sys
from collections import defaultdict

import numpy as np
import onnx
from onnx import helper

from layer_models import Layers

# A kernel's packets depend on tails and alignment, and those of scalar C on its data and its compiler.
KERNEL_FACTOR, SCALAR_FACTOR = 2, 3
CALL_PACKETS = 100  # Added to both sides, so that the smallest steps need not be as near.


def add_convolution(layers, step, shape, outputs, size, **attributes):
    weights, _ = layers.weights((outputs, shape[1] // attributes.get("group", 1), size, size), 0.01, 0, "")
    y = layers.node("Conv", layers.input(shape, step), weights, pads=[size // 2] * 4, **attributes)
    layers.output("Conv", y, 20 * step)


def add_layers_of_any_width(layers, step):
    add_convolution(layers, step, [1, 3, 32, 32], 32, 3, strides=[2, 2])
    add_convolution(layers, step, [1, 32, 8, 8], 64, 3)
    add_convolution(layers, step, [1, 96, 14, 14], 24, 1)
    add_convolution(layers, step, [1, 96, 14, 14], 96, 3, group=96)
    add_convolution(layers, step, [1, 40, 16, 16], 40, 3, group=40, strides=[2, 2])
    for rows in (1, 16):
        weights, _ = layers.weights((256, 192), 0.01, 1, "")
        layers.output("MatMul", layers.node("MatMul", layers.input([rows, 256], step), weights), 20 * step)
    for op in ("Add", "Mul"):
        operands = [layers.input([20_000], layers.near(step)) for _ in range(2)]
        layers.output(op, layers.node(op, *operands), 3 * step)
    image = layers.input([1, 64, 14, 14], step)
    for op in ("MaxPool", "AveragePool"):
        layers.output(op, layers.node(op, image, kernel_shape=[3, 3], strides=[2, 2]), step)
    layers.output("GlobalAveragePool", layers.node("GlobalAveragePool", image), step)
    layers.output("Sin", layers.node("Sin", layers.input([20_000], step)), step / 4)
    layers.output("QuantizeLinear", floats(layers, 9000), step)
    parts = [layers.given(layers.codes([50, count])) for count in (300, 100)]
    layers.outputs[layers.node("Concat", *parts, axis=1)] = "Concat"
    layers.outputs[layers.node("Slice", parts[0], [7], [207], [1])] = "Slice"


def add_8_bit_layers(layers, step):
    scores = layers.input([4, 48, 48], step)
    layers.output("MatMul", layers.node("MatMul", scores, layers.input([4, 48, 32], step)), 20 * step)
    for axis in (1, 2):
        layers.output("Softmax", layers.node("Softmax", scores, axis=axis), 1 / 256)
    masked = layers.node("Add", scores, np.float32([0] * 40 + [-1e4] * 8))
    layers.output("masked", layers.node("Softmax", masked), 1 / 256)
    rows, gain = layers.input([24, 384], step), layers.random.uniform(1, 2, 384).astype(np.float32)
    layers.output("LayerNormalization", layers.node("LayerNormalization", rows, gain), step)
    layers.output("PRelu", layers.node("PRelu", rows, gain), step)
    layers.output("ReduceSum", layers.node("ReduceSum", rows, [0]), 9 * step)
    image = layers.input([1, 12, 12, 64], step)
    layers.output("Resize", layers.node("Resize", image, "", "", [1, 24, 24, 64], mode="linear"), step)
    codes = layers.given(layers.codes([60, 200]))
    layers.outputs[layers.node("Gather", codes, layers.random.integers(0, 60, 90))] = "Gather"
    layers.outputs[layers.node("Pad", codes, [1, 2, 3, 4])] = "Pad"
    layers.outputs[layers.node("Max", codes, layers.given(layers.codes([60, 200])))] = "Max"
    layers.nodes.append(helper.make_node("DynamicQuantizeLinear", [floats(layers, 24, 200)], ["q", "s", "z"]))
    layers.outputs[layers.node("MatMulInteger", "q", layers.codes([200, 96], np.int8), "z")] = "MatMulInteger"


def add_scalar_layers(layers):
    for op in ("Relu", "Sqrt", "Exp", "Erf", "Tanh", "Softmax", "Transpose", "ReduceMean"):
        layers.outputs[layers.node(op, floats(layers, 20, 50))] = op
    layers.outputs[layers.node("MatMul", floats(layers, 20, 50), floats(layers, 50, 30))] = "MatMul"
    layers.outputs[layers.node("Conv", floats(layers, 1, 4, 9, 9), floats(layers, 8, 4, 3, 3))] = "Conv"
    # No kernel takes a dilated pool, so it must not be priced as one.
    pooled = layers.node(
        "AveragePool", layers.input([1, 8, 12, 12], 0.05), kernel_shape=[3, 3], dilations=[2, 2]
    )
    layers.output("AveragePool", pooled, 0.05)


def floats(layers, *shape):
    return layers.given(np.zeros(shape, np.float32))


def test_estimates_are_near_the_packets_counted(rewrite_run, tmp_path):
    layers = Layers(np.uint8)
    add_layers_of_any_width(layers, 0.05)
    add_8_bit_layers(layers, 0.05)
    add_scalar_layers(layers)
    layers.element = np.uint16
    add_layers_of_any_width(layers, 2e-4)
    onnx.save(layers.model(), tmp_path / "model.onnx")
    table = rewrite_run(
        "simulate", tmp_path / "model.onnx", "--cc", f'"{sys.executable}" -m ziglang cc'
    ).stdout

    rows = re.findall(r"^ *\d+ +(\d+) +(\d+) +\d+ +\d+ +(.*?\]) +(.*)", table, re.MULTILINE)
    assert len(rows) >= len(layers.outputs)
    # An op in scalar C may take several steps, which share its estimate equally.
    totals = defaultdict(lambda: np.full(2, CALL_PACKETS))
    for packets, estimate, result, ops in rows:
        totals[ops if "portable C" in ops else f"{ops} to {result}"] += [int(estimate), int(packets)]
    misses = [
        f"{step}: {estimate} estimated, {packets} counted"
        for step, (estimate, packets) in totals.items()
        if max(estimate / packets, packets / estimate)
        > (SCALAR_FACTOR if "portable C" in step else KERNEL_FACTOR)
    ]
    assert not misses, "\n".join(misses)
