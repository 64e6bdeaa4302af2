"""The 8-bit kernels but for convolutions, each against its op's legalization on seeded random shapes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from random_terms import Terms, literal

# Around the ends of a block of 32 and of a vector.
LENGTHS = (5, 7, 31, 32, 33, 57, 64, 127, 128, 129, 200)


class Operators(Terms):
    """Each method gives a term for each hook, by the hook's name."""

    element = "u8"

    def shape(self, rank: int = 3) -> list[int]:
        """Not so small that scalar C would be quicker."""
        while True:
            shape = [self.draw(*LENGTHS) for _ in range(rank)]
            if 1000 <= np.prod(shape) <= 12_000:
                return shape

    def x(self, shape: list[int]) -> str:
        return self.input(self.element, shape)

    def scale(self, near: float = 0.05) -> str:
        """A scale and a zero point."""
        scale = literal("f32", near * self.random.uniform(0.8, 1.2))
        return f"{scale}, {self.codes(self.element, (), 100, 156)}"

    def real(self, shape: list[int]) -> str:
        return f"{self.x(shape)}, {self.scale()}"

    def floats(self, *shape: int) -> str:
        return literal("f32", self.random.uniform(0.5, 1.5, shape))

    def exact(self) -> dict[str, str]:
        shape, axis = self.shape(), self.draw(0, 1, 2)
        image = [self.draw(1, 2), self.draw(5, 8), self.draw(9, 16), self.draw(*LENGTHS)]
        pads, order = self.random.integers(1, 4, 6).tolist(), self.draw([0, 2, 1], [2, 0, 1], [2, 1, 0])
        indices = literal("i32", self.random.integers(-shape[0], shape[0], 9))
        return {
            "lut": f"lut({self.x(shape)}, {self.codes(self.element, [256])})",
            "quantize": f"qnn.quantize({self.input('f32', shape)}, {self.scale(0.01)})",
            "minimum": f"minimum({self.x(shape)}, {self.x(shape[1:])})",
            "maximum": f"maximum({self.x(shape)}, {self.x(shape)})",
            "where": f"where({self.input('bool', shape)}, {self.x(shape)}, {self.x(shape)})",
            "max_pool2d": f"hvx.max_pool2d({self.x(image)}, {self.window()})",
            "reduce_max": f"reduce_max({self.x(shape)}, axes = [{axis}])",
            "reduce_min": f"reduce_min({self.x(shape)}, axes = [{axis}])",
            **{
                f: f"hvx.{f}({self.x(shape)}, axis = {axis}, last = {self.draw('true', 'false')})"
                for f in ("argmax", "argmin")
            },
            "take": f"take({self.x(shape)}, {indices}, axis = 0)",
            "pad": f"pad({self.x(shape)}, {self.codes(self.element)}, pads = {pads})",
            "permute_dims": f"permute_dims({self.x(shape)}, axes = {order})",
            "concat": f"concat({self.x(shape)}, {self.x(shape)}, axis = {axis})",
            "slice": f"slice({self.x(shape)}, 1, {shape[axis] - 1}, axis = {axis})",
        }

    def window(self) -> str:
        size, strides = ([self.draw(*choices) for _ in range(2)] for choices in [(3, 5), (1, 2, 3)])
        return f"pool_size = {size}, strides = {strides}, pads = {self.random.integers(0, 3, 4).tolist()}"

    def rounded(self) -> dict[str, str]:
        shape, axis, (depth, columns) = self.shape(), self.draw(0, 1, 2), self.shape(2)
        image = [self.draw(1, 2), self.draw(5, 8), self.draw(9, 16), self.draw(*LENGTHS)]
        last, rows, spread = shape[-1], self.draw(3, 7, 18), 0.07 * np.sqrt(depth)
        weights = f"{self.codes('i8', [columns, depth])}, {literal('f32', 0.011)}, {literal('i8', 0)}"
        resized = literal("i64", [image[0], self.draw(3, 11), self.draw(7, 21), image[3]])
        bias = self.floats(columns)
        matrices = f"{self.real([2, rows, depth])}, {self.real([2, depth, columns])}"
        masked = f"{self.real(shape)}, {self.input('f32', [last])}"
        normed = f"{self.real(shape)}, none, {self.floats(last)}, {self.floats(last)}"
        channels = ", ".join(self.floats(*image[1:3], 1) for _ in range(2))
        constants = ", ".join(self.floats(last) for _ in range(4))
        return {
            **{
                f: f"qnn.{f}({self.real(shape)}, {self.real(shape[axis:])}, {self.scale(0.11)})"
                for f in ("add", "subtract", "mul", "divide")
            },
            "affine": f"hvx.affine({self.real(shape)}, {constants}, {self.scale()})",
            "dense": f"hvx.dense({self.real([rows, depth])}, {weights}, {bias}, {self.scale(spread)})",
            "batch_matmul": f"qnn.matmul({matrices}, {self.scale(5 * spread)})",
            "avg_pool2d": f"hvx.avg_pool2d({self.real(image)}, {self.scale()}, {self.window()})",
            "mean": f"qnn.mean({self.real(shape)}, {self.scale()}, axes = [{axis}])",
            "reduce_sum": f"qnn.reduce_sum({self.real(shape)}, {self.scale(0.7)}, axes = [{axis}])",
            "softmax": f"qnn.softmax({self.real(shape)}, {self.scale(0.008)}, axis = {axis})",
            "masked_softmax": f"qnn.masked_softmax({masked}, {self.scale(0.008)}, axis = 2)",
            "variance": f"hvx.variance({self.real([depth, columns])}, axis = 1, centered = true)",
            "norm": f"hvx.norm({normed}, {self.scale()}, axis = 2, centered = true)",
            "group_norm": f"hvx.group_norm({self.real(image)}, {channels}, {self.scale()}, epsilon = 1e-5)",
            "resize": f"qnn.resize({self.real(image)}, {resized}, {self.scale()})",
        }


def test_kernels_agree_with_their_legalizations(rewrite_run: Callable[..., Any], tmp_path: Path) -> None:
    graph = Operators(5)
    for graph.element in ("u8", "i8"):
        exact, rounded = graph.exact(), graph.rounded()
        graph.outputs += [(term, 0) for term in exact.values()] + [(term, 1) for term in rounded.values()]
    graph.check(rewrite_run, tmp_path)
    assert graph.hooks == {f"hvx.{name}" for name in exact | rounded}
