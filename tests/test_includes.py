"""Includes run only downward through the layers that docs/architecture.md lists."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    "tools/rewrite-run",
    "tools/python",
    "tools/api",
    "kernels/hvx",
    "kernels/c",
    "kernels/reference",
    "kernels/loops",
    "dsl",
    "engine/verify",
    "engine/pipeline",
    "engine/extract",
    "engine/saturate",
    "engine/onnx",
    "engine/semantics",
    "engine/egraph",
    "engine/ir",
    "engine/support",
]
# These lie lower, and yet are none of the layer's business.
UNSEEN = {"engine/semantics": "engine/egraph", "engine/onnx": "engine/egraph"}


def layer_of(path):
    found = [layer for layer in LAYERS if path.startswith(layer + "/")]
    assert found, f"{path} is in no layer"
    return found[0]


def test_includes_run_downward():
    sources = [
        path for top in ("engine", "dsl", "kernels", "tools") for path in (ROOT / top).rglob("*.[ch]pp")
    ]
    assert len(sources) > 100
    wrong = []
    for source in sources:
        name = source.relative_to(ROOT).as_posix()
        own = layer_of(name)
        for included in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
            other = layer_of(included)
            if LAYERS.index(other) < LAYERS.index(own) or UNSEEN.get(own) == other:
                wrong.append(f"{name} includes {included}")
    assert not wrong
