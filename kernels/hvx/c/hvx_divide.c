/* The quotient of two quantized tensors. The divisor has only 256 values, so a table gives for each the scale
   that requantizes the dividend. */
#include "hvx_operators.h"
#include "hvx_requantize.h"

HVX_INLINE HVX_Vector quotient(const hvx_divide_layer* layer, HVX_Vector a, HVX_Vector b) {
  HVX_Vector planes[4];
  HVX_UNROLL
  for (int i = 0; i < 4; ++i) planes[i] = hvx_lookup(hvx_load_table(layer->planes + 256 * i), b, 8);
  const hvx_words entries = hvx_interleave(planes[0], planes[1], planes[2], planes[3]);
  const HVX_Vector start = Q6_V_vsplat_R(-layer->a_zero_point);
  const HVX_Vector shift_bits = Q6_V_vsplat_R(HVX_DIVIDE_SHIFT_BITS);
  hvx_words steps;
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    const HVX_Vector shift = Q6_V_vand_VV(entries.part[j], shift_bits);
    const hvx_scales scales = {Q6_V_vxor_VV(entries.part[j], shift), shift, Q6_V_vzero()};
    steps.part[j] = hvx_rescale(Q6_Vuw_vrmpyacc_VuwVubRub(start, a, 1 << 8 * j), &scales, true);
  }
  /* 0 / 0 is NaN, which is quantized to the least code. */
  const HVX_VectorPred is_nan = Q6_Q_vcmp_eqand_QVbVb(
      Q6_Q_vcmp_eq_VbVb(a, Q6_Vb_vsplat_R(layer->a_zero_point)), b, Q6_Vb_vsplat_R(layer->b_zero_point));
  return Q6_V_vmux_QVV(is_nan, Q6_Vb_vsplat_R(layer->output.flip), hvx_narrow(steps, layer->output, true));
}

void hvx_divide(const hvx_divide_layer* restrict layer, const uint8_t* a, const uint8_t* b,
                uint8_t* restrict y, int count) {
  for (int at = 0; at < count; at += HVX_BYTES) {
    const HVX_Vector codes = quotient(layer, hvx_flip(*(const HVX_Vector*)(a + at), layer->a_flip),
                                      hvx_flip(*(const HVX_Vector*)(b + at), layer->b_flip));
    hvx_store_tail((HVX_Vector*)(y + at), codes, hvx_min(count - at, HVX_BYTES));
  }
}
