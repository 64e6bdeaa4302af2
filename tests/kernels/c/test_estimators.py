"""The ops of `ai.onnx.ml`, in the forms that scikit-learn's exporter writes and in some that it does not."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from peer import Compiled, floats, parse, refusal, session_for

SAMPLES, FEATURES = 40, 4
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
# Halves, so that samples often equal a threshold.
X = np.round(floats(SAMPLES, FEATURES) * 2) / 2
WITH_GAPS = np.where(floats(FEATURES, SAMPLES).T > 1, np.float32("nan"), X)


def forest(seed, prefix, targets_of, weight, modes=MODES[:1]):
    """The attributes of five trees, of which the first is one leaf. Their nodes' numbers have gaps."""
    random, nodes, entries = np.random.default_rng(seed), [], []

    def grow(tree, number, depth):
        if depth == 0 or (depth < 3 and random.random() < 0.3):
            nodes.append((tree, number, "LEAF", 0, 0.0, 0, 0, 0))
            entries.extend((tree, number, target, weight(random)) for target in targets_of(tree))
            return
        test = (str(random.choice(modes)), int(random.integers(FEATURES)), int(random.integers(-2, 3)) / 2)
        nodes.append(
            (
                tree,
                number,
                *test,
                2 * number + 1,
                2 * number + 2,
                int(len(modes) > 1 and random.random() < 0.5),
            )
        )
        grow(tree, 2 * number + 1, depth - 1)
        grow(tree, 2 * number + 2, depth - 1)

    for tree in range(5):
        grow(tree, 0, 0 if tree == 0 else 5)
    names = "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true"
    columns = {
        f"nodes_{name}": column for name, column in zip(names.split(), zip(*nodes, strict=True), strict=True)
    }
    names = "treeids nodeids ids weights"
    return columns | {
        f"{prefix}_{name}": column
        for name, column in zip(names.split(), zip(*entries, strict=True), strict=True)
    }


def signed(random):
    return random.normal()


def share(random):
    return random.random() / 5


def model_of(nodes):
    """Each is an op and its attributes, and is applied to the one input."""
    model = parse(f"(float[{SAMPLES},{FEATURES}] x) => () {{}}")
    for k, (op, attributes) in enumerate(nodes):
        results = [f"label{k}", f"{op}{k}"][0 if op.endswith("Classifier") else 1 :]
        model.graph.node.append(helper.make_node(op, ["x"], results, domain="ai.onnx.ml", **attributes))
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    return model


def test_tree_ensembles(rewrite_run, tmp_path):
    regressors = [
        forest(0, "target", lambda tree: [0], signed) | {"n_targets": 1, "base_values": [0.5]},
        *(
            forest(1, "target", lambda tree: [[0, 1], [1]][tree % 2], signed, MODES)
            | {"n_targets": 3, "aggregate_function": function}
            for function in ["SUM", "AVERAGE", "MIN", "MAX"]
        ),
    ]
    two, three = {"classlabels_int64s": [-1, 7]}, {"classlabels_int64s": [3, 5, 9]}
    classifiers = [
        forest(2, "class", lambda tree: [0], share) | two,
        forest(3, "class", lambda tree: [0], signed)
        | two
        | {"post_transform": "LOGISTIC", "base_values": [0.1]},
        forest(4, "class", lambda tree: [0], signed) | two,
        forest(5, "class", lambda tree: range(3), share) | three,
        forest(6, "class", lambda tree: [tree % 3], signed)
        | three
        | {"post_transform": "SOFTMAX", "base_values": [0.1, 0.2, 0.3]},
    ]
    nodes = [("TreeEnsembleRegressor", each) for each in regressors]
    nodes += [("TreeEnsembleClassifier", each) for each in classifiers]
    compiled = Compiled(rewrite_run, tmp_path, model_of(nodes))
    compiled.check(X)
    compiled.check(WITH_GAPS)


def linear(rows):
    return {"coefficients": floats(rows * FEATURES).tolist(), "intercepts": floats(rows).tolist()}


def test_linear_models_and_scalers(rewrite_run, tmp_path):
    nodes = [
        ("LinearRegressor", linear(2) | {"targets": 2}),
        ("LinearClassifier", linear(1) | {"classlabels_ints": [4, 2]}),
        *(
            ("LinearClassifier", linear(3) | {"classlabels_ints": [0, 1, 2], "post_transform": kind})
            for kind in ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"]
        ),
        ("Scaler", {"offset": floats(4).tolist(), "scale": floats(1, 4)[0].tolist()}),
        *(("Normalizer", {"norm": norm}) for norm in ["MAX", "L1", "L2"]),
        ("Binarizer", {"threshold": 0.5}),
        ("Imputer", {"imputed_value_floats": floats(4).tolist(), "replaced_value_float": 0.5}),
        ("OneHotEncoder", {"cats_int64s": [1, -1, 0]}),
        ("LabelEncoder", {"keys_floats": [0.5, -1.0], "values_int64s": [7, 8]}),
        ("FeatureVectorizer", {"inputdimensions": [FEATURES]}),
    ]
    Compiled(rewrite_run, tmp_path, model_of(nodes)).check(X * (np.arange(SAMPLES) > 0)[:, None])


def test_an_unknown_category_fails_if_the_encoder_says_so(rewrite_run, tmp_path):
    encoder = ("OneHotEncoder", {"cats_int64s": list(range(5, -6, -1)), "zeros": 0})
    compiled = Compiled(rewrite_run, tmp_path, model_of([encoder]))
    compiled.check(X)
    [status] = re.findall(r"!= 0\) return (\d+);", (compiled.folder / "model.c").read_text())
    compiled.built.run(X + 9, status=int(status))


def test_maps_and_strings_become_numbers_with_a_list_of_labels(rewrite_run, tmp_path):
    labels = ["cat", 'a "dog"', "*/"]
    model = model_of([("LinearClassifier", linear(3) | {"classlabels_strings": labels})])
    model.graph.node.append(
        helper.make_node(
            "ZipMap", ["LinearClassifier0"], ["map"], domain="ai.onnx.ml", classlabels_strings=labels
        )
    )
    scores = helper.make_map_type_proto(
        TensorProto.STRING, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    )
    model.graph.output[1].CopyFrom(helper.make_value_info("map", helper.make_sequence_type_proto(scores)))
    compiled = Compiled(rewrite_run, tmp_path, model)
    names, maps = session_for(model).run(None, {"x": X})
    positions, table = compiled.built.run(X)
    assert [labels[k] for k in positions.view(np.int64)] == list(names)
    np.testing.assert_allclose(table, [row[label] for row in maps for label in labels], atol=1e-5)
    header = (compiled.folder / "model.h").read_text()
    assert all(f'#define MODEL_OUTPUT_{k}_LABELS {{"cat", "a ' in header for k in range(2))


@pytest.mark.parametrize(
    ("name", "value"), [("nodes_truenodeids", 0), ("nodes_falsenodeids", 999), ("nodes_featureids", FEATURES)]
)
def test_a_tree_with_a_cycle_or_a_loose_end_is_refused(rewrite_run, tmp_path, name, value):
    attributes = forest(0, "target", lambda tree: [0], signed) | {"n_targets": 1}
    attributes[name] = [0, value, *attributes[name][2:]]
    message = refusal(rewrite_run, tmp_path, model_of([("TreeEnsembleRegressor", attributes)]))
    assert "cannot express ai.onnx.ml.TreeEnsembleRegressor" in message


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        (
            "TreeEnsembleClassifier",
            forest(0, "class", lambda tree: [1], share) | {"classlabels_int64s": [0, 1]},
        ),
        (
            "SVMClassifier",
            {"classlabels_ints": [0, 1], "kernel_type": "RBF", "vectors_per_class": [1, 1], "rho": [0.0]}
            | {"support_vectors": [0.5] * 2 * FEATURES, "coefficients": [1.0, -1.0]},
        ),
    ],
)
def test_a_classifier_with_no_meaning_is_not_refused_for_its_shape(rewrite_run, tmp_path, op, attributes):
    message = refusal(rewrite_run, tmp_path, model_of([(op, attributes)]))
    assert f"cannot express ai.onnx.ml.{op}" in message and "accepts no form of it" in message
