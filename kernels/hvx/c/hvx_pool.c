/* Maximum and average pools, 128 channels of a pixel at a time. Windows are cut to the image, so nothing is
   padded; a global pool has one window. */
#include "hvx_requantize.h"

HVX_INLINE HVX_Vector maximum(const hvx_pool_layer* layer, const uint8_t* x, hvx_span rows, hvx_span columns,
                              int bytes) {
  HVX_Vector most = Q6_V_vzero();
  for (int row = 0; row < rows.count; ++row, x += layer->row_bytes) {
    const uint8_t* pixel = x;
#pragma clang loop unroll(disable)
    for (int column = 0; column < columns.count; ++column, pixel += layer->channel_count) {
      most = Q6_Vub_vmax_VubVub(most, hvx_flip(hvx_load_part(pixel, bytes), layer->flip));
    }
  }
  return hvx_flip(most, layer->flip);
}

HVX_INLINE HVX_Vector average(const hvx_pool_layer* layer, const uint8_t* x, hvx_span rows, hvx_span columns,
                              int bytes) {
  const HVX_Vector start = Q6_V_vsplat_R(-layer->zero_point * rows.count * columns.count);
  hvx_words sums = {{start, start, start, start}};
  for (int row = 0; row < rows.count; ++row, x += layer->row_bytes) {
    const uint8_t* pixel = x;
#pragma clang loop unroll(disable)
    for (int column = 0; column < columns.count; ++column, pixel += layer->channel_count) {
      const HVX_Vector codes = hvx_flip(hvx_load_part(pixel, bytes), layer->flip);
      HVX_UNROLL
      for (int j = 0; j < 4; ++j) {
        sums.part[j] = Q6_Vuw_vrmpyacc_VuwVubRub(sums.part[j], codes, 1 << 8 * j);
      }
    }
  }
  const hvx_scales scales = hvx_splat_scale(layer->scales[rows.scale + columns.scale]);
  return hvx_requantize(sums, &scales, layer->output, true);
}

HVX_INLINE void pool(hvx_pool_layer layer, const uint8_t* x, uint8_t* restrict y, bool is_average) {
  for (int first = 0; first < layer.channel_count; first += HVX_BYTES) {
    const int bytes = hvx_min(layer.channel_count - first, HVX_BYTES);
    uint8_t* to = y + first;
    for (int row = 0; row < layer.height; ++row) {
      for (int column = 0; column < layer.width; ++column, to += layer.channel_count) {
        const hvx_span rows = layer.rows[row];
        const hvx_span columns = layer.columns[column];
        const uint8_t* window =
            x + rows.start * layer.row_bytes + columns.start * layer.channel_count + first;
        const HVX_Vector codes = is_average ? average(&layer, window, rows, columns, bytes)
                                            : maximum(&layer, window, rows, columns, bytes);
        hvx_store_part(to, codes, bytes);
      }
    }
  }
}

void hvx_max_pool(const hvx_pool_layer* layer, const uint8_t* x, uint8_t* y) {
  pool(*layer, x, y, false);
}

void hvx_average_pool(const hvx_pool_layer* layer, const uint8_t* x, uint8_t* y) {
  pool(*layer, x, y, true);
}
