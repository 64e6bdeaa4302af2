/* Pools of 16-bit images, 64 channels of a pixel at a time. */
#include "hvx_kernels16.h"
#include "hvx_requantize.h"

enum { FRACTION_BITS = 8 };

/* The maximum of a window, or its average. */
HVX_INLINE HVX_Vector reduce(const hvx_pool_layer* layer, const uint8_t* x, hvx_span rows, hvx_span columns,
                             int bytes, bool is_average) {
  const HVX_Vector flips = Q6_Vh_vsplat_R(layer->flip);
  const HVX_Vector start = Q6_V_vsplat_R(-layer->zero_point * rows.count * columns.count);
  HVX_VectorPair sums = Q6_W_vcombine_VV(start, start);
  HVX_Vector most = Q6_V_vzero();
  for (int row = 0; row < rows.count; ++row, x += layer->row_bytes) {
#pragma clang loop unroll(disable)
    for (int column = 0; column < columns.count; ++column) {
      const HVX_Vector values =
          Q6_V_vxor_VV(hvx_load_part(x + 2 * column * layer->channel_count, bytes), flips);
      sums = Q6_Ww_vaddacc_WwVuhVuh(sums, values, Q6_V_vzero());
      most = Q6_Vuh_vmax_VuhVuh(most, values);
    }
  }
  if (!is_average) return Q6_V_vxor_VV(most, flips);
  /* With 16 fraction bits, as for 8-bit results, there would be no room for the whole steps. */
  const hvx_scale scale = layer->scales[rows.scale + columns.scale];
  const hvx_scales scales = {Q6_V_vsplat_R(scale.multiplier), Q6_V_vsplat_R(scale.shift - 16 + FRACTION_BITS),
                             Q6_V_vsplat_R(layer->output.zero_point << FRACTION_BITS)};
  const HVX_Vector averages =
      Q6_Vuh_vasr_VwVwR_rnd_sat(hvx_rescale(Q6_V_hi_W(sums), &scales, true),
                                hvx_rescale(Q6_V_lo_W(sums), &scales, true), FRACTION_BITS);
  return Q6_V_vxor_VV(averages, Q6_Vh_vsplat_R(layer->output.flip));
}

HVX_INLINE void pool(hvx_pool_layer layer, const uint8_t* x, uint8_t* restrict y, bool is_average) {
  const int pixel_bytes = 2 * layer.channel_count;
  for (const hvx_span* rows = layer.rows; rows < layer.rows + layer.height; ++rows) {
    for (const hvx_span* columns = layer.columns; columns < layer.columns + layer.width; ++columns) {
      const uint8_t* window = x + rows->start * layer.row_bytes + columns->start * pixel_bytes;
      for (int at = 0; at < pixel_bytes; at += HVX_BYTES) {
        const int bytes = hvx_min(pixel_bytes - at, HVX_BYTES);
        hvx_store_part(y + at, reduce(&layer, window + at, *rows, *columns, bytes, is_average), bytes);
      }
      y += pixel_bytes;
    }
  }
}

void hvx_max_pool16(const hvx_pool_layer* layer, const void* x, void* y) {
  pool(*layer, x, y, false);
}

void hvx_average_pool16(const hvx_pool_layer* layer, const void* x, void* y) {
  pool(*layer, x, y, true);
}
