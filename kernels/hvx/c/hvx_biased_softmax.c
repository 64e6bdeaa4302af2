/* The softmax of a row of scores plus floats, such as the biases of relative positions. Their sums have too
   many values for a table, so they are taken with 20 fraction bits, and a polynomial gives the exponentials.
 */
#include "hvx_operators.h"
#include "hvx_requantize.h"

enum { WORDS = HVX_BYTES / 4, ONE = 1 << 20 };

static const uint32_t MINUS_INFINITY = 0xff800000;

/* Floats in fixed point, clamped to 1024 either way. Any NaN counts as positive. */
HVX_INLINE HVX_Vector to_fixed(HVX_Vector bits) {
  const HVX_Vector magnitude =
      Q6_Vw_vmin_VwVw(Q6_V_vand_VV(bits, Q6_V_vsplat_R(INT32_MAX)), Q6_V_vsplat_R(137 << 23));
  const HVX_Vector fraction = Q6_V_vand_VV(Q6_Vw_vasl_VwR(magnitude, 7), Q6_V_vsplat_R(0x3fffffff));
  const HVX_Vector shift = Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(137), Q6_Vuw_vlsr_VuwR(magnitude, 23));
  const HVX_Vector size = Q6_Vw_vasr_VwVw(Q6_V_vor_VV(fraction, Q6_V_vsplat_R(0x40000000)),
                                          Q6_Vw_vmin_VwVw(shift, Q6_V_vsplat_R(31)));
  const HVX_VectorPred is_positive = Q6_Q_vcmp_gt_VwVw(bits, Q6_V_vsplat_R(MINUS_INFINITY));
  return Q6_V_vmux_QVV(is_positive, size, Q6_Vw_vsub_VwVw(Q6_V_vzero(), size));
}

/* Stores the sums, and returns the largest. Lanes past the end are masked out. */
HVX_INLINE int add_biases(const hvx_mask_layer* layer, const uint8_t* x, const float* biases, float scale,
                          HVX_Vector* restrict sums) {
  const HVX_Vector multiplier = Q6_V_vsplat_R((int32_t)(scale * 0x1p28f));
  HVX_Vector most = Q6_V_vsplat_R(INT32_MIN);
#pragma clang loop unroll(disable)
  for (int at = 0; at < layer->columns; at += WORDS) {
    const int count = hvx_min(layer->columns - at, WORDS);
    const HVX_Vector bytes = hvx_flip(hvx_load_part(x + at, count), layer->flip);
    const HVX_Vector codes = Q6_V_lo_W(Q6_Wuw_vunpack_Vuh(Q6_V_lo_W(Q6_Wuh_vunpack_Vub(bytes))));
    const HVX_Vector values = Q6_Vw_vasl_VwR(Q6_Vw_vsub_VwVw(codes, Q6_V_vsplat_R(layer->zero_point)), 23);
    const HVX_Vector bits =
        Q6_V_vmux_QVV(Q6_Q_vsetq2_R(4 * count), hvx_load_part((const uint8_t*)(biases + at), 4 * count),
                      Q6_V_vsplat_R(MINUS_INFINITY));
    *sums = Q6_Vw_vadd_VwVw(hvx_multiply_high(values, multiplier), to_fixed(bits));
    most = Q6_Vw_vmax_VwVw(most, *sums++);
  }
  HVX_UNROLL
  for (int bytes = 64; bytes >= 4; bytes /= 2) most = Q6_Vw_vmax_VwVw(most, Q6_V_vror_VR(most, bytes));
  return Q6_R_vextract_VR(most, 0);
}

/* sqrt(2) * exp(-distance) with 30 fraction bits. The factor centres Taylor's series on the part of the
   distance that no shift can take, and cancels in the softmax. */
HVX_INLINE HVX_Vector exponential(HVX_Vector distance) {
  enum { HALF_LOG2_E = 1549082005, HALF_LN_2 = 744261118 };
  static const int factorials[] = {1, 1, 2, 6, 24, 120};
  const HVX_Vector near = Q6_Vw_vasl_VwR(Q6_Vw_vmin_VwVw(distance, Q6_V_vsplat_R(22 * ONE)), 6);
  const HVX_Vector halvings = hvx_multiply_high(near, Q6_V_vsplat_R(HALF_LOG2_E)); /* 25 fraction bits */
  const HVX_Vector rest = Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(INT32_MAX), Q6_Vw_vasl_VwR(halvings, 7));
  const HVX_Vector x = hvx_multiply_high(rest, Q6_V_vsplat_R(HALF_LN_2));
  HVX_Vector series = Q6_V_vsplat_R((1 << 30) / factorials[5]);
  HVX_UNROLL
  for (int k = 4; k >= 0; --k) {
    series = Q6_Vw_vadd_VwVw(hvx_multiply_high(series, x), Q6_V_vsplat_R((1 << 30) / factorials[k]));
  }
  return Q6_Vw_vasr_VwVw(series, Q6_Vw_vasr_VwR(halvings, 25));
}

/* Turns the sums into exponentials, and returns their total, which is taken in halves lest it overflow. */
HVX_INLINE float exponentiate(HVX_Vector* row, int columns, int most) {
  HVX_Vector low = Q6_V_vzero();
  HVX_Vector high = Q6_V_vzero();
#pragma clang loop unroll(disable)
  for (int at = 0; at < columns; at += WORDS, ++row) {
    *row = exponential(Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(most), *row));
    low = Q6_Vw_vadd_VwVw(low, Q6_V_vand_VV(*row, Q6_V_vsplat_R(0xffff)));
    high = Q6_Vw_vasracc_VwVwR(high, *row, 16);
  }
  return (float)hvx_sum_halves(low, high);
}

bool hvx_biased_softmax(const hvx_mask_layer* restrict layer, const uint8_t* x, const float* biases,
                        uint8_t* y, uint8_t* scratch) {
  const float scale = layer->scale * layer->factor / layer->divisor;
  if (scale > 1 || layer->columns > 1 << 16) return false;
  /* A score is within 256 of zero, so a bias that was clamped is either caught here or has no weight. */
  const int most = add_biases(layer, x, biases, scale, (HVX_Vector*)scratch);
  if (most < -512 * ONE || most > 512 * ONE) return false;
  const float total = exponentiate((HVX_Vector*)scratch, layer->columns, most);
  const hvx_scales scales =
      hvx_splat_scale((hvx_scale){(int32_t)(0x1p47f / (total * layer->output_scale)), 0});
  const hvx_words* exponentials = (const hvx_words*)scratch;
  for (int at = 0; at < layer->columns; at += HVX_BYTES) {
    /* Narrowing interleaves the parts, and two deals restore their order. */
    const HVX_Vector codes = hvx_requantize(*exponentials++, &scales, layer->output, true);
    hvx_store_part(y + at, Q6_Vb_vdeal_Vb(Q6_Vb_vdeal_Vb(codes)), hvx_min(layer->columns - at, HVX_BYTES));
  }
  return true;
}
