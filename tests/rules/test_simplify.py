"""Simplified random graphs are valid, no larger, and compute what ONNX Runtime makes of the originals."""

import numpy as np
import onnx
import onnxruntime
import pytest

from random_graphs import random_model


def infer(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


@pytest.mark.parametrize("seed", range(150))
def test_a_random_graph_keeps_its_results(rewrite_run, tmp_path, seed):
    before, feed = random_model(seed)
    onnx.save(before, tmp_path / "in.onnx")
    rewrite_run(tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    after = onnx.load(tmp_path / "out.onnx")

    onnx.checker.check_model(after, full_check=True)
    assert len(after.graph.node) <= len(before.graph.node)
    for actual, expected in zip(infer(after, feed), infer(before, feed), strict=True):
        tolerance = 1e-4 * max(1, np.abs(expected).max())
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("operands", ["inner, nothing", "nothing, inner"])
def test_a_concatenation_with_an_empty_operand_comes_to_rest(rewrite_run, tmp_path, operands):
    (tmp_path / "in.ir").write_text(f"""
        graph main(x: f32[2], y: f32[3], nothing: f32[0]) {{
          inner = concat(x, y, axis = 0)
          return concat({operands}, axis = 0)
        }}""")
    summary = rewrite_run("in.ir", "-o", "out.onnx", cwd=tmp_path).stderr
    assert "nodes: 2 -> 1" in summary
    assert "every phase saturated" in summary
