"""Layers with 16-bit activations, on random shapes, against ONNX Runtime.

At 16 bits, the rounding error of `f32` itself decides a few results in a hundred.
"""

from collections import Counter

import numpy as np
import pytest

from layer_models import WEIGHT_FORMS, Layers

STEP = 2e-4  # An activation then spans about -6 to 6.


def add_convolution(layers, form, shape, outputs, window, gain=1.0, **attributes):
    filter_shape = (outputs, shape[1] // attributes.get("group", 1), *window)
    weights, _ = layers.weights(filter_shape, 0.01, 0, form)
    bias = layers.random.normal(0, 2, outputs).astype(np.float32)
    y = layers.node("Conv", layers.input(shape, layers.near(STEP)), weights, bias, **attributes)
    scale = 2 * STEP * np.sqrt(np.prod(filter_shape[1:])) / gain
    layers.output(f"{form} {shape} {filter_shape} {attributes}", y, layers.near(scale))


def add_random_convolution(layers, form, groups, inputs, outputs):
    window, dilations = layers.draw(1, 2, 3, 5, count=2), layers.draw(1, 1, 2, count=2)
    pads, strides = layers.draw(0, 1, 1, 4, count=4), layers.draw(1, 1, 1, 2, 3, count=2)
    least = [max((window[a] - 1) * dilations[a] + 1 - pads[a] - pads[a + 2], 3) for a in (0, 1)]
    shape = (
        layers.draw(1, 2),
        groups * inputs,
        least[0] + layers.draw(0, 3),
        least[1] + layers.draw(0, 5, 37),
    )
    attributes = {"group": groups, "dilations": dilations, "pads": pads, "strides": strides}
    add_convolution(layers, form, shape, groups * outputs, window, **attributes)


def add_products(layers):
    for form in WEIGHT_FORMS:
        add_random_convolution(layers, form, 1, layers.draw(1, 3, 30), layers.draw(21, 33, 64, 70))
        add_random_convolution(layers, form, layers.draw(2, 3), layers.draw(5, 9), layers.draw(14, 35))
        add_random_convolution(layers, form, layers.draw(16, 27, 32), 1, 1)
        add_random_convolution(layers, form, layers.draw(64, 96, 131), 1, 1)
        rows, depth, columns = (
            layers.draw(1, 6, 11),
            layers.draw(1, 64, 99, 1300),
            layers.draw(20, 97, 128),
        )
        weights, _ = layers.weights((depth, columns), 0.01, 1, form)
        y = layers.node("MatMul", layers.input([rows, depth], layers.near(STEP)), weights)
        layers.output(f"MatMul {rows} {depth} {columns}", y, layers.near(2 * STEP * np.sqrt(depth)))
    for gain in (1e-7, 1e-2, 20):
        add_convolution(layers, "unsigned", (2, 24, 3, 5), 40, (1, 1), gain)
    return {"conv16": 8, "depthwise16": 8, "matmul16": 7}


def add_sums_beyond_32_bits(layers):
    """Wrapping would bring these back into range, or to the wrong end of it."""
    limits = np.iinfo(layers.element)
    codes = np.full((4, 2000), limits.max, layers.element)
    codes[1], codes[2, ::2], codes[3, 700:] = limits.min, limits.min, limits.min
    x = layers.node("DequantizeLinear", layers.given(codes), np.float32(STEP), layers.middle())
    # With equal terms, the rounding errors of the oracle's sums would all go one way.
    columns = np.int8([120, -128, 100, 0] * 8) + layers.random.integers(0, 8, (2000, 32), np.int8)
    weights = layers.node("DequantizeLinear", columns, np.float32(0.01))
    layers.output("large sums", layers.node("MatMul", x, weights), 0.4)
    return {"matmul16": 1}


def add_arithmetic(layers):
    for op, gain in [("Add", 2), ("Sub", 0.05), ("Mul", 4)]:
        for a, b in [([1001], [1001]), ([2, 9, 5, 5], [2, 9, 1, 1]), ([1], [64]), ([3, 1, 70], [4, 1])]:
            y = layers.node(op, layers.input(a, layers.near(STEP)), layers.input(b, layers.near(STEP / 2)))
            layers.output(f"{op} {a} {b}", y, layers.near(gain * STEP))
    return {"add16": 8, "multiply16": 4}


def add_pools(layers):
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 0]}
    for shape in ([2, 37, 9, 10], [1, 130, 7, 6]):
        scale = layers.near(STEP)
        zero = layers.middle()
        x = layers.node("DequantizeLinear", layers.given(layers.codes(shape)), scale, zero)
        layers.outputs[layers.node("QuantizeLinear", layers.node("MaxPool", x, **window), scale, zero)] = (
            "MaxPool"
        )
        layers.output(f"AveragePool {shape}", layers.node("AveragePool", x, **window), layers.near(STEP))
        layers.output(
            f"GlobalAveragePool {shape}", layers.node("GlobalAveragePool", x), layers.near(STEP / 4)
        )
    return {"max_pool16": 2, "average_pool16": 4}


def add_functions(layers):
    every_code = np.arange(65536 + 3).astype(layers.element)
    x = layers.node("DequantizeLinear", layers.given(every_code), layers.near(STEP), layers.middle())
    for op, gain in [
        ("Sigmoid", 0.2),
        ("Tanh", 0.2),
        ("Gelu", 1),
        ("HardSwish", 1),
        ("LeakyRelu", 1),
        ("Relu", 1),
    ]:
        layers.output(op, layers.node(op, x), layers.near(gain * STEP))
    layers.output("requantize", layers.input([2049], layers.near(STEP)), layers.near(STEP))
    return {"spline16": 7}


@pytest.mark.parametrize("element", [np.uint16, np.int16])
def test_layers_are_within_one_step(element, rewrite_run, tmp_path):
    layers, wanted = Layers(element), Counter()
    for add in (add_products, add_sums_beyond_32_bits, add_arithmetic, add_pools, add_functions):
        wanted.update(add(layers))
    called = Counter(layers.compare(rewrite_run, tmp_path, share_off=0.1))
    assert {kernel: called[kernel] for kernel in wanted} == wanted


@pytest.mark.parametrize("element", [np.uint16, np.int16])
def test_quantizing_and_moving_are_exact(element, rewrite_run, tmp_path):
    layers = Layers(element)
    for scale in np.float32([0.25, layers.near(STEP)]):
        ties = (layers.random.integers(-40000, 40000, 301).astype(np.float32) + 0.5) * scale
        neighbours = (ties.view(np.int32) + np.arange(-2, 3, dtype=np.int32)[:, None]).view(np.float32)
        neighbours[0, :4] = [np.inf, -np.inf, 3e38, 1e-42]
        layers.output(f"scale {scale}", layers.given(neighbours), scale)
    for shape, order in [([3, 200, 7], [0, 2, 1]), ([5, 3], [1, 0]), ([2, 3, 4, 5], [0, 2, 1, 3])]:
        layers.outputs[layers.node("Transpose", layers.given(layers.codes(shape)), perm=order)] = f"{shape}"
    parts = [layers.given(layers.codes([3, count, 2])) for count in (90, 5)]
    layers.outputs[layers.node("Concat", *parts, axis=1)] = "Concat"
    layers.outputs[layers.node("Slice", parts[0], [7], [80], [1])] = "Slice"
    # No spline follows this, so it is looked up in scalar C.
    steps = layers.node("Floor", layers.input([5000], STEP))
    layers.output("Floor", steps, STEP)
    called = Counter(layers.compare(rewrite_run, tmp_path, share_off=0))
    assert (called["quantize16"], called["spline16"]) == (2, 0) and called["copy_rows"] >= 4
