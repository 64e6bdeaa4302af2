/* The product of two matrices that are both known only at run time, as in attention.

   Up to 128 columns of `b` at a time are packed as vrmpy wants its vectors, and `a` gives the scalars. The
   zero points are taken out afterwards:

     sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b - zb). */
#include "hvx_operators.h"
#include "hvx_requantize.h"

enum { ROWS = 4, BLOCKS = 4, ONES = 0x01010101 };

/* Eight elements of `a`. */
typedef uint64_t __attribute__((may_alias)) octet;

/* Up to four blocks of 32 columns. */
typedef struct {
  HVX_Vector* packed; /* [depth / 4][block][32][4] */
  int octets;         /* in a padded row of `a` */
  int width;
  HVX_Vector start[BLOCKS]; /* -za * sum(b - zb) */
} panel;

/* The last row of `b` stands in for those that meet the padding of `a`. */
HVX_INLINE void pack(const hvx_batch_matmul_layer* layer, const uint8_t* b, panel* p, int blocks) {
  const int a_zero = layer->a.zero_point;
  HVX_Vector* restrict to = p->packed;
  HVX_Vector sums[BLOCKS] = {Q6_V_vzero(), Q6_V_vzero(), Q6_V_vzero(), Q6_V_vzero()};
  for (int k = 0; k < 8 * p->octets; k += 4) {
    HVX_Vector v[4];
    HVX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint8_t* row = b + hvx_min(k + i, layer->depth - 1) * layer->columns;
      v[i] = hvx_flip(hvx_load_part(row, p->width), layer->b.flip);
    }
    const HVX_VectorPair upper = Q6_W_vshuff_VVR(v[1], v[0], -1);
    const HVX_VectorPair lower = Q6_W_vshuff_VVR(v[3], v[2], -1);
    const HVX_VectorPair left = Q6_W_vshuff_VVR(Q6_V_lo_W(lower), Q6_V_lo_W(upper), -2);
    const HVX_VectorPair right = Q6_W_vshuff_VVR(Q6_V_hi_W(lower), Q6_V_hi_W(upper), -2);
    const HVX_Vector quads[BLOCKS] = {Q6_V_lo_W(left), Q6_V_hi_W(left), Q6_V_lo_W(right), Q6_V_hi_W(right)};
    HVX_UNROLL
    for (int i = 0; i < blocks; ++i) {
      *to++ = quads[i];
      sums[i] = Q6_Vuw_vrmpyacc_VuwVubRub(sums[i], quads[i], a_zero * (uint32_t)ONES);
    }
  }
  const HVX_Vector both = Q6_V_vsplat_R(8 * p->octets * a_zero * layer->b.zero_point);
  HVX_UNROLL
  for (int i = 0; i < blocks; ++i) p->start[i] = Q6_Vw_vsub_VwVw(both, sums[i]);
}

/* Part r of a block's sums belongs to row r. The scalar unit adds up the rows meanwhile. */
HVX_INLINE void accumulate(hvx_words* sums, const octet** a, const panel* p, int b_zero, int blocks) {
  const HVX_Vector* from = p->packed;
  uint64_t totals[ROWS] = {0};
  HVX_UNROLL
  for (int i = 0; i < blocks; ++i)
    sums[i] = (hvx_words){{p->start[i], p->start[i], p->start[i], p->start[i]}};
  __builtin_assume(p->octets >= 1);
#pragma clang loop unroll(disable)
  for (int k = 0; k < p->octets; ++k) {
    octet values[ROWS];
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) {
      values[r] = *a[r]++;
      totals[r] = Q6_P_vraddubacc_PP(totals[r], values[r], 0);
    }
    HVX_UNROLL
    for (int i = 0; i < 2 * blocks; ++i) {
      const HVX_Vector quad = *from++;
      HVX_Vector* parts = sums[i % blocks].part;
      HVX_UNROLL
      for (int r = 0; r < ROWS; ++r) {
        parts[r] = Q6_Vuw_vrmpyacc_VuwVubRub(parts[r], quad, (uint32_t)(values[r] >> i / blocks * 32));
      }
    }
  }
  HVX_UNROLL
  for (int r = 0; r < ROWS; ++r) {
    const HVX_Vector share = Q6_V_vsplat_R((uint32_t)(totals[r] + (totals[r] >> 32)) * b_zero);
    HVX_UNROLL
    for (int i = 0; i < blocks; ++i) sums[i].part[r] = Q6_Vw_vsub_VwVw(sums[i].part[r], share);
  }
}

/* Narrowing leaves each block with its four rows interleaved. Two rounds of deals part them. */
HVX_INLINE hvx_words rows_of(const HVX_Vector* codes, int blocks) {
  const HVX_VectorPair left = Q6_W_vdeal_VVR(codes[blocks > 1], codes[0], -1);
  const HVX_VectorPair right = blocks > 2 ? Q6_W_vdeal_VVR(codes[3], codes[2], -1) : left;
  const HVX_VectorPair even = Q6_W_vdeal_VVR(Q6_V_lo_W(right), Q6_V_lo_W(left), -1);
  const HVX_VectorPair odd = Q6_W_vdeal_VVR(Q6_V_hi_W(right), Q6_V_hi_W(left), -1);
  return (hvx_words){{Q6_V_lo_W(even), Q6_V_lo_W(odd), Q6_V_hi_W(even), Q6_V_hi_W(odd)}};
}

HVX_INLINE void multiply(hvx_batch_matmul_layer layer, const uint8_t* a, const uint8_t* b,
                         uint8_t* restrict y, panel p, int blocks) {
  pack(&layer, b, &p, blocks);
  const hvx_scales scales = hvx_splat_scale(layer.scale);
  for (int top = 0; top < layer.rows; top += ROWS) {
    /* At the end of the matrix, its last row stands in for the missing ones. */
    const octet* rows[ROWS];
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) rows[r] = (const octet*)a + hvx_min(top + r, layer.rows - 1) * p.octets;
    hvx_words sums[BLOCKS];
    accumulate(sums, rows, &p, layer.b.zero_point, blocks);
    HVX_Vector codes[BLOCKS];
    HVX_UNROLL
    for (int i = 0; i < blocks; ++i)
      codes[i] = hvx_requantize(sums[i], &scales, layer.output, layer.output.precise);
    const hvx_words results = rows_of(codes, blocks);
    HVX_UNROLL
    for (int r = 0; r < ROWS; ++r) {
      hvx_store_part(y + hvx_min(top + r, layer.rows - 1) * layer.columns, results.part[r], p.width);
    }
  }
}

void hvx_batch_matmul(const hvx_batch_matmul_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y,
                      uint8_t* scratch) {
  for (int column = 0; column < layer->columns; column += HVX_BYTES) {
    const panel p = {.packed = (HVX_Vector*)scratch,
                     .octets = (unsigned)(layer->depth + 7) / 8,
                     .width = hvx_min(layer->columns - column, HVX_BYTES)};
    if (p.width > 64) {
      multiply(*layer, a, b + column, y + column, p, 4);
    } else if (p.width > 32) {
      multiply(*layer, a, b + column, y + column, p, 2);
    } else {
      multiply(*layer, a, b + column, y + column, p, 1);
    }
  }
}
