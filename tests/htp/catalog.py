"""Small models that cover ONNX's ops over types, ranks and attributes, by what should become of them."""

import zlib

import numpy as np

from layer import Const, Layer


def real(*shape, low=-2.0, high=2.0, dtype=np.float32):
    random = np.random.default_rng(zlib.crc32(repr((shape, low, high)).encode()))
    return random.uniform(low, high, shape).astype(dtype)


def whole(*shape, low=-9, high=9, dtype=np.int64):
    return np.floor(real(*shape, low=low, high=high + 1)).astype(dtype)


def truths(*shape, low=-2.0):
    return real(*shape, low=low) > 0


def weights(*shape):
    return Const(real(*shape, low=-1.0, high=1.0))


def exactly(value, dtype=np.float32):
    return Const(np.array(value, dtype), is_quantized=False)


ROWS, IMAGE, DEEP = real(2, 5, 8), real(1, 4, 6, 7), real(2, 2, 3, 2, 2, 3)
POSITIVE, UNIT = real(2, 5, 8, low=0.5, high=4.0), real(2, 5, 8, low=-0.9, high=0.9)
VOLUME = real(2, 2, 3, 2, 3, low=0.5, high=4.0)
INTEGERS = {"i32": np.int32, "i64": np.int64}


def unary(ops, x, opset=21):
    return {op: Layer(f"y = {op}(x)", opset, x=x) for op in ops.split()}


def resize(attributes, **operands):
    last = "scales" if "scales" in operands else ", sizes"
    return Layer(f"y = Resize<{attributes}>(x, , {last})", x=IMAGE, **operands)


def pad(mode, x=IMAGE):
    return Layer(f'y = Pad<mode = "{mode}">(x, pads)', x=x, pads=[0, 0, 1, 2, 0, 0, 2, 1])


# These run on the HTP in floats, and with all their floats quantized.
LAYERS = {
    **unary("Abs Atan Celu Cos Elu Erf Exp Gelu HardSigmoid HardSwish LeakyRelu LogSoftmax Mish Neg", ROWS),
    **unary("Relu Selu Sigmoid Sin Softmax Softplus Softsign Tanh Sinh Cosh", ROWS),
    **unary("Log Reciprocal Sqrt", POSITIVE),
    **unary("GlobalAveragePool GlobalMaxPool Flatten", IMAGE),
    **{op: Layer(f"y = {op}(a, b)", a=ROWS, b=POSITIVE) for op in ["Add", "Sub", "Mul", "Div", "Max", "Min"]},
    **{
        op: Layer(f"y = {op}(x, axes)", x=ROWS, axes=[1])
        for op in ["ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"]
    },
    "Clip": Layer("y = Clip(x, low, high)", x=ROWS, low=exactly(-1), high=exactly(0.5)),
    "PRelu": Layer("y = PRelu(x, slope)", x=IMAGE, slope=weights(4, 1, 1)),
    "Conv": Layer("y = Conv<pads = [1, 1, 1, 1]>(x, w, b)", x=IMAGE, w=weights(8, 4, 3, 3), b=weights(8)),
    "Conv depthwise": Layer("y = Conv<group = 4, dilations = [2, 2]>(x, w)", x=IMAGE, w=weights(4, 1, 3, 3)),
    "Conv 1d": Layer("y = Conv<strides = [2]>(x, w)", x=ROWS, w=weights(4, 5, 3)),
    "ConvTranspose": Layer("y = ConvTranspose<strides = [2, 2]>(x, w)", x=IMAGE, w=weights(4, 3, 2, 2)),
    "MatMul": Layer("y = MatMul(x, w)", x=ROWS, w=weights(8, 6)),
    "MatMul of activations": Layer("y = MatMul(a, b)", a=ROWS, b=real(2, 8, 3)),
    "Gemm": Layer("y = Gemm<transB = 1>(x, w, b)", x=real(3, 8), w=weights(6, 8), b=weights(6)),
    "MaxPool": Layer("y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x)", x=IMAGE),
    "AveragePool": Layer("y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)", x=IMAGE),
    "AveragePool with ceil_mode": Layer(
        "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x)", x=IMAGE
    ),
    "LayerNormalization": Layer("y = LayerNormalization(x, g, b)", x=ROWS, g=weights(8), b=weights(8)),
    "GroupNormalization": Layer(
        "y = GroupNormalization<num_groups = 2>(x, g, b)", x=IMAGE, g=weights(4), b=weights(4)
    ),
    "LRN": Layer("y = LRN<size = 3>(x)", x=IMAGE),
    "CumSum": Layer("y = CumSum(x, axis)", x=ROWS, axis=1),
    "two equal constants": Layer(
        "s = Add(x, a); y = Mul(s, b)", x=ROWS, a=Const(np.float32(3)), b=Const(np.float32(0.5))
    ),
    "Cast of gathered booleans": Layer(
        "b = Cast<to = 9>(x); g = Gather(b, i); y = Cast<to = 1>(g)", x=np.maximum(np.round(ROWS), 0), i=0
    ),
    "Concat": Layer("y = Concat<axis = 1>(a, b)", a=ROWS, b=POSITIVE),
    "Split": Layer("y0, y1 = Split<axis = 1>(x, sizes)", x=ROWS, sizes=[2, 3]),
    "Slice": Layer("y = Slice(x, a, b, axes, steps)", x=ROWS, a=[6], b=[0], axes=[2], steps=[-2]),
    "Transpose": Layer("a = Abs(x); y = Transpose<perm = [0, 2, 3, 1]>(a)", x=IMAGE),
    "Transpose of rank 6": Layer(
        "d = Reshape(x, deep); t = Transpose<perm = [0, 3, 1, 5, 2, 4]>(d); y = Reshape(t, flat)",
        x=DEEP.reshape(12, 12),
        deep=list(DEEP.shape),
        flat=[6, 24],
    ),
    "Expand": Layer("y = Expand(x, shape)", x=real(2, 1, 8), shape=[2, 3, 8]),
    "Tile": Layer("y = Tile(x, repeats)", x=ROWS, repeats=[1, 2, 2]),
    "DepthToSpace": Layer('y = DepthToSpace<blocksize = 2, mode = "CRD">(x)', x=IMAGE),
    **{f"Pad {mode}": pad(mode) for mode in ["constant", "reflect", "edge", "wrap"]},
    "Resize nearest": resize('mode = "nearest"', sizes=[1, 4, 12, 14]),
    "Resize nearest by a fraction": resize('mode = "nearest"', sizes=[1, 4, 9, 5]),
    "Resize linear": resize('mode = "linear"', sizes=[1, 4, 9, 14]),
    "Resize linear by a scale": resize('mode = "linear"', scales=exactly([1, 1, 1.7, 1.3])),
    "Resize with antialias": resize('mode = "linear", antialias = 1', sizes=[1, 4, 3, 4]),
    "Gather": Layer("y = Gather<axis = 1>(x, i)", x=ROWS, i=whole(2, 3, low=-5, high=4)),
    "GatherElements": Layer("y = GatherElements<axis = 1>(x, i)", x=ROWS, i=whole(2, 3, 8, low=-5, high=4)),
    "GatherND with a batch": Layer(
        "y = GatherND<batch_dims = 1>(x, i)", x=ROWS, i=whole(2, 3, 1, low=-5, high=4)
    ),
    "Gelu of rank 5": Layer("y = Gelu(x)", x=VOLUME),
    "Reshape from rank 5": Layer("y = Reshape(x, flat)", x=VOLUME, flat=[12, 6]),
    "MatMul of rank 5": Layer("y = MatMul(x, w)", x=VOLUME, w=weights(3, 4)),
    "MatMul of activations of rank 5": Layer("y = MatMul(a, b)", a=VOLUME, b=real(2, 2, 3, 3, 2)),
    "Einsum": Layer('y = Einsum<equation = "bik,bjk->bij">(a, b)', a=ROWS, b=POSITIVE),
}

# These run on the HTP as they are typed here.
UNQUANTIZED = {
    **unary("Ceil Floor Round Sign IsNaN IsInf Shrink ThresholdedRelu Hardmax LpNormalization", ROWS),
    **unary("Tan Asin Acos", UNIT),
    **unary("MeanVarianceNormalization", IMAGE),
    **unary("Swish", ROWS, opset=24),
    **{
        op: Layer(f"y = {op}(x, axes)", x=POSITIVE, axes=[1])
        for op in ["ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd", "ReduceSumSquare"]
    },
    **{
        op: Layer(f"y = {op}(a, b)", a=POSITIVE, b=ROWS)
        for op in ["Pow", "Sum", "Mean", "Equal", "Less", "GreaterOrEqual"]
    },
    **{
        f"{op} of {name}": Layer(
            f"y = {op}(a, b)", a=whole(3, 8, dtype=dtype), b=whole(8, low=-4, high=3, dtype=dtype) * 2 + 1
        )
        for op in ["Add", "Mul", "Div", "Mod", "Max", "Equal", "Less"]
        for name, dtype in INTEGERS.items()
    },
    **{
        f"{op} of {name}": Layer(f"y = {op}(x)", x=whole(3, 8, dtype=dtype))
        for op in ["Abs", "Neg", "Sign", "Transpose", "ReduceSum", "ReduceMax", "ArgMax"]
        for name, dtype in INTEGERS.items()
    },
    **{op: Layer(f"y = {op}(a, b)", a=truths(3, 8), b=truths(8)) for op in ["And", "Or", "Xor"]},
    "Equal of bool": Layer("y = Equal(a, b)", a=truths(3, 8), b=truths(8)),
    **{
        f"Cast from {np.dtype(source)} to {np.dtype(target)}": Layer(
            f"y = Cast<to = {code}>(x)", x=whole(3, 8, low=0).astype(source)
        )
        for source in [np.float32, np.float16, np.int64, np.uint8, np.bool]
        for code, target in {1: np.float32, 2: np.uint8, 6: np.int32, 7: np.int64, 9: np.bool}.items()
        if source != target
    },
    "Where": Layer("y = Where(c, a, b)", c=truths(5, 1), a=ROWS, b=POSITIVE),
    "Where of i64": Layer("y = Where(c, a, b)", c=truths(3, 8), a=whole(3, 8), b=whole(8)),
    "Clip with computed bounds": Layer("y = Clip(x, a, b)", x=ROWS, a=np.float32(-1), b=np.float32(1)),
    "Clip of i64 on one side": Layer("y = Clip(x, low)", x=whole(3, 8), low=0),
    "Add of f16": Layer("y = Add(a, b)", a=ROWS.astype(np.float16), b=POSITIVE.astype(np.float16)),
    "Softmax of rank 6": Layer(
        "d = Reshape(x, deep); s = Softmax<axis = 2>(d); y = Reshape(s, flat)",
        x=DEEP.reshape(12, 12),
        deep=list(DEEP.shape),
        flat=[6, 24],
    ),
    "ArgMax of the last": Layer("y = ArgMax<axis = 1, select_last_index = 1>(x)", x=np.round(ROWS)),
    "ArgMin of rank 5": Layer("y = ArgMin<axis = 2, keepdims = 0>(x)", x=DEEP[0]),
    **{
        f"{op} of rank 5": Layer(f"y = {op}(x)", x=VOLUME)
        for op in ["GlobalMaxPool", "LogSoftmax", "ReduceMax", "Sign", "Sqrt"]
    },
    "InstanceNormalization of rank 5": Layer("y = InstanceNormalization(x, g, g)", x=VOLUME, g=weights(2)),
    "Resize of rank 5": Layer('y = Resize<mode = "linear">(x, , , s)', x=VOLUME, s=[2, 2, 6, 4, 6]),
    "Resize that keeps an extent": resize('mode = "nearest"', scales=exactly([1, 1, 1.15, 1.5])),
    "Pad edge that crops": Layer('y = Pad<mode = "edge">(x, p)', x=IMAGE, p=[0, 0, 1, -1, 0, 0, 2, 1]),
    "Asin and Acos at their ends": Layer("y0 = Asin(x); y1 = Acos(x)", x=np.array([-1, 0, 1], np.float32)),
    "Min with the largest i64": Layer("m = Min(x, top); y = Abs(m)", x=whole(3, 8), top=2**63 - 1),
    "TopK": Layer("y0, y1 = TopK(x, k)", x=ROWS, k=[3]),
    "CumSum reversed": Layer("y = CumSum<reverse = 1, exclusive = 1>(x, axis)", x=ROWS, axis=1),
    "CumSum of i64": Layer("y = CumSum(x, axis)", x=whole(3, 8), axis=1),
    "Trilu": Layer("y = Trilu(x)", x=ROWS),
    "OneHot": Layer("y = OneHot(i, depth, v)", i=whole(2, 3, low=0, high=4), depth=5, v=exactly([0, 1])),
    "Gemm that scales": Layer("y = Gemm<alpha = 0.5>(x, w, c)", x=real(3, 8), w=weights(8, 6), c=real(3, 6)),
    "MatMul of a vector": Layer("y = MatMul(x, w)", x=ROWS, w=weights(8)),
    "Einsum of three": Layer(
        'y = Einsum<equation = "bik,kj,bj->bi">(a, b, c)', a=ROWS, b=real(8, 3), c=real(2, 3)
    ),
    "Conv 3d": Layer("y = Conv(x, w)", x=real(1, 2, 4, 4, 4), w=weights(3, 2, 2, 2, 2)),
    "LpPool": Layer("y = LpPool<kernel_shape = [2, 2]>(x)", x=IMAGE),
    "Resize cubic": resize('mode = "cubic"', sizes=[1, 4, 12, 14]),
    "SpaceToDepth": Layer("y = SpaceToDepth<blocksize = 2>(x)", x=real(1, 2, 4, 6)),
    "GridSample": Layer("y = GridSample(x, grid)", x=IMAGE, grid=real(1, 3, 3, 2, low=-1.0, high=1.0)),
    "BatchNormalization": Layer(
        "y = BatchNormalization(x, g, b, b, v)", x=IMAGE, g=weights(4), b=weights(4), v=exactly([1, 2, 3, 4])
    ),
    "InstanceNormalization": Layer("y = InstanceNormalization(x, g, g)", x=IMAGE, g=weights(4)),
    "LayerNormalization of two axes": Layer(
        "y = LayerNormalization<axis = 1>(x, g)", x=ROWS, g=weights(5, 8)
    ),
    "RMSNormalization": Layer("y = RMSNormalization(x, g)", 23, x=ROWS, g=weights(8)),
    "positions before a norm": Layer(
        "s = Add(x, p); y = LayerNormalization(s, g, g)", x=ROWS, p=weights(1, 5, 8), g=weights(8)
    ),
    "Attention": Layer("y = Attention<is_causal = 1>(x, x, x)", 23, x=real(1, 2, 5, 8)),
    "LSTM": Layer("y = LSTM<hidden_size = 4>(x, w, r)", x=ROWS, w=weights(1, 16, 8), r=weights(1, 16, 4)),
    "GRU": Layer("y = GRU<hidden_size = 4>(x, w, r)", x=ROWS, w=weights(1, 12, 8), r=weights(1, 12, 4)),
    "RNN": Layer("y = RNN<hidden_size = 4>(x, w, r)", x=ROWS, w=weights(1, 4, 8), r=weights(1, 4, 4)),
    "Pad of i64": pad("constant", whole(1, 2, 3, 4)),
    "Gather by i32": Layer("y = Gather(x, i)", x=real(5, 8), i=whole(6, low=-5, high=4, dtype=np.int32)),
    "Gather of i64": Layer("y = Gather(x, i)", x=whole(5, 8), i=whole(6, low=-5, high=4)),
    "Gather from a table of i64": Layer("y = Gather(x, i)", x=Const(whole(5, 8)), i=whole(6, low=0, high=4)),
    "GatherND": Layer("y = GatherND(x, i)", x=ROWS, i=whole(3, 2, low=-2, high=1)),
    "GatherND of bool": Layer("y = GatherND(x, i)", x=truths(2, 5), i=whole(3, 2, low=0, high=1)),
    "ScatterND": Layer("y = ScatterND(x, i, u)", x=real(5, 8), i=np.array([[3], [-1]]), u=real(2, 8)),
    "ScatterElements": Layer(
        "y = ScatterElements<axis = 1>(x, i, u)", x=real(2, 8), i=np.array([[3], [-1]]), u=real(2, 1)
    ),
    "Transpose of u8": Layer("y = Transpose(x)", x=whole(3, 8, low=0, high=255, dtype=np.uint8)),
    "Concat with an empty part": Layer("y = Concat<axis = 1>(a, b)", a=real(2, 0, 8), b=ROWS),
    **{
        f"mask by {name}": Layer(
            f"{nodes}; y = Softmax(s)",
            x=ROWS,
            seen=np.arange(8) < 5,
            one=exactly(1),
            zero=exactly(0),
            low=exactly(low),
            fixed=exactly([0] * 5 + [low] * 3),
        )
        for name, low, nodes in [
            ("a constant", -np.inf, "s = Add(x, fixed)"),
            ("a product", -3.4e38, "k = Cast<to = 1>(seen); h = Sub(one, k); m = Mul(h, low); s = Add(x, m)"),
            ("a choice", -3.4e38, "m = Where(seen, zero, low); s = Add(x, m)"),
            ("filling", -np.inf, "s = Where(seen, x, low)"),
            ("a sum", -3.4e38, "m = Where(seen, zero, low); t = Add(m, fixed); s = Add(x, t)"),
        ]
    },
}

# These stay on the CPU, for a reason that holds this text.
REFUSED = {
    "Acosh": (Layer("y = Acosh(x)", x=POSITIVE + 1), "does not have this op"),
    "MaxPool with dilations": (
        Layer("y = MaxPool<kernel_shape = [2, 2], dilations = [2, 2]>(x)", x=IMAGE),
        "dilations",
    ),
    "ConvTranspose with dilations": (
        Layer("y = ConvTranspose<dilations = [2, 2]>(x, w)", x=IMAGE, w=weights(4, 3, 2, 2)),
        "dilations",
    ),
    "Det": (Layer("y = Det(x)", x=real(3, 3)), "does not have this op"),
    "BitwiseAnd": (Layer("y = BitwiseAnd(a, b)", a=whole(3, 8), b=whole(8)), "does not have this op"),
    "Add of f64": (Layer("y = Add(a, b)", a=real(8, dtype=np.float64), b=np.float64(1)), "element type"),
    "Relu of rank 6": (Layer("y = Relu(x)", x=DEEP), "above rank 5"),
    "MaxPool with indices": (Layer("y0, y1 = MaxPool<kernel_shape = [2, 2]>(x)", x=IMAGE), "indices"),
    "ScatterND by the largest": (
        Layer('y = ScatterND<reduction = "max">(x, i, u)', x=real(5, 8), i=np.array([[3]]), u=real(1, 8)),
        "this reduction",
    ),
}

# Each of these changes under its option, and then holds so many nodes of an op.
SURGERIES = {
    "htp.matmul_as_conv": (
        Layer(
            "h = MatMul(x, w); r = Reshape(h, rows); y = Gemm<transB = 1>(r, v, b)",
            x=ROWS,
            w=weights(8, 6),
            rows=[10, 6],
            v=weights(4, 6),
            b=weights(4),
        ),
        {"Conv": 2, "MatMul": 0, "Gemm": 0},
    ),
    "htp.single_heads": (
        Layer(
            "s = MatMul(q, k); d = Div(s, n); m = Add(d, mask); p = Softmax(m); y = MatMul(p, v)",
            q=real(1, 3, 5, 8),
            k=real(1, 3, 8, 5),
            v=real(1, 3, 5, 4),
            n=Const(np.float32(3)),
            mask=real(1, 1, 1, 5),
        ),
        {"Softmax": 3, "MatMul": 6},
    ),
}
