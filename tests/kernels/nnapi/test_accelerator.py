"""The example accelerator runs a real network, and its page in the docs quotes it as it is."""

import json
import re
from pathlib import Path

import onnx

from test_partitions import assert_close, infer, random_feed

ROOT = Path(__file__).resolve().parents[3]
RULES = ROOT / "rules/examples/npu.rules"


def test_one_file_is_an_accelerator(rewrite_run, tmp_path):
    source = ROOT / "tests/data/mobilenetv3.onnx"
    flags = ["--rules", RULES, "--target", "npu", "--report", tmp_path / "npu.json"]
    summary = rewrite_run(source, "-o", tmp_path / "npu.onnx", *flags).stderr
    assert "the window is too wide" in summary

    before, after = onnx.load(source), onnx.load(tmp_path / "npu.onnx")
    feed, name = random_feed(before), before.graph.output[0].name
    assert_close(infer(after, feed)[name], infer(before, feed)[name], 1e-4)

    plans = json.loads((tmp_path / "npu.json").read_text())["partitions"]
    assert len(plans) == sum(node.domain == "npu.partition" for node in after.graph.node)
    first = plans[0]["operations"][0]
    assert (first["op"], first["attributes"]["strides"]) == ("npu.conv", [2, 2])
    assert plans[0]["operands"][first["inputs"][0]] == {
        "type": "f32",
        "shape": [1, 3, 64, 64],
        "name": "input",
    }


def test_a_plan_keeps_the_largest_unsigned_number(rewrite_run, tmp_path):
    (tmp_path / "all.rules").write_text("target all { accept add on npu }")
    graph = "graph main(x: u64[1]) { return x + astype(tensor(i64[1], -1), dtype = u64) }"
    (tmp_path / "model.ir").write_text(graph)
    flags = ["--rules", "all.rules", "--target", "all", "--report", "plan.json"]
    rewrite_run("model.ir", "-o", "out.ir", *flags, cwd=tmp_path)
    [plan] = json.loads((tmp_path / "plan.json").read_text())["partitions"]
    assert [operand["value"] for operand in plan["operands"] if "value" in operand] == [[2**64 - 1]]


def test_the_docs_quote_the_example():
    excerpts = re.findall(
        r"```rules excerpt\n(.*?)```", (ROOT / "docs/accelerators.md").read_text(), re.DOTALL
    )
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in RULES.read_text()] == []
