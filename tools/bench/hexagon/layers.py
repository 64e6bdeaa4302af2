"""The quantized layers that are measured, as ONNX models with seeded inputs and weights."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import onnx
import onnx.parser

X_SCALE, X_ZERO = 0.0517, 121
Y_ZERO = 130


@dataclass
class Layer:
    name: str
    op: str
    x: npt.NDArray[np.uint8]
    y_scale: float
    work: int  # multiply-adds, or 0 for a layer that is measured by the byte
    w: npt.NDArray[np.uint8] | npt.NDArray[np.int8] | None = None  # uint8 is a second input, int8 a constant
    w_scale: float = 0.0193
    w_zero: int = 0

    def is_depthwise(self) -> bool:
        return self.op == "Conv" and self.filters().shape[3] == 1

    def filters(self) -> npt.NDArray[np.int32]:
        """The weights of a product or a convolution, by output, row, column and input."""
        assert self.w is not None
        w = self.w.T[:, None, None] if self.op == "MatMul" else self.w.transpose(0, 2, 3, 1)
        return w.astype(np.int32)

    def convolution(self) -> str:
        """Images are channel-last, as they are inside a network, and keep their size."""
        outputs, size, _, _ = self.filters().shape
        attributes = f"pads = {[size // 2] * 4}, group = {outputs if self.is_depthwise() else 1}"
        return f"""t = Transpose<perm = [0, 3, 1, 2]>(a)  u = Conv<{attributes}>(t, b)
          v = QuantizeLinear(u, sy, zy)  y = Transpose<perm = [0, 2, 3, 1]>(v)"""

    def feed(self) -> dict[str, npt.NDArray[np.uint8]]:
        if self.w is None or self.w.dtype == np.int8:
            return {"x": self.x}
        return {"x": self.x, "w": self.w.astype(np.uint8)}

    def model(self) -> onnx.ModelProto:
        constants: dict[str, npt.ArrayLike] = {"sx": np.float32(X_SCALE), "zx": np.uint8(X_ZERO)}
        constants |= {"sy": np.float32(self.y_scale), "zy": np.uint8(Y_ZERO)}
        body = f"c = {self.op}({'a' if self.w is None else 'a, b'})  y = QuantizeLinear(c, sy, zy)"
        if self.w is not None:
            constants |= {"sw": np.float32(self.w_scale), "zw": np.array(self.w_zero, self.w.dtype)}
            constants |= {} if "w" in self.feed() else {"w": self.w}
            body = f"b = DequantizeLinear(w, sw, zw)  {self.convolution() if self.op == 'Conv' else body}"
        inputs = ", ".join(f"uint8{list(value.shape)} {name}" for name, value in self.feed().items())
        model = onnx.parser.parse_model(
            f"""<ir_version: 8, opset_import: ["": 17]> main ({inputs}) => (uint8[] y) {{
              a = DequantizeLinear(x, sx, zx)  {body} }}"""
        )
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
        )
        return model


def layers() -> list[Layer]:
    random = np.random.default_rng(7)

    def codes(*shape: int) -> npt.NDArray[np.uint8]:
        return random.integers(0, 256, shape, np.uint8)

    def weights(*shape: int) -> npt.NDArray[np.int8]:
        return random.integers(-127, 128, shape, np.int8)

    return [
        Layer("table", "Sin", codes(65536), 1 / 120, 0),
        Layer("flat table", "Erf", codes(65536), 1 / 120, 0),
        Layer("add", "Add", codes(65536), 0.0713, 0, codes(65536), 0.0391, 99),
        Layer("matmul", "MatMul", codes(256, 512), 3.1, 256 * 512 * 256, weights(512, 256)),
        Layer("convolution", "Conv", codes(1, 28, 28, 64), 3.3, 784 * 64 * 64 * 9, weights(64, 64, 3, 3)),
        Layer("pointwise", "Conv", codes(1, 28, 28, 32), 0.77, 784 * 32 * 192, weights(192, 32, 1, 1)),
        Layer("depthwise", "Conv", codes(1, 28, 28, 128), 0.41, 784 * 128 * 9, weights(128, 1, 3, 3)),
    ]
