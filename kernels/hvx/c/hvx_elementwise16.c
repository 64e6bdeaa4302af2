/* Sums, products and functions of 16-bit tensors. Sums and products are formed in 32-bit lanes, the even
   elements apart from the odd ones. */
#include "hvx_kernels16.h"
#include "hvx_requantize.h"

enum { LANES = 64 };

HVX_INLINE HVX_Vector load(const void* x, int at, int flip) {
  return Q6_V_vxor_VV(*(const HVX_Vector*)((const uint16_t*)x + at), Q6_Vh_vsplat_R(flip));
}

HVX_INLINE void store(void* y, int at, int count, HVX_Vector values, int flip) {
  hvx_store_tail((HVX_Vector*)((uint16_t*)y + at), Q6_V_vxor_VV(values, Q6_Vh_vsplat_R(flip)),
                 2 * hvx_min(count - at, LANES));
}

/* Of the elements in the low half of each word. */
HVX_INLINE HVX_Vector combine(const hvx_binary16_layer* layer, HVX_Vector a, HVX_Vector b, bool is_product) {
  const HVX_Vector weight = Q6_V_vsplat_R(layer->b.weight);
  const HVX_Vector weighted = Q6_Vw_vmpye_VwVuh(weight, b);
  if (!is_product) return Q6_Vw_vadd_VwVw(Q6_Vw_vmpye_VwVuh(Q6_V_vsplat_R(layer->a.weight), a), weighted);
  const HVX_Vector left = Q6_Vw_vsub_VwVw(Q6_Vw_vasl_VwR(a, 15), Q6_V_vsplat_R(layer->a.zero_point << 15));
  const HVX_Vector zero = Q6_Vw_vmpye_VwVuh(weight, Q6_V_vsplat_R(layer->b.zero_point));
  return hvx_multiply_high(left, Q6_Vw_vsub_VwVw(weighted, zero));
}

HVX_INLINE void binary(hvx_binary16_layer layer, const void* a, const void* b, void* restrict y, int count,
                       bool is_product) {
  const HVX_Vector bias = Q6_V_vsplat_R(layer.bias);
#pragma clang loop unroll(disable)
  for (int at = 0; at < count; at += LANES) {
    const HVX_VectorPair left = Q6_Wuw_vzxt_Vuh(load(a, at, layer.a.flip));
    const HVX_VectorPair right = Q6_Wuw_vzxt_Vuh(load(b, at, layer.b.flip));
    const HVX_Vector even =
        Q6_Vw_vadd_VwVw(combine(&layer, Q6_V_lo_W(left), Q6_V_lo_W(right), is_product), bias);
    const HVX_Vector odd =
        Q6_Vw_vadd_VwVw(combine(&layer, Q6_V_hi_W(left), Q6_V_hi_W(right), is_product), bias);
    store(y, at, count, Q6_Vuh_vasr_VwVwR_rnd_sat(odd, even, layer.shift), layer.flip);
  }
}

void hvx_add16(const hvx_binary16_layer* layer, const void* a, const void* b, void* y, int count) {
  binary(*layer, a, b, y, count, false);
}

void hvx_multiply16(const hvx_binary16_layer* layer, const void* a, const void* b, void* y, int count) {
  binary(*layer, a, b, y, count, true);
}

/* ---- Splines ---- */

enum { TERMS = 5 };

/* The even bytes of `segments` choose the terms in the low vector of each pair, and the odd ones the others.
   One look-up serves 16 segments. */
HVX_INLINE void look_up(const hvx_spline* spline, HVX_Vector segments, HVX_VectorPair* terms) {
  const HVX_Vector* tables = (const HVX_Vector*)spline->coefficients;
  HVX_UNROLL
  for (int i = 0; i < TERMS; ++i) terms[i] = Q6_Wh_vlut16_VbVhR(segments, tables[i], 0);
#pragma clang loop unroll(disable)
  for (int group = 1; 16 * group < spline->segments; ++group) {
    HVX_UNROLL
    for (int i = 0; i < TERMS; ++i) {
      terms[i] = Q6_Wh_vlut16or_WhVbVhR(terms[i], segments, tables[(group >> 2) * TERMS + i], group);
    }
  }
}

void hvx_spline16(const hvx_spline* restrict spline, const void* x, void* restrict y, int count) {
  const int last_vector = (count - 1) & -LANES;
  const int bits = spline->segment_bits;
  /* A position from the origin may need 17 bits, so its segment is found from half of it. */
  const int lead = spline->first - spline->origin;
  for (int at = 0; at < count; at += 2 * LANES) {
    const int places[2] = {at, hvx_min(at + LANES, last_vector)};
    HVX_Vector segments[2];
    HVX_Vector t[2];
    HVX_UNROLL
    for (int half = 0; half < 2; ++half) {
      const HVX_Vector capped =
          Q6_Vuh_vmin_VuhVuh(load(x, places[half], spline->x_flip), Q6_Vh_vsplat_R(spline->last));
      const HVX_Vector offset = Q6_Vuh_vsub_VuhVuh_sat(capped, Q6_Vh_vsplat_R(spline->first));
      segments[half] = Q6_Vuh_vlsr_VuhR(Q6_Vuh_vavg_VuhVuh(offset, Q6_Vh_vsplat_R(lead)), bits - 1);
      const HVX_Vector inside = Q6_Vh_vasl_VhR(Q6_Vh_vadd_VhVh(offset, Q6_Vh_vsplat_R(lead)), 16 - bits);
      t[half] = Q6_V_vxor_VV(inside, Q6_Vh_vsplat_R(0x8000));
    }
    HVX_VectorPair terms[TERMS];
    look_up(spline, Q6_Vb_vshuffe_VbVb(segments[1], segments[0]), terms);
    HVX_UNROLL
    for (int half = 0; half < 2; ++half) {
      HVX_Vector c[TERMS];
      HVX_UNROLL
      for (int i = 0; i < TERMS; ++i) c[i] = half ? Q6_V_hi_W(terms[i]) : Q6_V_lo_W(terms[i]);
      HVX_Vector sum = c[TERMS - 1];
      HVX_UNROLL
      for (int i = TERMS - 2; i > 0; --i) {
        sum = Q6_Vh_vadd_VhVh(Q6_Vh_vmpy_VhVh_s1_rnd_sat(sum, t[half]), c[i]);
      }
      const HVX_Vector value = Q6_Vh_vadd_VhVh_sat(c[0], Q6_Vh_vasr_VhR(sum, spline->fraction_bits));
      store(y, places[half], count, value, spline->y_flip ^ 0x8000);
    }
  }
}
