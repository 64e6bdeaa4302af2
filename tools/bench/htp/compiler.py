"""Asks Qualcomm's compiler for the HTP what it takes of a model, and runs the result on its x86 emulator.

It needs the wheel `onnxruntime-qnn`, which has a licence of its own, and uses only ONNX Runtime's public API.
"""

# The packages of requirements.txt are not among the linters'.
# mypy: disable-error-code="import-not-found"

import multiprocessing
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import onnxruntime_qnn

PROVIDER = "QNNExecutionProvider"
SNAPDRAGON_8_GEN_3 = "57"

Feed = dict[str, Any]


@dataclass
class Answer:
    partitions: int = 0
    on_cpu: Counter[str] = field(default_factory=Counter)  # By op type.
    outputs: list[Any] = field(default_factory=list)  # Empty without a feed.
    failure: str = ""  # Why the session could not be made or run.


def ask_here(model: Path, feed: Feed | None, log_level: int = 4) -> Answer:
    """At the `log_level` 0, the provider prints a reason for each node that it rejects."""
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(log_level)
    onnxruntime.register_execution_provider_library(PROVIDER, onnxruntime_qnn.get_library_path())
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch) / "compiled.onnx"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = log_level
        options.add_session_config_entry("ep.context_enable", "1")
        options.add_session_config_entry("ep.context_embed_mode", "1")
        options.add_session_config_entry("ep.context_file_path", str(compiled))
        options.add_provider_for_devices(
            [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER],
            {
                "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
                "soc_model": SNAPDRAGON_8_GEN_3,
                "offload_graph_io_quantization": "0",
            },
        )
        try:
            session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
            outputs = [] if feed is None else session.run(None, feed)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            return Answer(failure=str(error))
        # Nothing is written if the provider takes no node.
        nodes = onnx.load(compiled if compiled.exists() else model).graph.node
    ops = Counter(node.op_type for node in nodes)
    return Answer(ops.pop("EPContext", 0), ops, outputs)


def ask(model: Path, feed: Feed | None = None) -> Answer:
    """Asks in a process of its own, as the compiler aborts on some graphs."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(ask_here, model, feed).result()
        except BrokenProcessPool:
            return Answer(failure="the compiler aborted")
