"""Every standard op is declared, and the types of those with no meaning are what ONNX Runtime gives."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper

Run = Callable[..., subprocess.CompletedProcess[str]]
DOMAINS = {"": "onnx", "ai.onnx.ml": "ai.onnx.ml"}
# The reader makes a literal of the first. The others take or give maps, which have no type here.
UNDECLARED = {"onnx.Constant", "ai.onnx.ml.CastMap", "ai.onnx.ml.DictVectorizer"}


def test_every_standard_op_is_declared(rewrite_run: Run) -> None:
    declared = set(re.findall(r"^([\w.]+)\(", rewrite_run("list", "ops").stdout, re.MULTILINE))
    schemas = [schema for schema in onnx.defs.get_all_schemas() if schema.domain in DOMAINS]
    assert {f"{DOMAINS[schema.domain]}.{schema.name}" for schema in schemas} - declared == UNDECLARED


FEED = {
    "image": np.ones((1, 2, 4, 4), np.float32),
    "rows": np.ones((3, 2), np.float32),
    "row": np.ones(2, np.float32),
    "labels": np.ones((3, 2), np.int64),
    "factors": np.array([1, 1, 2, 2], np.float32),
}
CONSTANTS = {
    "regions": np.array([[0, 0, 0, 2, 2]] * 3, np.float32),
    "boxes": np.array([[0, 0, 2, 2]] * 3, np.float32),
    "zeros": np.zeros(3, np.int64),
    "places": np.zeros((1, 2, 4, 4), np.int64),
    "sizes": np.array([1, 2, 5, 6]),
    "theta": np.ones((1, 2, 3), np.float32),
    "nibbles": np.ones((5, 16), np.uint8),
    "scales": np.ones((5, 2), np.float32),
}
LINEAR = "coefficients = [1.0, 2.0, 3.0, 4.0], intercepts = [0.0, 0.0]"
VECTORS = 'kernel_type = "LINEAR", kernel_params = [1.0, 0.0, 1.0], rho = [0.0]'
# A node, and how many of the extents of its result `y` are known.
NODES = [
    ("y = Det(image)", 2),
    ("y = GlobalLpPool(image)", 4),
    ("y = Multinomial<sample_size = 5>(rows)", 2),
    ("y = MaxRoiPool<pooled_shape = [2, 5]>(image, regions)", 4),
    ("y = RoiAlign<output_width = 5>(image, boxes, zeros)", 4),
    ("y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 3]>(image, places)", 4),
    ("y = AffineGrid(theta, sizes)", 4),
    ("a, y = MaxPool<kernel_shape = [2, 2]>(image)", 2),
    ("a, b, y = Unique<axis = 0>(rows)", 1),
    ("y = Resize(image, , factors)", 0),
    ("y = Cast<to = 8>(rows)", 2),
    ("y = com.microsoft.GatherBlockQuantized<block_size = 16>(nibbles, labels, scales)", 3),
    ("y = ai.onnx.ml.OneHotEncoder<cats_int64s = [1, 2, 5, 7]>(labels)", 3),
    ('y = ai.onnx.ml.CategoryMapper<cats_int64s = [1], cats_strings = ["a"]>(labels)', 2),
    ("y = ai.onnx.ml.FeatureVectorizer<inputdimensions = [2, 3]>(rows, rows)", 1),
    *(
        (node.replace("(x", f"({x}"), count + (x == "rows") * more)
        for x in ("rows", "row")
        for node, count, more in [
            ("y = ai.onnx.ml.Scaler<offset = [1.0], scale = [2.0]>(x)", 1, 1),
            ('y = ai.onnx.ml.Normalizer<norm = "L1">(x)', 1, 1),
            ("y = ai.onnx.ml.Imputer<imputed_value_floats = [1.0]>(x)", 1, 1),
            ("y = ai.onnx.ml.ArrayFeatureExtractor(x, zeros)", 2, 0),
            (f"y = ai.onnx.ml.LinearRegressor<{LINEAR}, targets = 2>(x)", 2, 0),
            (f"a, y = ai.onnx.ml.LinearClassifier<{LINEAR}, classlabels_ints = [0, 1]>(x)", 2, 0),
            (f"y = ai.onnx.ml.SVMRegressor<{VECTORS}, coefficients = [1.0, 2.0]>(x)", 2, 0),
        ]
    ),
]


def infer(path: Path) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return list(onnxruntime.InferenceSession(path, options).run(None, FEED))


def test_known_extents_are_right(rewrite_run: Run, tmp_path: Path) -> None:
    """The outputs are the first four extents of each node's result, one by one."""
    lines = []
    for n, (node, _) in enumerate(NODES):
        lines.append(re.sub(r"\b([aby])(?=(, \w)* = \w+[.<(])", rf"\g<1>{n}", node))
        lines += [f"s{n}_{k} = Shape<start = {k}, end = {k + 1}>(y{n})" for k in range(4)]
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} main () => () {{ {'  '.join(lines)} }}")
    graph = model.graph
    for name, array in FEED.items():
        code = helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(helper.make_tensor_value_info(name, code, array.shape))
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in CONSTANTS.items())
    names = [node.output[0] for node in graph.node if node.op_type == "Shape"]
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    source, output = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model, source)
    rewrite_run(source, "-o", output)

    wanted = dict(zip(names, infer(source), strict=True))
    assert {name: got.tolist() for name, got in zip(names, infer(output), strict=True)} == {
        name: want.tolist() for name, want in wanted.items()
    }
    literals = {tensor.name for tensor in onnx.load(output).graph.initializer}
    for n, (node, count) in enumerate(NODES):
        assert sum(wanted[name].size for name in literals if name.startswith(f"s{n}_")) == count, node
