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
        (rows, depth), columns = layer.x.shape, layer.w.shape[1]
        body = f"""static const int8_t w[] = {{{listed(layer.w.T)}}};
          for (int i = 0; i < {rows}; ++i) for (int j = 0; j < {columns}; ++j) {{
            int sum = 0;
            for (int k = 0; k < {depth}; ++k) sum += (x[i * {depth} + k] - {X_ZERO}) * w[j * {depth} + k];
            y[i * {columns} + j] = saturate(((sum * {multiplier(layer)}LL + (1 << 30)) >> 31) + {Y_ZERO});
          }}"""
    (folder / "model.c").write_text(f"""#include <stdint.h>
      static inline int saturate(int v) {{ return v < 0 ? 0 : v > 255 ? 255 : v; }}
      {SIGNATURE} {{ const uint8_t* x = inputs[0]; uint8_t* restrict y = outputs[0]; {body} return 0; }}""")


def vector_input(name: str, size: int) -> hl.ImageParam:
    image = hl.ImageParam(hl.UInt(8), 1, name)
    image.set_host_alignment(128).dim(0).set_bounds(0, size)
    return image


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
    steps = hl.rounding_mul_shift_right(total, hl.i32(multiplier(layer)), 31)
    y[j, i] = hl.u8_sat(hl.saturating_add(hl.i16_sat(steps), hl.i16(Y_ZERO)))
    y.bound(j, 0, columns).bound(i, 0, rows).tile(j, i, inner_j, inner_i, 128, 4)
    y.vectorize(inner_j).unroll(inner_i)
    y.output_buffer().dim(1).set_bounds(0, rows).set_stride(columns)
    sums.compute_at(y, j).store_in(hl.MemoryType.Register).vectorize(j, 32).unroll(j).unroll(i)
    update = sums.update().split(j, j, inner_j, 32).reorder(k.x, inner_j, i, j, k.y)
    update.atomic().vectorize(k.x).vectorize(inner_j).unroll(j).unroll(i).unroll(k.y, 2)
    row_sums.compute_at(y, i).update().atomic().vectorize(every.x, 512)


def halide(layer: Layer, expected: npt.NDArray[np.uint8], folder: Path) -> None:
    inputs = [vector_input(name, value.size) for name, value in layer.feed().items()]
    y, i = hl.Func("y"), hl.Var("i")
    if layer.w is None:
        y[i] = hl.Buffer(table_of(layer, expected)).copy()[hl.i32(inputs[0][i])]
    elif layer.op == "Add":
        a, b, bias = add_constants(layer, 14)  # the most that keeps the multipliers in 16 bits
        total = hl.i32(hl.i16(inputs[0][i])) * a + hl.i32(hl.i16(inputs[1][i])) * b + bias
        y[i] = hl.u8_sat(hl.i16_sat(total >> 14))
    else:
        halide_matmul(layer, layer.w.astype(np.int32), inputs[0], y)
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
      static halide_dimension_t extents[2];
      {SIGNATURE} {{ return peer({buffers}); }}""")
