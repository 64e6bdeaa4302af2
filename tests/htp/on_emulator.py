"""The target `htp` beside Qualcomm's compiler and emulator.

These tests need a proprietary wheel, so CTest does not collect them. `tools/dev test-htp` runs them.
"""

from collections import Counter

import numpy as np
import pytest
from compiler import ask

from catalog import IMAGE, LAYERS, REFUSED, SURGERIES, UNQUANTIZED, weights
from layer import CODES, Layer, assert_agree, infer

F16_ERROR = 0.015

# In steps of 16 bits. The HTP's own ops are far from exact, and f16 has 11 significant bits.
OWN_OP_STEPS, F16_STEPS = 512, 32
IN_F16 = {"GroupNormalization", "LRN", "PRelu", "Resize linear by a scale", "Resize with antialias"}
# The target makes no arithmetic of these, or only arithmetic that is exact.
RESTATED = {
    *("Celu", "Cosh", "Erf", "HardSigmoid", "Log", "Mish", "Reciprocal", "Sigmoid", "Sinh", "Softplus"),
    *("Softsign", "Tanh", "GatherND with a batch", "Pad edge", "Pad wrap", "Resize nearest by a fraction"),
    "Transpose of rank 6",
}


def emulated(result, feed, spare=None):
    """The outputs of a model that both the summary and the compiler put wholly on the HTP."""
    answer = ask(result.path, feed)
    assert (answer.failure, answer.partitions, result.on_cpu) == ("", 1, {})
    assert answer.on_cpu <= Counter(spare)
    return answer.outputs


@pytest.mark.parametrize("name", LAYERS | UNQUANTIZED)
def test_a_layer(for_htp, name):
    model, feed = (LAYERS | UNQUANTIZED)[name].in_floats()
    assert_agree(emulated(for_htp(model), feed), infer(model, feed), F16_ERROR)


@pytest.mark.parametrize("codes", CODES)
@pytest.mark.parametrize("name", LAYERS)
def test_a_quantized_layer(for_htp, name, codes):
    model, feed = LAYERS[name].quantized(codes)
    is_exact = np.iinfo(codes).bits == 8 or name in RESTATED
    steps = 1 if is_exact else F16_STEPS if name in IN_F16 else OWN_OP_STEPS
    # The provider moves its change of layout past a last conversion to a signed type, onto the CPU.
    spare = Counter(Transpose=1 if np.iinfo(codes).min < 0 else 0)
    assert_agree(emulated(for_htp(model), feed, spare), infer(model, feed), 0, steps)


@pytest.mark.parametrize("name", REFUSED)
def test_the_summary_predicts_what_stays_on_the_cpu(for_htp, name):
    result = for_htp(REFUSED[name][0].in_floats()[0])
    answer = ask(result.path)
    assert not answer.failure
    assert answer.on_cpu
    assert answer.on_cpu == result.on_cpu


def test_the_summary_predicts_the_partitions(for_htp):
    layer = Layer("a = Abs(x); b = Asinh(a); c = Exp(b); d = Acosh(c); y = Add(d, x)", x=IMAGE)
    result = for_htp(layer.in_floats()[0])
    answer = ask(result.path)
    assert (answer.partitions, answer.on_cpu) == (3, result.on_cpu)
    assert "partitions: 3 on htp" in result.summary


@pytest.mark.parametrize("codes", [None, np.uint8])
@pytest.mark.parametrize("option", SURGERIES)
def test_a_surgery_keeps_what_the_emulator_computes(for_htp, option, codes):
    layer, _ = SURGERIES[option]
    model, feed = layer.quantized(codes) if codes else layer.in_floats()
    before = emulated(for_htp(model), feed)
    assert_agree(emulated(for_htp(model, "--set", f"{option}=true"), feed), before, F16_ERROR, steps=1)


@pytest.mark.parametrize("codes", [None, np.uint8, np.uint16])
def test_channels_last(for_htp, codes):
    layer = Layer("y = Conv(x, w)", x=IMAGE, w=weights(3, 4, 2, 2))
    model, feed = layer.quantized(codes) if codes else layer.in_floats()
    [before] = emulated(for_htp(model), feed)
    result = for_htp(model, "--set", "onnx.channels_last=x,y")
    after = emulated(result, {"x": np.moveaxis(feed["x"], 1, -1).copy()})
    assert_agree(after, [np.moveaxis(before, 1, -1)], F16_ERROR)
