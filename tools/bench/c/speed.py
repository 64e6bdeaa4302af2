"""Puts `--target c` beside ONNX Runtime and emx-onnx-cgen, and prints Markdown tables of time and memory.

A time is the least processor time of several runs on one thread, in which the contestants take turns. It
counts only if the result is right: a float network must agree with ONNX Runtime, and a quantized one must be
about as close to its float twin as it is in ONNX Runtime.
"""

import argparse
import importlib.metadata
import logging
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import contestants
import numpy as np
from contestants import LEVELS, Contestant
from networks import NETWORKS, Feed

ROOT = Path(__file__).resolve().parents[3]
ROUNDS = 40
SECONDS = 1.0  # A contestant that has run for this long sits out the remaining rounds.

Row = list[str]


def distance(result: Any, truth: Any) -> float:
    return float(np.linalg.norm(result - truth) / np.linalg.norm(truth))


def race(runs: list[Callable[[], Any]]) -> list[tuple[float, Any]]:
    """The least time of each, and its result."""
    times: list[list[float]] = [[] for _ in runs]
    results: list[Any] = [None] * len(runs)
    for _ in range(ROUNDS):
        for index, run in enumerate(runs):
            if sum(times[index]) < SECONDS:
                start = time.thread_time()
                results[index] = run()
                times[index].append(time.thread_time() - start)
    return list(zip(map(min, times), results, strict=True))


def field(binary: Path, model: Path, feed: Feed) -> list[Contestant]:
    """ONNX Runtime, rewrite-run, and emx-onnx-cgen if it compiles the model."""
    folders = [Path(tempfile.mkdtemp(dir=model.parent)) for _ in range(3)]
    runtime = contestants.onnx_runtime(model, feed, folders[0])
    like = runtime.runs[0]()
    entered = [runtime, contestants.rewrite_run(binary, model, feed, like, folders[1])]
    try:
        return [*entered, contestants.emx_onnx_cgen(model, feed, like, folders[2])]
    except subprocess.CalledProcessError as error:
        print(f"emx-onnx-cgen fails on {model.stem}: {error.output}", file=sys.stderr)
        return entered


def measure(name: str, binary: Path, folder: Path) -> Iterator[tuple[Row, Row]]:
    """The cells of time and of memory, for each form of the network."""
    models = [folder / f"{name}, {form}.onnx" for form in ("float", "8-bit")]
    feed, truth = NETWORKS[name](*models), None
    for model in models:
        entered = field(binary, model, feed)
        (unit, expected), *others = race([run for contestant in entered for run in contestant.runs])
        truth = expected if truth is None else truth
        allowed = 1e-4 + 1.5 * distance(expected, truth)
        ratios = [
            f"{seconds / unit:.{2 if seconds < 10 * unit else 0}f}"
            if distance(result, truth) <= allowed
            else "wrong"
            for seconds, result in others
        ]
        sizes = [f"{each.arena_bytes() / 1e6:.2f} / {each.weight_bytes / 1e6:.1f}" for each in entered]
        yield [model.stem, f"{unit * 1e3:.1f} ms", *ratios], [model.stem, *sizes]


def print_table(header: Row, rows: list[Row]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row + ['fails'] * (len(header) - len(row)))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", action="append", choices=NETWORKS, help="all of them by default")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/rewrite-run")
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")

    versions = [f"{peer} {importlib.metadata.version(peer)}" for peer in ("onnxruntime", "emx-onnx-cgen")]
    print(*versions, contestants.output_of("cc", "--version").splitlines()[0], sep="; ")
    rows: list[tuple[Row, Row]] = []
    for name in arguments.network or NETWORKS:
        with tempfile.TemporaryDirectory() as scratch:
            rows += measure(name, arguments.binary, Path(scratch))
    generators = ["rewrite-run", "emx-onnx-cgen"]
    builds = [f"{generator}, `{level}`" for generator in generators for level in LEVELS]
    print_table(["Time", "ONNX Runtime", *builds], [times for times, _ in rows])
    print_table(["Arena / weights, in MB", "ONNX Runtime", *generators], [sizes for _, sizes in rows])


if __name__ == "__main__":
    main()
