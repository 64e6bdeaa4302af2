/* The range of a float tensor, quantization by a scale that is known only at run time, and products whose
 * 32-bit sums are the result. */
#include "hvx_dynamic.h"

#include <math.h>
#include <string.h>

#include "hvx_tile.h"

/* Turns the bits of floats into integers of the same order, and back. NaNs lie beyond the infinities. */
HVX_INLINE HVX_Vector ordered(HVX_Vector bits) {
  return Q6_V_vxor_VV(bits, Q6_Vuw_vlsr_VuwR(Q6_Vw_vasr_VwR(bits, 31), 1));
}

float hvx_extreme(const float* x, int count, bool is_greatest) {
  const HVX_Vector* from = (const HVX_Vector*)x;
  const int whole = (unsigned)(count - 1) / 32;
  int32_t bits;
  memcpy(&bits, x, sizeof bits);
  const HVX_Vector first = Q6_V_vsplat_R(bits);
  HVX_Vector most = ordered(Q6_V_vmux_QVV(Q6_Q_vsetq2_R(4 * count), from[whole], first));
  HVX_Vector least = most;
  for (int i = 0; i < whole; ++i) {
    most = Q6_Vw_vmax_VwVw(most, ordered(from[i]));
    least = Q6_Vw_vmin_VwVw(least, ordered(from[i]));
  }
  HVX_UNROLL
  for (int bytes = 64; bytes >= 4; bytes /= 2) {
    most = Q6_Vw_vmax_VwVw(most, Q6_V_vror_VR(most, bytes));
    least = Q6_Vw_vmin_VwVw(least, Q6_V_vror_VR(least, bytes));
  }
  const union {
    HVX_Vector bits;
    float reals[32];
  } wanted = {ordered(is_greatest ? most : least)}, other = {ordered(is_greatest ? least : most)};
  return other.reals[0] == other.reals[0] ? wanted.reals[0] : other.reals[0];
}

void hvx_quantize_by(float scale, int zero_point, int flip, const float* x, uint8_t* y, int count) {
  if (scale > 0x1p-90F && scale < 0x1p90F) {
    hvx_quantize_layer layer = {.output = {zero_point, flip, true}};
    layer.multiplier = (int32_t)(frexp(1.0 / scale, &layer.exponent) * 0x1p31 + 0.5);
    hvx_quantize(&layer, x, y, count);
    return;
  }
  for (int i = 0; i < count; ++i) {
    const float value = nearbyintf(x[i] / scale) + (float)zero_point;
    y[i] = (value >= 255 ? 255 : value > 0 ? (int)value : 0) ^ flip;
  }
}

HVX_INLINE void fill_tile(hvx_tile* tile, const hvx_integer_matmul_layer* layer, const uint8_t* x, int rows,
                          uint8_t* scratch) {
  const int depth = layer->depth;
  hvx_start_tile(tile, scratch, (depth + HVX_BYTES - 1) / HVX_BYTES * 2);
#pragma clang loop unroll(disable)
  for (int at = 0, index = 0; at < depth; at += HVX_BYTES, index += 2) {
    const int bytes = hvx_min(depth - at, HVX_BYTES);
    HVX_Vector values[HVX_TILE_ROWS];
    HVX_UNROLL
    for (int r = 0; r < HVX_TILE_ROWS; ++r) { /* the last row stands in for missing ones */
      const HVX_Vector stored = hvx_load_part(x + hvx_min(r, rows - 1) * depth + at, bytes);
      values[r] = Q6_V_vand_VV(hvx_flip(stored, layer->flip), hvx_first_bytes(bytes));
    }
    HVX_UNROLL
    for (int p = 0; p < HVX_TILE_PAIRS; ++p) {
      const HVX_VectorPair pair = Q6_W_vshuff_VVR(values[2 * p + 1], values[2 * p], -4);
      hvx_put_in_tile(tile, p, index, Q6_V_lo_W(pair));
      hvx_put_in_tile(tile, p, index + 1, Q6_V_hi_W(pair));
    }
  }
  hvx_finish_tile(tile);
}

HVX_INLINE void multiply_panel(const hvx_integer_matmul_layer* layer, const hvx_tile* tile, HVX_Vector zero,
                               int32_t* y, int rows, int column, int blocks) {
  const HVX_Vector* constants = (const HVX_Vector*)(layer->constants + 2 * column);
  const int quads = (unsigned)(layer->depth + 3) / 4;
  hvx_tile_sums sums;
  HVX_UNROLL
  for (int b = 0; b < blocks; ++b) hvx_start_block(sums.block[b], tile, constants[2 * b]);
  hvx_multiply_tile(&sums, tile, layer->weights + 4 * quads * column, quads, blocks);
  HVX_UNROLL
  for (int b = 0; b < blocks; ++b, column += 32) {
    const HVX_Vector total = constants[2 * b + 1];
    const HVX_Vector excess = Q6_Vw_vmpyieacc_VwVwVuh(Q6_Vw_vmpyieo_VhVh(total, zero), total, zero);
    const int bytes = 4 * hvx_min(layer->columns - column, 32);
    HVX_UNROLL
    for (int r = 0; r < HVX_TILE_ROWS; ++r) {
      int32_t* to = y + hvx_min(r, rows - 1) * layer->columns + column;
      hvx_store_part((uint8_t*)to, Q6_Vw_vsub_VwVw(sums.block[b][r], excess), bytes);
    }
  }
}

void hvx_integer_matmul(const hvx_integer_matmul_layer* restrict layer, const uint8_t* x, int32_t zero_point,
                        int32_t* y, int rows, uint8_t* scratch) {
  const HVX_Vector zero = Q6_V_vsplat_R((uint32_t)zero_point + layer->flip);
  for (int row = 0; row < rows; row += HVX_TILE_ROWS) {
    hvx_tile tile;
    fill_tile(&tile, layer, x + row * layer->depth, rows - row, scratch);
    int32_t* to = y + row * layer->columns;
    int column = 0;
    for (; column + 32 < layer->columns; column += HVX_PANEL) {
      multiply_panel(layer, &tile, zero, to, rows - row, column, 2);
    }
    if (column < layer->columns) multiply_panel(layer, &tile, zero, to, rows - row, column, 1);
  }
}
