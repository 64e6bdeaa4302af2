/* Convolutions and dense layers as matrix products.

   Only the vector-by-scalar vrmpy fits twice in a packet, for 256 multiply-adds. So weights are the vectors
   and activations the scalars, which are loaded from wherever a window lies: no matrix of windows is made.
   That instruction wants unsigned vectors, so every weight has a zero point, whose share is taken out:

     sum((x - zx) * (w - zw)) = sum(x * w) - zw * sum(x) + a constant, which is part of the bias.

   A byte of an octet that is no part of the window has the weight zw, so its value does not matter. */
#include "hvx_activation.h"
#include "hvx_requantize.h"

/* A tile of sums is 8 rows by one or two blocks, or 4 rows by three or four. */
enum { MOST_ROWS = 8, MOST_BLOCKS = 4, TILE = 16 };

typedef uint64_t __attribute__((may_alias)) octet;
typedef int32_t __attribute__((may_alias)) word;

/* The constants of a block of 32 columns. */
typedef struct {
  HVX_Vector bias;
  HVX_Vector zero_point;
  hvx_scales scales;
} block_constants;

/* The rows of the product that are at hand, and a panel of its columns. */
typedef struct {
  const uint8_t* x;
  const int32_t* starts;
  int rows;
  const hvx_product* product;
  word* sums; /* of each window, under the masks */
  int loose_rows;
  const HVX_Vector* weights;
  const block_constants* constants;
  uint8_t* y;
  int columns;
} strip;

/* Adds the halves of two vectors, and interleaves the results in units of `bytes`. */
HVX_INLINE HVX_Vector fold(HVX_Vector first, HVX_Vector second, int bytes) {
  const HVX_VectorPair both = Q6_W_vshuff_VVR(second, first, -bytes);
  return Q6_Vw_vadd_VwVw(Q6_V_lo_W(both), Q6_V_hi_W(both));
}

static void sum_windows(const hvx_product* restrict product, const strip* restrict s) {
  const HVX_Vector* masks = (const HVX_Vector*)product->masks;
  for (int row = 0; row < s->rows; row += MOST_ROWS) {
    const int32_t* starts = s->starts + row;
    HVX_Vector v[MOST_ROWS];
    HVX_UNROLL
    for (int r = 0; r < MOST_ROWS; ++r) {
      v[r] = Q6_Vuw_vrmpy_VubVub(hvx_load(s->x + product->pieces[0] + starts[r]), masks[0]);
    }
#pragma clang loop unroll(disable)
    for (int p = 1; p < product->piece_count; ++p) {
      HVX_UNROLL
      for (int r = 0; r < MOST_ROWS; ++r) {
        v[r] = Q6_Vuw_vrmpyacc_VuwVubVub(v[r], hvx_load(s->x + product->pieces[p] + starts[r]), masks[p]);
      }
    }
    HVX_Vector all = fold(fold(fold(v[0], v[1], 4), fold(v[2], v[3], 4), 8),
                          fold(fold(v[4], v[5], 4), fold(v[6], v[7], 4), 8), 16);
    all = Q6_Vw_vadd_VwVw(all, Q6_V_vror_VR(all, 64));
    hvx_store(s->sums + row, Q6_Vw_vadd_VwVw(all, Q6_V_vror_VR(all, 32)));
  }
}

/* `sums` is [row][block], here and below. */
HVX_INLINE void start_sums(HVX_Vector* sums, const strip* s, int row, int rows, int blocks,
                           bool has_one_zero_point) {
  HVX_UNROLL
  for (int r = 0; r < rows; ++r) {
    const HVX_Vector window = Q6_V_vsplat_R(s->sums[row + r]);
    HVX_UNROLL
    for (int b = 0; b < blocks; ++b) {
      const block_constants* block = &s->constants[b];
      const HVX_Vector share = has_one_zero_point ? window : Q6_Vw_vmpyie_VwVuh(window, block->zero_point);
      sums[r * blocks + b] = Q6_Vw_vsub_VwVw(block->bias, share);
    }
  }
}

HVX_INLINE void accumulate(HVX_Vector* sums, const strip* s, int row, int rows, int blocks) {
  const uint8_t* windows[MOST_ROWS];
  HVX_UNROLL
  for (int r = 0; r < rows; ++r) windows[r] = s->x + s->starts[row + r];
  const hvx_product* product = s->product;
  const HVX_Vector* weights = s->weights;
  __builtin_assume(product->octet_count > 0);
#pragma clang loop unroll(disable)
  for (int k = 0; k < product->octet_count; ++k) {
    octet values[MOST_ROWS];
    HVX_UNROLL
    for (int r = 0; r < rows; ++r) values[r] = *(const octet*)(windows[r] + product->octets[k]);
    HVX_UNROLL
    for (int half = 0; half < 2; ++half) {
      HVX_UNROLL
      for (int b = 0; b < blocks; ++b) {
        const HVX_Vector w = *weights++;
        HVX_UNROLL
        for (int r = 0; r < rows; ++r) {
          HVX_Vector* sum = &sums[r * blocks + b];
          *sum = Q6_Vuw_vrmpyacc_VuwVubRub(*sum, w, (uint32_t)(values[r] >> 32 * half));
        }
      }
    }
  }
}

HVX_INLINE HVX_Vector round_in_order(HVX_Vector first, HVX_Vector second, int zero_point, bool precise) {
  if (precise) return Q6_Vh_vdeal_Vh(hvx_round(first, second, zero_point, true));
  return Q6_Vh_vadd_VhVh_sat(Q6_Vh_vpack_VwVw_sat(second, first), Q6_Vh_vsplat_R(zero_point));
}

/* A vector of codes holds four rows of one block, two rows of two, or one row. */
HVX_INLINE int rows_in_vector(int blocks) {
  return MOST_BLOCKS / blocks;
}

HVX_INLINE void requantize(HVX_Vector* codes, HVX_Vector* sums, const hvx_conv_layer* layer, const strip* s,
                           int rows, int blocks, bool precise) {
  const int count = rows_in_vector(blocks) * blocks;
  HVX_UNROLL
  for (int i = 0; i < rows / rows_in_vector(blocks); ++i, sums += count) {
    HVX_UNROLL
    for (int j = 0; j < count; ++j) sums[j] = hvx_rescale(sums[j], &s->constants[j % blocks].scales, precise);
    const HVX_Vector low = round_in_order(sums[0], sums[1], layer->zero_point, precise);
    const HVX_Vector high = round_in_order(sums[2], sums[count - 1], layer->zero_point, precise);
    codes[i] = hvx_clamp_codes(&layer->activation, Q6_Vub_vpack_VhVh_sat(high, low));
  }
}

HVX_INLINE HVX_Vector codes_of_row(const HVX_Vector* codes, int r, int blocks) {
  const int before = r % rows_in_vector(blocks) * 32 * blocks;
  const HVX_Vector v = codes[r / rows_in_vector(blocks)];
  return before == 0 ? v : Q6_V_vror_VR(v, before);
}

/* A plain tile has one zero point, quick rounding, no table and loose rows, so no branch holds it up. */
HVX_INLINE void multiply_tile(const hvx_conv_layer* layer, const strip* s, int row, int rows, int blocks,
                              bool is_plain) {
  HVX_Vector sums[TILE];
  if (is_plain || layer->has_one_zero_point) {
    start_sums(sums, s, row, rows, blocks, true);
  } else {
    start_sums(sums, s, row, rows, blocks, false);
  }
  accumulate(sums, s, row, rows, blocks);
  HVX_Vector codes[TILE / 4];
  if (is_plain || !layer->precise) {
    requantize(codes, sums, layer, s, rows, blocks, false);
  } else {
    requantize(codes, sums, layer, s, rows, blocks, true);
  }
  if (!is_plain) hvx_look_up_codes(&layer->activation, codes, rows / rows_in_vector(blocks));
  uint8_t* y = s->y + row * layer->y_stride;
  if (is_plain || row + rows <= s->loose_rows) {
    HVX_UNROLL
    for (int r = 0; r < rows; ++r, y += layer->y_stride) hvx_store(y, codes_of_row(codes, r, blocks));
  } else {
    HVX_UNROLL
    for (int r = 0; r < rows; ++r, y += layer->y_stride) {
      if (row + r < s->rows) hvx_store_part(y, codes_of_row(codes, r, blocks), s->columns);
    }
  }
}

/* Each variant is a function of its own, so that it has all the registers to itself. */
#define PANEL(name, tile_rows, blocks)                                                                     \
  __attribute__((noinline)) static int plain_##name(const hvx_conv_layer* restrict layer,                  \
                                                    const strip* restrict s) {                             \
    const int end = s->loose_rows / tile_rows * tile_rows;                                                 \
    for (int row = 0; row < end; row += tile_rows) multiply_tile(layer, s, row, tile_rows, blocks, true);  \
    return end;                                                                                            \
  }                                                                                                        \
  __attribute__((noinline)) static void name(const hvx_conv_layer* restrict layer,                         \
                                             const strip* restrict s) {                                    \
    const bool is_plain = layer->has_one_zero_point && !layer->precise && layer->activation.segments == 0; \
    for (int row = is_plain ? plain_##name(layer, s) : 0; row < s->rows; row += tile_rows) {               \
      multiply_tile(layer, s, row, tile_rows, blocks, false);                                              \
    }                                                                                                      \
  }

PANEL(one_block, 8, 1)
PANEL(two_blocks, 8, 2)
PANEL(three_blocks, 4, 3)
PANEL(four_blocks, 4, 4)

/* The last panel goes first: what it spills from the end of a row is then overwritten by the others. */
static void multiply_strip(const hvx_conv_layer* layer, strip* s, uint8_t* y, int loose_rows) {
  const hvx_product* product = s->product;
  sum_windows(product, s);
  for (int column = (product->columns - 1) & -HVX_BYTES; column >= 0; column -= HVX_BYTES) {
    s->columns = hvx_min(product->columns - column, HVX_BYTES);
    s->loose_rows = s->columns == HVX_BYTES ? s->rows : loose_rows;
    s->weights = (const HVX_Vector*)(product->weights + column * product->octet_count * sizeof(octet));
    s->constants = (const block_constants*)product->channels + (unsigned)column / 32;
    s->y = y + product->first_column + column;
    if (s->columns > 96) {
      four_blocks(layer, s);
    } else if (s->columns > 64) {
      three_blocks(layer, s);
    } else if (s->columns > 32) {
      two_blocks(layer, s);
    } else {
      one_block(layer, s);
    }
  }
}

void hvx_conv(const hvx_conv_layer* layer, const uint8_t* x, uint8_t* y, uint8_t* sums, uint8_t* band) {
  strip s = {.sums = (word*)sums};
  for (int top = 0; top < layer->height; top += layer->strip_height) {
    const int height = hvx_min(layer->strip_height, layer->height - top);
    if (top + height <= layer->direct_height) {
      s.x = x + top * layer->band.stride * layer->band.x_stride;
    } else {
      hvx_load_band(&layer->band, x, band, top, height);
      if (layer->copies > 1) {
        const int shift = sizeof(octet) >> __builtin_ctz(layer->copies);
        hvx_copy_rows(band + shift, shift, band + layer->copy_bytes, layer->copy_bytes, layer->copies - 1,
                      layer->copy_bytes - shift * (layer->copies - 1), 0);
      }
      s.x = band;
    }
    s.starts = top + height < layer->height ? layer->starts : layer->last_starts;
    s.rows = height * layer->width;
    const int first = top * layer->width;
    const int loose_rows = first < layer->loose_rows ? hvx_min(layer->loose_rows - first, s.rows) : 0;
    for (s.product = layer->products; s.product < layer->products + layer->product_count; ++s.product) {
      multiply_strip(layer, &s, y + first * layer->y_stride, loose_rows);
    }
  }
}
