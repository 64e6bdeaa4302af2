"""DynamicQuantizeLinear and MatMulInteger, on random shapes. Both are exact."""

from collections import Counter

import numpy as np
from onnx import helper

from layer_models import Layers


def quantized(layers, values):
    """The codes, their scale and their zero point."""
    x = layers.given(values.astype(np.float32))
    results = [f"{x}_{role}" for role in ("codes", "scale", "zero")]
    layers.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], results))
    return results


def test_dynamic_layers_are_exact(rewrite_run, tmp_path):
    layers = Layers(np.uint8)
    for count, mean, spread in [
        (32, 0, 1),
        (1001, 9, 1),
        (333, -9, 1),
        (70, 0, 0),
        (99, 0, 1e-30),
        (65, 0, 1e30),
    ]:
        codes, _, zero = quantized(layers, layers.random.normal(mean, spread, count))
        layers.outputs |= {codes: f"codes of {count}", zero: f"zero point of {count}"}
    for i in range(8):
        rows, depth, columns = (int(layers.random.integers(1, most)) for most in (20, 400, 150))
        element = [np.uint8, np.int8][i % 2]
        weights, weight_zero = (
            layers.codes((depth, columns), element),
            layers.codes([columns][: i % 3], element),
        )
        if i < 4:
            x, _, zero = quantized(layers, layers.random.normal(0.5, 1, (2, rows, depth + 32))[..., :depth])
        else:
            x, zero = (
                layers.given(layers.codes((rows, depth), element)),
                layers.codes([], element) if i < 6 else "",
            )
        layers.outputs[layers.node("MatMulInteger", x, weights, zero, weight_zero)] = (
            f"{rows} {depth} {columns}"
        )
    called = Counter(layers.compare(rewrite_run, tmp_path, share_off=0))
    assert (called["quantize_by"], called["extreme"], called["integer_matmul"]) == (10, 20, 8)
