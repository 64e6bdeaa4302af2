/* Clamps and tables that a layer applies to its codes while they are still in registers. */
#ifndef HVX_ACTIVATION_H
#define HVX_ACTIVATION_H

#include "hvx_convolution.h"
#include "hvx_vector.h"

/* All of the activation, unless it has a table. */
HVX_INLINE HVX_Vector hvx_clamp_codes(const hvx_activation* activation, HVX_Vector codes) {
  codes = Q6_Vub_vmax_VubVub(codes, Q6_Vb_vsplat_R(activation->low));
  codes = Q6_Vub_vmin_VubVub(codes, Q6_Vb_vsplat_R(activation->high));
  return Q6_Vb_vadd_VbVb(codes, Q6_Vb_vsplat_R(activation->offset));
}

/* The rest of it, for up to four vectors. */
HVX_INLINE void hvx_look_up_codes(const hvx_activation* activation, HVX_Vector* codes, int count) {
  if (activation->segments == 0) return;
  const hvx_lookup_table table = hvx_load_table(activation->entries);
  if (activation->segments <= 4) {
    HVX_UNROLL
    for (int i = 0; i < count; ++i) codes[i] = hvx_lookup(table, codes[i], 4);
  } else {
    HVX_UNROLL
    for (int i = 0; i < count; ++i) codes[i] = hvx_lookup(table, codes[i], 8);
  }
}

#endif
