"""Every hook against its op's legalization, on seeded random shapes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from emulation import KERNELS
from random_terms import Terms, literal

# Around the ends of a block of 32 and of a vector.
LENGTHS = (5, 7, 31, 32, 33, 57, 64, 127, 128, 129, 200)

Cases = Iterator[tuple[str, str]]


class Operators(Terms):
    """Terms on codes of one `element`. The generators give each with the name of its hook."""

    element = "u8"

    def shape(self, rank: int = 3) -> list[int]:
        """Not so small that scalar C would be quicker."""
        while True:
            shape = [self.draw(*LENGTHS) for _ in range(rank)]
            if 1000 <= np.prod(shape) <= 12_000:
                return shape

    def image(self) -> list[int]:
        return [self.draw(1, 2), self.draw(5, 8), self.draw(9, 16), self.draw(*LENGTHS)]

    def x(self, shape: list[int]) -> str:
        return self.input(self.element, shape)

    def scale(self, near: float = 0.05) -> str:
        """A scale and a zero point. Wider codes span the same numbers in smaller steps."""
        near /= 256 if self.element.endswith("16") else 1
        scale = literal("f32", near * self.random.uniform(0.8, 1.2))
        return f"{scale}, {self.codes(self.element, (), 100, 156)}"

    def real(self, shape: list[int]) -> str:
        return f"{self.x(shape)}, {self.scale()}"

    def floats(self, *shape: int) -> str:
        return literal("f32", self.random.uniform(0.5, 1.5, shape))

    def layer(self, shape: list[int], filters: list[int]) -> str:
        """The operands of a convolution or a dense layer."""
        weights = f"{self.codes('i8', filters)}, {literal('f32', 0.011)}, {literal('i8', 0)}"
        spread = 0.07 * np.sqrt(np.prod(filters[1:]))
        return f"{self.real(shape)}, {weights}, {self.floats(filters[0])}, {self.scale(spread)}"

    def window(self) -> str:
        size, strides = self.draw(3, 5, count=2), self.draw(1, 2, 3, count=2)
        return f"pool_size = {size}, strides = {strides}, pads = {self.draw(0, 1, 2, count=4)}"

    def exact_at_any_width(self, suffix: str) -> Cases:
        shape, axis, order = self.shape(), self.draw(0, 1, 2), self.draw([0, 2, 1], [2, 0, 1], [2, 1, 0])
        indices = literal("i32", self.random.integers(-shape[0], shape[0], 9))
        yield f"quantize{suffix}", f"qnn.quantize({self.input('f32', shape)}, {self.scale(0.01)})"
        yield "max_pool2d", f"hvx.max_pool2d({self.x(self.image())}, {self.window()})"
        yield "take", f"take({self.x(shape)}, {indices}, axis = 0)"
        yield "permute_dims", f"permute_dims({self.x(shape)}, axes = {order})"
        yield "concat", f"concat({self.x(shape)}, {self.x(shape)}, axis = {axis})"
        yield "slice", f"slice({self.x(shape)}, 1, {shape[axis] - 1}, axis = {axis})"

    def rounded_at_any_width(self, suffix: str) -> Cases:
        shape, axis, image, (depth, columns) = self.shape(), self.draw(0, 1, 2), self.image(), self.shape(2)
        for f in ("add", "subtract", "mul"):
            yield f + suffix, f"qnn.{f}({self.real(shape)}, {self.real(shape[axis:])}, {self.scale(0.11)})"
        dense = self.layer([self.draw(3, 7, 18), depth], [columns, depth])
        plain = self.layer([*image[:3], 7], [self.draw(21, 33, 70), 3, 2, 7])
        depthwise = self.layer(image, [image[3], 3, 3, 1])
        yield f"dense{suffix}", f"hvx.dense{suffix}({dense})"
        yield f"conv2d{suffix}", f"hvx.conv2d{suffix}({plain}, pads = {self.draw(0, 1, 2, count=4)})"
        yield f"conv2d{suffix}", f"hvx.conv2d{suffix}({depthwise}, groups = {image[3]})"
        yield "avg_pool2d", f"hvx.avg_pool2d({self.real(image)}, {self.scale()}, {self.window()})"

    def exact_at_8_bits(self) -> Cases:
        shape, axis = self.shape(), self.draw(0, 1, 2)
        yield "lut", f"lut({self.x(shape)}, {self.codes(self.element, [256])})"
        yield "lut", f"lut({self.x(shape)}, {self.floats(256)})"
        yield "minimum", f"minimum({self.x(shape)}, {self.x(shape[1:])})"
        yield "maximum", f"maximum({self.x(shape)}, {self.x(shape)})"
        yield "where", f"where({self.input('bool', shape)}, {self.x(shape)}, {self.x(shape)})"
        yield "pad", f"pad({self.x(shape)}, {self.codes(self.element)}, pads = {self.draw(1, 2, 3, count=6)})"
        for f in ("reduce_max", "reduce_min"):
            yield f, f"{f}({self.x(shape)}, axes = [{axis}])"
        for f in ("argmax", "argmin"):
            yield f, f"hvx.{f}({self.x(shape)}, axis = {axis}, last = {self.draw('true', 'false')})"

    def dynamic(self) -> Cases:
        shape, (depth, columns) = self.shape(), self.shape(2)
        yield "greatest", f"reduce_max({self.input('f32', shape)}, axes = [0, 1, 2])"
        yield "least", f"reduce_min({self.input('f32', shape)}, axes = [0, 1, 2])"
        scale = f"abs({self.input('f32', [])}) * 0.02"
        yield "dynamic_quantize", f"qnn.quantize({self.input('f32', shape)}, {scale}, {self.x([])})"
        x, zero = self.x([self.draw(3, 9, 18), depth]), f"astype({self.x([])}, dtype = i32)"
        weights = literal("i32", self.random.integers(-100, 156, [depth, columns]))
        yield "integer_matmul", f"hvx.integer_matmul({x}, {zero}, {weights})"

    def rounded_at_8_bits(self) -> Cases:
        shape, axis, image, (depth, columns) = self.shape(), self.draw(0, 1, 2), self.image(), self.shape(2)
        constants = ", ".join(self.floats(shape[-1]) for _ in range(4))
        matrices = f"{self.real([2, self.draw(3, 7, 18), depth])}, {self.real([2, depth, columns])}"
        resized = literal("i64", [image[0], self.draw(3, 11), self.draw(7, 21), image[3]])
        yield "divide", f"qnn.divide({self.real(shape)}, {self.real(shape[axis:])}, {self.scale(0.11)})"
        yield "affine", f"hvx.affine({self.real(shape)}, {constants}, {self.scale()})"
        yield "batch_matmul", f"qnn.matmul({matrices}, {self.scale(0.35 * np.sqrt(depth))})"
        yield "mean", f"qnn.mean({self.real(shape)}, {self.scale()}, axes = [{axis}])"
        yield "reduce_sum", f"qnn.reduce_sum({self.real(shape)}, {self.scale(0.7)}, axes = [{axis}])"
        yield "resize", f"qnn.resize({self.real(image)}, {resized}, {self.scale()})"

    def softmaxes(self) -> Cases:
        """Along rows and down columns. A mask either hides scores, or is a bias."""
        for shape in (self.shape(), [3, 2, self.draw(129, 200, 385)]):
            hiding = literal("f32", self.draw(0, 0, -1e4, count=shape[-1]))
            yield "softmax", f"qnn.softmax({self.real(shape)}, {self.scale(0.008)}, axis = 2)"
            for mask in (hiding, self.input("f32", shape[1:])):
                operands = f"{self.real(shape)}, {mask}, {self.scale(0.008)}"
                yield "masked_softmax", f"qnn.masked_softmax({operands}, axis = 2)"
        yield "softmax", f"qnn.softmax({self.real(self.shape())}, {self.scale(0.008)}, axis = 1)"

    def norms(self) -> Cases:
        shape = self.shape()
        for centered, divisor in product(("true", "false"), ("none", self.floats(*shape[:2], 1))):
            operands = f"{self.real(shape)}, {divisor}, {self.floats(shape[2])}, {self.floats(shape[2])}"
            yield "norm", f"hvx.norm({operands}, {self.scale()}, axis = 2, centered = {centered})"
        for centered in ("true", "false"):
            yield "variance", f"hvx.variance({self.real(shape)}, axis = 2, centered = {centered})"
        # With one channel a group, it is an instance norm.
        for channels in (1, self.draw(2, 9)):
            x = self.real([self.draw(1, 2), 5, channels, self.draw(*LENGTHS)])
            constants = f"{self.floats(5, channels, 1)}, {self.floats(5, channels, 1)}"
            yield "group_norm", f"hvx.group_norm({x}, {constants}, {self.scale()}, epsilon = 1e-5)"

    def spline(self) -> Cases:
        yield "lut16", f"qnn.tanh({self.real(self.shape())}, {self.scale(0.01)})"


def test_every_hook_agrees_with_its_legalization(rewrite_run: Callable[..., Any], tmp_path: Path) -> None:
    graph, wanted = Operators(5), Counter[str]()

    def add(steps: int, *families: Cases) -> None:
        for hook, term in chain(*families):
            wanted[f"hvx.{hook}"] += 1
            graph.outputs.append((term, steps))

    for graph.element in ("u8", "i8"):
        add(0, graph.exact_at_any_width(""), graph.exact_at_8_bits(), graph.dynamic())
        add(1, graph.rounded_at_any_width(""), graph.rounded_at_8_bits(), graph.softmaxes(), graph.norms())
    for graph.element in ("u16", "i16"):
        add(0, graph.exact_at_any_width("16"))
        add(1, graph.rounded_at_any_width("16"), graph.spline())
    registered = re.findall(r'"(hvx\.\w+)"', (KERNELS.parent / "hooks.cpp").read_text())
    assert wanted.keys() == set(registered), "every hook needs a term here"
    graph.check(rewrite_run, tmp_path)
    assert graph.hooks == wanted
