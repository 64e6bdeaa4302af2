/* Arithmetic with a constant for each column: a gain, a divisor, a bias, or the slope of a PRelu. */
#include "hvx_operators.h"
#include "hvx_requantize.h"

HVX_INLINE HVX_Vector transform(const hvx_affine_layer* layer, HVX_Vector codes, const hvx_scales* below,
                                const hvx_scales* above) {
  const HVX_Vector start = Q6_V_vsplat_R(-layer->zero_point);
  hvx_words steps;
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    const HVX_Vector value = Q6_Vuw_vrmpyacc_VuwVubRub(start, codes, 1 << 8 * j);
    const HVX_VectorPred is_below = Q6_Q_vcmp_gt_VwVw(Q6_V_vzero(), value);
    const hvx_scales scales = {Q6_V_vmux_QVV(is_below, below[j].multiplier, above[j].multiplier),
                               Q6_V_vmux_QVV(is_below, below[j].shift, above[j].shift), above[j].fraction};
    steps.part[j] = hvx_rescale(value, &scales, true);
  }
  return hvx_narrow(steps, layer->output, true);
}

void hvx_affine(const hvx_affine_layer* restrict layer, const uint8_t* x, uint8_t* restrict y, int count) {
  const hvx_scales* below = (const hvx_scales*)layer->below;
  const hvx_scales* above = (const hvx_scales*)layer->above;
  for (int column = 0; column < layer->columns; column += HVX_BYTES, below += 4, above += 4) {
    const int width = hvx_min(layer->columns - column, HVX_BYTES);
    for (int at = column; at < count; at += layer->columns) {
      const int bytes = hvx_min(count - at, width);
      const HVX_Vector codes = hvx_flip(hvx_load_part(x + at, bytes), layer->flip);
      hvx_store_part(y + at, transform(layer, codes, below, above), bytes);
    }
  }
}
