"""Runs `--target htp` on a model."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import onnx
import pytest


@dataclass
class Rewritten:
    path: Path
    model: onnx.ModelProto
    summary: str

    @property
    def ops(self):
        return Counter(node.op_type for node in self.model.graph.node)

    @property
    def on_cpu(self):
        """The nodes that the summary predicts for the CPU, by op type."""
        counts = Counter()
        for count, op in re.findall(
            r"^  (\d+) [\w.]+\.(\w+)", self.summary.partition("on the host:")[2], re.M
        ):
            counts[op] += int(count)
        return counts


@pytest.fixture
def for_htp(rewrite_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Qualcomm's compiler may leave files in the working folder.

    def run(model, *flags):
        onnx.save(model, "in.onnx")
        summary = rewrite_run("in.onnx", "out.onnx", "--target", "htp", *flags).stderr
        return Rewritten(tmp_path / "out.onnx", onnx.load("out.onnx"), summary)

    return run
