"""The same layers in scalar C and in Halide. Each function writes a `model_run` to a folder."""

from pathlib import Path

import halide as hl
import numpy as np
import numpy.typing as npt
from layers import X_SCALE, X_ZERO, Y_ZERO, Layer

TARGET = "hexagon-32-noos-hvx-hvx_v66-no_runtime-no_asserts-no_bounds_query"
SIGNATURE = "int model_run(const void* const* inputs, void* const* outputs, void* arena)"


def table_of(layer: Layer, expected: npt.NDArray[np.uint8]) -> npt.NDArray[np.uint8]:
    table = np.zeros(256, np.uint8)
    table[layer.x] = expected
    return table


def add_constants(layer: Layer, bits: int) -> tuple[int, int, int]:
    a, b = (round(scale / layer.y_scale * 2**bits) for scale in (X_SCALE, layer.w_scale))
    return a, b, (2 * Y_ZERO + 1 << bits - 1) - a * X_ZERO - b * layer.w_zero


def multiplier(layer: Layer) -> int:
    return round(X_SCALE * layer.w_scale / layer.y_scale * 2**31)


def listed(values: npt.ArrayLike) -> str:
    return ", ".join(map(str, np.ravel(values)))


def scalar_product(layer: Layer) -> str:
    """A matrix is taken as an image of one row."""
    height, width, channels = (1, *layer.x.shape)[-3:]
    outputs, size, _, depth = layer.filters().shape
    return f"""static const int8_t w[][{size}][{size}][{depth}] = {{{listed(layer.filters())}}};
      for (int r = 0; r < {height}; ++r) for (int c = 0; c < {width}; ++c)
      for (int o = 0; o < {outputs}; ++o) {{
        int sum = 0;
        for (int i = 0; i < {size}; ++i) for (int j = 0; j < {size}; ++j) {{
          const unsigned row = r + i - {size // 2}, column = c + j - {size // 2};
          if (row >= {height} || column >= {width}) continue;
          const uint8_t* pixel = x + (row * {width} + column) * {channels} + o * {int(layer.is_depthwise())};
          for (int k = 0; k < {depth}; ++k) sum += (pixel[k] - {X_ZERO}) * w[o][i][j][k];
        }}
        *y++ = saturate(((sum * {multiplier(layer)}LL + (1 << 30)) >> 31) + {Y_ZERO});
      }}"""


def scalar(layer: Layer, expected: npt.NDArray[np.uint8], folder: Path) -> None:
    if layer.w is None:
        body = f"""static const uint8_t table[] = {{{listed(table_of(layer, expected))}}};
          for (int i = 0; i < {layer.x.size}; ++i) y[i] = table[x[i]];"""
    elif layer.op == "Add":
        a, b, bias = add_constants(layer, 20)
        body = f"""const uint8_t* w = inputs[1];
          for (int i = 0; i < {layer.x.size}; ++i)
            y[i] = saturate((x[i] * {a} + w[i] * {b} + {bias}) >> 20);"""
    else:
        body = scalar_product(layer)
    (folder / "model.c").write_text(f"""#include <stdint.h>
      static inline int saturate(int v) {{ return v < 0 ? 0 : v > 255 ? 255 : v; }}
      {SIGNATURE} {{ const uint8_t* x = inputs[0]; uint8_t* restrict y = outputs[0]; {body} return 0; }}""")


def vector_input(name: str, size: int) -> hl.ImageParam:
    image = hl.ImageParam(hl.UInt(8), 1, name)
    image.set_host_alignment(128).dim(0).set_bounds(0, size)
    return image


def requantized(layer: Layer, total: hl.Expr) -> hl.Expr:
    steps = hl.rounding_mul_shift_right(total, hl.i32(multiplier(layer)), 31)
    return hl.u8_sat(hl.saturating_add(hl.i16_sat(steps), hl.i16(Y_ZERO)))


def halide_matmul(layer: Layer, w: npt.NDArray[np.int32], x: hl.ImageParam, y: hl.Func) -> None:
    """Weights are unsigned and packed for vrmpy, as ours are, and a tile is 4 rows by 128 columns."""
    (rows, depth), columns = layer.x.shape, w.shape[1]
    packed = (w + 128).astype(np.uint8).reshape(depth // 4, 4, columns).transpose(0, 2, 1)
    weights = hl.Buffer(np.ascontiguousarray(packed).ravel()).copy()
    bias = hl.Buffer((-X_ZERO * w.sum(0)).astype(np.int32)).copy()
    i, j, inner_i, inner_j = hl.vars("i j inner_i inner_j")
    k, every = hl.RDom([(0, 4), (0, depth // 4)]), hl.RDom([(0, depth)])
    sums, row_sums = hl.Func("sums"), hl.Func("row_sums")
    sums[j, i] = hl.u32(0)
    product = hl.u16(weights[(k.y * columns + j) * 4 + k.x]) * hl.u16(x[i * depth + k.y * 4 + k.x])
    sums[j, i] += hl.u32(product)
    row_sums[i] = hl.u32(0)
    row_sums[i] += hl.u32(x[i * depth + every.x])
    total = hl.i32(sums[j, i]) - 128 * hl.i32(row_sums[i]) + bias[j]
    y[j, i] = requantized(layer, total)
    y.bound(j, 0, columns).bound(i, 0, rows).tile(j, i, inner_j, inner_i, 128, 4)
    y.vectorize(inner_j).unroll(inner_i)
    y.output_buffer().dim(1).set_bounds(0, rows).set_stride(columns)
    sums.compute_at(y, j).store_in(hl.MemoryType.Register).vectorize(j, 32).unroll(j).unroll(i)
    update = sums.update().split(j, j, inner_j, 32).reorder(k.x, inner_j, i, j, k.y)
    update.atomic().vectorize(k.x).vectorize(inner_j).unroll(j).unroll(i).unroll(k.y, 2)
    row_sums.compute_at(y, i).update().atomic().vectorize(every.x, 512)


def padded_image(layer: Layer, x: hl.ImageParam, margin: int) -> hl.Func:
    """By byte of a row, and row. Without a margin, it is not stored."""
    _, height, width, channels = layer.x.shape
    padded, at, row = hl.Func("padded"), hl.Var("at"), hl.Var("row")
    if margin == 0:
        padded[at, row] = x[row * width * channels + at]
        return padded
    inside = hl.RDom([(0, width * channels), (0, height)])
    padded[at, row] = hl.u8(X_ZERO)
    padded[inside.x + margin * channels, inside.y + margin] = x[inside.y * width * channels + inside.x]
    padded.compute_root().align_storage(at, 128).vectorize(at, 128).unroll(at)
    padded.update().vectorize(inside.x, 128).unroll(inside.x)
    return padded


def bound_image(y: hl.Func, shape: tuple[int, int, int]) -> None:
    for axis, (variable, extent) in enumerate(zip(y.args(), shape, strict=True)):
        y.bound(variable, 0, extent)
        y.output_buffer().dim(axis).set_bounds(0, extent).set_stride(int(np.prod(shape[:axis])))


def halide_convolution(layer: Layer, x: hl.ImageParam, y: hl.Func) -> None:
    """As the product, with a tile of 7 pixels by 64 outputs, which beats one of 4."""
    w, (_, height, width, channels) = layer.filters(), layer.x.shape
    outputs, size = w.shape[:2]
    quads = size * channels // 4
    packed = (w + 128).astype(np.uint8).reshape(outputs, size * quads, 4).transpose(1, 0, 2)
    weights = hl.Buffer(np.ascontiguousarray(packed).ravel()).copy()
    bias = hl.Buffer((-X_ZERO * w.sum((1, 2, 3))).astype(np.int32)).copy()
    padded = padded_image(layer, x, size // 2)
    o, c, r, inner_o, inner_c = hl.vars("o c r inner_o inner_c")
    k, every = hl.RDom([(0, 4), (0, quads), (0, size)]), hl.RDom([(0, channels)])
    sums, pixel_sums, window_sums = hl.Func("sums"), hl.Func("pixel_sums"), hl.Func("window_sums")
    weight = weights[((k.z * quads + k.y) * outputs + o) * 4 + k.x]
    sums[o, c, r] = hl.u32(0)
    sums[o, c, r] += hl.u32(hl.u16(weight) * hl.u16(padded[c * channels + k.y * 4 + k.x, r + k.z]))
    pixel_sums[c, r] = hl.u32(0)
    pixel_sums[c, r] += hl.u32(padded[c * channels + every.x, r])
    window_sums[c, r] = 128 * hl.i32(sum(pixel_sums[c + j, r + i] for i in range(size) for j in range(size)))
    y[o, c, r] = requantized(layer, hl.i32(sums[o, c, r]) - window_sums[c, r] + bias[o])
    bound_image(y, (outputs, width, height))
    y.tile(o, c, inner_o, inner_c, 64, 7).vectorize(inner_o).unroll(inner_c)
    sums.compute_at(y, o).store_in(hl.MemoryType.Register).vectorize(o, 32).unroll(o).unroll(c)
    update = sums.update().split(o, o, inner_o, 32).reorder(k.x, inner_o, c, o, k.y, k.z)
    update.atomic().vectorize(k.x).vectorize(inner_o).unroll(o).unroll(c).unroll(
        k.y, quads if quads <= 8 else 2
    )
    window_sums.compute_at(y, r).vectorize(c, 32, hl.TailStrategy.RoundUp)
    pixel_sums.compute_root().vectorize(c, 32, hl.TailStrategy.RoundUp)
    pixel_sums.update().atomic().vectorize(every.x).vectorize(c, 32, hl.TailStrategy.RoundUp)


def halide_depthwise(layer: Layer, x: hl.ImageParam, y: hl.Func) -> None:
    """A vector holds 128 channels of a pixel."""
    w, (_, height, width, channels) = layer.filters()[..., 0], layer.x.shape
    size = w.shape[1]
    weights = hl.Buffer(np.ascontiguousarray(w.transpose(1, 2, 0), np.int16).ravel()).copy()
    bias = hl.Buffer((-X_ZERO * w.sum((1, 2))).astype(np.int32)).copy()
    padded = padded_image(layer, x, size // 2)
    o, c, r = hl.vars("o c r")
    products = (
        hl.i32(hl.i16(padded[(c + j) * channels + o, r + i])) * weights[(i * size + j) * channels + o]
        for i in range(size)
        for j in range(size)
    )
    y[o, c, r] = requantized(layer, sum(products, bias[o]))
    bound_image(y, (channels, width, height))
    y.vectorize(o, 128).unroll(c, 4)


def halide(layer: Layer, expected: npt.NDArray[np.uint8], folder: Path) -> None:
    inputs = [vector_input(name, value.size) for name, value in layer.feed().items()]
    y, i = hl.Func("y"), hl.Var("i")
    if layer.w is None:
        y[i] = hl.Buffer(table_of(layer, expected)).copy()[hl.i32(inputs[0][i])]
    elif layer.op == "Add":
        a, b, bias = add_constants(layer, 14)  # the most that keeps the multipliers in 16 bits
        total = hl.i32(hl.i16(inputs[0][i])) * a + hl.i32(hl.i16(inputs[1][i])) * b + bias
        y[i] = hl.u8_sat(hl.i16_sat(total >> 14))
    elif layer.op == "MatMul":
        halide_matmul(layer, layer.w.astype(np.int32), inputs[0], y)
    else:
        (halide_depthwise if layer.is_depthwise() else halide_convolution)(layer, inputs[0], y)
    if expected.ndim == 1:  # each is unrolled by the best of 2, 4, 8, 16 and 32
        y.bound(i, 0, expected.size).vectorize(i, 128).unroll(i, 16 if layer.w is None else 8)
    y.output_buffer().set_host_alignment(128).dim(0).set_bounds(0, expected.shape[-1])
    files = {
        hl.OutputFileType.object: str(folder / "peer.o"),
        hl.OutputFileType.c_header: str(folder / "peer.h"),
    }
    y.compile_to(files, inputs, "peer", hl.Target(TARGET))
    # Every extent is fixed, so the pipeline reads only the address of a buffer.
    pointers = [f"inputs[{n}]" for n in range(len(inputs))] + ["outputs[0]"]
    buffers = ", ".join(f"&(halide_buffer_t){{.host = (uint8_t*){p}, .dim = extents}}" for p in pointers)
    (folder / "model.c").write_text(f"""#include "{Path(hl.install_dir()) / "include/HalideRuntime.h"}"
      #include "peer.h"
      int halide_qurt_hvx_lock(void* context) {{ return 0; }}  /* the emulator has no RTOS to ask */
      int halide_qurt_hvx_unlock(void* context) {{ return 0; }}
      void halide_qurt_hvx_unlock_as_destructor(void* context, void* object) {{}}
      static char* unused;  /* the rest of the arena */
      void* halide_malloc(void* context, size_t bytes) {{
        void* block = unused;
        unused += (bytes + 255) & -128;
        return block;
      }}
      void halide_free(void* context, void* block) {{}}
      static halide_dimension_t extents[3];
      {SIGNATURE} {{ unused = arena; return peer({buffers}); }}""")
