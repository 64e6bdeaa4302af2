/* Matrix products, and convolutions by way of them.

   Only the vector-by-scalar vrmpy fits twice in a packet, for 256 multiply-adds. So weights are the vectors,
   activations the scalars, and a tile is 4 rows by up to 128 columns. That instruction wants unsigned
   vectors, so every weight has a zero point, whose share is taken out afterwards:

     sum((x - zx) * (w - zw)) = sum(x * w) - zw * sum(x) + a constant, which is part of the bias. */
#include "hvx_requantize.h"

enum { ROWS = 4, ONES = 0x01010101 };

/* The constants of a block of 32 columns. */
typedef struct {
  HVX_Vector bias;
  HVX_Vector minus_zero_point;
  hvx_scales scales;
} block_constants;

/* Eight activations. */
typedef uint64_t __attribute__((may_alias)) octet;

typedef struct {
  const uint8_t* x[ROWS]; /* at the end of the matrix, its last row stands in for the missing ones */
  uint8_t* y[ROWS];
  HVX_Vector sums[ROWS]; /* of each row of x, in every word */
} tile;

HVX_INLINE void sum_rows(tile* t, int depth) {
  HVX_UNROLL
  for (int r = 0; r < ROWS; ++r) t->sums[r] = Q6_V_vzero();
  if (depth <= 48) { /* too short to repay a sum across a vector */
    const HVX_Vector ones = Q6_V_vsplat_R(ONES);
#pragma clang loop unroll(disable)
    for (int k = 0; k < depth; k += 8) {
      HVX_UNROLL
      for (int r = 0; r < ROWS; ++r) {
        const octet x = *(const octet*)(t->x[r] + k);
        t->sums[r] = Q6_Vuw_vrmpyacc_VuwVubRub(t->sums[r], ones, (uint32_t)x);
        t->sums[r] = Q6_Vuw_vrmpyacc_VuwVubRub(t->sums[r], ones, (uint32_t)(x >> 32));
      }
    }
    return;
  }
  const int whole = (depth - 1) & -HVX_BYTES;
#pragma clang loop unroll(disable)
  for (int k = 0; k < whole; k += HVX_BYTES) {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) {
      t->sums[r] = Q6_Vuw_vrmpyacc_VuwVubRub(t->sums[r], hvx_load(t->x[r] + k), ONES);
    }
  }
  HVX_UNROLL
  for (int r = 0; r < ROWS; ++r) {
    const HVX_Vector tail =
        Q6_V_vand_VV(hvx_load_part(t->x[r] + whole, depth - whole), hvx_first_bytes(depth));
    t->sums[r] = hvx_sum_words(Q6_Vuw_vrmpyacc_VuwVubRub(t->sums[r], tail, ONES));
  }
}

HVX_INLINE void accumulate(hvx_words* sums, const tile* t, const HVX_Vector* weights, int depth, int blocks) {
  const octet* x[ROWS];
  HVX_UNROLL
  for (int r = 0; r < ROWS; ++r) x[r] = (const octet*)t->x[r];
  __builtin_assume(depth >= 8);
#pragma clang loop unroll(disable)
  for (unsigned k = 0; k < (unsigned)depth / 8; ++k) {
    octet values[ROWS];
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) values[r] = *x[r]++;
    HVX_UNROLL
    for (int half = 0; half < 2; ++half) {
      HVX_UNROLL
      for (int b = 0; b < blocks; ++b) {
        const HVX_Vector w = *weights++;
        HVX_UNROLL
        for (int r = 0; r < ROWS; ++r) {
          sums[b].part[r] = Q6_Vuw_vrmpyacc_VuwVubRub(sums[b].part[r], w, (uint32_t)(values[r] >> 32 * half));
        }
      }
    }
  }
}

/* Narrowing leaves each block with its four rows interleaved. Two rounds of deals part them. */
HVX_INLINE void store_rows(const tile* t, const HVX_Vector* codes, int column, int count, int blocks) {
  const HVX_VectorPair left = Q6_W_vdeal_VVR(codes[blocks > 1], codes[0], -1);
  const HVX_VectorPair right = blocks > 2 ? Q6_W_vdeal_VVR(codes[blocks - 1], codes[2], -1) : left;
  const HVX_VectorPair even = Q6_W_vdeal_VVR(Q6_V_lo_W(right), Q6_V_lo_W(left), -1);
  const HVX_VectorPair odd = Q6_W_vdeal_VVR(Q6_V_hi_W(right), Q6_V_hi_W(left), -1);
  const HVX_Vector rows[ROWS] = {Q6_V_lo_W(even), Q6_V_lo_W(odd), Q6_V_hi_W(even), Q6_V_hi_W(odd)};
  if (blocks == 4 && count == HVX_BYTES) {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) hvx_store(t->y[r] + column, rows[r]);
  } else {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) hvx_store_part(t->y[r] + column, rows[r], count);
  }
}

HVX_INLINE void multiply_panel(const hvx_matmul_layer* layer, const tile* t, int column, int blocks) {
  const block_constants* constants = (const block_constants*)layer->channels + (unsigned)column / 32;
  hvx_words sums[4];
  HVX_UNROLL
  for (int b = 0; b < blocks; ++b) {
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) {
      sums[b].part[r] = Q6_Vw_vmpyieacc_VwVwVh(constants[b].bias, t->sums[r], constants[b].minus_zero_point);
    }
  }
  accumulate(sums, t, (const HVX_Vector*)(layer->weights + column * layer->depth), layer->depth, blocks);
  HVX_Vector codes[4];
  if (layer->output.precise) {
    HVX_UNROLL
    for (int b = 0; b < blocks; ++b) {
      codes[b] = hvx_requantize(sums[b], &constants[b].scales, layer->output, true);
    }
  } else {
    HVX_UNROLL
    for (int b = 0; b < blocks; ++b) {
      codes[b] = hvx_requantize(sums[b], &constants[b].scales, layer->output, false);
    }
  }
  store_rows(t, codes, column, hvx_min(layer->columns - column, HVX_BYTES), blocks);
}

void hvx_matmul(const hvx_matmul_layer* restrict layer, const uint8_t* x, uint8_t* y, int rows) {
  for (int row = 0; row < rows; row += ROWS) {
    tile t;
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) {
      t.x[r] = x + hvx_min(row + r, rows - 1) * layer->x_stride;
      t.y[r] = y + hvx_min(row + r, rows - 1) * layer->y_stride;
    }
    sum_rows(&t, layer->depth);
    for (int column = 0; column < layer->columns; column += HVX_BYTES) {
      const int left = layer->columns - column;
      if (left > 96) {
        multiply_panel(layer, &t, column, 4);
      } else if (left > 64) {
        multiply_panel(layer, &t, column, 3);
      } else if (left > 32) {
        multiply_panel(layer, &t, column, 2);
      } else {
        multiply_panel(layer, &t, column, 1);
      }
    }
  }
}

/* Copies whole vectors: what spills past a piece is overwritten by the next, or falls between two rows. */
static void gather_row(const hvx_conv_layer* layer, const uint8_t* restrict windows, uint8_t* restrict rows) {
  const int width = layer->windows.width;
  const int from_step = layer->windows.column_step;
  const int to_step = layer->product.x_stride;
  for (int p = 0; p < layer->piece_count; ++p) {
    const uint8_t* from = windows + layer->pieces[p].from;
    uint8_t* to = rows + layer->pieces[p].to;
#pragma clang loop unroll(disable)
    for (int i = 0; i < width; ++i, from += from_step, to += to_step) hvx_store(to, hvx_load(from));
  }
}

void hvx_conv(const hvx_conv_layer* layer, const uint8_t* padded, uint8_t* y, uint8_t* scratch) {
  const hvx_windows windows = layer->windows;
  for (int top = 0; top < windows.height; top += layer->strip_height) {
    const int height = hvx_min(layer->strip_height, windows.height - top);
    for (int i = 0; i < height; ++i) {
      gather_row(layer, padded + (top + i) * windows.row_step,
                 scratch + i * windows.width * layer->product.x_stride);
    }
    hvx_matmul(&layer->product, scratch, y + top * windows.width * layer->product.y_stride,
               height * windows.width);
  }
}
