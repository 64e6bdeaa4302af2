/* Matrix products and convolutions of 16-bit activations.

   A product takes the low and the high bytes of the activations as two 8-bit matrices, which is twice as
   quick as any 16-bit multiplication. Their sums are exact, and are only joined at a scale where the total
   fits 32 bits. */
#include "hvx_kernels16.h"
#include "hvx_requantize.h"
#include "hvx_tile.h"

enum { ROWS = 4, LANES = 64 };

HVX_INLINE HVX_Vector vector_of(const int32_t* words) {
  return *(const HVX_Vector*)words;
}

/* `sum` has had its shift. */
HVX_INLINE HVX_Vector steps_of(HVX_Vector sum, const hvx_scales16* scales) {
  return hvx_multiply_high(Q6_Vw_vadd_VwVw(sum, vector_of(scales->bias)), vector_of(scales->multiplier));
}

HVX_INLINE void store_lanes(uint16_t* y, HVX_Vector values, int count) {
  if (count >= LANES) {
    hvx_store(y, values);
  } else {
    hvx_store_part((uint8_t*)y, values, 2 * count);
  }
}

/* Rows 0 to 3 of the tile get the low bytes, and rows 4 to 7 the high ones. */
HVX_INLINE void put_rows(hvx_tile* tile, int index, const HVX_Vector* rows) {
  HVX_UNROLL
  for (int p = 0; p < 2; ++p) {
    const HVX_VectorPair planes = Q6_W_vdeal_VVR(rows[2 * p + 1], rows[2 * p], 7);
    hvx_put_in_tile(tile, p, index, Q6_V_lo_W(planes));
    hvx_put_in_tile(tile, 2 + p, index, Q6_V_hi_W(planes));
  }
}

HVX_INLINE void fill_tile(hvx_tile* tile, const uint16_t* const* x, int depth, int flip, uint8_t* scratch) {
  const int whole = (unsigned)(depth - 1) / LANES;
  const int tail_bytes = 2 * (depth - whole * LANES);
  const HVX_Vector flips = Q6_Vh_vsplat_R(flip);
  HVX_Vector rows[ROWS];
  hvx_start_tile(tile, scratch, whole + 1);
#pragma clang loop unroll(disable)
  for (int i = 0; i < whole; ++i) {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) rows[r] = Q6_V_vxor_VV(hvx_load(x[r] + i * LANES), flips);
    put_rows(tile, i, rows);
  }
  HVX_UNROLL
  for (int r = 0; r < ROWS; ++r) {
    const HVX_Vector tail = hvx_load_part((const uint8_t*)(x[r] + whole * LANES), tail_bytes);
    rows[r] = Q6_V_vand_VV(Q6_V_vxor_VV(tail, flips), hvx_first_bytes(tail_bytes));
  }
  put_rows(tile, whole, rows);
  hvx_finish_tile(tile);
}

HVX_INLINE void multiply_panel(const hvx_matmul16_layer* layer, const hvx_tile* tile, uint16_t* const* y,
                               int column, int blocks) {
  const hvx_columns16* constants = layer->blocks + (unsigned)column / 32;
  const int quads = (unsigned)(layer->depth + 3) / 4;
  hvx_tile_sums sums;
  HVX_UNROLL
  for (int b = 0; b < blocks; ++b) hvx_start_block(sums.block[b], tile, vector_of(constants[b].zero_point));
  hvx_multiply_tile(&sums, tile, layer->weights + 4 * quads * column, quads, blocks);
  HVX_Vector results[ROWS];
  HVX_UNROLL
  for (int r = 0; r < ROWS; ++r) {
    HVX_Vector steps[2];
    HVX_UNROLL
    for (int b = 0; b < blocks; ++b) {
      const HVX_Vector low = Q6_Vw_vasl_VwVw(sums.block[b][r], vector_of(constants[b].scales.shift));
      const HVX_Vector high = Q6_Vw_vasl_VwVw(sums.block[b][ROWS + r], vector_of(constants[b].high_shift));
      steps[b] = steps_of(Q6_Vw_vadd_VwVw(low, high), &constants[b].scales);
    }
    results[r] =
        Q6_V_vxor_VV(Q6_Vuh_vpack_VwVw_sat(steps[blocks - 1], steps[0]), Q6_Vh_vsplat_R(layer->y_flip));
  }
  const int count = layer->columns - column;
  if (blocks == 2 && count >= LANES) {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) hvx_store(y[r] + column, results[r]);
  } else {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) hvx_store_part((uint8_t*)(y[r] + column), results[r], 2 * count);
  }
}

static void multiply(const hvx_matmul16_layer* restrict layer, const uint16_t* x, int x_stride, uint16_t* y,
                     int rows, uint8_t* scratch) {
  for (int row = 0; row < rows; row += ROWS) {
    const uint16_t* from[ROWS];
    uint16_t* to[ROWS];
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) { /* the last row stands in for missing ones */
      from[r] = x + hvx_min(row + r, rows - 1) * x_stride;
      to[r] = y + hvx_min(row + r, rows - 1) * layer->y_stride;
    }
    hvx_tile tile;
    fill_tile(&tile, from, layer->depth, layer->x_flip, scratch);
    int column = 0;
    for (; column + 32 < layer->columns; column += HVX_PANEL) multiply_panel(layer, &tile, to, column, 2);
    if (column < layer->columns) multiply_panel(layer, &tile, to, column, 1);
  }
}

void hvx_matmul16(const hvx_matmul16_layer* layer, const void* x, void* y, int rows, uint8_t* scratch) {
  multiply(layer, x, layer->depth, y, rows, scratch);
}

/* ---- The band of padded rows. What spills from a whole vector is overwritten or never used. ---- */

static uint16_t* band_row(const hvx_image16* image, uint8_t* band, int row) {
  return (uint16_t*)band + (row & (image->band_rows - 1)) * image->band_stride;
}

static void fill(uint16_t* y, int count, int value) {
#pragma clang loop unroll(disable)
  for (int at = 0; at < count; at += LANES) hvx_store(y + at, Q6_Vh_vsplat_R(value));
}

static void pad_row(const hvx_image16* image, const uint16_t* restrict x, int row, uint16_t* restrict y) {
  const hvx_axis16* columns = &image->columns;
  const int reach = (columns->outputs - 1) * columns->stride + (columns->taps - 1) * columns->dilation + 1;
  const int total = reach * image->channel_count;
  const int before = columns->before * image->channel_count;
  const int used = hvx_min(columns->size * image->channel_count, total - before);
  if (row < 0 || row >= image->rows.size || used <= 0) {
    fill(y, total, image->zero_point);
    return;
  }
  fill(y, before, image->zero_point);
  x += row * columns->size * image->channel_count;
  y += before;
  const HVX_Vector flips = Q6_Vh_vsplat_R(image->flip);
  const int whole = (used - 1) & -LANES;
#pragma clang loop unroll(disable)
  for (int at = 0; at < whole; at += LANES) hvx_store(y + at, Q6_V_vxor_VV(hvx_load(x + at), flips));
  hvx_store(y + whole, Q6_V_vxor_VV(hvx_load_part((const uint8_t*)(x + whole), 2 * (used - whole)), flips));
  fill(y + used, total - before - used, image->zero_point);
}

/* Brings in the rows that this row of windows spans, and the one above it did not. */
static void advance_band(const hvx_image16* image, const uint16_t* x, uint8_t* band, int output_row) {
  const hvx_axis16* rows = &image->rows;
  const int span = (rows->taps - 1) * rows->dilation + 1;
  const int end = output_row * rows->stride + span;
  for (int row = end - (output_row == 0 ? span : hvx_min(span, rows->stride)); row < end; ++row) {
    pad_row(image, x, row - rows->before, band_row(image, band, row));
  }
}

/* ---- Convolution ---- */

/* Copies one group's share of `count` windows, from this padded row and this element on, to `strip`. */
static void gather(const hvx_conv16_layer* layer, uint8_t* band, int top, int first, int group_channels,
                   int count, uint16_t* restrict strip) {
  const hvx_image16* image = &layer->image;
  const bool is_one_run = layer->groups == 1 && image->columns.dilation == 1;
  const int runs = is_one_run ? 1 : image->columns.taps;
  const int length = is_one_run ? image->columns.taps * group_channels : group_channels;
  const int from_step = image->columns.stride * image->channel_count;
  const int to_step = layer->product.depth + LANES;
  for (int i = 0; i < image->rows.taps; ++i) {
    const uint16_t* row = band_row(image, band, top + i * image->rows.dilation) + first;
    for (int j = 0; j < runs; ++j, strip += length) {
      for (int at = 0; at < length; at += LANES) {
        const uint16_t* from = row + j * image->columns.dilation * image->channel_count + at;
        uint16_t* to = strip + at;
#pragma clang loop unroll(disable)
        for (int n = 0; n < count; ++n, from += from_step, to += to_step) hvx_store(to, hvx_load(from));
      }
    }
  }
}

void hvx_conv16(const hvx_conv16_layer* layer, const void* x, void* y, uint8_t* band, uint8_t* strip,
                uint8_t* scratch) {
  const hvx_image16* image = &layer->image;
  const int width = image->columns.outputs;
  const int group_channels = image->channel_count / layer->groups;
  const int blocks = (layer->product.columns + 31) / 32;
  for (int row = 0; row < image->rows.outputs; ++row) {
    advance_band(image, x, band, row);
    hvx_matmul16_layer product = layer->product;
    for (int group = 0; group < layer->groups; ++group) {
      for (int column = 0; column < width; column += HVX_STRIP16) {
        const int count = hvx_min(width - column, HVX_STRIP16);
        const int first = column * image->columns.stride * image->channel_count + group * group_channels;
        uint16_t* to = (uint16_t*)y + (row * width + column) * product.y_stride + group * product.columns;
        gather(layer, band, row * image->rows.stride, first, group_channels, count, (uint16_t*)strip);
        multiply(&product, (const uint16_t*)strip, product.depth + LANES, to, count, scratch);
      }
      product.weights += blocks * ((product.depth + 3) / 4) * HVX_BYTES;
      product.blocks += blocks;
    }
  }
}

/* ---- Depthwise convolution ---- */

enum { RUNS = 4 }; /* that share each load of weights */

/* One block of the runs that start at these elements of a padded row. */
HVX_INLINE void convolve_runs(const hvx_depthwise16_layer* layer, uint8_t* band, int top, const int* starts,
                              int block, HVX_Vector* results) {
  const hvx_image16* image = &layer->image;
  const int taps = image->columns.taps;
  const int tap_step = image->columns.dilation * image->channel_count;
  const HVX_Vector* weights = (const HVX_Vector*)layer->weights + block * image->rows.taps * taps;
  HVX_VectorPair sums[RUNS];
  HVX_UNROLL
  for (int r = 0; r < RUNS; ++r) sums[r] = Q6_W_vcombine_VV(Q6_V_vzero(), Q6_V_vzero());
  __builtin_assume(image->rows.taps >= 1 && taps >= 1);
  for (int i = 0; i < image->rows.taps; ++i) {
    const uint16_t* x = band_row(image, band, top + i * image->rows.dilation) + block * LANES;
#pragma clang loop unroll(disable)
    for (int j = 0; j < taps; ++j, x += tap_step) {
      const HVX_Vector w = *weights++;
      HVX_UNROLL
      for (int r = 0; r < RUNS; ++r) sums[r] = Q6_Ww_vmpyacc_WwVhVuh(sums[r], w, hvx_load(x + starts[r]));
    }
  }
  const hvx_scales16* scales = layer->scales + 2 * block;
  HVX_UNROLL
  for (int r = 0; r < RUNS; ++r) {
    const HVX_Vector even =
        steps_of(Q6_Vw_vasl_VwVw(Q6_V_lo_W(sums[r]), vector_of(scales[0].shift)), &scales[0]);
    const HVX_Vector odd =
        steps_of(Q6_Vw_vasl_VwVw(Q6_V_hi_W(sums[r]), vector_of(scales[1].shift)), &scales[1]);
    results[r] = Q6_V_vxor_VV(Q6_Vuh_vasr_VwVwR_sat(odd, even, 0), Q6_Vh_vsplat_R(layer->y_flip));
  }
}

void hvx_depthwise16(const hvx_depthwise16_layer* restrict layer, const void* x, void* y, uint8_t* band) {
  const hvx_image16* image = &layer->image;
  const int length = layer->pixels * image->channel_count;
  const int row_length = image->columns.outputs * image->channel_count;
  const int last = (image->columns.outputs - 1) / layer->pixels;
  for (int row = 0; row < image->rows.outputs; ++row) {
    advance_band(image, x, band, row);
    uint16_t* to = (uint16_t*)y + row * row_length;
    for (int run = 0; run <= last; run += RUNS) {
      int places[RUNS];
      int starts[RUNS];
      HVX_UNROLL
      for (int r = 0; r < RUNS; ++r) { /* the last run stands in for missing ones */
        places[r] = hvx_min(run + r, last) * length;
        starts[r] = places[r] * image->columns.stride;
      }
      for (int at = 0; at < length; at += LANES) {
        HVX_Vector results[RUNS];
        convolve_runs(layer, band, row * image->rows.stride, starts, (unsigned)at / LANES, results);
        if (hvx_min(length, row_length - places[RUNS - 1]) - at >= LANES) {
          HVX_UNROLL
          for (int r = 0; r < RUNS; ++r) hvx_store(to + places[r] + at, results[r]);
          continue;
        }
        HVX_UNROLL
        for (int r = 0; r < RUNS; ++r) {
          const int count = hvx_min(length, row_length - places[r]) - at;
          if (count > 0) store_lanes(to + places[r] + at, results[r], count);
        }
      }
    }
  }
}
