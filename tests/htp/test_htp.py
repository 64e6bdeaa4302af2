"""The target `htp` beside ONNX Runtime's CPU provider. on_emulator.py asks Qualcomm's compiler."""

from itertools import cycle

import numpy as np
import onnx
import pytest

from catalog import IMAGE, LAYERS, REFUSED, ROWS, SURGERIES, UNQUANTIZED, weights
from layer import CODES, Layer, assert_agree, infer


@pytest.mark.parametrize("name", LAYERS | UNQUANTIZED)
def test_a_layer_stays_off_the_cpu(for_htp, name):
    model, feed = (LAYERS | UNQUANTIZED)[name].in_floats()
    result = for_htp(model, "--set", "htp.cpu_fallback=false")
    assert not result.model.functions
    assert_agree(infer(result.model, feed), infer(model, feed), 1e-4)


@pytest.mark.parametrize(("name", "codes"), list(zip(LAYERS, cycle(CODES))))
def test_a_quantized_layer_keeps_within_a_step(for_htp, name, codes):
    model, feed = LAYERS[name].quantized(codes)
    result = for_htp(model, "--set", "htp.cpu_fallback=false")
    assert_agree(infer(result.model, feed), infer(model, feed), 0, steps=1)


@pytest.mark.parametrize("name", REFUSED)
def test_the_summary_says_what_stays_on_the_cpu_and_why(for_htp, name):
    layer, reason = REFUSED[name]
    result = for_htp(layer.in_floats()[0])
    assert result.on_cpu == {layer.nodes[0].op_type: 1}
    assert reason in result.summary


def test_each_scale_gets_a_constant_of_its_own(for_htp):
    model, _ = LAYERS["two equal constants"].quantized(np.uint8)
    result = for_htp(model).model
    onnx.checker.check_model(result, full_check=True)
    assert len({node.input[0] for node in result.graph.node if node.op_type == "DequantizeLinear"}) == 4


@pytest.mark.parametrize("codes", [None, np.uint8])
@pytest.mark.parametrize("option", SURGERIES)
def test_a_surgery_needs_its_option(for_htp, option, codes):
    layer, ops = SURGERIES[option]
    model, feed = layer.quantized(codes) if codes else layer.in_floats()
    assert all(for_htp(model).ops[op] != count for op, count in ops.items())
    result = for_htp(model, "--set", f"{option}=true")
    assert {op: result.ops[op] for op in ops} == ops
    assert_agree(infer(result.model, feed), infer(model, feed), 1e-5, steps=1)


@pytest.mark.parametrize("codes", [None, np.uint8, np.uint16])
def test_channels_can_come_last(for_htp, codes):
    layer = Layer("y = Conv(x, w); y_first = Abs(y)", x=IMAGE, w=weights(3, 4, 2, 2))
    model, feed = layer.quantized(codes) if codes else layer.in_floats()
    result = for_htp(model, "--set", "onnx.channels_last=x,y", "--verify")
    onnx.checker.check_model(result.model, full_check=True)
    assert not result.on_cpu
    y, y_first = infer(model, feed)
    got = infer(result.model, {"x": np.moveaxis(feed["x"], 1, -1)})
    assert_agree(got, [np.moveaxis(y, 1, -1), y_first], 1e-5)


def test_a_number_can_name_an_input_whose_channels_come_last(for_htp):
    model, _ = Layer("y = Abs(x)", x=ROWS).in_floats()
    model.graph.input[0].name = model.graph.node[0].input[0] = "495"
    result = for_htp(model, "--set", "onnx.channels_last=495")
    assert_agree(infer(result.model, {"495": np.moveaxis(ROWS, 1, -1)}), [np.abs(ROWS)], 0)


@pytest.mark.parametrize(("name", "message"), [("z", "neither an input nor an output"), ("x", "three axes")])
def test_only_an_image_at_the_interface_has_channels(rewrite_run, tmp_path, name, message):
    onnx.save(Layer("z = Abs(x); y = Exp(z)", x=ROWS[0]).in_floats()[0], tmp_path / "in.onnx")
    flags = ["--set", f"onnx.channels_last={name}"]
    assert message in rewrite_run("in.onnx", "out.onnx", *flags, cwd=tmp_path, status=1).stderr
