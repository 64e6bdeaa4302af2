"""Quantizes two pretrained networks, runs them under qemu, and compares the answers with ONNX Runtime's.

A quantized network amplifies one changed rounding. So that a difference can be judged, ONNX Runtime with its
optimizer on is measured in the same way, and so is the network before it was quantized.
"""

# The packages of requirements.txt are not among the linters'.
# mypy: disable-error-code="import-not-found"

import argparse
import logging
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from running import ROOT, Array, build, emulate, generate, session
from tokenizers import Tokenizer

CLASSIFIER, ENCODER = "timm/resnet18.a1_in1k", "Xenova/all-MiniLM-L6-v2"
TOKENS = 32
PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "coffee", "rocket", "clock")
# Each sentence means much the same as its neighbour.
SENTENCES = (
    "The train to the airport leaves every twenty minutes from the second platform.",
    "There is a rail service to the airport three times an hour.",
    "Knead the dough until it is smooth, and let it rise in a warm place.",
    "Bread needs to be worked well and then left to prove.",
    "The compiler reports an error when a variable is used before it is declared.",
    "Using an undeclared name makes the build fail.",
    "Heavy rain is expected along the coast on Sunday afternoon.",
    "The weekend will end with downpours by the sea.",
)
CALIBRATION = (
    "A violin has four strings, which are tuned in fifths.",
    "Interest rates rose again, and fewer people bought houses than in the year before.",
    "How do I reset my password?",
    "The goalkeeper saved two penalties, and the home team went through to the final after extra time.",
)

Feed = dict[str, Array]


@dataclass
class Network:
    calibration: list[Feed]
    samples: list[Feed]
    vector: Callable[[Array, Feed], Array]  # What the application makes of an output.
    answers: Callable[[Array], Array]  # From the unit vectors of all samples.
    kept_in_floats: list[str]  # Nodes.


def export_resnet18(path: Path, _: Path) -> None:
    import timm  # These take seconds to load, and a model is exported once.
    import torch

    module = timm.create_model(f"hf_hub:{CLASSIFIER}", pretrained=True).eval()
    torch.onnx.export(
        module, (torch.zeros(1, 3, 224, 224),), path, input_names=["x"], opset_version=17, dynamo=False
    )


def resnet18(_: Path) -> Network:
    """An answer is a photograph's top class. The calibration sees the photographs mirrored."""
    from PIL import Image, ImageOps
    from skimage import data

    def pixels(name: str) -> Array:
        image = ImageOps.fit(Image.fromarray(getattr(data, name)()).convert("RGB"), (224, 224))
        normalized = (np.asarray(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return np.asarray(normalized.transpose(2, 0, 1)[None], np.float32)

    images = list(map(pixels, PHOTOGRAPHS))
    return Network(
        calibration=[{"x": image[..., ::-1].copy()} for image in images],
        samples=[{"x": image} for image in images],
        vector=lambda logits, _: logits[0] - logits.mean(),
        answers=lambda vectors: vectors.argmax(1),
        kept_in_floats=[],
    )


def export_minilm(path: Path, binary: Path) -> None:
    """At opset 17 each norm is one node, so the quantizer leaves its variance alone."""
    source = hf_hub_download(ENCODER, "onnx/model.onnx")
    sizes = ["--dim", "batch_size=1", "--dim", f"sequence_length={TOKENS}"]
    subprocess.run([binary, source, "-o", path, "--opset", "17", *sizes], check=True, capture_output=True)


def masking_nodes(model: Path) -> list[str]:
    """The mask and the masked scores reach -10^38, so 8 bits would leave nothing of the scores."""
    nodes, masked, names = onnx.load(model).graph.node, {"attention_mask"}, []
    for node in nodes:
        if masked.intersection(node.input):
            names.append(node.name)
            masked.update(node.output if node.op_type != "Softmax" else [])
    return names


def minilm(model: Path) -> Network:
    """An answer is the sentence whose embedding is nearest to a sentence's own."""
    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.enable_padding(length=TOKENS)

    def feed(sentence: str) -> Feed:
        tokens = tokenizer.encode(sentence)
        rows = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        return {name: np.array([row], np.int64) for name, row in rows.items()}

    return Network(
        calibration=list(map(feed, CALIBRATION)),
        samples=list(map(feed, SENTENCES)),
        vector=lambda states, given: given["attention_mask"][0] @ states[0],
        answers=lambda vectors: (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(1),
        kept_in_floats=masking_nodes(model),
    )


NETWORKS = {"resnet18": (export_resnet18, resnet18), "minilm": (export_minilm, minilm)}
ACTIVATIONS = {"u8": quantization.QuantType.QUInt8, "u16": quantization.QuantType.QUInt16}
MODELS = ("resnet18_u8", "minilm_u8", "minilm_u16")


class Reader:
    """Hands the quantizer its inputs."""

    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantize(network: Network, activations: str, source: Path, quantized: Path) -> None:
    quantization.quantize_static(
        source,
        quantized,
        Reader(network.calibration),
        activation_type=ACTIVATIONS[activations],
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
        nodes_to_exclude=network.kept_in_floats,
        extra_options={"UseQDQContribOps": activations == "u16"},  # ONNX has 16 bits from opset 21.
    )


def unit_vectors(network: Network, outputs: list[Array]) -> Array:
    vectors = np.array(list(map(network.vector, outputs, network.samples)))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def agreement(network: Network, outputs: list[Array], expected: list[Array]) -> str:
    vectors, wanted = unit_vectors(network, outputs), unit_vectors(network, expected)
    same = np.count_nonzero(network.answers(vectors) == network.answers(wanted))
    return f"{same} of {len(vectors)} | {(vectors * wanted).sum(1).min():.4f}"


def measure(name: str, binary: Path, folder: Path) -> None:
    family, activations = name.split("_")
    export, describe = NETWORKS[family]
    source, quantized = folder / f"{family}.onnx", folder / f"{name}.onnx"
    if not source.exists():
        export(source, binary)
    network = describe(source)
    if not quantized.exists():
        quantize(network, activations, source, quantized)

    def infer(runtime: Any) -> list[Array]:
        return [runtime.run(None, feed)[0] for feed in network.samples]

    expected = infer(session(quantized))
    summary = generate(binary, quantized, folder / name)
    program = build(folder / name)
    outputs, packets = zip(
        *(emulate(program, feed.values(), expected[0]) for feed in network.samples), strict=True
    )
    print(
        f"\n{name}: at most {max(packets)} packets",
        *re.findall(r".*(?:arena|estimated).*", summary),
        sep="\n",
    )
    print("\n| Beside ONNX Runtime, unoptimized | Same answer | Least cosine |\n|---|--:|--:|")
    for label, results in {
        "rewrite-run on HVX": list(outputs),
        "ONNX Runtime, optimized": infer(session(quantized, is_optimized=True)),
        "The f32 network": infer(session(source)),
    }.items():
        print(f"| {label} | {agreement(network, results, expected)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/rewrite-run")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/bench/hexagon", help="keeps the models")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.WARNING)  # The quantizer gives advice.
    for name in arguments.models:
        measure(name, arguments.binary, arguments.folder.resolve())


if __name__ == "__main__":
    main()
