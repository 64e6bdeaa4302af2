"""`rewrite-run eval` and `--verify`."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

GRAPH = "graph main(x: f32[N, 2], k: f32[2]) {\n  y = x * k + 1\n  return y\n}\n"


def save_tensor(path, values, name=""):
    onnx.save_tensor(numpy_helper.from_array(np.array(values, np.float32), name), path)


def load_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "in.ir").write_text(GRAPH)
    return tmp_path / "in.ir"


@pytest.fixture
def verify(rewrite_run, tmp_path):
    """Rewrites a model in ONNX's text form with --verify, and returns the messages."""

    def verify(text, rules="", *flags, status=0, **constants):
        model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17, "acme": 1]> main ' + text)
        model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
        onnx.save(model, tmp_path / "in.onnx")
        (tmp_path / "mine.rules").write_text(rules)
        flags = ["--verify", "--rules", tmp_path / "mine.rules", *flags]
        done = rewrite_run(tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *flags, status=status)
        assert (tmp_path / "out.onnx").exists() == (status == 0)
        return done.stderr

    return verify


def test_eval_reads_inputs_by_name_and_checks_outputs(rewrite_run, graph, tmp_path):
    save_tensor(tmp_path / "input_0.pb", [10, 100], "k")
    save_tensor(tmp_path / "input_1.pb", [[1, 2]])
    assert rewrite_run("eval", graph, "--data", tmp_path).stdout == "y: f32[1, 2] [11, 201]\n"
    save_tensor(tmp_path / "output_0.pb", [[11, 201]])
    assert "agrees with" in rewrite_run("eval", graph, "--data", tmp_path).stdout
    save_tensor(tmp_path / "output_0.pb", [[11, 202]])
    assert "element [0, 1]" in rewrite_run("eval", graph, "--data", tmp_path, status=1).stdout


def test_eval_refuses_missing_and_misshapen_inputs(rewrite_run, graph, tmp_path):
    save_tensor(tmp_path / "input_0.pb", [[1, 2]])
    assert "for the input 'k'" in rewrite_run("eval", graph, "--data", tmp_path, status=1).stderr
    save_tensor(tmp_path / "input_1.pb", [1, 2, 3])
    assert "it holds f32[3]" in rewrite_run("eval", graph, "--data", tmp_path, status=1).stderr


def test_eval_writes_a_folder_of_seeded_data(rewrite_run, graph, tmp_path):
    first = rewrite_run("eval", graph, "--dim", "N=5", "-o", tmp_path / "data").stdout
    x, k, y = (load_tensor(tmp_path / f"data/{name}.pb") for name in ("input_0", "input_1", "output_0"))
    assert x.shape == (5, 2)
    np.testing.assert_array_equal(y, x * k + 1)
    assert rewrite_run("eval", graph, "--dim", "N=5").stdout == first
    assert rewrite_run("eval", graph, "--dim", "N=5", "--seed", 1).stdout != first


def test_verify_passes_a_right_rewrite(verify):
    message = verify("(float[N,8] x) => (float[N,8] y) { a = Neg(x)  b = Neg(a)  y = Tanh(b) }")
    assert "verified 1 of 1 outputs" in message and "N=2" in message


def test_verify_names_the_first_wrong_value(verify):
    text = "(float[8] x) => (float[8] y) { a = Abs(x)  b = Sin(a)  y = Tanh(b) }"
    assert "verification failed: 'b'" in verify(text, "rule wrong: sin(abs(x)) => sin(x)", status=1)


OPAQUE = "(float[8] x) => (float[8] y) <float[8] a> { a = acme.Odd(x)  b = Abs(a)  y = Sin(b) }"


def test_verify_says_what_it_could_not_evaluate(verify):
    message = verify(OPAQUE.replace("<float[8] a>", ""))
    assert "verified 0 of 1 outputs" in message and "acme.Odd" in message


def test_verify_goes_on_after_an_unknown_op_of_known_type(verify):
    assert "verification failed" in verify(OPAQUE, "rule wrong: sin(abs(x)) => sin(x)", status=1)


def quantized_chain(layers):
    """Each layer amplifies a changed code of the one before."""
    body = " ".join(
        f"a{i} = Sin(x{i})  q{i} = QuantizeLinear(a{i}, s, z)  x{i + 1} = DequantizeLinear(q{i}, wide, z)"
        for i in range(layers)
    )
    constants = {"s": np.float32(0.01), "wide": np.float32(1), "z": np.int8(0)}
    return f"(float[4096] x0) => (float[4096] x{layers}) {{ {body} }}", constants


@pytest.mark.parametrize(("factor", "status"), [(1.00005, 0), (1.05, 1)])
def test_verify_takes_a_quantized_graph_layer_by_layer(verify, factor, status):
    text, constants = quantized_chain(3)
    rules = f"""
        op acme.sin(x: T[*S]) -> T[*S]
        legalize acme.sin(x) => sin(x) * {factor}
        rule near is rounding: sin(x) => acme.sin(x)
        target onnx {{ accept acme.sin cost 1 }}"""
    message = verify(text, rules, "--fidelity", "rounding", status=status, **constants)
    assert ("verification failed" if status else "layer by layer") in message
