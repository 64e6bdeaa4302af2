"""External data, and files that are bad or cannot be written."""

import os
import resource

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

WEIGHT = np.arange(1024, dtype=np.float32)


@pytest.fixture
def external(parse):
    def external(count=WEIGHT.size, **where):
        model = parse(f"(float[{count}] x) => (float[{count}] y) {{ y = Add(x, w) }}")
        weight = model.graph.initializer.add(name="w", dims=[count], data_type=TensorProto.FLOAT)
        weight.data_location = TensorProto.EXTERNAL
        for key, value in where.items():
            weight.external_data.add(key=key, value=str(value))
        return model

    return external


@pytest.fixture
def refusal(rewrite_run, tmp_path):
    """The message for a bad model, which must name the file and leave an earlier output alone."""
    (tmp_path / "in").mkdir()

    def refusal(model):
        source, output = tmp_path / "in/bad.onnx", tmp_path / "out.onnx"
        source.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        output.write_text("earlier")
        message = rewrite_run(source, "-o", output, status=1, timeout=60).stderr
        assert "bad.onnx" in message
        assert output.read_text() == "earlier"
        return message

    return refusal


def weight_of(path):
    [weight] = onnx.load(path).graph.initializer
    return numpy_helper.to_array(weight)


@pytest.mark.parametrize("offset", [0, 3])
def test_external_weights_go_beside_the_output(rewrite_run, external, tmp_path, offset):
    (tmp_path / "far").mkdir()
    (tmp_path / "w.bin").write_bytes(bytes(offset) + WEIGHT.tobytes() + b"more")
    (tmp_path / "in.onnx").write_bytes(external(location="w.bin", offset=offset).SerializeToString())
    rewrite_run(tmp_path / "in.onnx", "-o", tmp_path / "far/out.onnx")
    assert sorted(os.listdir(tmp_path / "far")) == ["out.onnx", "out.onnx.data"]
    np.testing.assert_array_equal(weight_of(tmp_path / "far/out.onnx"), WEIGHT)


@pytest.mark.parametrize("output", ["in.onnx", "out.onnx"])
def test_the_inputs_data_file_is_never_replaced(rewrite_run, external, tmp_path, output):
    data, contents = tmp_path / f"{output}.data", b"head" + WEIGHT.tobytes()
    data.write_bytes(contents)
    (tmp_path / "in.onnx").write_bytes(external(location=data.name, offset=4).SerializeToString())
    rewrite_run("in.onnx", "-o", output, cwd=tmp_path)
    assert data.read_bytes() == contents
    np.testing.assert_array_equal(weight_of(tmp_path / output), WEIGHT)


def test_a_model_and_its_data_may_be_links_into_one_cache(rewrite_run, external, tmp_path):
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    for name, contents in {
        "in.onnx": external(location="w.bin").SerializeToString(),
        "w.bin": WEIGHT.tobytes(),
    }.items():
        (tmp_path / f"blobs/{name}.blob").write_bytes(contents)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}.blob")
    rewrite_run(tmp_path / "snapshot/in.onnx", "-o", tmp_path / "out.onnx")
    np.testing.assert_array_equal(weight_of(tmp_path / "out.onnx"), WEIGHT)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({}, "names no file"),
        ({"location": "gone.bin"}, "gone.bin': No such file"),
        ({"location": "../private.bin"}, "within the model's folder"),
        ({"location": "link.bin"}, "within the model's folder"),
        ({"location": "up/private.bin"}, "within the model's folder"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "w.bin", "offset": 4}, "which has only 4096"),
        ({"location": "w.bin", "offset": 2**64 - 1}, "which has only 4096"),
        ({"location": "w.bin", "offset": -1}, "not a number of bytes"),
        ({"location": "w.bin", "length": 8}, "has 8 bytes of data"),
    ],
)
def test_bad_external_data(refusal, external, tmp_path, where, cause):
    (tmp_path / "private.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "in/w.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "in/link.bin").symlink_to("../private.bin")
    (tmp_path / "in/up").symlink_to("..")
    os.mkfifo(tmp_path / "in/pipe")
    assert cause in refusal(external(**where))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"PK\3\4", "not an ONNX model"),
    ],
)
def test_files_that_are_no_model(refusal, contents, cause):
    assert cause in refusal(contents)


def test_a_model_cut_short_anywhere(refusal, parse):
    contents = parse("(float x) => (float y) { y = Neg(x) }").SerializeToString()
    for size in range(1, len(contents)):
        assert "cut short" in refusal(contents[:size])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Add(x, y)  y = Relu(a)", "cycle"),
        (
            "y = If(c) <then_branch = g () => (float r) { r = Neg(y) }, else_branch = g () => (float x) {}>",
            "cycle",
        ),
        ("y = Add(x, nowhere)", "'nowhere', which nothing defines"),
        ("a = Neg(x)", "nothing defines the output 'y'"),
        ("y = Neg(x)  y = Abs(x)", "'y' is defined twice"),
        ("x = Neg(c)  y = Abs(x)", "'x' is defined twice"),
        ("y = Elu<alpha = 1.0, alpha = 2.0>(x)", "given twice"),
    ],
)
def test_bad_graphs(refusal, parse, body, cause):
    assert cause in refusal(parse(f"(float x, bool c) => (float y) {{ {body} }}"))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [4], "raw_data": b"1234"}, "has 4 bytes of data, but f32[4] needs 16"),
        ({"dims": [2**40], "float_data": [1]}, "has 1 values"),
        ({"dims": [1], "float_data": [1], "raw_data": b"1234"}, "two forms"),
        ({"dims": [2**40, 2**40]}, "too large"),
        ({"dims": [-1]}, "negative"),
        ({"dims": [1] * 65}, "the limit is 64"),
    ],
)
def test_bad_tensors(refusal, parse, fields, cause):
    model = parse("(float x) => (float y) { y = Add(x, gain) }")
    model.graph.initializer.add(name="gain", data_type=TensorProto.FLOAT, **fields)
    message = refusal(model)
    assert "'gain'" in message and cause in message


def test_recursive_functions(refusal, parse):
    function = '<domain: "acme", opset_import: ["acme": 1]> {} (p) => (q) {{ q = acme.{}(p) }}\n'.format
    text = "(float x) => (float y) { y = acme.F(x) }\n" + function("F", "G") + function("G", "F")
    assert "is recursive" in refusal(parse(text, domains=["acme"]))


def test_a_failed_write_leaves_the_earlier_output_and_nothing_else(rewrite_run, parse, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    onnx.save(parse("(float[1024] x) => (float[1024] y) { y = Add(x, w) }", w=WEIGHT), tmp_path / "in.onnx")
    (tmp_path / "out.onnx").write_text("earlier")
    done = rewrite_run(
        tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", status=1, preexec_fn=limit_file_size
    )
    assert "cannot write" in done.stderr
    assert (tmp_path / "out.onnx").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["in.onnx", "out.onnx"]


@pytest.mark.parametrize(
    "location, command",
    [
        ("w.onnx", "in.onnx -o w.onnx"),
        ("w.ir", "in.onnx -o w.ir"),
        ("w.dot", "in.onnx -o w.dot"),
        ("w.bin", "in.onnx -o out.onnx --report w.bin"),
        ("w.bin", "explain in.onnx --egraph w.bin"),
        ("model_weights.bin", "in.onnx -o . --target c --set c.text_weights=0"),
    ],
)
def test_no_output_replaces_the_weights_of_the_input(rewrite_run, external, tmp_path, location, command):
    (tmp_path / location).write_bytes(WEIGHT.tobytes())
    (tmp_path / "in.onnx").write_bytes(external(location=location).SerializeToString())
    assert "it holds the weights of in.onnx" in rewrite_run(*command.split(), status=1, cwd=tmp_path).stderr
    assert (tmp_path / location).read_bytes() == WEIGHT.tobytes()
    assert sorted(os.listdir(tmp_path)) == ["in.onnx", location]


@pytest.mark.parametrize("command", ["in.onnx -o out.onnx", "big.ir -o out.onnx", "check big.rules"])
def test_any_file_may_be_a_git_lfs_pointer(rewrite_run, external, tmp_path, command):
    for name in ["big.bin", "big.ir", "big.rules"]:
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "in.onnx").write_bytes(external(location="big.bin").SerializeToString())
    assert "is only a Git LFS pointer" in rewrite_run(*command.split(), status=1, cwd=tmp_path).stderr


def test_an_opset_below_one(refusal, parse):
    assert "there is no opset 0" in refusal(parse("(float x) => (float y) { y = Relu(x) }", opset=0))
