/* Linear interpolation along two axes, with a single rounding.

   The caller gathers each element's left and right neighbour, so a vector is full however few channels there
   are. The kernel goes down 128 bytes of the image at a time, and keeps the two rows that it mixes. */
#include "hvx_operators.h"
#include "hvx_requantize.h"

/* 128 bytes of an input row at the output's width, less the zero point, with 23 fraction bits. */
HVX_INLINE hvx_words widen(const hvx_resize_layer* layer, const uint8_t* left, const uint8_t* right,
                           int bytes, const HVX_Vector* shares) {
  const HVX_VectorPair a = Q6_Wuh_vzxt_Vub(hvx_flip(hvx_load_part(left, bytes), layer->flip));
  const HVX_VectorPair b = Q6_Wuh_vzxt_Vub(hvx_flip(hvx_load_part(right, bytes), layer->flip));
  const HVX_Vector start = Q6_V_vsplat_R(-layer->zero_point * 0x8000);
  hvx_words row;
  HVX_UNROLL
  for (int j = 0; j < 2; ++j) {
    const HVX_Vector rest = Q6_Vh_vsub_VhVh(Q6_Vh_vsplat_R(0x8000), shares[j]);
    HVX_VectorPair sums = Q6_W_vcombine_VV(start, start);
    sums = Q6_Wuw_vmpyacc_WuwVuhVuh(sums, j ? Q6_V_hi_W(a) : Q6_V_lo_W(a), rest);
    sums = Q6_Wuw_vmpyacc_WuwVuhVuh(sums, j ? Q6_V_hi_W(b) : Q6_V_lo_W(b), shares[j]);
    row.part[j] = Q6_Vw_vasl_VwR(Q6_V_lo_W(sums), 8);
    row.part[j + 2] = Q6_Vw_vasl_VwR(Q6_V_hi_W(sums), 8);
  }
  return row;
}

HVX_INLINE void resize_strip(const hvx_resize_layer* layer, const uint8_t* left, const uint8_t* right,
                             uint8_t* y, int bytes, const HVX_Vector* shares) {
  const hvx_mix* mix = layer->mixes;
  const hvx_mix* end = mix + layer->height;
  hvx_words lower = {0};
  for (int held = -1; mix < end;) {
    const int first = mix->row[0] * layer->row_bytes;
    const int second = mix->row[1] * layer->row_bytes;
    const hvx_words upper = held == first ? lower : widen(layer, left + first, right + first, bytes, shares);
    lower = widen(layer, left + second, right + second, bytes, shares);
    held = second;
    do {
      hvx_words steps;
      HVX_UNROLL
      for (int j = 0; j < 4; ++j) {
        steps.part[j] = Q6_Vw_vadd_VwVw(hvx_multiply_high(upper.part[j], Q6_V_vsplat_R(mix->weight[0])),
                                        hvx_multiply_high(lower.part[j], Q6_V_vsplat_R(mix->weight[1])));
      }
      hvx_store_part(y, hvx_narrow(steps, layer->output, true), bytes);
      y += layer->row_bytes;
      ++mix;
    } while (mix < end && mix->row[0] == mix[-1].row[0]);
  }
}

void hvx_resize(const hvx_resize_layer* restrict layer, const uint8_t* left, const uint8_t* right,
                uint8_t* restrict y) {
  for (int image = 0; image < layer->images; ++image) {
    const int from = image * layer->input_height * layer->row_bytes;
    const int to = image * layer->height * layer->row_bytes;
    for (int at = 0; at < layer->row_bytes; at += HVX_BYTES) {
      resize_strip(layer, left + from + at, right + from + at, y + to + at,
                   hvx_min(layer->row_bytes - at, HVX_BYTES), (const HVX_Vector*)(layer->shares + at));
    }
  }
}
