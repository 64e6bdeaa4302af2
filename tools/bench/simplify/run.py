"""Puts rewrite-run beside onnxsim, onnxslim, onnxscript and ONNX Runtime, and prints Markdown tables.

Every tool reads a file and writes a file. The peers are timed inside this process, with their libraries
loaded; rewrite-run is timed as a whole process. A result counts only if it is valid and computes what the
input does.
"""

# The packages of requirements.txt are not among the linters'.
# mypy: disable-error-code="import-not-found"

import argparse
import contextlib
import importlib.metadata
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
import onnx.inliner
import onnxruntime
import onnxscript.optimizer
import onnxsim
import onnxslim

ROOT = Path(__file__).resolve().parents[3]
LEVELS = onnxruntime.GraphOptimizationLevel
INFERENCE_ROUNDS = 40

Tool = Callable[[Path, Path], object]
Feed = dict[str, Any]


@dataclass
class Outcome:
    nodes: int
    seconds: float
    inference: float = 1.0  # As a multiple of the input's.


def session(path: Path, level: object, save_to: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.log_severity_level = 4
    if save_to:
        options.optimized_model_filepath = str(save_to)
    else:
        options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def run_onnxscript(source: Path, output: Path) -> None:
    onnx.save(onnxscript.optimizer.optimize(onnx.load(source)), output)


def tools(binary: Path) -> dict[str, Tool]:
    return {
        "rewrite-run": lambda source, output: subprocess.run([binary, source, "-o", output], check=True),
        "onnxsim": lambda source, output: onnx.save(onnxsim.simplify(str(source))[0], output),
        "onnxslim": lambda source, output: onnxslim.slim(str(source), str(output)),
        "onnxscript": run_onnxscript,
        "onnxruntime": lambda source, output: session(source, LEVELS.ORT_ENABLE_BASIC, output),
    }


def count_nodes(graph: onnx.GraphProto) -> int:
    bodies = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, bodies))


def nodes_in(path: Path) -> int:
    return count_nodes(onnx.inliner.inline_local_functions(onnx.load(path)).graph)


def seconds_of(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    action()
    return clock() - start


def attempt(tool: Tool, source: Path, output: Path, feed: Feed, repeats: int) -> Outcome | str:
    """What the tool achieves, or a word for how it fails."""
    failure = "crash"
    try:
        seconds = min(seconds_of(partial(tool, source, output)) for _ in range(repeats))
        failure = "invalid"
        onnx.checker.check_model(output, full_check=True)
        results = [session(path, LEVELS.ORT_DISABLE_ALL).run(None, feed) for path in (output, source)]
        failure = "wrong"
        for actual, expected in zip(*results, strict=True):
            np.testing.assert_allclose(
                actual, expected, rtol=0, atol=1e-4 * np.abs(expected).max(), strict=True
            )
    except Exception as error:  # The peers fail in many ways, and each failure is a result.
        print(f"{output.name}: {failure}: {str(error)[:200]}", file=sys.stderr)
        return failure
    return Outcome(nodes_in(output), seconds)


def relative_inference(paths: list[Path], feed: Feed) -> list[float]:
    """Each model's processor time over the first's, fully optimized, on one thread and taking turns."""
    runs = [partial(session(path, LEVELS.ORT_ENABLE_ALL).run, None, feed) for path in paths]
    rounds = [[seconds_of(run, time.thread_time) for run in runs] for _ in range(INFERENCE_ROUNDS)]
    return [statistics.median(times[k] / times[0] for times in rounds) for k in range(len(paths))]


def measure(name: str, folder: Path, binary: Path, repeats: int) -> dict[str, Outcome | str]:
    source, inputs = folder / f"{name}.onnx", folder / f"{name}.npz"
    if not inputs.exists():
        networks.make(name, source, inputs)
    feed = dict(np.load(inputs))
    outcomes = {
        label: attempt(tool, source, folder / f"{name}.{label}.onnx", feed, repeats)
        for label, tool in tools(binary).items()
    }
    good = {label: outcome for label, outcome in outcomes.items() if isinstance(outcome, Outcome)}
    ratios = relative_inference([source, *(folder / f"{name}.{label}.onnx" for label in good)], feed)
    for outcome, ratio in zip(good.values(), ratios[1:], strict=True):
        outcome.inference = ratio
    return {"input": Outcome(nodes_in(source), 0), **outcomes}


def print_table(
    title: str, rows: dict[str, dict[str, Outcome | str]], columns: list[str], cell: Callable[[Outcome], str]
) -> None:
    print(f"\n{title}\n\n| Model | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in rows.items():
        cells = [outcome if isinstance(outcome := row[column], str) else cell(outcome) for column in columns]
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME_PART", help="choose models; by default all")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/rewrite-run")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/bench/simplify", help="keeps the models")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs of each tool, of which the quickest counts"
    )
    arguments = parser.parse_args()
    names = [name for name in networks.NAMES if any(part in name for part in arguments.names or [""])]
    if not names:
        parser.error(f"no such model; there are {', '.join(networks.NAMES)}")

    arguments.folder.mkdir(parents=True, exist_ok=True)
    with contextlib.redirect_stdout(sys.stderr):  # The peers and exporters print reports of their own.
        rows = {name: measure(name, arguments.folder, arguments.binary, arguments.repeats) for name in names}
    labels = list(tools(arguments.binary))
    print(", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in labels[1:]))
    print_table("Nodes", rows, ["input", *labels], lambda outcome: str(outcome.nodes))
    print_table("Milliseconds to optimize", rows, labels, lambda outcome: f"{outcome.seconds * 1000:.0f}")
    print_table("Inference time over the input's", rows, labels, lambda outcome: f"{outcome.inference:.2f}")


if __name__ == "__main__":
    main()
