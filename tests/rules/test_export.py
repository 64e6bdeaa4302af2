"""Core ops, exported at each opset, load in ONNX Runtime and compute what NumPy does."""

import numpy as np
import onnx
import onnxruntime
import pytest

INPUTS = "x: f32[n, 4, h, 6], m: f32[3, 5], k: i32[3, 5], u: u8[3, 5]"
RANDOM = np.random.default_rng(1)
x = RANDOM.normal(size=(2, 4, 4, 6)).astype(np.float32)
m = RANDOM.normal(size=(3, 5)).astype(np.float32)
k = RANDOM.integers(-9, 9, size=(3, 5), dtype=np.int32)
u = RANDOM.integers(0, 256, size=(3, 5), dtype=np.uint8)
centered = m - m.mean(1, keepdims=True)

# The first opset that can express the term, the term, and its value.
CASES = [
    (7, "m <= 0", m <= 0),
    (7, "k >= 2", k >= 2),
    (7, "floor(m) != 0", np.floor(m) != 0),
    (7, "u * u", u * u),
    (7, "sign(m)", np.sign(m)),
    (7, "rsqrt(abs(m))", 1 / np.sqrt(np.abs(m))),
    (7, "maximum(m, 0.5)", np.maximum(m, 0.5)),
    (7, "clip(m, -0.5, 0.25)", np.clip(m, -0.5, 0.25)),
    (7, "hardswish(m)", m * np.clip(m / 6 + 0.5, 0, 1)),
    (7, "softmax(x, axis = 1)", np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    (
        7,
        "layer_norm(m, tensor(f32[5], 2), axis = 1, epsilon = 0.5)",
        2 * centered / np.sqrt(m.var(1, keepdims=True) + 0.5),
    ),
    (
        7,
        "rms_norm(m, tensor(f32[5], 2), axis = 1, epsilon = 0.5)",
        2 * m / np.sqrt((m * m).mean(1, keepdims=True) + 0.5),
    ),
    (7, "reduce_sum(x, axes = [0, 2])", x.sum((0, 2))),
    (7, "reduce_max(u, axes = [1], keepdims = true)", u.max(1, keepdims=True)),
    (7, "mean(x, axes = [2, 3], keepdims = true)", x.mean((2, 3), keepdims=True)),
    (7, "argmax(m, axis = 1, last = true)", m.argmax(1)),
    (7, "matmul(m, permute_dims(m, axes = [1, 0])) + 1", m @ m.T + 1),
    (7, "conv2d(x, tensor(f32[1, 4, 1, 1], 1)) + 2", x.sum(1, keepdims=True) + 2),
    (7, "max_pool2d(x, pool_size = [1, 2], strides = [1, 2])", x.reshape(2, 4, 4, 3, 2).max(4)),
    (7, "reshape(x, [shape(x)[0], 24, shape(x)[2]])", x.reshape(2, 24, 4)),
    (7, "reshape(x, [shape(x)[2], 3, shape(x)[0] * 8])", x.reshape(4, 3, 16)),
    (7, "reshape(x, [1, *shape(x)])", x[None]),
    (7, "slice(slice(x, 1, shape(x)[0], axis = 0), 5, -1, axis = 3, step = -2)", x[1:, ..., ::-2]),
    (7, "broadcast_to(m, [2, 3, 5])", np.stack([m, m])),
    (7, "pad(m, 2, pads = [1, 0, 0, 2])", np.pad(m, [(1, 0), (0, 2)], constant_values=2)),
    (7, 'pad(m, 0, pads = [1, 0, 0, 2], mode = "reflect")', np.pad(m, [(1, 0), (0, 2)], mode="reflect")),
    (7, "take(tensor(f32[256], range(256)), u)", u.astype(np.float32)),
    (7, 'resize(m, [6, 5], coordinates = "asymmetric", rounding = "floor")', m.repeat(2, 0)),
    (7, "ones_like(m)", np.ones_like(m)),
    (8, "zeros_like(x, dtype = i32)", np.zeros(x.shape, np.int32)),
    (9, "tril(m, 1)", np.tril(m, 1)),
    (9, "triu(k, -1)", np.triu(k, -1)),
    (9, "relu(k)", np.maximum(k, 0)),
    (9, "where(m < 0, k < 0, k > 3)", np.where(m < 0, k < 0, k > 3)),
    (9, "clip(u, 10, 200)", np.clip(u, 10, 200)),
    (10, "mod(k, 4)", k % 4),
    (10, "qnn.dequantize(u, 0.5, tensor(u8[], 7))", (u.astype(np.float32) - 7) / 2),
    (11, "cumsum(k, axis = 1)", k.cumsum(1, dtype=np.int32)),
    (11, "eye(shape(x)[0], shape(x)[2], 1)", np.eye(2, 4, 1, dtype=np.float32)),
    (11, "hamming_window(shape(x)[2], periodic = false)", np.hamming(4).astype(np.float32)),
]


@pytest.mark.parametrize("opset", range(7, 26))
def test_core_ops_export(rewrite_run, tmp_path, opset):
    cases = [(term, value) for since, term, value in CASES if since <= opset]
    outputs = ", ".join(term for term, _ in cases)
    source, output = tmp_path / "in.ir", tmp_path / "out.onnx"
    source.write_text(f"set onnx.opset = {opset}\ngraph main({INPUTS}) {{ return {outputs} }}\n")
    rewrite_run(source, "-o", output)
    onnx.checker.check_model(output, full_check=True)
    results = onnxruntime.InferenceSession(output).run(None, {"x": x, "m": m, "k": k, "u": u})
    for (term, value), result in zip(cases, results, strict=True):
        np.testing.assert_allclose(result, value, rtol=1e-5, atol=1e-6, err_msg=term, strict=True)
