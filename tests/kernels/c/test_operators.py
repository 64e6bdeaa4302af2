"""Ops that take more than their index expression to compile well, and ONNX Runtime's own."""

import re

import numpy as np
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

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
        floats(300000), integers(-5, 5, 3, 50, 2).astype(np.int32), floats(100, 100) / 10
    )


def test_weights_of_four_bits_stay_packed(rewrite_run, tmp_path):
    model = parse(
        """(float[3,65] x, int64[2] rows) => (float[] y, float[] z, float[] again, float[] found,
                                             int8[] codes) {
          codes = Cast<to = 3>(q)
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


def test_the_fused_ops_of_a_decoder_and_of_dynamic_quantization(rewrite_run, tmp_path):
    model = parse(
        """(float[2,3,16] x, float[2,2,2,4,8] past, int32[2,7] mask, float[2,1,4,8] cache)
            => (float[] a, float[] present, float[] b, float[] c, float[] keys, float[] d, float[] cell) {
          a, present = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, bias, mask, past)
          q, step, zero = DynamicQuantizeLinear(x)
          b = com.microsoft.QAttention<num_heads = 2>(q, codes, bias, step, scales, , zero)
          token = Slice(x, one, two, one)
          key = Slice(token, one, nine, two)
          c, keys, values = com.microsoft.GroupQueryAttention<
            num_heads = 2, kv_num_heads = 1, local_window_size = 2, softcap = 1.5>(
              token, key, key, cache, cache, last, total)
          d, hidden, cell = com.microsoft.DynamicQuantizeLSTM<hidden_size = 3, direction = "bidirectional">(
            x, inward, recurrent, , , , , , steps, zeros, steps, zeros)
        }""",
        w=floats(16, 48) / 4,
        bias=floats(48),
        codes=integers(-60, 60, 16, 48).astype(np.int8),
        scales=np.abs(floats(1, 48)[0]) / 100,
        one=[1],
        two=[2],
        nine=[9],
        last=np.int32([4, 2]),
        total=np.int32(5),
        inward=integers(-60, 60, 2, 16, 12).astype(np.int8),
        recurrent=integers(-60, 60, 2, 3, 12).astype(np.int8),
        steps=np.abs(floats(2, 12)) / 100,
        zeros=np.zeros((2, 12), np.int8),
    )
    mask = np.int32([[1] * 7, [0, 0] + [1] * 5])
    compiled = Compiled(rewrite_run, tmp_path, model)
    compiled.check(floats(2, 3, 16), floats(2, 2, 2, 4, 8), mask, floats(2, 1, 4, 8))


def test_ops_that_sample_images(rewrite_run, tmp_path):
    model = parse(
        """(float[2,4,5,6] x, float[2,2,3] theta, float[2,24,3,4] offsets, float[2,12,3,4] mask)
            => (float[] a, float[] b, float[] c, float[] d, float[] e) {
          grid = AffineGrid(theta, size)
          a = GridSample<padding_mode = "reflection">(x, grid)
          b = AffineGrid<align_corners = 1>(theta, size)
          c = DeformConv<group = 2, offset_group = 2, strides = [2, 1], dilations = [1, 2],
                         pads = [1, 0, 1, 0]>(x, w, offsets, bias, mask)
          columns = Reshape(mask, flat)
          d = Col2Im<strides = [2, 1], dilations = [1, 2], pads = [1, 0, 1, 0]>(columns, image, block)
          e = GlobalLpPool<p = 3>(x)
        }""",
        opset=20,
        size=[2, 4, 3, 7],
        w=floats(6, 2, 3, 2),
        bias=floats(6),
        flat=[2, 12, 12],
        image=[5, 6],
        block=[3, 2],
    )
    compiled = Compiled(rewrite_run, tmp_path, model)
    compiled.check(floats(2, 4, 5, 6), floats(2, 2, 3), floats(2, 24, 3, 4), floats(2, 12, 3, 4))


def test_the_newest_ops_of_language_models(rewrite_run, tmp_path):
    model = parse(
        """(float[2,2,3,4] q, float[2,1,6,4] cache, int64[2] starts, float[2,4,5] x, int64[2,2] experts)
            => (float[] a, float[] b, float[] c, float[] state, float[] d, float[] e, float[] f) {
          new = ReduceMean(q, one)
          keys = TensorScatter<mode = "circular">(cache, new, starts)
          a = Attention<is_causal = 1>(q, keys, keys, short, , , starts)
          b = Attention<left_window_size = 1, right_window_size = 2>(q, keys, cache)
          c, state = CausalConvWithState<activation = "silu", dilation = 2>(x, taps, bias)
          gated = SwiGLU<alpha = 0.5>(x, c)
          d = GeGLU<approximate = "tanh">(gated, x)
          less = Expm1(x)
          same = Log1p(less)
          e = Gemm<transA = 1>(same, square)
          rows = ReduceMean<keepdims = 0>(x, one)
          f = GroupedMatMul<transB = 1>(rows, stack, experts)
        }""",
        opset=29,
        one=[1],
        short=floats(3, 5),
        taps=floats(4, 1, 3),
        bias=floats(4),
        square=floats(4, 4),
        stack=floats(3, 7, 5),
    )
    inputs = floats(2, 2, 3, 4), floats(2, 1, 6, 4), [5, 2], floats(2, 4, 5), [[2, 0], [1, 1]]
    Compiled(rewrite_run, tmp_path, model).check(*inputs, peer=ReferenceEvaluator)
