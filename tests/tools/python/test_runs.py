"""`simplify`, `run` and `RuleSet`."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import rewrite_run as rr

ROOT = Path(__file__).resolve().parents[3]
MOBILENET = ROOT / "tests/data/mobilenetv3.onnx"
DROP_ABS = "rule drop_abs: abs(exp(x)) => exp(x)"


def parsed(graph):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18, "acme": 1]> main {graph}')


def ops(model):
    return [node.op_type for node in model.graph.node]


@pytest.fixture
def small():
    return parsed("(float[n,3] x, float[3] s) => (float[n,3] y) { a = Mul(x, s) b = Exp(a) y = Abs(b) }")


@pytest.fixture
def endless():
    """Verifying it would take many minutes."""
    products = " ".join(f"x{index + 1} = MatMul(x{index}, x0)" for index in range(400))
    return parsed(f"(float[4096,4096] x0) => (float[4096,4096] x400) {{ {products} }}")


def test_each_kind_of_model_gives_the_command_lines_output(rewrite_run):
    printed = rewrite_run(MOBILENET, "cli.onnx", "--report", "report.json").stderr
    expected = onnx.load("cli.onnx")
    model = onnx.load(MOBILENET)
    original = model.SerializeToString()
    rules = rr.RuleSet()
    for given in [model, original, memoryview(original), str(MOBILENET)]:
        assert rules.simplify(given) == expected
    assert model.SerializeToString() == original

    result = rr.run(MOBILENET)
    size = result.write("out.onnx")
    assert Path("out.onnx").read_bytes() == Path("cli.onnx").read_bytes()
    assert f"{result}\n" == printed.replace(size, "") != printed
    assert result.report["ops"] == json.loads(Path("report.json").read_text())["ops"]


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"dim": {"n": np.int64(0)}, "opset": 11}, "--dim n=0 --opset 11"),
        ({"shape": {"x": (None, 3)}, "float16": True}, "--shape x=?,3 --float16"),
        ({"shape": {"x": "m,3"}, "fix": {"s": np.float32([1, 2, 0.1])}}, "--shape x=m,3 --fix s=1,2,0.1"),
        ({"fix": {"s": 1}, "outputs": "a,b", "opset": None}, "--fix s=1 --outputs a,b"),
        ({"inputs": ["a"], "set": {"onnx.value_info": False}}, "--inputs a --set onnx.value_info=false"),
        ({"rules": "mine.rules", "threads": 1}, "--rules mine.rules"),
        ({"rules": [Path("mine.rules")], "skip": "drop_abs"}, "--rules mine.rules --skip drop_abs"),
        ({"rules": DROP_ABS, "fidelity": "exact"}, "--rules mine.rules --fidelity exact"),
    ],
)
def test_keywords_are_flags(rewrite_run, small, keywords, flags):
    Path("mine.rules").write_text(DROP_ABS)
    onnx.save(small, "in.onnx")
    rewrite_run("in.onnx", "cli.onnx", *flags.split())
    assert rr.simplify(small, **keywords) == onnx.load("cli.onnx")


def test_every_flag_is_a_keyword(rewrite_run):
    flags = set(re.findall(r"^  (?:-\w,)?--([\w-]+)", rewrite_run("--help").stdout, re.M))
    keywords = {name.replace("_", "-") for name in rr.Options.__annotations__}
    assert flags ^ keywords == {"help", "version", "output", "report", "target", "rules", "progress"}


def test_threads_share_a_rule_set(small):
    rules = rr.RuleSet(rules=DROP_ABS)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda size: rules.simplify(small, dim={"n": size}, verify=True), range(1, 9)))
    assert ops(models[0]) == ["Mul", "Exp"]
    assert models == [rules.simplify(small, dim={"n": size}) for size in range(1, 9)]


def test_other_threads_run_meanwhile_and_ctrl_c_stops_a_run(endless, small):
    rules = rr.RuleSet(rules=DROP_ABS)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        rules.run(endless, verify=True, skip="drop_abs")
    assert ops(rules.simplify(small)) == ["Mul", "Exp"]


def test_python_exits_quietly_while_a_daemon_thread_runs(endless):
    onnx.save(endless, "endless.onnx")
    script = """if True:
        import atexit, threading
        atexit.register(lambda: print(len(rewrite_run.simplify("endless.onnx").graph.output)))
        import rewrite_run
        started = threading.Event()
        options = {"verify": True, "progress": lambda *_: started.set()}
        threading.Thread(target=rewrite_run.run, args=["endless.onnx"], kwargs=options, daemon=True).start()
        started.wait()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", "")


def test_progress_is_reported_and_can_stop_a_run(endless):
    def follow(activity, done, total):
        if activity == "verifying: trial 1: running the input":
            raise TimeoutError(done < total, total)

    with pytest.raises(TimeoutError) as caught:
        rr.run(endless, verify=True, progress=follow)
    assert caught.value.args == (True, 401)


def test_an_error_has_the_command_lines_message_and_place(rewrite_run, small):
    Path("mine.rules").write_bytes(b"\nrule r: sigmod(x) => x  # \xff \xc2\x9b")
    with pytest.raises(rr.Error) as caught:
        rr.run(small, rules="mine.rules")
    error = pickle.loads(pickle.dumps(caught.value))
    assert f"{error}\n" == rewrite_run(MOBILENET, "out.onnx", "--rules", "mine.rules", status=1).stderr
    (message,) = error.messages
    assert (message.kind, message.path, message.line, message.column) == ("error", "mine.rules", 2, 9)
    assert "sigmoid" in message.hint


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"model": b"no model"}, "not an ONNX model"),
        ({"model": onnx.ModelProto()}, "empty"),
        ({"model": "missing.onnx"}, "missing.onnx"),
        ({"model": onnx.GraphProto()}, "not GraphProto"),
        ({"target": "nowhere"}, "nowhere"),
        ({"target": "c", "dim": {"n": 1}}, "writes a folder of C"),
        ({"rules": ["lut", "rule r: x +\n"]}, "<rules 1>:"),
        ({"threads": -1}, "threads cannot be -1"),
        ({"dim": {"n": "one"}}, "dim cannot be"),
        ({"dim": ["n=1"]}, "dim takes a dictionary"),
        ({"fidelity": "loose"}, "loose"),
        ({"progress": True}, "progress takes a function"),
        ({"verify": True, "data": np.ones((2, 3))}, "names to arrays, not ndarray"),
        ({"verify": True, "data": [np.ones((2, 3))]}, "names to arrays, not ndarray"),
        ({"tolerance": 0.1}, "need verify=True"),
        ({"verify": True, "data": {"x": ["text"]}}, "no type of numbers"),
    ],
)
def test_bad_input_is_an_error(small, keywords, message):
    with pytest.raises(rr.Error, match=message):
        rr.simplify(**{"model": small} | keywords)


def test_a_misspelt_keyword_gets_a_hint(small):
    with pytest.raises(TypeError, match="'dims'; did you mean 'dim'"):
        rr.run(small, dims={"n": 1})
    with pytest.raises(TypeError, match="'target'; give it to RuleSet"):
        rr.RuleSet().run(small, target="nnapi")


def test_one_line_of_rules_is_text_and_a_file_name_may_have_spaces(small):
    Path("my own.rules").write_text(DROP_ABS)
    rules = ["my own.rules", "target mine extends onnx { default cost 1 }"]
    assert ops(rr.simplify(small, target="mine", rules=rules)) == ["Mul", "Exp"]


def test_verification_takes_arrays_and_fails_with_an_error():
    model = parsed("(int32[2] x) => (int32[2] y) <int32 most = {1000000}> { y = Min(x, most) }")
    rules = rr.RuleSet(rules="rule wrong: minimum(x, 1000000) => x")
    assert rules.run(model, verify=True, data={"x": np.int32([1, 2])}).verification.verified_outputs == 1
    with pytest.raises(rr.VerificationError, match="is 2000000, not 1000000") as caught:
        rules.run(model, verify=True, data=[{"x": np.array([1, 2000000], ">i4")}])
    assert not pickle.loads(pickle.dumps(caught.value)).verification.passed


def test_warnings_name_the_rule_and_the_caller(small):
    with pytest.warns(rr.RewriteWarning, match="<rules 1>:1:6: the rule idle never matched") as caught:
        rr.simplify(small, rules="rule idle: tanh(tanh(x)) => x")
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        rr.simplify(small, rules=DROP_ABS)


def test_an_output_that_is_left_unverified_is_a_warning():
    model = parsed("(float[2] x) => (float[2] y) { y = acme.Odd(x) }")
    rules = rr.RuleSet()
    with pytest.raises(rr.VerificationError):
        rules.run(model, verify=True)
    with pytest.warns(rr.RewriteWarning, match="cannot verify the output 'y'"):
        rules.run(model, verify=True, allow_unverified=True)


def test_a_model_over_2_gb_goes_through_paths():
    count = 600_000_000
    model = parsed(f"(float[{count}] x) => (float[{count}] y) {{ a = Add(x, w) y = Identity(a) }}")
    weights = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[count])
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights")
    with open("weights", "wb") as sparse:
        sparse.write(np.float32([1, 2]).tobytes())
        sparse.truncate(4 * count)
    Path("large.onnx").write_bytes(model.SerializeToString())
    result = rr.run("large.onnx")
    assert result.report["nodes"] == {"before": 2, "after": 1}
    with pytest.raises(rr.Error, match="over 2 GB, so it can only be written to a file"):
        _ = result.model
    with pytest.raises(rr.Error, match="load the data, or give a path"):
        rr.run(model)


def test_a_result_refuses_weights_that_were_written_over(small):
    Path("model.onnx").write_bytes(MOBILENET.read_bytes())
    result = rr.run("model.onnx")
    onnx.save(small, "model.onnx")
    with pytest.raises(rr.Error, match="has changed since the run"):
        result.write("out.onnx")

    replaced = rr.run("model.onnx")
    replaced.write("model.onnx")
    assert replaced.model == onnx.load("model.onnx")


def test_a_notebook_shows_the_ops_with_their_names_as_text(small):
    small.graph.node[0].domain, small.graph.node[0].op_type = "acme", "<script>"
    small.graph.value_info.append(onnx.helper.make_tensor_value_info("a", onnx.TensorProto.FLOAT, ["n", 3]))
    result = rr.run(small, rules=DROP_ABS)
    rows = [re.findall(r"<td>(.*?)</td>", row) for row in result._repr_html_().split("<tr>")[2:]]
    assert rows == [
        ["Abs", "1", "<b>0</b>"],
        ["Exp", "1", "1"],
        ["acme.&lt;script&gt;", "1", "1"],
        ["All nodes", "3", "<b>2</b>"],
    ]
    assert repr(result) == "<rewrite_run.Result: 3 -> 2 nodes>"


def test_the_documented_examples():
    Path("model.onnx").symlink_to(MOBILENET)
    for page in [ROOT / "README.md", ROOT / "docs/python.md"]:
        names = {}
        for kind, text in re.findall(r"^```(python|rules)\n(.*?)^```$", page.read_text(), re.M | re.S):
            if named := re.match(r"# (\S+\.(?:rules|py))\n", text):
                Path(named[1]).write_text(text)
            elif kind == "python":
                exec(text, names)
    assert names["result"].verification
