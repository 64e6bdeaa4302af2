"""Quantized ONNX layers, compiled for Hexagon and emulated, against ONNX Runtime.

Each test puts many independent layers in one model, as building a program is what takes the time.
"""

import numpy as np

from layer_models import WEIGHT_FORMS


def add_convolution(layers, form, shape, outputs, window, gain=1.0, **attributes):
    filter_shape = (outputs, shape[1] // attributes.get("group", 1), *window)
    x_scale = layers.near(0.05)
    weights, scales = layers.weights(filter_shape, 0.01, 0, form)
    bias = layers.random.integers(-9000, 9000, outputs).astype(np.int32)
    bias = layers.node("DequantizeLinear", bias, scales * x_scale, axis=0)
    y = layers.node("Conv", layers.input(shape, x_scale), weights, bias, **attributes)
    spread = 0.07 * np.sqrt(np.prod(filter_shape[1:]))
    layers.output(f"{form} {shape} {filter_shape} {attributes}", y, layers.near(spread / gain))


def test_convolutions(layers, check):
    cases = [
        ((1, 3, 21, 24), 8, (3, 3), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((2, 8, 6, 6), 48, (1, 1), {}),
        ((1, 5, 3, 7), 131, (1, 1), {}),
        ((2, 24, 9, 9), 40, (1, 1), {"strides": [2, 2]}),
        ((1, 2, 1, 1), 290, (1, 1), {}),
        ((2, 50, 7, 9), 70, (3, 3), {"pads": [0, 1, 2, 1]}),
        ((1, 6, 13, 11), 9, (2, 5), {"dilations": [3, 2], "strides": [1, 3], "pads": [4, 0, 1, 5]}),
        ((1, 16, 2, 2), 33, (7, 7), {"pads": [3, 3, 3, 3]}),
        ((1, 40, 8, 8), 40, (3, 3), {"group": 5, "pads": [1, 1, 1, 1]}),
        ((1, 6, 5, 6), 100, (1, 1), {"group": 2}),
        ((1, 7, 6, 6), 14, (3, 3), {"group": 7}),
    ]
    for i, (shape, outputs, window, attributes) in enumerate(cases * 2):
        add_convolution(layers, WEIGHT_FORMS[i % 4], shape, outputs, window, **attributes)
    assert {"conv", "transpose"} <= set(check())


def test_depthwise_convolutions(layers, check):
    cases = [
        ((1, 8, 9, 35), (3, 3), {"pads": [1, 1, 1, 1]}),
        ((2, 40, 9, 8), (3, 3), {"pads": [0, 0, 1, 1], "strides": [2, 2]}),
        ((1, 288, 2, 2), (5, 5), {"pads": [2, 2, 2, 2]}),
        ((1, 128, 6, 5), (7, 7), {"pads": [3, 3, 3, 3]}),
        ((1, 3, 12, 50), (2, 4), {"dilations": [2, 3]}),
        ((1, 70, 7, 7), (3, 3), {"strides": [2, 2]}),
        ((2, 5, 6, 31), (1, 5), {"pads": [0, 2, 0, 2], "strides": [1, 3]}),
    ]
    for i, (shape, window, attributes) in enumerate(cases * 4):
        add_convolution(layers, WEIGHT_FORMS[i % 4], shape, shape[1], window, group=shape[1], **attributes)
    assert sum(kernel.startswith("depthwise") for kernel in check()) == 28


def test_random_convolutions(layers, check):
    draw = layers.draw
    for i in range(40):
        groups, inputs, outputs = draw(1, 1, 2, 9, 37), draw(1, 1, 3, 8), draw(1, 1, 4, 35)
        window, dilations, pads = draw(1, 2, 3, 5, count=2), draw(1, 1, 2, count=2), draw(0, 0, 1, 4, count=4)
        least = [max((window[a] - 1) * dilations[a] + 1 - pads[a] - pads[a + 2], 1) for a in (0, 1)]
        shape = (draw(1, 2), groups * inputs, *(size + draw(0, 1, 5, 11) for size in least))
        attributes = {
            "group": groups,
            "dilations": dilations,
            "pads": pads,
            "strides": draw(1, 1, 2, 3, count=2),
        }
        add_convolution(layers, WEIGHT_FORMS[i % 4], shape, groups * outputs, window, **attributes)
    # Windows in the padding all give the bias, so one value near a tie can be a large share of a layer.
    assert {"conv", "depthwise"} <= set(check(share_off=0.01))


def test_transposed_and_one_dimensional_convolutions(layers, check):
    draw = layers.draw
    for i in range(12):
        rank, groups = draw(1, 2, 2), draw(1, 1, 3)
        window, strides = draw(1, 2, 3, 4, count=rank), draw(1, 2, 2, 3, count=rank)
        weights, _ = layers.weights((8 * groups, draw(1, 5, 16), *window), 0.01, 1, WEIGHT_FORMS[i % 4])
        y = layers.node(
            "ConvTranspose",
            layers.input((draw(1, 2), 8 * groups, *draw(7, 10, count=rank)), layers.near(0.05)),
            weights,
            group=groups,
            strides=strides,
            dilations=draw(1, 1, 2, count=rank),
            pads=draw(0, 1, 3, count=2 * rank),
            output_padding=[draw(0, stride - 1) for stride in strides],
        )
        layers.output(f"ConvTranspose {i}", y, layers.near(0.3))
    add_convolution(layers, "signed", (2, 40, 50), 70, (5,), strides=[2], pads=[2, 1])
    add_convolution(layers, "unsigned", (1, 96, 33), 96, (9,), dilations=[2], pads=[8, 8], group=96)
    assert sum(kernel in ("conv", "depthwise", "depthwise_3x3") for kernel in check()) == 14


def test_a_stride_far_beyond_the_image(layers, check):
    for groups in (1, 200):
        add_convolution(layers, "signed", (1, 200, 4, 4), 200, (3, 3), group=groups, strides=[2**26, 2**26])
    assert {"conv", "depthwise_3x3"} <= set(check())


def test_activations_before_quantizing(layers, check):
    for op, bounds in [("Relu", []), ("Clip", [np.float32(0), np.float32(6)])]:
        weights, _ = layers.weights((12, 8, 1, 1), 0.01, 0, "signed per channel")
        y = layers.node("Conv", layers.input((1, 8, 9, 9), layers.near(0.05)), weights)
        layers.output(op, layers.node(op, y, *bounds), layers.near(0.1))
    kernels = check()
    assert kernels.count("conv") == 2 and "clamp" not in kernels


def test_extreme_scales(layers, check):
    for gain in (1e-6, 1e-2, 40.0, 1e4, 1e9):
        add_convolution(layers, "signed per channel", (1, 8, 9, 9), 20, (3, 3), gain)
        add_convolution(layers, "unsigned", (1, 8, 9, 9), 8, (3, 3), gain, group=8)
        for op in ("Add", "Mul"):
            y = layers.node(
                op, layers.input([3000], layers.near(0.03)), layers.input([3000], layers.near(0.3))
            )
            layers.output(f"{op} {gain}", y, layers.near(0.5 / gain))
    assert {"conv", "depthwise", "add", "add_wide", "multiply"} <= set(check())


def test_ties_go_to_even(layers, check):
    for op, scale in [("Add", 1.0), ("Sub", 2.0), ("Mul", 8.0)]:
        layers.output(op, layers.node(op, layers.input([2000], 0.5), layers.input([2000], 0.5)), scale)
    weights = layers.node("DequantizeLinear", layers.codes((8, 40), np.int8) // 32, np.float32(0.25))
    layers.output("MatMul", layers.node("MatMul", layers.input([50, 8], 0.5), weights), 1.0)
    pooled = layers.node("AveragePool", layers.input([1, 9, 8, 8], 0.5), kernel_shape=[2, 2], strides=[2, 2])
    layers.output("AveragePool", pooled, 0.5)
    layers.output("QuantizeLinear", layers.given(np.arange(-400, 400, dtype=np.float32) / 8), 0.25)
    assert {"add_wide", "multiply", "conv", "average_pool", "quantize"} <= set(check(share_off=0))


def test_dense_layers(layers, check):
    for form, (shape, outputs) in zip(
        WEIGHT_FORMS, [((1, 288), 100), ((2, 5, 33), 7), ((13, 64), 260), ((90, 1), 30)], strict=True
    ):
        weights, _ = layers.weights((shape[-1], outputs), 0.01, 1, form)
        y = layers.node("MatMul", layers.input(shape, layers.near(0.05)), weights)
        layers.output(f"MatMul {shape}", y, layers.near(0.07 * np.sqrt(shape[-1])))
    for form in WEIGHT_FORMS:
        weights, _ = layers.weights((90, 24), 0.01, 0, form)
        float_bias = layers.random.normal(0, 3, 90).astype(np.float32)
        y = layers.node("Gemm", layers.input((30, 24), layers.near(0.05)), weights, float_bias, transB=1)
        layers.output(f"Gemm {form}", y, layers.near(0.1))
    assert check().count("conv") == 8


def test_arithmetic_with_broadcasting(layers, check):
    shapes = [
        ([1001], [1001]),
        ([2, 9, 5, 5], [2, 9, 1, 1]),
        ([1], [700]),
        ([3, 1, 130], [4, 1]),
        ([5, 1, 7, 1], [6, 7, 8]),
        ([3, 61, 100], [1, 100]),
        ([2, 24], [401, 2, 24]),
        ([2, 90, 100], [90, 1]),
    ]
    for op, scale in [("Add", 0.08), ("Sub", 0.08), ("Mul", 0.2)]:
        for a, b in shapes:
            y = layers.node(op, layers.input(a, layers.near(0.05)), layers.input(b, layers.near(0.04)))
            layers.output(f"{op} {a} {b}", y, layers.near(scale))
    kernels = check()
    assert kernels.count("add") == 16 and kernels.count("multiply") == 8


def test_pools(layers, check):
    windows = [
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1},
    ]
    for shape in ([2, 5, 9, 10], [1, 130, 7, 6]):
        for window in windows:
            for op, more in [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]:
                if not (more and "ceil_mode" in window):
                    y = layers.node(op, layers.input(shape, layers.near(0.05)), **window, **more)
                    layers.output(f"{op} {shape} {window} {more}", y, layers.near(0.05))
        y = layers.node("GlobalAveragePool", layers.input(shape, layers.near(0.05)))
        layers.output(f"GlobalAveragePool {shape}", y, layers.near(0.01))
    kernels = check()
    assert kernels.count("max_lines") == 4 and kernels.count("average_pool") == 8


def test_softmax(layers, check):
    for shape in ([200, 10], [2, 3, 1000], [40, 129]):
        layers.output(
            f"Softmax {shape}", layers.node("Softmax", layers.input(shape, layers.near(0.1))), 1 / 250
        )
    assert sorted(name for name in check() if "softmax" in name) == ["softmax", "softmax", "softmax_columns"]


def test_tables_are_exact(layers, check):
    for op, count in [("Sin", 1000), ("Erf", 129), ("Sigmoid", 1), ("HardSwish", 4096), ("Gelu", 700)]:
        layers.output(op, layers.node(op, layers.input([count], layers.near(0.06))), layers.near(0.02))
    layers.output("requantize", layers.input([999], layers.near(0.06)), layers.near(0.05))
    layers.output("Relu", layers.node("Relu", layers.input([999], 0.06)), 0.06)
    kernels = check(share_off=0)
    assert kernels.count("lut") == 6 and kernels.count("clamp") == 1


def test_conversions(layers, check):
    values = layers.random.normal(0, 3, 5001).astype(np.float32)
    values[:6] = [np.inf, -np.inf, 3e38, -3e38, 1e-42, -0.0]
    layers.output("QuantizeLinear", layers.given(values), layers.near(0.03))
    layers.outputs[layers.input([3, 111], layers.near(0.03))] = "DequantizeLinear"
    assert sorted(check()) == ["lut_words", "quantize"]


def test_quantizing_is_exact_next_to_ties(layers, check):
    pixels = (np.arange(256, dtype=np.float32) / 255 - 0.5) / 0.5
    layers.output("pixels", layers.given(pixels), 2 / 255)
    drawn = np.exp(layers.random.uniform(-40, 40, 12))
    for scale in np.float32([0.02, 0.25, 1 - 2**-24, 1 + 2**-23, *drawn]):
        ties = (np.arange(-156, 156, dtype=np.float32) + 0.5) * scale
        neighbours = ties.view(np.int32) + np.arange(-3, 4, dtype=np.int32)[:, None]
        layers.output(f"scale {scale}", layers.given(neighbours.view(np.float32)), scale)
    assert set(check(share_off=0)) == {"quantize"}


def test_concatenation_and_transposition(layers, check):
    parts = [layers.input([2, channels, 3, 5], layers.near(0.05)) for channels in (3, 140, 8)]
    layers.output("Concat", layers.node("Concat", *parts, axis=1), layers.near(0.05))
    for shape, order in [([3, 200, 7], [0, 2, 1]), ([2, 3, 4, 5], [0, 2, 3, 1]), ([130, 140], [1, 0])]:
        layers.outputs[layers.node("Transpose", layers.given(layers.codes(shape)), perm=order)] = f"{shape}"
    shuffled = layers.node("Transpose", layers.given(layers.codes([2, 2, 5, 3, 3])), perm=[0, 2, 1, 3, 4])
    layers.outputs[shuffled] = "channel shuffle"
    layers.outputs[layers.node("Slice", layers.given(layers.codes([3, 90, 2])), [7], [80], [1])] = "Slice"
    kernels = check(share_off=0)
    assert kernels.count("copy_rows") >= 5 and kernels.count("transpose") >= 3


def test_an_add_left_to_portable_c_is_exact(layers, check):
    layers.output("Add", layers.node("Add", layers.input([4000], 0.3), layers.input([4000], 0.3)), 0.6)
    assert "add" not in check(share_off=0)
