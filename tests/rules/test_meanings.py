"""The rarer ops of ONNX, and those of ONNX Runtime, fold to the values that ONNX Runtime computes."""

import itertools
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

Run = Callable[..., subprocess.CompletedProcess[str]]
RANDOM = np.random.default_rng(1)
MICROSOFT = "com.microsoft"
U4, I4 = (helper.tensor_dtype_to_np_dtype(code) for code in (TensorProto.UINT4, TensorProto.INT4))


@dataclass
class Case:
    op: str
    operands: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    results: int = 1
    domain: str = ""


def floats(*shape: int) -> np.ndarray:
    return RANDOM.normal(size=shape).astype(np.float32)


def scales(*shape: int) -> np.ndarray:
    return np.asarray(RANDOM.uniform(0.05, 0.2, size=shape), np.float32)


def codes(*shape: int, dtype: Any = np.uint8) -> np.ndarray:
    low, high = {U4: (0, 16), I4: (-8, 8), np.dtype(np.int8): (-60, 60)}.get(np.dtype(dtype), (0, 256))
    return np.asarray(RANDOM.integers(low, high, size=shape)).astype(dtype)


def quantized(*shape: int, dtype: Any = np.uint8) -> list[np.ndarray]:
    return [codes(*shape, dtype=dtype), scales(), codes(dtype=dtype)]


def einsum() -> Iterator[Case]:
    sizes = dict(zip("bhijk", (2, 3, 4, 5, 6), strict=True))
    for equation in (
        *(
            "bij->jb",
            "bij,jk->bik",
            "bhik,bhjk->bhij",
            "bihk,bjhk->bhij",
            "bijk,jkh->bih",
            "bk,hjk->jbh",
            "k,k->",
        ),
        *(
            "bik,k->ib",
            "k,bkj->bj",
            "i,j->ji",
            "bi,ib->ib",
            "bij,hk->bh",
            "ii->i",
            "ij,jk,kb->ib",
            "hk,bjk->bhj",
        ),
    ):
        terms = equation.split("->")[0].split(",")
        yield Case("Einsum", [floats(*(sizes[s] for s in term)) for term in terms], {"equation": equation})
    yield Case("Einsum", [floats(2, 1, 3, 4), floats(1, 5, 4, 2)], {"equation": "...ij,...jk->...ik"})


def top_k() -> Iterator[Case]:
    for axis, largest, dtype in itertools.product((0, 1, -1), (0, 1), (np.float32, np.int64)):
        ties = RANDOM.integers(0, 4, size=(4, 5, 6)).astype(dtype)
        yield Case("TopK", [ties, np.array([3])], {"axis": axis, "largest": largest}, results=2)


def grid_sample() -> Iterator[Case]:
    for mode, padding, corners in itertools.product(
        ("nearest", "linear", "cubic"), ("zeros", "border", "reflection"), (0, 1)
    ):
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        ties = RANDOM.integers(-12, 13, size=(2, 5, 6, 2)).astype(np.float32) / 4
        yield Case("GridSample", [floats(2, 2, 4, 5), floats(2, 3, 6, 2) * 2], attributes)
        yield Case("GridSample", [floats(2, 1, 4, 5), ties], attributes)
        if mode != "cubic":
            yield Case("GridSample", [floats(1, 2, 3, 4, 2), floats(1, 2, 3, 2, 3)], attributes)


def fourier() -> Iterator[Case]:
    for (parts, inverse, onesided), length, axis in itertools.product(
        ((1, 0, 0), (2, 0, 0), (1, 0, 1), (1, 1, 0), (2, 1, 0)), (None, 4, 7, 12), (None, 1)
    ):
        optional = [None if n is None else np.array(n) for n in (length, axis)]
        yield Case("DFT", [floats(2, 5, 8, parts), *optional], {"inverse": inverse, "onesided": onesided})
    for length in (None, np.array(8), np.array(9)):
        yield Case("DFT", [floats(2, 5, 2), length], {"inverse": 1, "onesided": 1})
    for (parts, onesided), size in itertools.product(((1, 0), (1, 1), (2, 0)), (8, 5)):
        for window, length in ((floats(size), None), (None, np.array(size))):
            yield Case("STFT", [floats(2, 21, parts), np.array(3), window, length], {"onesided": onesided})


def scan() -> Iterator[Case]:
    body = onnx.parser.parse_graph("""body (float[3] s, float[3] a, float[3] b) => (float[3] t, float[3] y) {
        p = Mul(s, a)  t = Add(p, b)  y = Tanh(t) }""")
    for axis, backwards, forwards in itertools.product((0, 1, -1), (0, 1), (0, 1)):
        attributes = {
            "body": body,
            "num_scan_inputs": 2,
            "scan_input_axes": [0, -1],
            "scan_output_axes": [axis],
        }
        attributes |= {"scan_input_directions": [0, backwards], "scan_output_directions": [forwards]}
        yield Case("Scan", [floats(3), floats(5, 3), floats(3, 5)], attributes, results=2)


def blocks() -> Iterator[Case]:
    for dtype, (attributes, shape) in itertools.product(
        (np.uint8, np.int8, U4, I4),
        (
            ({"axis": 0, "block_size": 2}, (3, 7)),
            ({"axis": -1, "block_size": 4}, (5, 2)),
            ({}, (7,)),
            ({}, ()),
        ),
    ):
        scale, zero = scales(*shape), codes(*shape, dtype=dtype)
        yield Case("DequantizeLinear", [codes(5, 7, dtype=dtype), scale, zero], attributes)
        yield Case("DequantizeLinear", [codes(5, 7, dtype=dtype), scale], attributes)
        yield Case("QuantizeLinear", [floats(5, 7), scale, zero], attributes)
        if "block_size" not in attributes:
            yield Case("DequantizeLinear", [codes(5, 7, dtype=dtype), scale, zero], domain=MICROSOFT)
            yield Case("QuantizeLinear", [floats(5, 7), scale, zero], domain=MICROSOFT)


def fused_products() -> Iterator[Case]:
    activations = {"Relu": [], "Tanh": [], "Sigmoid": [], "LeakyRelu": [0.1], "HardSigmoid": [0.3, 0.4]}
    for name, parameters in (activations | {"Clip": [-1.0, 0.5], "HardSwish": []}).items():
        attributes = {"activation": name, "pads": [1, 0, 1, 0], "activation_params": parameters or None}
        for rest in ([], [floats(3), floats(1, 3, 4, 3)]):
            yield Case(
                "FusedConv", [floats(1, 2, 4, 4), floats(3, 2, 3, 2), *rest], attributes, domain=MICROSOFT
            )
    activations |= {
        "Softplus": [],
        "Softsign": [],
        "Elu": [0.7],
        "ThresholdedRelu": [0.3],
        "ScaledTanh": [2.0, 0.3],
    }
    yield Case(
        "FusedGemm",
        [floats(2, 3), floats(3, 4)],
        {"activation": "Selu", "activation_alpha": 1.2, "activation_gamma": 0.8},
        domain=MICROSOFT,
    )
    for name, parameters in activations.items():
        attributes = {"activation": name, "transB": 1, "alpha": 0.5}
        attributes |= dict(zip(("activation_alpha", "activation_beta"), parameters, strict=False))
        yield Case("FusedGemm", [floats(2, 3), floats(4, 3), floats(4)], attributes, domain=MICROSOFT)
    for choices in itertools.product((0, 1), repeat=4):
        attributes = dict(zip(("transA", "transB", "transBatchA", "transBatchB"), choices, strict=True))
        yield Case("FusedMatMul", [floats(3, 3, 3, 3), floats(3, 3, 3, 3)], attributes, domain=MICROSOFT)
    for left, right in (((2, 3, 4), (5, 3)), ((3, 4), (2, 5, 3)), ((2, 1, 3, 4), (6, 5, 3))):
        yield Case(
            "FusedMatMul", [floats(*left), floats(*right)], {"transA": 1, "transB": 1}, domain=MICROSOFT
        )
    yield Case("FusedMatMul", [floats(2, 4, 3), floats(3)], {"alpha": 0.5}, domain=MICROSOFT)


def quantized_products() -> Iterator[Case]:
    for bits, rows in itertools.product((2, 4, 8), (48, 40)):
        attributes = {"K": rows, "N": 5, "bits": bits, "block_size": 16}
        operands = [floats(2, 3, rows), codes(5, 3, 2 * bits), scales(5, 3) / 2**bits]
        zeros = [None, codes(5, -(-3 * bits // 8)), *([floats(5, 3)] if bits == 4 else [])]
        for zero in zeros:
            yield Case("MatMulNBits", [*operands, zero, None, floats(5)], attributes, domain=MICROSOFT)
    for shape in ((), (4,)):
        weights, scale, zero = codes(6, 4), scales(*shape), codes(*shape)
        operands = [codes(2, 3, 6), weights, scales() / 100, scale, codes(), zero, floats(4)]
        yield Case("MatMulIntegerToFloat", operands, domain=MICROSOFT)
        yield Case("DynamicQuantizeMatMul", [floats(3, 6), weights, scale, zero, floats(4)], domain=MICROSOFT)


def linear_codes() -> Iterator[Case]:
    for dtype in (np.uint8, np.int8):
        x, other = quantized(2, 4, 5, 6, dtype=dtype), quantized(2, 4, 5, 6, dtype=dtype)
        result = [scales(), codes(dtype=dtype)]
        yield Case("QLinearConcat", [*result, *x, *other], {"axis": -2}, domain=MICROSOFT)
        yield Case("QLinearWhere", [floats(5, 6) > 0, *x, *other, *result], domain=MICROSOFT)
        for opset, axis in itertools.product((11, 13), (1, -1)):
            probabilities = [np.float32(1 / 256), dtype(np.iinfo(dtype).min)]
            yield Case(
                "QLinearSoftmax", [*x, *probabilities], {"opset": opset, "axis": axis}, domain=MICROSOFT
            )
        for last in (0, 1):
            for more in ({}, {"ceil_mode": 1}, {"count_include_pad": 1}):
                window = {
                    "kernel_shape": [3, 2],
                    "strides": [2, 2],
                    "pads": [1, 0, 1, 0],
                    "channels_last": last,
                }
                yield Case("QLinearAveragePool", [*x, *result], window | more, domain=MICROSOFT)
            operands = [*x, *quantized(3, 6 if last else 4, 2, 2, dtype=dtype), np.float32(4), result[1]]
            yield Case("QLinearConv", operands, {"channels_last": last}, domain=MICROSOFT)


def build(cases: list[Case], constant: bool) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """Each result comes with its shape. Unless all are constant, the first operand of a case is an input."""
    nodes, initializers, inputs, outputs, feed = [], [], [], [], {}
    for n, case in enumerate(cases):
        names = ["" if operand is None else f"x{n}_{k}" for k, operand in enumerate(case.operands)]
        for name, operand in zip(names, case.operands, strict=True):
            if not name:
                continue
            tensor = numpy_helper.from_array(np.asarray(operand), name)
            if constant or name != names[0] or operand.dtype in (U4, I4):
                initializers.append(tensor)
            else:
                inputs.append(helper.make_tensor_value_info(name, tensor.data_type, tensor.dims))
                feed[name] = np.asarray(operand)
        while not names[-1]:
            names.pop()
        results = [f"y{n}_{k}" for k in range(case.results)]
        nodes.append(helper.make_node(case.op, names, results, domain=case.domain, **case.attributes))
        if case.op == "QuantizeLinear":  # ONNX Runtime cannot hand out codes of 4 bits.
            attributes = case.attributes
            nodes.append(
                helper.make_node("DequantizeLinear", [results[0], *names[1:]], [f"z{n}"], **attributes)
            )
            results = [f"z{n}"]
        for name in results:
            nodes.append(helper.make_node("Shape", [name], [f"{name}_shape"]))
            outputs += [helper.make_empty_tensor_value_info(each) for each in (name, f"{name}_shape")]
    opsets = [helper.make_opsetid("", 22), helper.make_opsetid(MICROSOFT, 1)]
    graph = helper.make_graph(nodes, "main", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed


def infer(path: Path, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return list(onnxruntime.InferenceSession(path, options).run(None, feed))


FAMILIES = [
    einsum,
    top_k,
    grid_sample,
    fourier,
    scan,
    blocks,
    fused_products,
    quantized_products,
    linear_codes,
]
CASES = {family.__name__: list(family()) for family in FAMILIES}


@pytest.mark.parametrize("constant", [True, False], ids=["folded", "kept"])
@pytest.mark.parametrize("family", CASES)
def test_agrees_with_onnx_runtime(rewrite_run: Run, tmp_path: Path, family: str, constant: bool) -> None:
    cases = CASES[family]
    model, feed = build(cases, constant)
    source, output = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model, source)
    rewrite_run(
        source,
        "-o",
        output,
        "--set",
        "fold.growth_limit=1000000",
        "--set",
        f"fold.qnn={str(constant).lower()}",
    )
    wrong = []
    for value, got, want in zip(model.graph.output, infer(output, feed), infer(source, feed), strict=True):
        tolerance = 1 if want.dtype.itemsize == 1 else 2e-4
        if (got.shape, got.dtype) != (want.shape, want.dtype) or not np.allclose(got, want, 1e-4, tolerance):
            case = cases[int(value.name[1:].split("_")[0])]
            wrong.append((value.name, case.op, case.attributes))
    assert not wrong
    left = {node.op_type for node in onnx.load(output).graph.node} - {"Identity"}
    if constant:
        assert not left
    elif family != "einsum":
        assert left == {case.op for case in cases}
