"""Counts NNAPI partitions: ours, those of ONNX Runtime's usability checker, and those of TVM.

usage: .venv/bin/pip install apache-tvm==0.27.0.post1 && .venv/bin/python tools/bench/nnapi/run.py MODEL...

Each cell is partitions/host nodes. A symbolic extent is set to 16, or to 1 on the first axis. The peers get
the model after ONNX Runtime's basic optimizations, which fold batch normalizations and shape arithmetic.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime.tools.mobile_helpers.usability_checker import check_nnapi_partitions
from tvm import relax
from tvm.relax.backend.contrib.nnapi import partition_for_nnapi
from tvm.relax.frontend.onnx import from_onnx


def with_static_shapes(path: Path) -> onnx.ModelProto:
    model = onnx.load(path)
    for value in model.graph.input:
        for axis, extent in enumerate(value.type.tensor_type.shape.dim):
            if not extent.HasField("dim_value"):
                extent.dim_value = 16 if axis else 1
    del model.graph.value_info[:]
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def optimized(model: onnx.ModelProto) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options.optimized_model_filepath = file.name
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return onnx.shape_inference.infer_shapes(onnx.load(file.name), data_prop=True)


def ours(model: onnx.ModelProto, binary: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        onnx.save(model, source)
        subprocess.run([binary, source, "-o", output, "--target", "nnapi"], check=True, capture_output=True)
        nodes = onnx.load(output).graph.node
    partitions = sum(node.domain == "nnapi.partition" for node in nodes)
    return f"{partitions}/{len(nodes) - partitions}"


def onnx_runtime(model: onnx.ModelProto) -> str:
    found = check_nnapi_partitions(model, require_fixed_input_sizes=True)
    return f"{found.num_partitions}/{found.num_nodes - found.num_supported_nodes}"


def tvm(model: onnx.ModelProto) -> str:
    try:
        module = from_onnx(model)
        for step in (relax.transform.DecomposeOpsForInference(), relax.transform.FoldConstant()):
            module = step(module)
        module = partition_for_nnapi(relax.transform.DeadCodeElimination()(module))
    except Exception:  # It has no one error for a model that it cannot take.
        return "fails"
    values = [binding.value for block in module["main"].body.blocks for binding in block.bindings]
    calls = [value for value in values if isinstance(value, relax.Call)]
    partitions = sum(isinstance(call.op, relax.GlobalVar) for call in calls)
    return f"{partitions}/{len(calls) - partitions}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--binary", default="build/rewrite-run")
    arguments = parser.parse_args()
    print("| Model | rewrite-run | ONNX Runtime | TVM |\n|---|---|---|---|")
    for path in arguments.models:
        model = with_static_shapes(path)
        folded = optimized(model)
        print(
            f"| {path} | {ours(model, arguments.binary)} | {onnx_runtime(folded)} | {tvm(folded)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
