"""Folding from the command line, where C++ would trap or leave the result undefined."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

LEAST = np.iinfo(np.int64).min


# The evaluator has one way for a few elements and another for many.
@pytest.fixture(params=[1, 300])
def fold(request, rewrite_run, tmp_path):
    """Repeats the last operand, and gives the start of the folded result, or None if the node is left."""

    def run(node, *operands):
        text = f'<ir_version: 8, opset_import: ["": 17]> g () => (y) {{ y = {node} }}'
        model = onnx.parser.parse_model(text)
        *others, last = operands
        for name, value in zip("ab", [*others, np.tile(last, request.param)], strict=False):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "in.onnx")
        rewrite_run(tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
        graph = onnx.load(tmp_path / "out.onnx").graph
        return None if graph.node else numpy_helper.to_array(graph.initializer[0])[: len(last)].tolist()

    return run


@pytest.mark.parametrize(
    ("node", "operands", "expected"),
    [
        ("Div(a, b)", [np.int32(7), np.int32([1, 0])], None),
        ("Mod(a, b)", [np.uint8(7), np.uint8([0])], None),
        ("Mod<fmod = 1>(a, b)", [np.int64(7), np.int64([0])], None),
        ("Div(a, b)", [np.int32(-(2**31)), np.int32([-1])], [-(2**31)]),
        ("Div(a, b)", [np.int64(LEAST), np.int64([-1])], [LEAST]),
        ("Mod(a, b)", [np.int64(LEAST), np.int64([-1])], [0]),
        ("Mod<fmod = 1>(a, b)", [np.int64(LEAST), np.int64([-1])], [0]),
        ("Abs(a)", [np.int64([LEAST])], [LEAST]),
        ("Gather(a, b)", [np.float32([5, 6]), np.int64([-2, 1])], [5, 6]),
        ("Gather(a, b)", [np.float32([5, 6]), np.int64([2])], None),
        ("Gather(a, b)", [np.float32([5, 6]), np.int64([LEAST])], None),
        ("Gather(a, b)", [np.float32([]), np.int64([0])], None),
        ("Gather(a, b)", [np.float32([5, 6]), np.int64([])], []),
        ("GatherElements(a, b)", [np.float32([5, 6]), np.int64([-3])], None),
        ('BitShift<direction = "LEFT">(a, b)', [np.uint64(1), np.uint64([63, 64, 2**63])], [2**63, 0, 0]),
        ('BitShift<direction = "RIGHT">(a, b)', [np.uint8(128), np.uint8([7, 8, 255])], [1, 0, 0]),
        ("Cast<to = 6>(a)", [np.float32([np.nan, 1e30, -np.inf])], [0, 2**31 - 1, -(2**31)]),
        ("Cast<to = 13>(a)", [np.float64([np.nan, 1e300, -1])], [0, 2**64 - 1, 0]),
    ],
)
def test_an_edge_folds_to_a_defined_value_or_is_left(fold, node, operands, expected):
    assert fold(node, *operands) == expected
