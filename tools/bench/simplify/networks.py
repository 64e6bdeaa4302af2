"""The benchmark's models: narrow copies of well-known networks with seeded weights, and two pretrained ones.

A name ends in the exporter, `ts` for TorchScript or `dy` for Dynamo, and the opset. The exporters' own
optimizers are off, so that every tool starts from the same raw graph.
"""

# The packages of requirements.txt are not among the linters'.
# mypy: disable-error-code="import-not-found"

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import timm
import torch
import torchvision.models as vision
import transformers

VOCABULARY = 256
BATCH, LENGTH = 2, 32


@dataclass(frozen=True)
class Network:
    module: Any
    inputs: dict[str, Any]
    dynamic: bool = False  # Whether the first two axes of each input are.


def image_network(module: Any, size: int = 64) -> Network:
    return Network(module, {"image": torch.randn(1, 3, size, size)})


def tokens() -> dict[str, Any]:
    mask = torch.ones(BATCH, LENGTH, dtype=torch.int64)
    mask[-1, -5:] = 0
    return {"input_ids": torch.randint(VOCABULARY, (BATCH, LENGTH)), "attention_mask": mask}


def text_network(inner: Any, **options: object) -> Network:
    class FirstOutput(torch.nn.Module):  # type: ignore[misc,unused-ignore]
        def __init__(self) -> None:
            super().__init__()
            self.inner = inner

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.inner(input_ids=input_ids, attention_mask=attention_mask, **options)[0]

    return Network(FirstOutput(), tokens(), dynamic=True)


def transformer(kind: str, **sizes: object) -> Any:
    return transformers.AutoConfig.for_model(kind, vocab_size=VOCABULARY, **sizes)


def bert() -> Network:
    config = transformer("bert", hidden_size=64, num_attention_heads=4, intermediate_size=256)
    return text_network(transformers.AutoModel.from_config(config))


def gpt2() -> Network:
    config = transformer("gpt2", n_embd=64, n_head=4, n_positions=128, bos_token_id=0, eos_token_id=0)
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    return text_network(model, use_cache=False)


def llama() -> Network:
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformer("llama", hidden_size=64, intermediate_size=176, num_hidden_layers=6, **heads)
    return text_network(transformers.AutoModel.from_config(config), use_cache=False)


def t5() -> Network:
    config = transformer("t5", d_model=64, d_kv=16, d_ff=256, num_heads=4, num_layers=6)
    return text_network(transformers.T5EncoderModel(config))


def swin() -> Network:
    return image_network(vision.SwinTransformer([4, 4], 24, [2, 2, 4], [2, 4, 8], [4, 4], num_classes=10))


def vit() -> Network:
    return image_network(vision.VisionTransformer(64, 8, 8, 4, 64, 256, num_classes=10))


def convnext() -> Network:
    stages = [(16, 32, 2), (32, 64, 2), (64, 128, 6), (128, None, 2)]
    blocks = [vision.convnext.CNBlockConfig(*stage) for stage in stages]
    return image_network(vision.ConvNeXt(blocks, layer_scale=0.3, num_classes=10))


ARCHITECTURES: dict[str, Callable[[], Network]] = {
    "bert": bert,
    "convnext": convnext,
    "gpt2": gpt2,
    "llama": llama,
    "mobilenetv3": lambda: image_network(vision.mobilenet_v3_small(num_classes=10)),
    "regnet": lambda: image_network(vision.regnet_y_400mf(num_classes=10)),
    "shufflenet": lambda: image_network(vision.shufflenet_v2_x0_5(num_classes=10)),
    "swin": swin,
    "t5": t5,
    "vit": vit,
}
NAMES = [
    "bert_ts14",
    "convnext_ts17",
    "gpt2_ts17",
    "llama_dy18",
    "mobilenetv3_ts13",
    "regnet_dy18",
    "shufflenet_ts13",
    "swin_dy20",
    "swin_ts17",
    "t5_ts17",
    "vit_dy20",
    "minilm",
    "resnet18_ts17",
]


def unsettle(network: Network) -> None:
    """Fresh biases are 0 and fresh scales 1, which an optimizer could simply drop."""
    for parameter in network.module.parameters():
        parameter.data += torch.randn_like(parameter) * (0.1 if parameter.dim() == 1 else 0.02)
    for layer in network.module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_mean = torch.randn(layer.num_features) * 0.1
            layer.running_var = torch.rand(layer.num_features) + 0.5


def export(network: Network, exporter: str, opset: int, path: Path) -> None:
    axes = {name: {0: "batch", 1: "length"} for name in network.inputs} if network.dynamic else None
    options: dict[str, Any] = (
        {"dynamo": True, "optimize": False, "external_data": False, "dynamic_shapes": axes}
        if exporter == "dy"
        else {"dynamo": False, "do_constant_folding": False, "dynamic_axes": axes}
    )
    arguments = tuple(network.inputs.values())
    options |= {"input_names": list(network.inputs), "opset_version": opset, "verbose": False}
    torch.onnx.export(network.module.eval(), arguments, path, **options)


def make(name: str, model: Path, feed: Path) -> None:
    """Writes the model and its inputs."""
    torch.manual_seed(0)
    if name == "minilm":
        shutil.copyfile(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), model)
        inputs = tokens() | {"token_type_ids": torch.zeros(BATCH, LENGTH, dtype=torch.int64)}
    else:
        architecture, form = name.split("_")
        if architecture == "resnet18":
            network = image_network(timm.create_model("resnet18.a1_in1k", pretrained=True), 224)
        else:
            network = ARCHITECTURES[architecture]()
            unsettle(network)
        export(network, form[:2], int(form[2:]), model)
        inputs = network.inputs
    np.savez(feed, **{key: tensor.numpy() for key, tensor in inputs.items()})
