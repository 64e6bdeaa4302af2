/* Table look-ups. One vlut32 fits a packet and covers 32 entries, so a table costs a packet a vector for each
   32 entries that are not flat. */
#include "hvx_kernels.h"
#include "hvx_vector.h"

HVX_INLINE HVX_Vector index_of(const hvx_table* table, HVX_Vector x, int segments) {
  if (segments == 8) return x;
  const HVX_Vector capped = Q6_Vub_vmin_VubVub(hvx_flip(x, table->flip), Q6_Vb_vsplat_R(table->last));
  return Q6_Vub_vsub_VubVub_sat(capped, Q6_Vb_vsplat_R(table->first));
}

HVX_INLINE void look_up(hvx_table table, const HVX_Vector* restrict x, HVX_Vector* restrict y, int count,
                        int segments) {
  const hvx_lookup_table entries = hvx_load_table(table.entries);
  const int whole = (unsigned)(count - 1) / HVX_BYTES;
  /* Loading a vector ahead leaves no packet without a vlut32. */
  HVX_Vector index = index_of(&table, *x++, segments);
#pragma clang loop unroll_count(2)
  for (int i = 0; i < whole; ++i) {
    const HVX_Vector next = index_of(&table, *x++, segments);
    *y++ = hvx_lookup(entries, index, segments);
    index = next;
  }
  hvx_store_tail(y, hvx_lookup(entries, index, segments), count);
}

void hvx_lut(const hvx_table* table, const uint8_t* x, uint8_t* y, int count) {
  const int segments = (unsigned)(table->last - table->first) / 32 + 1;
  HVX_UNROLL
  for (int variant = 8; variant >= 1; --variant) {
    if (segments == variant) look_up(*table, (const HVX_Vector*)x, (HVX_Vector*)y, count, variant);
  }
}

HVX_INLINE HVX_Vector clamp(HVX_Vector x, int flip, int low, int high, int offset) {
  const HVX_Vector raised = Q6_Vub_vmax_VubVub(hvx_flip(x, flip), Q6_Vb_vsplat_R(low));
  return Q6_Vb_vadd_VbVb(Q6_Vub_vmin_VubVub(raised, Q6_Vb_vsplat_R(high)), Q6_Vb_vsplat_R(offset));
}

void hvx_clamp(int flip, int low, int high, int offset, const uint8_t* restrict x, uint8_t* restrict y,
               int count) {
  const HVX_Vector* from = (const HVX_Vector*)x;
  HVX_Vector* to = (HVX_Vector*)y;
  const int whole = (unsigned)(count - 1) / HVX_BYTES;
  for (int i = 0; i < whole; ++i) *to++ = clamp(*from++, flip, low, high, offset);
  hvx_store_tail(to, clamp(*from, flip, low, high, offset), count);
}

/* Looks up 32-bit entries, which are stored as four tables of bytes. */
HVX_INLINE hvx_words look_up_words(const uint8_t* planes, HVX_Vector index) {
  HVX_Vector bytes[4];
  HVX_UNROLL
  for (int i = 0; i < 4; ++i) {
    bytes[i] = hvx_lookup(hvx_load_table(planes + 256 * i), index, 8);
  }
  return hvx_interleave(bytes[0], bytes[1], bytes[2], bytes[3]);
}

void hvx_lut_words(const uint8_t* planes, const uint8_t* x, void* y, int count) {
  const HVX_Vector* from = (const HVX_Vector*)x;
  HVX_Vector* to = y;
  for (int bytes = 4 * count; bytes > 0;) {
    /* Two shuffles move index 32 * j + i to lane 4 * i + j, so that each part holds neighbours. */
    const hvx_words words = look_up_words(planes, Q6_Vb_vshuff_Vb(Q6_Vb_vshuff_Vb(*from++)));
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (bytes > 0) hvx_store_tail(to++, words.part[j], hvx_min(bytes, HVX_BYTES));
      bytes -= HVX_BYTES;
    }
  }
}
