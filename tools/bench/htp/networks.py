"""Saves pretrained networks in a folder, each as NAME.onnx with an input NAME.npz.

The inputs are small and random, so that the compiler is quick. They are fit to count partitions, but not to
judge accuracy.
"""

# The packages of requirements.txt are not among the linters'.
# mypy: disable-error-code="import-not-found"

import argparse
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import timm
import torch
import transformers

TOKENS, FRAMES, PIXELS = 16, 64, 64


class Outputs(torch.nn.Module):  # type: ignore[misc]
    """A model of `transformers` with positional inputs, and only some of its outputs."""

    def __init__(self, model: Any, inputs: list[str], outputs: list[str], **fixed: Any) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs, self.fixed = model, inputs, outputs, fixed

    def forward(self, *values: Any) -> Any:
        result = self.model(**dict(zip(self.inputs, values, strict=True)), **self.fixed)
        return tuple(result[name] for name in self.outputs)


def export(model: Any, feed: dict[str, Any], path: Path) -> None:
    torch.onnx.export(
        model.eval(), tuple(feed.values()), path, input_names=list(feed), opset_version=17, dynamo=False
    )
    np.savez(path.with_suffix(".npz"), **{name: value.numpy() for name, value in feed.items()})


def minilm(path: Path) -> None:
    source = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    path.write_bytes(Path(source).read_bytes())
    np.savez(
        path.with_suffix(".npz"),
        input_ids=torch.randint(1000, 30000, (1, TOKENS)).numpy(),
        attention_mask=(np.arange(TOKENS) < TOKENS - 4).astype(np.int64)[None],
        token_type_ids=np.zeros((1, TOKENS), np.int64),
    )


def resnet18(path: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    export(model, {"image": torch.randn(1, 3, PIXELS, PIXELS)}, path)


def whisper_tiny(path: Path) -> None:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny")
    # The encoder takes two frames for each position that it has.
    positions = model.encoder.embed_positions.weight[: FRAMES // 2]
    model.encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    model.config.max_source_positions = len(positions)
    feed = {
        "input_features": torch.randn(1, 80, FRAMES),
        "decoder_input_ids": torch.randint(50000, (1, TOKENS)),
        "decoder_attention_mask": torch.ones(1, TOKENS, dtype=torch.int64),
    }
    export(Outputs(model, list(feed), ["last_hidden_state"], use_cache=False), feed, path)


def detr(path: Path) -> None:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    mask = torch.ones(1, PIXELS, PIXELS, dtype=torch.int64)
    feed = {"pixel_values": torch.randn(1, 3, PIXELS, PIXELS), "pixel_mask": mask}
    export(Outputs(model, list(feed), ["logits", "pred_boxes"]), feed, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for save in (minilm, resnet18, whisper_tiny, detr):
        path = folder / f"{save.__name__}.onnx"
        if not path.with_suffix(".npz").exists():
            torch.manual_seed(0)
            save(path)


if __name__ == "__main__":
    main()
