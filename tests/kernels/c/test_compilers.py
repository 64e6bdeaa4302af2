"""Generated C gives the bits of `rewrite-run eval` with each compiler, at each level of optimization."""

import shutil
import sys

import numpy as np
import onnx
import pytest

from built import Built

COMPILERS = {"gcc": ["cc"], "clang": [sys.executable, "-m", "ziglang", "cc", "-fno-sanitize=undefined"]}

# A step that reads only weights, sums and products that could be fused, and bytes that change their type.
GRAPH = """
graph main(x: f32[1, 16, 4, 4]) {
  codes = tensor(i8[96, 16, 1, 1], [k * 37 % 255 - 127 for k in range(96 * 16)])
  scales = tensor(f32[96], [0.001 * (k + 1) for k in range(96)])
  wide = conv2d(x, qnn.dequantize(codes, scales, tensor(i8[96], 0), axis = 0))
  q = qnn.quantize(clip(wide, 0, 6), 0.03, tensor(u8[], 3))
  pooled = max_pool2d(q, pool_size = [2, 2])
  window = tensor(f32[96, 1, 2, 2], [math.sin(k) for k in range(96 * 4)])
  deep = conv2d(qnn.dequantize(pooled, 0.03, tensor(u8[], 3)), window, groups = 96, pads = [1, 1, 0, 0])
  halves = softmax(astype(deep, dtype = f16), axis = 1)
  best = take(scales, argmax(deep, axis = 1))
  return wide, deep * deep - deep, astype(halves, dtype = f32), best, gelu(x) * x + x
}"""


@pytest.fixture(scope="module")
def case(rewrite_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    (folder / "model.ir").write_text(GRAPH)
    rewrite_run("eval", "model.ir", "-o", "data", cwd=folder)
    return folder


def tensors(folder, kind):
    return [
        onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob(f"{kind}_*.pb"))
    ]


@pytest.mark.parametrize("flags", ["-O0", "-O1", "-O2", "-Os", "-O3 -march=native"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_bits_are_those_of_eval(rewrite_run, case, tmp_path, compiler, flags):
    rewrite_run(case / "model.ir", "--target", "c", "--fidelity", "exact", "-o", tmp_path / "out")
    built = Built(tmp_path / "out", compiler=[*COMPILERS[compiler], *flags.split()])
    results = built.run(*tensors(case / "data", "input"))
    for got, want in zip(results, tensors(case / "data", "output"), strict=True):
        np.testing.assert_array_equal(got, want.ravel())


def test_the_newest_clang_folds_integer_lanes_and_has_no_warning(rewrite_run, tmp_path):
    """Clang 22, which the linters bring, once took a wrong shuffle for AVX-512."""
    (tmp_path / "model.ir").write_text("""
        graph main(x: i32[5, 18]) {
          return reduce_sum(x, axes = [1]), reduce_max(x, axes = [1]), compute i32[i < 5] {
            if x[i, 0] >= 3 and x[i, 0] < 0 then 1 else 0
          }
        }""")
    rewrite_run("model.ir", "--target", "c", "-o", "out", cwd=tmp_path)
    clang = ["clang-22"] if shutil.which("clang-22") else COMPILERS["clang"]
    built = Built(tmp_path / "out", compiler=[*clang, "-O2", "-march=native", "-Wall", "-Wextra", "-Werror"])
    x = np.random.default_rng(0).integers(-99, 99, (5, 18), np.int32)
    np.testing.assert_array_equal(built.run(x, dtype=np.int32), [x.sum(1), x.max(1), np.zeros(5)])
