/* Filling, strided copying and broadcasting of bytes, at any address and of any length. */
#include "hvx_kernels.h"
#include "hvx_vector.h"

/* Stores `v` every `step` bytes, up to `count` bytes. */
HVX_INLINE void tile(HVX_Vector v, int step, uint8_t* y, int count) {
  for (; count >= HVX_BYTES; count -= step, y += step) hvx_store(y, v);
  if (count > 0) hvx_store_part(y, v, count);
}

void hvx_fill(int value, uint8_t* y, int count) {
  tile(Q6_Vb_vsplat_R(value), HVX_BYTES, y, count);
}

/* Where no row crosses the end of an aligned vector, each takes one load and one store. */
HVX_INLINE void copy_aligned_rows(const uint8_t* restrict x, int x_stride, uint8_t* restrict y, int y_stride,
                                  int rows, int bytes, int flip) {
  HVX_Vector mask = Q6_V_vror_VR(hvx_first_bytes(bytes), -(intptr_t)y);
  HVX_Vector v = Q6_V_vror_VR(hvx_flip(*hvx_vector_at(x), flip), (intptr_t)x - (intptr_t)y);
  /* Loading a row ahead hides the wait for it. */
#pragma clang loop unroll(disable)
  for (int row = 1; row < rows; ++row) {
    x += x_stride;
    const HVX_Vector next = hvx_flip(*hvx_vector_at(x), flip);
    Q6_vmem_QRIV(Q6_Q_vand_VR(mask, -1), hvx_vector_at(y), v);
    y += y_stride;
    v = Q6_V_vror_VR(next, (intptr_t)x - (intptr_t)y);
    mask = Q6_V_vror_VR(mask, -y_stride);
  }
  Q6_vmem_QRIV(Q6_Q_vand_VR(mask, -1), hvx_vector_at(y), v);
}

void hvx_copy_rows(const uint8_t* restrict x, int x_stride, uint8_t* restrict y, int y_stride, int rows,
                   int bytes, int flip) {
  const uintptr_t multiples = (uintptr_t)x | (uintptr_t)y | x_stride | y_stride | bytes | HVX_BYTES;
  if (rows > 1 && (multiples & -multiples) == (uintptr_t)bytes) {
    copy_aligned_rows(x, x_stride, y, y_stride, rows, bytes, flip);
    return;
  }
  const int whole = (unsigned)(bytes - 1) / HVX_BYTES;
  const int tail = bytes - whole * HVX_BYTES;
  for (int row = 0; row < rows && whole > 0; ++row) {
    const uint8_t* from = x + row * x_stride;
    uint8_t* to = y + row * y_stride;
#pragma clang loop unroll(disable)
    for (int i = 0; i < whole; ++i, from += HVX_BYTES, to += HVX_BYTES) {
      hvx_store(to, hvx_flip(hvx_load(from), flip));
    }
  }
  x += bytes - tail;
  y += bytes - tail;
  /* Short rows that leave no gaps are stored as whole vectors, whose ends the next rows overwrite. */
  const int spilling = whole == 0 && y_stride == bytes && rows > 8 ? rows - (HVX_BYTES - 1) / bytes : 0;
  int row = 0;
#pragma clang loop unroll(disable)
  for (; row < spilling; ++row, x += x_stride, y += y_stride)
    hvx_store(y, hvx_flip(hvx_load_part(x, tail), flip));
  for (; row < rows; ++row, x += x_stride, y += y_stride) {
    hvx_store_part(y, hvx_flip(hvx_load_part(x, tail), flip), tail);
  }
}

/* Short runs are stored as whole vectors, whose ends the next runs overwrite. */
static void repeat_bytes(const uint8_t* restrict x, uint8_t* restrict y, int count, int times) {
  const int spilling = times <= HVX_BYTES ? count - (HVX_BYTES - 1) / times : 0;
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i < spilling; ++i, y += times) hvx_store(y, Q6_Vb_vsplat_R(x[i]));
  for (; i < count; ++i, y += times) hvx_fill(x[i], y, times);
}

void hvx_repeat(const uint8_t* x, uint8_t* y, int outer, int times, int inner) {
  if (inner == 1) {
    repeat_bytes(x, y, outer, times);
    return;
  }
  const int step = HVX_BYTES / inner * inner;
  for (int i = 0; i < outer; ++i, x += inner, y += times * inner) {
    if (inner > HVX_BYTES) {
      hvx_copy_rows(x, 0, y, inner, times, inner, 0);
      continue;
    }
    HVX_Vector v = hvx_load_part(x, inner);
    for (int filled = inner; filled < HVX_BYTES; filled *= 2) {
      v = Q6_V_vmux_QVV(Q6_Q_vsetq_R(filled), v, Q6_V_vlalign_VVR(v, v, filled));
    }
    tile(v, step, y, times * inner);
  }
}
