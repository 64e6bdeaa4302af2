"""Ops that take more than their index expression to compile well, and ONNX Runtime's own."""

import re

import numpy as np
from onnx import TensorProto, helper

from peer import Compiled, floats, parse


def integers(low, high, *shape):
    return np.random.default_rng(sum(shape)).integers(low, high, shape)


def test_top_k_and_einsum_finish_at_sizes_where_their_definitions_would_not(rewrite_run, tmp_path):
    model = parse(
        """(float[300000] x, int32[3,50,2] n, float[100,100] m)
            => (float[] a, int64[] i, int32[] b, int64[] j, float[] chain, float[] sums) {
          a, i = TopK(x, many)
          b, j = TopK<axis = 1, largest = 0>(n, all)
          chain = Einsum<equation = "ab,bc,cd,de,ef->fa">(m, m, m, m, m)
          sums = Einsum<equation = "ab,cd,b->c">(m, m, v)
        }""",
        many=[1000],
        all=[50],
        v=floats(100) / 10,
    )
    Compiled(rewrite_run, tmp_path, model).check(
        floats(300000),
        integers(-5, 5, 3, 50, 2).astype(np.int32),
        floats(100, 100) / 10,
    )


def test_weights_of_four_bits_stay_packed(rewrite_run, tmp_path):
    model = parse(
        """(float[3,65] x, int64[2] rows) => (float[] y, float[] z, float[] again, float[] found) {
          w = DequantizeLinear<axis = 0, block_size = 16>(signed, scales)
          y = MatMul(x, w)
          v = DequantizeLinear<axis = 0, block_size = 16>(unsigned, scales, zeros)
          z = MatMul(x, v)
          q = QuantizeLinear<output_dtype = 22>(x, step)
          again = DequantizeLinear(q, step)
          found = com.microsoft.GatherBlockQuantized<gather_axis = 1, quantize_axis = 0, block_size = 16>(
            unsigned, rows, scales, zeros)
        }""",
        scales=floats(5, 129) / 8,
        step=np.float32(0.25),
    )
    for name, element, codes in [
        ("signed", TensorProto.INT4, integers(-8, 8, 65, 129)),
        ("unsigned", TensorProto.UINT4, integers(0, 16, 65, 129)[::-1]),
        ("zeros", TensorProto.UINT4, integers(0, 16, 5, 129)),
    ]:
        model.graph.initializer.append(helper.make_tensor(name, element, codes.shape, codes.ravel()))
    compiled = Compiled(rewrite_run, tmp_path, model)
    compiled.check(floats(3, 65), [128, 3])
    assert int(re.search(r"(\d+) bytes of weights", compiled.summary)[1]) < 2 * 65 * 129


def test_the_fused_ops_of_an_optimized_transformer(rewrite_run, tmp_path):
    model = parse(
        """(int32[2,5] words, int32[2,5] mask, int64[3] rows)
            => (float[] a, float[] b, float[] c, float[] d) {
          x, counts = com.microsoft.EmbedLayerNormalization(
            words, mask, table, table, table, scale, shift, mask)
          y = com.microsoft.Attention<num_heads = 2>(x, w, bias, counts)
          a = com.microsoft.QuickGelu(y)
          b = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, bias, mask)
          c = com.microsoft.MultiHeadAttention<num_heads = 4>(x, x, y, , mask)
          d = com.microsoft.GatherBlockQuantized<block_size = 16>(bytes, rows, scales)
        }""",
        table=floats(9, 8),
        scale=floats(8),
        shift=floats(1, 8)[0],
        w=floats(8, 24) / 3,
        bias=floats(24),
        bytes=integers(0, 256, 7, 16).astype(np.uint8),
        scales=floats(7, 2),
    )
    mask = np.int32([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]])
    Compiled(rewrite_run, tmp_path, model).check(integers(0, 9, 2, 5).astype(np.int32), mask, [6, 0, -2])
