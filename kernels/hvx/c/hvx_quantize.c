/* Quantization of f32 with integer instructions, as v66 has no vector floating point. The significand is
   multiplied by that of 1 / scale, and the exponents give a shift for each lane. The quotient is first
   rounded as f32 would round it: that decides the code of inputs such as pixels, which can all lie next to
   ties. */
#include "hvx_requantize.h"

/* Rounds an estimate of 2^30 * dividend / divisor to 24 bits. The sign of the remainder at the nearest
   midpoint decides. That remainder is small, so its low 32 bits are enough, and of the dividend only the low
   two. */
HVX_INLINE HVX_Vector round_quotient(HVX_Vector estimate, HVX_Vector dividend, HVX_Vector divisor) {
  const HVX_VectorPred is_long = Q6_Q_vcmp_gt_VwVw(estimate, Q6_V_vsplat_R(0x3fffffff));
  const HVX_Vector unit = Q6_V_vmux_QVV(is_long, Q6_V_vsplat_R(128), Q6_V_vsplat_R(64));
  const HVX_Vector below = Q6_V_vand_VV(estimate, Q6_Vw_vsub_VwVw(Q6_V_vzero(), unit));
  const HVX_Vector middle = Q6_V_vor_VV(below, Q6_Vw_vasr_VwR(unit, 1));
  const HVX_Vector product = Q6_Vw_vmpyieacc_VwVwVuh(Q6_Vw_vmpyieo_VhVh(middle, divisor), middle, divisor);
  const HVX_Vector remainder = Q6_Vw_vsub_VwVw(Q6_Vw_vasl_VwR(dividend, 30), product);
  return Q6_V_vmux_QVV(Q6_Q_vcmp_gt_VwVw(remainder, Q6_V_vzero()), Q6_Vw_vadd_VwVw(below, unit), below);
}

/* Sets the lowest bit if any is lost, so that a number just above a tie does not become one. */
HVX_INLINE HVX_Vector shift_sticky(HVX_Vector value, HVX_Vector shift) {
  const HVX_Vector kept = Q6_Vw_vasr_VwVw(value, shift);
  const HVX_VectorPred is_whole = Q6_Q_vcmp_eq_VwVw(Q6_Vw_vasl_VwVw(kept, shift), value);
  return Q6_V_vmux_QVV(is_whole, kept, Q6_V_vor_VV(kept, Q6_V_vsplat_R(1)));
}

/* x / scale with some fraction bits, or a number large enough to saturate. */
HVX_INLINE HVX_Vector steps_of(const hvx_quantize_layer* layer, HVX_Vector bits, HVX_Vector divisor,
                               int fraction_bits) {
  const HVX_Vector zero = Q6_V_vzero();
  const HVX_Vector magnitude = Q6_V_vand_VV(bits, Q6_V_vsplat_R(0x7fffffff));
  /* |x| = significand * 2^(exponent - 157). A subnormal number comes out wrong, but still rounds to zero. */
  const HVX_Vector fraction = Q6_V_vand_VV(Q6_Vw_vasl_VwR(bits, 7), Q6_V_vsplat_R(0x3fffffff));
  const HVX_Vector significand = Q6_V_vor_VV(fraction, Q6_V_vsplat_R(0x40000000));
  const HVX_Vector exponent = Q6_Vuw_vlsr_VuwR(magnitude, 23);
  const HVX_Vector shift = Q6_Vw_vsub_VwVw(Q6_V_vsplat_R(157 - fraction_bits - layer->exponent), exponent);
  const HVX_Vector estimate = hvx_multiply_high(significand, Q6_V_vsplat_R(layer->multiplier));
  const HVX_Vector quotient = round_quotient(estimate, bits, divisor);
  const HVX_Vector steps =
      shift_sticky(quotient, Q6_Vw_vmin_VwVw(Q6_Vw_vmax_VwVw(shift, zero), Q6_V_vsplat_R(31)));
  /* As unsigned numbers, all negative values and all NaNs lie above infinity. */
  const HVX_VectorPred downward = Q6_Q_vcmp_gt_VuwVuw(bits, Q6_V_vsplat_R(0x7f800000));
  return Q6_V_vmux_QVV(downward, Q6_Vw_vsub_VwVw(zero, steps), steps);
}

/* The scale's own significand, which its 31-bit reciprocal gives back exactly. */
HVX_INLINE HVX_Vector divisor_of(const hvx_quantize_layer* layer) {
  return Q6_V_vsplat_R((int)(((UINT64_C(1) << 55) / layer->multiplier + 1) / 2));
}

void hvx_quantize(const hvx_quantize_layer* restrict layer, const float* x, uint8_t* restrict y, int count) {
  const HVX_Vector* from = (const HVX_Vector*)x;
  const int last = (unsigned)(count - 1) / 32;
  const HVX_Vector divisor = divisor_of(layer);
  for (int at = 0; at < count; at += HVX_BYTES) {
    hvx_words steps;
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) {
      steps.part[j] = steps_of(layer, from[hvx_min((unsigned)at / 32 + j, last)], divisor, 16);
    }
    /* Narrowing interleaves the parts, and two deals restore their order. */
    const HVX_Vector codes = Q6_Vb_vdeal_Vb(Q6_Vb_vdeal_Vb(hvx_narrow(steps, layer->output, true)));
    hvx_store_tail((HVX_Vector*)(y + at), codes, hvx_min(count - at, HVX_BYTES));
  }
}

void hvx_quantize16(const hvx_quantize_layer* restrict layer, const float* x, void* restrict y, int count) {
  const HVX_Vector* from = (const HVX_Vector*)x;
  HVX_Vector* to = y;
  const int last = (unsigned)(count - 1) / 32;
  const HVX_Vector divisor = divisor_of(layer);
  for (int at = 0; at < count; at += 64) {
    HVX_Vector values[2];
    HVX_UNROLL
    for (int j = 0; j < 2; ++j) {
      const HVX_Vector steps = steps_of(layer, from[hvx_min((unsigned)at / 32 + j, last)], divisor, 8);
      /* Just under a half rounds ties down, and an odd number's low bit makes up for that. */
      const HVX_Vector odd = Q6_V_vand_VV(Q6_Vw_vasr_VwR(steps, 8), Q6_V_vsplat_R(1));
      const HVX_Vector lift = Q6_Vw_vadd_VwVw(odd, Q6_V_vsplat_R((layer->output.zero_point << 8) + 127));
      values[j] = Q6_Vw_vasr_VwR(Q6_Vw_vadd_VwVw_sat(steps, lift), 8);
    }
    const HVX_Vector packed = Q6_Vuh_vpack_VwVw_sat(values[1], values[0]);
    hvx_store_tail(to++, Q6_V_vxor_VV(packed, Q6_Vh_vsplat_R(layer->output.flip)),
                   2 * hvx_min(count - at, 64));
  }
}
