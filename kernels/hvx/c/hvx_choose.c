/* Elementwise choices between two tensors that have the same scale and zero point. */
#include "hvx_operators.h"
#include "hvx_vector.h"

HVX_INLINE HVX_Vector larger(HVX_Vector a, HVX_Vector b, int flip) {
  return hvx_flip(Q6_Vub_vmax_VubVub(hvx_flip(a, flip), hvx_flip(b, flip)), flip);
}

void hvx_maximum(const uint8_t* a, const uint8_t* b, uint8_t* restrict y, int count, int flip) {
  const HVX_Vector* left = (const HVX_Vector*)a;
  const HVX_Vector* right = (const HVX_Vector*)b;
  HVX_Vector* to = (HVX_Vector*)y;
  const int whole = (unsigned)(count - 1) / HVX_BYTES;
  for (int i = 0; i < whole; ++i) *to++ = larger(*left++, *right++, flip);
  hvx_store_tail(to, larger(*left, *right, flip), count);
}

HVX_INLINE HVX_Vector chosen(HVX_Vector condition, HVX_Vector a, HVX_Vector b) {
  return Q6_V_vmux_QVV(Q6_Q_vcmp_gt_VubVub(condition, Q6_V_vzero()), a, b);
}

void hvx_where(const uint8_t* condition, const uint8_t* a, const uint8_t* b, uint8_t* restrict y, int count) {
  const HVX_Vector* choice = (const HVX_Vector*)condition;
  const HVX_Vector* left = (const HVX_Vector*)a;
  const HVX_Vector* right = (const HVX_Vector*)b;
  HVX_Vector* to = (HVX_Vector*)y;
  const int whole = (unsigned)(count - 1) / HVX_BYTES;
  for (int i = 0; i < whole; ++i) *to++ = chosen(*choice++, *left++, *right++);
  hvx_store_tail(to, chosen(*choice, *left, *right), count);
}
