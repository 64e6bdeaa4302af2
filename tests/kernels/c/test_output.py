"""The `c` target from the command line: its code is built, loaded and run."""

import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pytest

from built import Built

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = ROOT / "rules/examples/custom_kernel"


@pytest.fixture
def emit(rewrite_run, tmp_path):
    """Writes a graph, and rules if there are any, and compiles it into `tmp_path / "out"`."""

    def run(graph, *flags, rules=None, status=0):
        (tmp_path / "model.ir").write_text(graph)
        if rules:
            (tmp_path / "mine.rules").write_text(rules)
            flags = [*flags, "--rules", tmp_path / "mine.rules"]
        result = rewrite_run(
            tmp_path / "model.ir", "--target", "c", "-o", tmp_path / "out", *flags, status=status
        )
        return result.stdout + result.stderr

    return run


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def test_outputs_may_be_inputs_constants_views_and_each_other(emit, tmp_path):
    emit("graph main(x: f32[2, 3]) { y = relu(x)  return y, reshape(y, [6]), x, tensor(f32[2], [1, 2]), y }")
    x = floats(2, 3)
    y = np.maximum(x, 0)
    for got, want in zip(Built(tmp_path / "out").run(x), [y, y, x, [1, 2], y], strict=True):
        np.testing.assert_array_equal(got, np.ravel(want))


def test_a_users_compute_is_tiled_and_its_constant_is_packed(emit, tmp_path):
    rules = """
    op acme.distances(x: f32[M, K], centers: f32[N, K]) -> f32[M, N]
    legalize acme.distances(x: f32[M, K], centers: f32[N, _])
      => compute f32[i < M, j < N] { reduce sum[k < K] { math.abs(x[i, k] - centers[j, k]) } }"""
    centers = "tensor(f32[40, 9], [k % 7 for k in range(360)])"
    emit(f"graph main(x: f32[50, 9]) {{ return acme.distances(x, {centers}) }}", rules=rules)
    source = (tmp_path / "out" / "model.c").read_text()
    assert "[VECTORS]" in source
    assert "vector_panel(" in source
    x = floats(50, 9)
    want = np.abs(x[:, None] - np.arange(360).reshape(40, 9) % 7).sum(axis=2)
    np.testing.assert_allclose(Built(tmp_path / "out").run(x)[0], want.ravel(), rtol=1e-6)


def test_an_index_out_of_bounds_is_reported(emit, tmp_path):
    emit("graph main(x: f32[4], i: i64[2]) { return take(x, i) }")
    built, x = Built(tmp_path / "out"), floats(4)
    np.testing.assert_array_equal(built.run(x, np.array([-4, 3]))[0], x[[0, 3]])
    for index in (4, -5, 2**40):
        built.run(x, np.array([0, index]), status=1)


def test_every_half_float_converts_both_ways(emit, tmp_path):
    emit("graph main(h: f16[65536]) { return astype(astype(h, dtype = f32) * 1.0004883, dtype = f16) }")
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        want = (halves.astype(np.float32) * np.float32(1.0004883)).astype(np.float16)
    np.testing.assert_array_equal(Built(tmp_path / "out").run(halves, dtype=np.float16)[0], want)


@pytest.mark.parametrize("limit", [0, 1 << 20])
def test_weights_as_text_and_as_a_binary_file(rewrite_run, tmp_path, limit):
    weights = np.random.default_rng(0).integers(0, 256, 4099, np.uint8)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (uint8[4099] x) => (uint8[4099] y) { y = Add(x, w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, tmp_path / "model.onnx")
    rewrite_run(
        tmp_path / "model.onnx", "--target", "c", "-o", tmp_path / "out", "--set", f"c.text_weights={limit}"
    )
    assert (tmp_path / "out/model_weights.bin").exists() == (limit == 0)
    np.testing.assert_array_equal(
        Built(tmp_path / "out").run(np.zeros(4099, np.uint8), dtype=np.uint8)[0], weights
    )


def test_names_stay_text(emit, tmp_path):
    name = r"`*/\n#error \"??/\\\xFF /*`"
    emit(f"graph main({name}: f32[2]) {{ `*/ y` = -{name}  return `*/ y` }}")
    np.testing.assert_array_equal(Built(tmp_path / "out").run(floats(2))[0], -floats(2))


def test_names_from_an_onnx_file_stay_text(rewrite_run, tmp_path):
    names = [b"*/ x /*", b"\r\n#error\r", b"*??/\n/", b"end\\", b"'\"", b"\xff\xc0\0", b"{0} %s", b"/"]
    # Protobuf would not take these from Python, so they replace stand-ins of their length.
    stand_ins = [chr(ord("P") + index) * 12 for index in range(len(names))]
    nodes = [onnx.helper.make_node("Neg", [stand_ins[0]], [stand_ins[1]])]
    nodes += [onnx.helper.make_node("Add", [stand_ins[0], a], [b]) for a, b in pairwise(stand_ins[1:])]
    values = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in stand_ins]
    graph = onnx.helper.make_graph(nodes, stand_ins[2], values[:1], values[1:])
    data = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]).SerializeToString()
    for stand_in, name in zip(stand_ins, names, strict=True):
        data = data.replace(stand_in.encode(), name.rjust(12, b"_"))
    (tmp_path / "model.onnx").write_bytes(data)
    rewrite_run(tmp_path / "model.onnx", "--target", "c", "-o", tmp_path / "out")
    x = np.float32([1, 2])
    np.testing.assert_array_equal(Built(tmp_path / "out").run(x), np.outer(range(-1, 6), x))
    assert all(path.read_bytes().isascii() for path in (tmp_path / "out").iterdir())


def test_dim_is_not_offered_for_an_extent_with_no_name(emit):
    assert "give its extents sizes in the model" in emit("graph main(x: f32[_, 3]) { return -x }", status=1)


def test_a_dynamic_extent_needs_dim(emit, tmp_path):
    graph = "graph main(x: f32[batch, width]) { return -x }"
    assert "--dim batch=SIZE --dim width=SIZE" in emit(graph, status=1)
    assert not (tmp_path / "out").exists()
    emit(graph, "--dim", "batch=2", "--dim", "width=3")
    assert Built(tmp_path / "out").output_bytes == [24]


def test_an_op_with_no_lowering_is_named(emit):
    message = emit(
        "graph main(x: f32[2]) { y = acme.secret(x)  return y }",
        rules="op acme.secret(x: T[*S]) -> T[*S]",
        status=1,
    )
    assert "cannot write C for 'acme.secret' (which gives 'y')" in message


@pytest.mark.parametrize(("name", "message"), [("a-b", "not a C identifier"), ("signal", "would hide")])
def test_a_name_that_would_not_compile_is_refused(emit, name, message):
    assert message in emit("graph main(x: f32[2]) { return -x }", "--name", name, status=1)


def test_two_models_share_a_folder(emit, tmp_path):
    emit("graph main(x: f32[2]) { return -x }", "--name", "first")
    emit("graph main(x: f32[2]) { return abs(x) }", "--name", "second")
    x = floats(2)
    np.testing.assert_array_equal(Built(tmp_path / "out", "first").run(x)[0], -x)
    np.testing.assert_array_equal(Built(tmp_path / "out", "second").run(x)[0], abs(x))


def test_a_model_does_not_overwrite_another(emit, tmp_path):
    graph = "graph main(x: f32[2]) { return x + tensor(f32[2], [1, 2]) }"
    emit(graph, "--name", "net")
    assert "belongs to another model" in emit(graph, "--name", "net_weights", status=1)
    assert Built(tmp_path / "out", "net").run(np.float32([3, 5]))[0].tolist() == [4, 7]


def test_a_shared_kernel_goes_with_the_last_model_that_needs_it(emit, tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "kernel")
    with_kernel = [(source / "model.ir").read_text(), "--rules", source / "running_sum.rules"]
    without, copy = "graph main(x: f32[2]) { return -x }", tmp_path / "out/running_sum.c"
    emit(*with_kernel, "--name", "first")
    with (source / "running_sum.c").open("a") as kernel:
        kernel.write("/* A later version. */\n")
    emit(*with_kernel, "--name", "second")
    emit(without, "--name", "second")
    assert copy.read_text().endswith("version. */\n")
    emit(without, "--name", "first")
    assert not copy.exists()


def test_a_manifest_of_the_first_release_is_understood(emit, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "old.c").write_text('#include "gone.h"\n')
    (out / "model.manifest").write_bytes(b"4a745c0d3c7ea611 old.c\r\n")
    emit("graph main(x: f32[2]) { return -x }")
    assert not (out / "old.c").exists()


def test_the_example_kernel_and_the_manuals_program(rewrite_run, tmp_path):
    out = tmp_path / "out"
    result = rewrite_run("model.ir", "--target", "c", "--rules", "running_sum.rules", "-o", out, cwd=EXAMPLE)
    assert "1 step in c.call: 1 acme.running_sum" in result.stdout + result.stderr
    x = floats(4, 100)
    np.testing.assert_allclose(Built(out).run(x)[0], np.sqrt(np.cumsum(x * x, axis=1)).ravel(), rtol=1e-6)

    (tmp_path / "main.c").write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.S)[1])
    subprocess.run("cc -O2 -I out out/*.c main.c -lm && ./a.out", shell=True, cwd=tmp_path, check=True)


def test_only_our_own_unchanged_files_are_removed(emit, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.c").write_text("int mine;")
    shutil.copy(EXAMPLE / "running_sum.h", out)
    with_kernel = [(EXAMPLE / "model.ir").read_text(), "--rules", EXAMPLE / "running_sum.rules"]
    emit(*with_kernel)
    assert (out / "running_sum.c").exists()
    emit("graph main(x: f32[2]) { return -x }")
    assert (out / "notes.c").exists() and (out / "running_sum.h").exists()
    assert not (out / "running_sum.c").exists()

    emit(*with_kernel)
    (out / "running_sum.c").write_text("int changed;")
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert "in the way" in emit(*with_kernel, status=1)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    emit("graph main(x: f32[2]) { return -x }")
    assert (out / "running_sum.c").read_text() == "int changed;"


def test_a_kernel_gets_every_kind_of_argument(emit, tmp_path):
    (tmp_path / "mine.h").write_text("""
        static void mine(const void* const* xs, const float* absent, const float* table, const int64_t* shape,
                         float gain, const char* word, float* low, float* high, float* scratch) {
          for (int i = 0; i < shape[0]; ++i) scratch[i] = ((const float*)xs[0])[i] * gain + table[i];
          for (int i = 0; i < shape[0]; ++i) low[i] = scratch[i];
          for (int i = 0; i < shape[0]; ++i) high[i] = scratch[i] + word[0] + (absent == NULL);
        }""")
    rules = """
        op acme.pair(x: f32[N], bias?: f32[N]) -> [f32[N], f32[N]]
        kernel acme.pair(x: f32[N], bias, results = 2) => hook "c.call"(
          "mine", [x], bias, tensor(f32[N], range(N)), [N], 0.5, "*", files = ["mine.h"], scratch = 4 * N)"""
    emit("graph main(x: f32[3]) { t = acme.pair(x, results = 2)  return t[1], -t[0] }", rules=rules)
    high, low = Built(tmp_path / "out").run(np.float32([2, 4, 6]))
    assert (low.tolist(), high.tolist()) == ([-1, -3, -5], [44, 46, 48])


@pytest.mark.parametrize("is_quantized", [False, True])
@pytest.mark.parametrize(
    ("op", "others"),
    [
        ("conv2d", "real(tensor(i8[8, 8, 3, 3], 3))"),
        ("conv2d_transpose", "real(tensor(i8[8, 8, 2, 2], 3)), strides = [2, 2]"),
        ("matmul", "real(tensor(i8[16, 8], 3))"),
        ("avg_pool2d", "pool_size = [5, 5]"),
    ],
)
def test_a_kernel_for_a_standard_op_is_called(emit, tmp_path, op, others, is_quantized):
    """The op is not traded for one with the channels last, or for sums of integers."""
    (tmp_path / "mine.h").touch()
    rules = f"""
        fn real(x) => qnn.dequantize(x, 0.5, tensor(element(x)[], 0))
        kernel {op}(x, *_, **_) => hook "c.call"("mine", x, files = ["mine.h"])"""
    result = (
        f"qnn.quantize({op}(real(x), {others}), 4, tensor(u8[], 9))" if is_quantized else f"{op}(x, {others})"
    )
    graph = f"graph main(x: {'u8' if is_quantized else 'f32'}[1, 8, 16, 16]) {{ return {result} }}"
    assert "1 step in c.call" in emit(graph, rules=rules)


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ('"c.cal"', "no hook named 'c.cal'"),
        ('"c.call"("f", x)', "needs the argument 'files'"),
        ('"c.call"("f", x, files = ["f.c"])', "needs a header"),
        ('"c.call"("f", x, files = ["missing.h"])', "missing.h"),
        ('"c.call"("f();", x, files = ["f.h"])', "not the name of a C function"),
        ('"c.call"("f", x, file = "f.h")', "has no argument 'file'"),
        ('"c.alias"(3)', "needs a tensor"),
        ('"hvx.lut"', "needs an op with 2 operands"),
    ],
)
def test_a_mistake_in_a_kernel_declaration_is_placed(emit, hook, message):
    text = emit("graph main(x: f32[2]) { return exp(x) }", rules=f"\nkernel exp(x) => hook {hook}", status=1)
    assert "mine.rules:2:" in text
    assert message in text
