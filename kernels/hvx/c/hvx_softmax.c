/* Softmax along the last axis. The distance of a code from its row's largest has only 256 values, so the
   exponentials come from a table. One scalar division a row then gives the scale that requantizes them. */
#include "hvx_operators.h"
#include "hvx_requantize.h"

/* All ones in the lanes of a row, from `at` on, that count. */
HVX_INLINE HVX_Vector counted(const uint8_t* keep, int at, int bytes) {
  return keep ? Q6_V_vand_VV(hvx_load_part(keep + at, bytes), hvx_first_bytes(bytes))
              : hvx_first_bytes(bytes);
}

/* The largest unsigned code of a row, in every byte. */
HVX_INLINE HVX_Vector largest(const uint8_t* x, const uint8_t* keep, int columns, int flip) {
  HVX_Vector most = Q6_V_vzero();
  for (int at = 0; at < columns; at += HVX_BYTES) {
    const int bytes = hvx_min(columns - at, HVX_BYTES);
    const HVX_Vector codes = hvx_flip(hvx_load_part(x + at, bytes), flip);
    most = Q6_Vub_vmax_VubVub(most, Q6_V_vand_VV(codes, counted(keep, at, bytes)));
  }
  HVX_UNROLL
  for (int bytes = 64; bytes >= 1; bytes /= 2) {
    most = Q6_Vub_vmax_VubVub(most, Q6_V_vror_VR(most, bytes));
  }
  return most;
}

/* Stores a row's exponentials and returns their sum, which is taken a byte at a time lest it overflow. */
HVX_INLINE float exponentiate(const hvx_softmax_layer* layer, const uint8_t* x, const uint8_t* keep,
                              hvx_words* exponentials) {
  const HVX_Vector most = largest(x, keep, layer->columns, layer->flip);
  HVX_Vector sums[4] = {Q6_V_vzero(), Q6_V_vzero(), Q6_V_vzero(), Q6_V_vzero()};
  for (int at = 0; at < layer->columns; at += HVX_BYTES) {
    const int bytes = hvx_min(layer->columns - at, HVX_BYTES);
    const HVX_Vector distance = Q6_Vb_vsub_VbVb(most, hvx_flip(hvx_load_part(x + at, bytes), layer->flip));
    const HVX_Vector lanes = counted(keep, at, bytes);
    HVX_Vector planes[4];
    HVX_UNROLL
    for (int i = 0; i < 4; ++i) {
      planes[i] = Q6_V_vand_VV(hvx_lookup(hvx_load_table(layer->planes + 256 * i), distance, 8), lanes);
      sums[i] = Q6_Vuw_vrmpyacc_VuwVubRub(sums[i], planes[i], 0x01010101);
    }
    *exponentials++ = hvx_interleave(planes[0], planes[1], planes[2], planes[3]);
  }
  uint64_t total = 0;
  HVX_UNROLL
  for (int i = 0; i < 4; ++i) {
    total += (uint64_t)(uint32_t)Q6_R_vextract_VR(hvx_sum_words(sums[i]), 0) << 8 * i;
  }
  return (float)total;
}

/* The sum is at least 2^30, so the scale is below 2^-16 and needs no shift. */
HVX_INLINE hvx_scale scale_of(float scale) {
  return (hvx_scale){(int32_t)(scale * 0x1p47f + 0.5f), 0};
}

void hvx_softmax(const hvx_softmax_layer* layer, const uint8_t* x, const uint8_t* keep, uint8_t* y, int rows,
                 uint8_t* scratch) {
  for (int row = 0; row < rows; ++row, x += layer->columns, y += layer->columns) {
    hvx_words* exponentials = (hvx_words*)scratch;
    const float sum = exponentiate(layer, x, keep ? keep + row * layer->columns : keep, exponentials);
    const hvx_scales scales = hvx_splat_scale(scale_of(layer->inverse_scale / sum));
    for (int at = 0; at < layer->columns; at += HVX_BYTES) {
      const HVX_Vector codes = hvx_requantize(*exponentials++, &scales, layer->output, true);
      hvx_store_part(y + at, codes, hvx_min(layer->columns - at, HVX_BYTES));
    }
  }
}
