/* Exact sums of products for 8 rows of bytes by up to 64 columns of 8-bit weights. The rows are those of an
   8-bit matrix, or the low and high bytes of 4 rows of a 16-bit one.

   Weights are unsigned, in panels of two blocks of 32 columns: [panel][depth / 4][block][32][4]. The last
   panel may have one block. Rows are first laid out in pairs, so that one scalar load serves two of them. */
#ifndef HVX_TILE_H
#define HVX_TILE_H

#include "hvx_vector.h"

enum { HVX_TILE_ROWS = 8, HVX_TILE_PAIRS = 4, HVX_PANEL = 64 };

typedef struct {
  HVX_Vector* pairs[HVX_TILE_PAIRS];    /* [depth / 4][row of the pair][4], and zeros up to a whole vector */
  HVX_Vector minus_sums[HVX_TILE_ROWS]; /* of each row, in every word */
} hvx_tile;

typedef struct {
  HVX_Vector block[2][HVX_TILE_ROWS];
} hvx_tile_sums;

/* Each pair of rows gets `vectors` vectors of the scratch memory. */
HVX_INLINE void hvx_start_tile(hvx_tile* tile, uint8_t* scratch, int vectors) {
  HVX_UNROLL
  for (int p = 0; p < HVX_TILE_PAIRS; ++p) {
    tile->pairs[p] = (HVX_Vector*)scratch + p * vectors;
    tile->minus_sums[2 * p] = Q6_V_vzero();
  }
}

HVX_INLINE void hvx_put_in_tile(hvx_tile* tile, int pair, int index, HVX_Vector bytes) {
  tile->pairs[pair][index] = bytes;
  tile->minus_sums[2 * pair] = Q6_Vw_vrmpyacc_VwVubRb(tile->minus_sums[2 * pair], bytes, -1);
}

/* Until now, the sums of a pair lay in the even and the odd words of one vector. */
HVX_INLINE void hvx_finish_tile(hvx_tile* tile) {
  HVX_UNROLL
  for (int p = 0; p < HVX_TILE_PAIRS; ++p) {
    HVX_Vector sums = tile->minus_sums[2 * p];
    HVX_UNROLL
    for (int bytes = 64; bytes >= 8; bytes /= 2) sums = Q6_Vw_vadd_VwVw(sums, Q6_V_vror_VR(sums, bytes));
    const HVX_VectorPair parted = Q6_W_vdeal_VVR(sums, sums, 4);
    tile->minus_sums[2 * p] = Q6_V_lo_W(parted);
    tile->minus_sums[2 * p + 1] = Q6_V_hi_W(parted);
  }
}

/* Starts a block at -zero_point * sum(x), so that it ends at sum(x * (w - zero_point)). */
HVX_INLINE void hvx_start_block(HVX_Vector* sums, const hvx_tile* tile, HVX_Vector zero_points) {
  HVX_UNROLL
  for (int r = 0; r < HVX_TILE_ROWS; ++r) sums[r] = Q6_Vw_vmpyie_VwVuh(tile->minus_sums[r], zero_points);
}

HVX_INLINE void hvx_multiply_tile(hvx_tile_sums* sums, const hvx_tile* tile, const uint8_t* panel, int quads,
                                  int blocks) {
  typedef uint64_t __attribute__((may_alias)) octet;
  const HVX_Vector* weights = (const HVX_Vector*)panel;
  const octet* pairs[HVX_TILE_PAIRS];
  HVX_UNROLL
  for (int p = 0; p < HVX_TILE_PAIRS; ++p) pairs[p] = (const octet*)tile->pairs[p];
  __builtin_assume(quads >= 1);
#pragma clang loop unroll(disable)
  for (int k = 0; k < quads; ++k) {
    octet x[HVX_TILE_PAIRS];
    HVX_UNROLL
    for (int p = 0; p < HVX_TILE_PAIRS; ++p) x[p] = *pairs[p]++;
    HVX_UNROLL
    for (int b = 0; b < blocks; ++b) {
      const HVX_Vector w = *weights++;
      HVX_UNROLL
      for (int r = 0; r < HVX_TILE_ROWS; ++r) {
        sums->block[b][r] =
            Q6_Vuw_vrmpyacc_VuwVubRub(sums->block[b][r], w, (uint32_t)(x[r / 2] >> r % 2 * 32));
      }
    }
  }
}

#endif
