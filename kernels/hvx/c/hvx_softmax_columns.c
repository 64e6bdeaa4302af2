/* Softmax down the columns of a matrix. Each lane has a softmax of its own, so nothing is summed across a
   vector. That makes this the quicker way for short rows too, once they are transposed. */
#include "hvx_operators.h"
#include "hvx_requantize.h"

/* 1 / (2 * m) for m from 1/2 to 1, both with 31 fraction bits. A line is within 1/17 of it, and each of
   Newton's steps squares the error. */
HVX_INLINE HVX_Vector half_reciprocal(HVX_Vector m) {
  enum { SEVENTEENTH = INT32_MAX / 17 };
  const HVX_Vector rest = Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(INT32_MAX), m);
  HVX_Vector r = Q6_Vw_vadd_VwVw(Q6_V_vsplat_R(8 * SEVENTEENTH),
                                 hvx_multiply_high(rest, Q6_V_vsplat_R(16 * SEVENTEENTH)));
  HVX_UNROLL
  for (int i = 0; i < 3; ++i) {
    const HVX_Vector error = Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(1 << 30), hvx_multiply_high(m, r));
    r = Q6_Vw_vadd_VwVw_sat(r, hvx_multiply_high(r, Q6_Vw_vadd_VwVw(error, error)));
  }
  return r;
}

/* What turns an exponential with 30 fraction bits into output steps with 16. The sum has 22. */
HVX_INLINE HVX_Vector multiplier_for(const hvx_softmax_columns_layer* layer, HVX_Vector sum) {
  const HVX_Vector room = Q6_Vw_vnormamt_Vw(sum);
  const HVX_Vector inverse = half_reciprocal(Q6_Vw_vasl_VwVw(sum, room));
  const HVX_Vector shift = Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(22 - layer->exponent), room);
  return Q6_Vw_vasr_VwVw(hvx_multiply_high(inverse, Q6_V_vsplat_R(layer->multiplier)),
                         Q6_Vw_vmin_VwVw(shift, Q6_V_vsplat_R(31)));
}

HVX_INLINE HVX_Vector kept(HVX_Vector v, const uint8_t* keep, int at, int bytes, bool is_masked) {
  return is_masked ? Q6_V_vand_VV(v, hvx_load_part(keep + at, bytes)) : v;
}

/* Up to 128 columns, from the element `first` on. */
HVX_INLINE void softmax_strip(const hvx_softmax_columns_layer* layer, const uint8_t* x, const uint8_t* keep,
                              uint8_t* restrict y, int first, int bytes, hvx_words* restrict exponentials,
                              bool is_masked) {
  const HVX_Vector zero = Q6_V_vzero();
  HVX_Vector most = zero;
#pragma clang loop unroll(disable)
  for (int row = 0, at = first; row < layer->rows; ++row, at += layer->columns) {
    const HVX_Vector codes = hvx_flip(hvx_load_part(x + at, bytes), layer->flip);
    most = Q6_Vub_vmax_VubVub(most, kept(codes, keep, at, bytes, is_masked));
  }
  hvx_lookup_table tables[3];
  HVX_UNROLL
  for (int i = 0; i < 3; ++i) tables[i] = hvx_load_table(layer->planes + 256 * i);
  hvx_words sums = {{zero, zero, zero, zero}};
#pragma clang loop unroll(disable)
  for (int row = 0, at = first; row < layer->rows; ++row, at += layer->columns) {
    const HVX_Vector distance = Q6_Vb_vsub_VbVb(most, hvx_flip(hvx_load_part(x + at, bytes), layer->flip));
    HVX_Vector planes[3];
    HVX_UNROLL
    for (int i = 0; i < 3; ++i) {
      planes[i] = kept(hvx_lookup(tables[i], distance, 8), keep, at, bytes, is_masked);
    }
    const hvx_words words = hvx_interleave(zero, planes[0], planes[1], planes[2]);
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) {
      exponentials[row].part[j] = words.part[j];
      sums.part[j] = Q6_Vw_vasracc_VwVwR(sums.part[j], words.part[j], 8);
    }
  }
  hvx_words multipliers;
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) multipliers.part[j] = multiplier_for(layer, sums.part[j]);
#pragma clang loop unroll(disable)
  for (int row = 0, at = first; row < layer->rows; ++row, at += layer->columns) {
    hvx_words steps;
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) {
      steps.part[j] = hvx_multiply_high(exponentials[row].part[j], multipliers.part[j]);
    }
    hvx_store_part(y + at, hvx_narrow(steps, layer->output, true), bytes);
  }
}

void hvx_softmax_columns(const hvx_softmax_columns_layer* restrict layer, const uint8_t* x,
                         const uint8_t* keep, uint8_t* y, int batch, uint8_t* scratch) {
  for (int i = 0; i < batch; ++i) {
    for (int column = 0; column < layer->columns; column += HVX_BYTES) {
      const int first = i * layer->rows * layer->columns + column;
      const int bytes = hvx_min(layer->columns - column, HVX_BYTES);
      if (keep) {
        softmax_strip(layer, x, keep, y, first, bytes, (hvx_words*)scratch, true);
      } else {
        softmax_strip(layer, x, keep, y, first, bytes, (hvx_words*)scratch, false);
      }
    }
  }
}
