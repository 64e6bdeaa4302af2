"""Float and quantized layers as C, against ONNX Runtime: on this processor, on AArch64, and as plain C11.

The layers are independent outputs of one model, so each is judged alone and each toolchain builds once.
"""

import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from built import STRICT

HERE = Path(__file__).parent
ZIG = [sys.executable, "-m", "ziglang"]
U8, I8, U16, I16 = np.uint8, np.int8, np.uint16, np.int16


class Model:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.graph = onnx.GraphProto(name="layers")
        self.feed: dict[str, Any] = {}

    def draw(self, element: Any, *shape: int) -> Any:
        if element == np.float32:
            return self.random.standard_normal(shape, element)
        return self.random.integers(np.iinfo(element).min, np.iinfo(element).max, shape, element, True)

    def zero(self, element: Any) -> Any:
        return np.array(np.iinfo(element).min + np.iinfo(element).max // 2 + self.random.integers(9), element)

    def input(self, element: Any, *shape: int) -> str:
        name = f"x{len(self.feed)}"
        self.feed[name] = self.draw(element, *shape)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(element))
        self.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __call__(self, op: str, *operands: Any, **attributes: Any) -> str:
        """Adds a node. An operand is a name or an array."""
        result = f"{op}_{len(self.graph.node)}"
        names = [x if isinstance(x, str) else f"{result}_{k}" for k, x in enumerate(operands)]
        for name, x in zip(names, operands, strict=True):
            if not isinstance(x, str):
                self.graph.initializer.append(numpy_helper.from_array(np.asarray(x), name))
        self.graph.node.append(helper.make_node(op, names, [result], **attributes))
        return result

    def output(self, label: str, value: str) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [label]))
        self.graph.output.add(name=label)

    def real(self, element: Any, *shape: int) -> str:
        scale = np.float32(4.3 / 256 ** np.dtype(element).itemsize)
        return self("DequantizeLinear", self.input(element, *shape), scale, self.zero(element))

    def weights(self, element: Any, *shape: int, axis: int | None = None) -> str:
        """Unsigned weights have zero points of any size."""
        channels = () if axis is None else (shape[axis],)
        scale = self.random.uniform(0.004, 0.008, channels).astype(np.float32)
        zero = self.draw(U8, *channels) if element == U8 else np.zeros(channels, I8)
        return self("DequantizeLinear", self.draw(element, *shape), scale, zero, axis=axis or 0)

    def codes(self, value: str, element: Any, scale: float) -> str:
        return self("QuantizeLinear", value, np.float32(scale), self.zero(element))

    def proto(self) -> onnx.ModelProto:
        model = helper.make_model(self.graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
        return onnx.shape_inference.infer_shapes(model)


def add_float_layers(m: Model) -> None:
    def conv(x: str, *shape: int, op: str = "Conv", **attributes: Any) -> str:
        return m(op, x, m.draw(np.float32, *shape), **attributes)

    x = m.input(np.float32, 2, 3, 11, 13)
    y = m("Relu", conv(x, 20, 3, 3, 3, pads=[1, 0, 2, 1], strides=[1, 2]))
    y = m("Add", y, conv(y, 20, 1, 3, 3, pads=[1] * 4, group=20))
    small = m("MaxPool", y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    up = conv(small, 20, 6, 3, 4, op="ConvTranspose", strides=[2, 2], pads=[1] * 4, output_padding=[1, 0])
    wide = m("Resize", small, "", np.float32([1, 1, 2, 2]), mode="linear")
    m.output(
        "float image", m("AveragePool", m("Concat", up, wide, axis=1), kernel_shape=[2, 3], pads=[1] * 4)
    )
    m.output("float mean", m("GlobalAveragePool", m("Sigmoid", y)))
    m.output("float 1-D groups", conv(m.input(np.float32, 1, 12, 40), 18, 4, 5, group=3, dilations=[2]))


def add_quantized_layers(m: Model) -> None:
    for label, x, w, image, filters, window in [
        ("3 channels", U8, I8, (1, 3, 12, 11), (40, 3, 5, 5), {"pads": [2] * 4, "strides": [2, 2]}),
        ("signed", I8, I8, (2, 22, 5, 7), (19, 22, 3, 3), {"pads": [0, 1, 2, 1]}),
        ("unsigned weights", U8, U8, (1, 16, 6, 5), (17, 16, 3, 1), {"pads": [1, 0, 1, 0]}),
        ("groups", U8, I8, (1, 24, 5, 5), (12, 8, 2, 2), {"group": 3, "dilations": [2, 1]}),
        ("depthwise", I8, I8, (1, 21, 7, 9), (21, 1, 3, 3), {"group": 21, "pads": [1] * 4}),
        ("unsigned depthwise", U8, U8, (1, 16, 7, 7), (16, 1, 3, 3), {"group": 16, "strides": [2, 2]}),
        ("1-D", U8, I8, (1, 9, 30), (8, 9, 5), {"pads": [2, 2]}),
        ("16 bits", U16, U8, (1, 18, 4, 5), (16, 18, 3, 3), {"pads": [1] * 4}),
        ("16-bit depthwise", I16, I8, (1, 16, 5, 5), (16, 1, 3, 3), {"group": 16, "pads": [1] * 4}),
    ]:
        y = m(
            "Conv",
            m.real(x, *image),
            m.weights(w, *filters, axis=0),
            m.draw(np.float32, filters[0]),
            **window,
        )
        scale = 5 * np.prod(filters[1:]) ** 0.5 / 256 ** np.dtype(x).itemsize
        m.output(label, m.codes(m("Relu", y) if x == I8 else y, x, scale))
    y = m("ConvTranspose", m.real(U8, 1, 16, 4, 5), m.weights(I8, 16, 8, 2, 3, axis=1), strides=[2, 2])
    m.output("transposed", m.codes(y, U8, 0.1))
    m.output("dense", m.codes(m("MatMul", m.real(U8, 2, 7, 70), m.weights(I8, 70, 37, axis=1)), U8, 0.15))
    m.output("float result", m("Gemm", m.real(I8, 1, 33), m.weights(I8, 50, 33), transB=1))
    y = m("Conv", m.input(np.float32, 1, 7, 6, 6), m.weights(U8, 19, 7, 3, 3, axis=0), pads=[1] * 4)
    m.output("only weights", m("MatMul", y, m.weights(I8, 6, 18)))
    m.output("two activations", m.codes(m("MatMul", m.real(U8, 2, 9, 20), m.real(U8, 2, 20, 17)), U8, 0.2))
    m.output("sum", m.codes(m("Add", m.real(U8, 1, 5, 9, 9), m.real(U8, 5, 1, 1)), U8, 0.031))
    m.output("table", m.codes(m("Tanh", m.real(I8, 300)), I8, 0.008))
    m.output("softmax", m.codes(m("Softmax", m.real(U8, 9, 21)), U8, 0.002))
    for op in ("MaxPool", "AveragePool"):
        m.output(op, m.codes(m(op, m.real(U8, 1, 18, 7, 6), kernel_shape=[3, 3], pads=[1] * 4), U8, 0.0171))


def add_integer_layers(m: Model) -> None:
    scale, zero = np.float32(0.02), m.zero(U8)
    x, w = m.input(U8, 1, 10, 6, 6), m.draw(U8, 9, 10, 3, 3)
    m.output("QLinearConv", m("QLinearConv", x, scale, zero, w, scale, m.zero(U8), np.float32(4), zero,
                              m.draw(I8, 9).astype(np.int32) * 99, pads=[1] * 4))  # fmt: skip
    m.output("ConvInteger", m("ConvInteger", x, w, m.input(U8), m.zero(U8), pads=[1] * 4))
    rows = m.input(U8, 5, 45)
    m.output("MatMulInteger", m("MatMulInteger", rows, m.draw(U8, 45, 20), m.input(U8), m.draw(U8, 20)))
    # Some of ONNX Runtime's kernels saturate pairs of products, unless the weights have only 7 bits.
    m.output("signed MatMulInteger", m("MatMulInteger", rows, m.draw(I8, 45, 33) // 2, m.input(U8)))


def compiled(rewrite_run: Any, model: Model, folder: Path) -> str:
    """Writes the C to `folder`/out, and returns the summary."""
    onnx.save(model.proto(), folder / "model.onnx")
    return str(rewrite_run("model.onnx", "--target", "c", "-o", "out", cwd=folder).stderr)


# These two build the sources into a program in the folder, and return the command that runs it.
def for_this_processor(compiler: list[str], sources: list[Path], folder: Path) -> list[str]:
    subprocess.run([*compiler, "-I", "out", *sources, "-lm", "-o", "filter"], cwd=folder, check=True)
    return ["./filter"]


def for_aarch64(processor: str, sources: list[Path], folder: Path) -> list[str]:
    compiler = [*ZIG, "cc", "-target", "aarch64-linux-musl", f"-mcpu={processor}", "-O1", "-g0", "-I", "out"]
    library = HERE / "bare_aarch64.c"
    objects = {source: f"{source.stem}.o" for source in [*sources, library]}
    for source, target in objects.items():
        flags = ["-fno-stack-protector", "-ffreestanding" if source == library else "-Werror"]
        subprocess.run([*compiler, *flags, "-c", source, "-o", target], cwd=folder, check=True)
    subprocess.run([*ZIG, "ld.lld", *objects.values(), "-o", "filter"], cwd=folder, check=True)
    return ["qemu-aarch64", "-cpu", processor.replace("_", "-"), "filter"]


BUILDERS: dict[str, Callable[[list[Path], Path], list[str]]] = {
    "native": partial(for_this_processor, ["cc", "-O1", "-march=native"]),
    "plain C11": partial(for_this_processor, [*STRICT, "-DVECTOR_LANES=1"]),
    "AArch64": partial(for_aarch64, "cortex_a53"),
    "AArch64 with dot products": partial(for_aarch64, "cortex_a76"),
}


@pytest.fixture(scope="module")
def layers(rewrite_run: Any, tmp_path_factory: pytest.TempPathFactory) -> tuple[Model, Path]:
    model, folder = Model(), tmp_path_factory.mktemp("layers")
    for add in (add_float_layers, add_quantized_layers, add_integer_layers):
        add(model)
    compiled(rewrite_run, model, folder)
    return model, folder


@pytest.mark.parametrize("builder", BUILDERS)
def test_each_layer_agrees_with_onnx_runtime(layers: tuple[Model, Path], builder: str) -> None:
    model, folder = layers
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(folder / "model.onnx", options).run(None, model.feed)
    command = BUILDERS[builder]([*folder.glob("out/*.c"), HERE / "filter.c"], folder)
    inputs = list(model.feed.values())
    command += [str(len(inputs)), *(str(x.nbytes) for x in inputs + expected)]
    data = subprocess.check_output(command, input=b"".join(x.tobytes() for x in inputs), cwd=folder)
    for output, want in zip(model.graph.output, expected, strict=True):
        got, data = np.frombuffer(data[: want.nbytes], want.dtype), data[want.nbytes :]
        error = np.abs(got.astype(float) - want.ravel())
        if want.dtype == np.float32:
            assert error.max() <= 1e-5 * np.abs(want).max(), output.name
        elif want.dtype == np.int32:
            assert error.max() == 0, output.name
        else:
            assert len(np.unique(want)) > 20, f"{output.name} is mostly saturated"
            assert error.max() <= 1 and error.mean() <= 0.005, output.name


def test_a_quantized_network_is_smaller_than_its_float_twin(rewrite_run: Any, tmp_path: Path) -> None:
    def sizes(is_quantized: bool) -> Any:
        m = Model()
        y = m.real(U8, 1, 32, 16, 16) if is_quantized else m.input(np.float32, 1, 32, 16, 16)
        for _ in range(3):
            w = m.weights(I8, 32, 32, 3, 3, axis=0) if is_quantized else m.draw(np.float32, 32, 32, 3, 3)
            y = m("Conv", y, w, pads=[1] * 4)
            if is_quantized:
                step = np.float32(0.5), m.zero(U8)
                y = m("DequantizeLinear", m("QuantizeLinear", y, *step), *step)
        m.output("y", y)
        pattern = r"(\d+) bytes of weights, an arena of (\d+) bytes"
        return np.array(re.findall(pattern, compiled(rewrite_run, m, tmp_path))[0], int)

    assert (sizes(is_quantized=True) < sizes(is_quantized=False) / 2).all()
