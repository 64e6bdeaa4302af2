/* From 32-bit sums to 8-bit codes, with a single rounding.

   The quick way takes the rounded high half of sum * multiplier. It needs a scale below 1 that 31 fraction
   bits describe well, and rounds ties up. The precise way serves any scale: it forms a number with 16
   fraction bits and rounds that to even, as ONNX does. The compiler picks one for each layer. */
#ifndef HVX_REQUANTIZE_H
#define HVX_REQUANTIZE_H

#include "hvx_kernels.h"
#include "hvx_vector.h"

/* A scale for each word. Only the precise way reads `shift` and `fraction`. */
typedef struct {
  HVX_Vector multiplier;
  HVX_Vector shift;
  HVX_Vector fraction; /* what an integer bias cannot hold, in 2^-16 of a step */
} hvx_scales;

HVX_INLINE hvx_scales hvx_splat_scale(hvx_scale scale) {
  return (hvx_scales){Q6_V_vsplat_R(scale.multiplier), Q6_V_vsplat_R(scale.shift), Q6_V_vzero()};
}

/* a * b / 2^31, rounded. */
HVX_INLINE HVX_Vector hvx_multiply_high(HVX_Vector a, HVX_Vector b) {
  return Q6_Vw_vmpyoacc_VwVwVh_s1_rnd_sat_shift(Q6_Vw_vmpye_VwVuh(a, b), a, b);
}

/* Output steps: whole ones, or with 16 fraction bits if precise. */
HVX_INLINE HVX_Vector hvx_rescale(HVX_Vector sum, const hvx_scales* scales, bool precise) {
  if (!precise) return hvx_multiply_high(sum, scales->multiplier);
  /* A sum that cannot take the whole shift is still large enough to saturate. */
  const HVX_Vector shift = Q6_Vw_vmin_VwVw(scales->shift, Q6_Vw_vnormamt_Vw(sum));
  const HVX_Vector steps = hvx_multiply_high(Q6_Vw_vasl_VwVw(sum, shift), scales->multiplier);
  return Q6_Vw_vadd_VwVw_sat(steps, scales->fraction);
}

/* Two vectors of steps as interleaved halfwords, with the zero point added. */
HVX_INLINE HVX_Vector hvx_round(HVX_Vector even, HVX_Vector odd, int zero_point, bool precise) {
  const HVX_Vector zero = Q6_Vh_vsplat_R(zero_point);
  if (!precise) return Q6_Vh_vadd_VhVh_sat(Q6_Vh_vsat_VwVw(odd, even), zero);
  const HVX_Vector whole = Q6_Vh_vshuffo_VhVh(odd, even);
  const HVX_Vector fraction = Q6_Vh_vshuffe_VhVh(odd, even);
  /* The low bit of an odd number lifts a fraction of exactly one half over the threshold. */
  const HVX_Vector lifted = Q6_V_vor_VV(fraction, Q6_V_vand_VV(whole, Q6_Vh_vsplat_R(1)));
  const HVX_VectorPred up = Q6_Q_vcmp_gt_VuhVuh(lifted, Q6_Vh_vsplat_R(0x8000));
  return Q6_Vh_vadd_VhVh_sat(whole, Q6_V_vmux_QVV(up, Q6_Vh_vsplat_R(zero_point + 1), zero));
}

/* Steps to stored bytes. `precise` is output.precise, apart so that a caller can make it a constant. */
HVX_INLINE HVX_Vector hvx_narrow(hvx_words steps, hvx_output output, bool precise) {
  const HVX_Vector even = hvx_round(steps.part[0], steps.part[2], output.zero_point, precise);
  const HVX_Vector odd = hvx_round(steps.part[1], steps.part[3], output.zero_point, precise);
  return hvx_flip(Q6_Vub_vsat_VhVh(odd, even), output.flip);
}

/* Sums to stored bytes, where the four parts have the same scales. */
HVX_INLINE HVX_Vector hvx_requantize(hvx_words sums, const hvx_scales* scales, hvx_output output,
                                     bool precise) {
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    sums.part[j] = hvx_rescale(sums.part[j], scales, precise);
  }
  return hvx_narrow(sums, output, precise);
}

#endif
