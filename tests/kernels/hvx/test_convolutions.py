"""The convolution kernels on seeded random channel-last layers, and the memory that they take."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from random_terms import Terms, literal


class Convolutions(Terms):
    def table(self, source: str, element: str) -> str:
        """Neighbouring entries differ by at most 2: none, a clamp, or a curve with or without flat ends."""
        low, high = self.draw((0, 255), (70, 180), (20, 250))
        kept = np.clip(np.arange(256), low, high)
        entries = self.draw(None, None, None, kept, abs(2 * kept - 255))
        if entries is None and source == element:
            return "none"
        entries = np.roll(kept if entries is None else entries, 128 if source == "i8" else 0)
        return literal(element, entries - (128 if element == "i8" else 0))

    def layer(
        self, shape: Sequence[int], outputs: int, window: Sequence[int], result: str, **attributes: Any
    ) -> str:
        source, rounded = self.draw("u8", "u8", "i8"), self.draw(result, result, result, "u8")
        filters = (outputs, *window, shape[-1] // attributes.get("groups", 1))
        stored, zeros = self.draw(("i8", (128, 129)), ("i8", (128, 129)), ("u8", (90, 160)))
        scales = self.random.uniform(0.005, 0.015, self.draw([], [outputs]))
        # A wide range for the result makes its scale too small for the quick way of rounding.
        spread = 0.07 * np.sqrt(np.prod(filters[1:])) * self.draw(1, 1, 1, 1, 200)
        operands = [
            *(self.input(source, shape), literal("f32", 0.0517), self.codes(source, (), 100, 156)),
            *(self.codes(stored, filters), literal("f32", scales), self.codes(stored, scales.shape, *zeros)),
            literal("f32", self.random.integers(-9000, 9000, outputs) * scales * 0.0517),
            *(literal("f32", spread), self.codes(rounded, (), 100, 156), self.table(rounded, result)),
            *(f"{name} = {value}" for name, value in attributes.items()),
        ]
        return f"hvx.conv2d({', '.join(operands)})"

    def add(self, channels: int, outputs: int, window: Sequence[int], groups: int = 1, **fixed: Any) -> None:
        attributes = {
            "strides": [self.draw(1, 1, 2, 3) for _ in window],
            "dilations": [self.draw(1, 1, 1, 2) for _ in window],
            "pads": self.draw([0] * 4, [1] * 4, [self.draw(0, 1, 2, 4) for _ in range(4)]),
            "groups": groups,
        } | fixed
        dilations, pads = attributes["dilations"], attributes["pads"]
        least = [max((window[a] - 1) * dilations[a] + 1 - pads[a] - pads[a + 2], 3) for a in (0, 1)]
        most = int(np.sqrt(150_000 / (outputs * channels // groups * np.prod(window))))
        size = [extent + self.random.integers(min(most, 24) + 1).item() for extent in least]
        shape = [self.draw(1, 1, 2), *size, channels]
        term = self.layer(shape, outputs, window, self.draw("u8", "u8", "i8"), **attributes)
        self.outputs.append((term, 1 if ", none," in term else 2))


def test_products(rewrite_run: Callable[..., Any], tmp_path: Path) -> None:
    graph = Convolutions(1)
    widths = (1, 2, 16, 24, 32, 33, 64, 90, 96, 128, 144, 290)
    for outputs in widths * 2:
        graph.add(graph.draw(1, 3, 4, 8, 16, 24), outputs, [graph.draw(1, 2, 3, 5) for _ in range(2)])
        graph.add(graph.draw(3, 8, 24, 128, 136), outputs, [1, 1], strides=[1, 1], pads=[0] * 4)
    for _ in range(8):
        groups = graph.draw(2, 5, 9)
        graph.add(
            groups * graph.draw(1, 3, 8), groups * graph.draw(2, 4, 35), graph.draw([1, 1], [3, 3]), groups
        )
    assert graph.check(rewrite_run, tmp_path).count("hvx_conv(") == 56


def test_depthwise(rewrite_run: Callable[..., Any], tmp_path: Path) -> None:
    graph = Convolutions(2)
    for channels in (2, 3, 16, 40, 64, 96, 127, 128, 144, 300) * 2:
        graph.add(channels, channels, [graph.draw(1, 2, 5, 7) for _ in range(2)], channels)
        for stride in (1, 2):
            dilations = [1, graph.draw(1, 1, 2)]
            graph.add(
                channels,
                channels,
                [3, 3],
                channels,
                strides=[stride, graph.draw(1, stride)],
                dilations=dilations,
            )
    text = graph.check(rewrite_run, tmp_path)
    assert text.count("hvx_depthwise_3x3(") >= 12 and text.count("hvx_depthwise(") >= 20


def test_producers_write_into_a_concatenation(rewrite_run: Callable[..., Any], tmp_path: Path) -> None:
    graph = Convolutions(3)
    for shape, widths in [([1, 7, 9, 8], (32, 140, 57)), ([2, 3, 5, 3], (128, 64))]:
        parts = [graph.layer(shape, outputs, [3, 3], "u8", pads=[1] * 4) for outputs in widths]
        copied, cut = graph.input("u8", shape), graph.input("u8", [*shape[:3], 50])
        graph.outputs.append(
            (f"concat({copied}, {', '.join(parts)}, slice({cut}, 3, 40, axis = 3), axis = 3)", 2)
        )
    # Whole images need only start at a multiple of 128 bytes, which the last one does not.
    parts = [graph.layer([1, rows, 4, 16], 16, [1, 1], "u8", groups=16) for rows in (4, 3, 5)]
    graph.outputs.append((f"concat({', '.join(parts)}, axis = 1)", 2))
    # A concatenation may itself be a part of another.
    first, *parts = [graph.layer([1, 3, 4, 8], outputs, [3, 3], "u8") for outputs in (256, 128, 64, 64)]
    graph.outputs.append((f"concat({first}, concat({', '.join(parts)}, axis = 3), axis = 1)", 2))
    assert graph.check(rewrite_run, tmp_path).count("was written in place") == 14


def arena_bytes(rewrite_run: Callable[..., Any], folder: Path, graph: str) -> int:
    (folder / "model.ir").write_text(graph)
    rewrite_run(folder / "model.ir", "--target", "hexagon", "-o", folder / "out")
    (size,) = re.findall(r"ARENA_BYTES (\d+)", (folder / "out/model.h").read_text())
    return int(size)


@pytest.mark.parametrize(("window", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2)])
def test_the_arena_is_near_the_live_tensors(
    rewrite_run: Callable[..., Any], tmp_path: Path, window: int, stride: int
) -> None:
    """An inverted residual block has two wide tensors live at once, and no padded copy of either."""
    size, narrow, wide = 56, 24, 144
    codes = f"{literal('f32', 0.0517)}, {literal('u8', 120)}"
    term = "x"
    for filters, attributes in [
        ((wide, 1, 1, narrow), ""),
        (
            (wide, window, window, 1),
            f", groups = {wide}, strides = {[stride] * 2}, pads = {[window // 2] * 4}",
        ),
        ((narrow, 1, 1, wide), ""),
    ]:
        weights = f"{Terms(4).codes('i8', filters)}, {literal('f32', 0.0013)}, {literal('i8', 0)}"
        bias = literal("f32", np.zeros(filters[0]))
        term = f"hvx.conv2d({term}, {codes}, {weights}, {bias}, {codes}{attributes})"
    graph = f"graph main(x: u8[1, {size}, {size}, {narrow}]) {{ return {term} }}"
    live = wide * (size**2 + (size // stride) ** 2)
    assert live <= arena_bytes(rewrite_run, tmp_path, graph) <= 1.2 * live


def test_a_colour_image_changes_layout_without_a_copy(
    rewrite_run: Callable[..., Any], tmp_path: Path
) -> None:
    graph = "graph main(x: u8[1, 3, 224, 224]) { return permute_dims(x, axes = [0, 2, 3, 1]) }"
    assert arena_bytes(rewrite_run, tmp_path, graph) <= 0.1 * 3 * 224 * 224


def test_the_kernels_of_one_step_share_scratch_memory(
    rewrite_run: Callable[..., Any], tmp_path: Path
) -> None:
    """A softmax of short rows is transposed there and back, and needs the transposed result besides."""
    codes = f"{literal('f32', 0.004)}, {literal('u8', 0)}"
    graph = f"graph main(x: u8[768, 64]) {{ return qnn.softmax(x, {codes}, {codes}, axis = 1) }}"
    assert arena_bytes(rewrite_run, tmp_path, graph) <= 2.1 * 768 * 64
