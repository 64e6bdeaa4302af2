/* Sums and products of two quantized tensors of one shape. A difference is a sum with a negative weight. */
#include "hvx_requantize.h"

/* The scalar operand of vmpa for one digit. */
HVX_INLINE int32_t digit_pair(const hvx_add_layer* layer, int digit) {
  return ((uint8_t)layer->a_digits[digit] | (uint8_t)layer->b_digits[digit] << 8) * 0x10001u;
}

/* Adds what a less significant digit carries. */
HVX_INLINE HVX_VectorPair carry(HVX_VectorPair to, HVX_VectorPair from) {
  return Q6_W_vcombine_VV(Q6_Vh_vasracc_VhVhR(Q6_V_hi_W(to), Q6_V_hi_W(from), 7),
                          Q6_Vh_vasracc_VhVhR(Q6_V_lo_W(to), Q6_V_lo_W(from), 7));
}

HVX_INLINE HVX_VectorPair splat_pair(int halfword) {
  return Q6_W_vcombine_VV(Q6_Vh_vsplat_R(halfword), Q6_Vh_vsplat_R(halfword));
}

/* Long multiplication keeps 128 lanes to an instruction, where 32-bit sums would have 32 or 64. */
HVX_INLINE HVX_Vector add(const hvx_add_layer* layer, HVX_Vector a, HVX_Vector b, bool is_signed) {
  const HVX_VectorPair ab =
      is_signed ? Q6_W_vcombine_VV(hvx_flip(b, 0x80), hvx_flip(a, 0x80)) : Q6_W_vcombine_VV(b, a);
  const HVX_VectorPair low = Q6_Wh_vmpaacc_WhWubRb(splat_pair(layer->low_bias), ab, digit_pair(layer, 0));
  const HVX_VectorPair middle = carry(Q6_Wh_vmpa_WubRb(ab, digit_pair(layer, 1)), low);
  const HVX_VectorPair high =
      carry(Q6_Wh_vmpaacc_WhWubRb(splat_pair(layer->high_bias), ab, digit_pair(layer, 2)), middle);
  const HVX_Vector y = Q6_Vub_vasr_VhVhR_sat(Q6_V_hi_W(high), Q6_V_lo_W(high), layer->shift);
  return is_signed ? hvx_flip(y, 0x80) : y;
}

HVX_INLINE void add_all(hvx_add_layer layer, const HVX_Vector* a, const HVX_Vector* b, HVX_Vector* restrict y,
                        int count, bool is_signed) {
  const int whole = (unsigned)(count - 1) / HVX_BYTES;
#pragma clang loop unroll_count(4)
  for (int i = 0; i < whole; ++i) *y++ = add(&layer, *a++, *b++, is_signed);
  hvx_store_tail(y, add(&layer, *a, *b, is_signed), count);
}

void hvx_add(const hvx_add_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count) {
  if (layer->flip) {
    add_all(*layer, (const HVX_Vector*)a, (const HVX_Vector*)b, (HVX_Vector*)y, count, true);
  } else {
    add_all(*layer, (const HVX_Vector*)a, (const HVX_Vector*)b, (HVX_Vector*)y, count, false);
  }
}

/* Codes less their zero point: the even and the odd lanes, as halfwords. */
HVX_INLINE HVX_VectorPair centre(HVX_Vector x, hvx_operand operand) {
  return Q6_Wh_vsub_VubVub(hvx_flip(x, operand.flip), Q6_Vb_vsplat_R(operand.zero_point));
}

HVX_INLINE hvx_words product(HVX_VectorPair a, HVX_VectorPair b) {
  const HVX_VectorPair even = Q6_Ww_vmpy_VhVh(Q6_V_lo_W(a), Q6_V_lo_W(b));
  const HVX_VectorPair odd = Q6_Ww_vmpy_VhVh(Q6_V_hi_W(a), Q6_V_hi_W(b));
  return (hvx_words){{Q6_V_lo_W(even), Q6_V_lo_W(odd), Q6_V_hi_W(even), Q6_V_hi_W(odd)}};
}

HVX_INLINE hvx_words weighted_sum(const hvx_binary_layer* layer, HVX_VectorPair a, HVX_VectorPair b) {
  const HVX_Vector a_weight = Q6_V_vsplat_R(layer->a.weight);
  const HVX_Vector b_weight = Q6_V_vsplat_R(layer->b.weight);
  hvx_words sums;
  HVX_UNROLL
  for (int j = 0; j < 2; ++j) {
    const HVX_Vector a_half = j ? Q6_V_hi_W(a) : Q6_V_lo_W(a);
    const HVX_Vector b_half = j ? Q6_V_hi_W(b) : Q6_V_lo_W(b);
    sums.part[j] =
        Q6_Vw_vmpyieacc_VwVwVh(Q6_Vw_vmpyieacc_VwVwVh(Q6_V_vzero(), a_weight, a_half), b_weight, b_half);
    sums.part[j + 2] =
        Q6_Vw_vadd_VwVw(Q6_Vw_vmpyio_VwVh(a_weight, a_half), Q6_Vw_vmpyio_VwVh(b_weight, b_half));
  }
  return sums;
}

HVX_INLINE void combine(hvx_binary_layer layer, const uint8_t* a, const uint8_t* b, uint8_t* restrict y,
                        int count, bool multiply, bool precise) {
  const hvx_scales scales = hvx_splat_scale(layer.scale);
  for (int at = 0; at < count; at += HVX_BYTES) {
    const HVX_VectorPair left = centre(*(const HVX_Vector*)(a + at), layer.a);
    const HVX_VectorPair right = centre(*(const HVX_Vector*)(b + at), layer.b);
    const hvx_words sums = multiply ? product(left, right) : weighted_sum(&layer, left, right);
    const HVX_Vector codes = hvx_requantize(sums, &scales, layer.output, precise);
    hvx_store_tail((HVX_Vector*)(y + at), codes, hvx_min(count - at, HVX_BYTES));
  }
}

void hvx_add_wide(const hvx_binary_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count) {
  combine(*layer, a, b, y, count, false, true);
}

void hvx_multiply(const hvx_binary_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count) {
  if (layer->output.precise) {
    combine(*layer, a, b, y, count, true, true);
  } else {
    combine(*layer, a, b, y, count, true, false);
  }
}
