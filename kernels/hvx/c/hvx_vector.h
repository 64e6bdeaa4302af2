/* What all kernels share: memory access at any address and length, and reordering of lanes. */
#ifndef HVX_VECTOR_H
#define HVX_VECTOR_H

#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
#include <stdint.h>

/* For code whose constant arguments choose a variant, and whose arrays must become registers. Without the
   optimizer each inlined copy would only add its variables to the stack frame. */
#ifdef __OPTIMIZE__
#define HVX_INLINE static inline __attribute__((always_inline))
#else
#define HVX_INLINE static inline __attribute__((unused))
#endif
#define HVX_UNROLL _Pragma("clang loop unroll(full)")

enum { HVX_BYTES = 128 };

/* 128 values of 32 bits. Widening puts value 4 * i + j in word i of part j, where narrowing wants it. */
typedef struct {
  HVX_Vector part[4];
} hvx_words;

HVX_INLINE int hvx_min(int a, int b) {
  return a < b ? a : b;
}

HVX_INLINE HVX_Vector hvx_load(const void* p) {
  return *(const HVX_UVector*)p;
}

HVX_INLINE void hvx_store(void* p, HVX_Vector v) {
  *(HVX_UVector*)p = v;
}

HVX_INLINE HVX_Vector* hvx_vector_at(const uint8_t* p) {
  return (HVX_Vector*)((uintptr_t)p & -(uintptr_t)HVX_BYTES);
}

/* Loads 1 to 128 bytes, touching only the aligned vectors that hold them. The other lanes are arbitrary. */
HVX_INLINE HVX_Vector hvx_load_part(const uint8_t* p, int bytes) {
  return Q6_V_valign_VVR(*hvx_vector_at(p + bytes - 1), *hvx_vector_at(p), (intptr_t)p);
}

/* All ones in the first 1 to 128 bytes. */
HVX_INLINE HVX_Vector hvx_first_bytes(int bytes) {
  return Q6_V_vand_QR(Q6_Q_vsetq2_R(bytes), -1);
}

/* Stores the first 1 to 128 bytes of `v`, and changes no other byte. */
HVX_INLINE void hvx_store_part(uint8_t* p, HVX_Vector v, int bytes) {
  const HVX_Vector zero = Q6_V_vzero();
  const HVX_Vector mask = hvx_first_bytes(bytes);
  const HVX_Vector rotated = Q6_V_vlalign_VVR(v, v, (intptr_t)p);
  const HVX_Vector low = Q6_V_vlalign_VVR(mask, zero, (intptr_t)p);
  const HVX_Vector high = Q6_V_vlalign_VVR(zero, mask, (intptr_t)p);
  Q6_vmem_QRIV(Q6_Q_vcmp_gt_VubVub(low, zero), hvx_vector_at(p), rotated);
  Q6_vmem_QRIV(Q6_Q_vcmp_gt_VubVub(high, zero), hvx_vector_at(p + bytes - 1), rotated);
}

/* The same at an aligned address. */
HVX_INLINE void hvx_store_tail(HVX_Vector* p, HVX_Vector v, int bytes) {
  Q6_vmem_QRIV(Q6_Q_vsetq2_R(bytes), p, v);
}

HVX_INLINE HVX_Vector hvx_flip(HVX_Vector v, int flip) {
  return Q6_V_vxor_VV(v, Q6_Vb_vsplat_R(flip));
}

/* Word i of part j becomes byte 4 * i + j of `a`, `b`, `c` and `d`, in that order. */
HVX_INLINE hvx_words hvx_interleave(HVX_Vector a, HVX_Vector b, HVX_Vector c, HVX_Vector d) {
  const HVX_VectorPair ab = Q6_Wb_vshuffoe_VbVb(b, a);
  const HVX_VectorPair cd = Q6_Wb_vshuffoe_VbVb(d, c);
  const HVX_VectorPair even = Q6_Wh_vshuffoe_VhVh(Q6_V_lo_W(cd), Q6_V_lo_W(ab));
  const HVX_VectorPair odd = Q6_Wh_vshuffoe_VhVh(Q6_V_hi_W(cd), Q6_V_hi_W(ab));
  return (hvx_words){{Q6_V_lo_W(even), Q6_V_lo_W(odd), Q6_V_hi_W(even), Q6_V_hi_W(odd)}};
}

/* The sum of all 32 words, in every word. */
HVX_INLINE HVX_Vector hvx_sum_words(HVX_Vector v) {
  HVX_UNROLL
  for (int bytes = 64; bytes >= 4; bytes /= 2) {
    v = Q6_Vw_vadd_VwVw(v, Q6_V_vror_VR(v, bytes));
  }
  return v;
}

/* The sum of all unsigned words of `low`, and of 2^16 times those of `high`. Each alone must fit a word. */
HVX_INLINE uint64_t hvx_sum_halves(HVX_Vector low, HVX_Vector high) {
  const uint64_t upper = (uint32_t)Q6_R_vextract_VR(hvx_sum_words(high), 0);
  return (upper << 16) + (uint32_t)Q6_R_vextract_VR(hvx_sum_words(low), 0);
}

/* A table of 256 bytes, in the order that vlut32 reads. */
typedef struct {
  HVX_Vector low;
  HVX_Vector high;
} hvx_lookup_table;

HVX_INLINE hvx_lookup_table hvx_load_table(const uint8_t* entries) {
  const HVX_Vector* halves = (const HVX_Vector*)entries;
  return (hvx_lookup_table){Q6_Vb_vshuff_Vb(halves[0]), Q6_Vb_vshuff_Vb(halves[1])};
}

/* Looks up indices below 32 * segments, at a packet a segment. */
HVX_INLINE HVX_Vector hvx_lookup(hvx_lookup_table table, HVX_Vector index, int segments) {
  HVX_Vector y = Q6_Vb_vlut32_VbVbI(index, table.low, 0);
  if (segments > 1) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.low, 1);
  if (segments > 2) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.low, 2);
  if (segments > 3) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.low, 3);
  if (segments > 4) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.high, 4);
  if (segments > 5) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.high, 5);
  if (segments > 6) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.high, 6);
  if (segments > 7) y = Q6_Vb_vlut32or_VbVbVbI(y, index, table.high, 7);
  return y;
}

#endif
