"""The networks that speed.py measures, at full size, each in floats and in 8 bits."""

# The packages of requirements.txt are not among the linters'.
# mypy: disable-error-code="import-not-found"

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
from onnxruntime import quantization
from onnxruntime.tools import onnx_model_utils

TOKENS = 64

Feed = dict[str, Any]


def image_network(architecture: str, floats: Path, quantized: Path) -> Feed:
    """It has seeded weights, and is quantized statically, with a scale for each filter."""
    torch.manual_seed(0)
    module, images = torchvision.models.get_model(architecture), torch.randn(2, 1, 3, 224, 224)
    # With the statistics of a real batch, the activations neither vanish nor explode.
    torch.optim.swa_utils.update_bn([images[:, 0]], module)
    torch.onnx.export(module.eval(), (images[0],), floats, input_names=["image"], dynamo=False)
    feeds = [{"image": image.numpy()} for image in images]

    class Reader:
        get_next = partial(next, iter(feeds), None)

    quantization.quantize_static(
        floats, quantized, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    return feeds[0]


def minilm(floats: Path, quantized: Path) -> Feed:
    """It is pretrained, and is quantized dynamically, as ONNX Runtime recommends for transformers."""
    model = onnx.load(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for name, size in {"batch_size": 1, "sequence_length": TOKENS}.items():
        onnx_model_utils.make_dim_param_fixed(model.graph, name, size)
    # emx-onnx-cgen needs the arithmetic on shapes to be folded.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(floats)
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    quantization.quantize_dynamic(floats, quantized)
    tokens = np.random.default_rng(0).integers(1000, 30000, (1, TOKENS))
    return {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}


# Each writes its two forms, and returns inputs in the model's order.
NETWORKS: dict[str, Callable[[Path, Path], Feed]] = {
    "ResNet-18": partial(image_network, "resnet18"),
    "MobileNetV2": partial(image_network, "mobilenet_v2"),
    "MiniLM": minilm,
}
