/* The mask of an attention's softmax. It is added in floats, but nearly always just says which elements
   count, and then the kernels with tables serve. Any other row is computed again. */
#include <math.h>
#include <string.h>

#include "hvx_operators.h"
#include "hvx_vector.h"

enum { FLOATS = HVX_BYTES / 4 };

/* Returns whether the row is plain. */
HVX_INLINE bool read_row(const float* mask, int columns, uint32_t floor, uint8_t* keep) {
  const HVX_Vector zero = Q6_V_vzero();
  const HVX_Vector ones = Q6_V_vsplat_R(-1);
  HVX_Vector zeros = zero;  /* all ones in a lane that has seen a zero */
  HVX_Vector others = zero; /* the same for a number that is neither zero nor low */
  for (int at = 0; at < columns; at += FLOATS) {
    const int count = hvx_min(columns - at, FLOATS);
    const HVX_Vector bits =
        Q6_V_vmux_QVV(Q6_Q_vsetq2_R(4 * count), hvx_load_part((const uint8_t*)(mask + at), 4 * count),
                      Q6_V_vsplat_R(floor));
    const HVX_Vector is_zero =
        Q6_V_vmux_QVV(Q6_Q_vcmp_eq_VwVw(Q6_Vw_vadd_VwVw(bits, bits), zero), ones, zero);
    /* As unsigned integers, the low numbers run from the floor to minus infinity. */
    const HVX_VectorPred is_high =
        Q6_Q_vcmp_gt_VuwVuw(Q6_Vw_vsub_VwVw(bits, Q6_V_vsplat_R(floor)), Q6_V_vsplat_R(0xff800000 - floor));
    zeros = Q6_V_vor_VV(zeros, is_zero);
    others = Q6_V_vor_VV(others, Q6_V_vmux_QVV(is_high, Q6_V_vnot_V(is_zero), zero));
    hvx_store_part(keep + at, Q6_Vb_vdeale_VbVb(is_zero, is_zero), count);
  }
  return Q6_R_vextract_VR(hvx_sum_words(zeros), 0) != 0 && Q6_R_vextract_VR(hvx_sum_words(others), 0) == 0;
}

void hvx_read_mask(const hvx_mask_layer* layer, const float* mask, uint8_t* keep, uint8_t* is_plain) {
  uint32_t floor;
  memcpy(&floor, &layer->floor, sizeof floor);
  for (int row = 0; row < layer->mask_row_count; ++row, mask += layer->columns, keep += layer->columns) {
    is_plain[row] = read_row(mask, layer->columns, floor, keep);
    if (!is_plain[row]) keep[0] = 255; /* Its result does not matter, but one element must count. */
  }
}

static void softmax_in_floats(const hvx_mask_layer* layer, const uint8_t* x, const float* mask, uint8_t* y,
                              float* row) {
  /* A large mask magnifies any change in rounding, so the steps are the model's own. */
  float most = -INFINITY;
  for (int i = 0; i < layer->columns; ++i) {
    const float score = (float)((x[i] ^ layer->flip) - layer->zero_point) * layer->scale;
    row[i] = score * layer->factor / layer->divisor + mask[i];
    most = fmaxf(most, row[i]);
  }
  float sum = 0;
  for (int i = 0; i < layer->columns; ++i) {
    row[i] = expf(row[i] - most);
    sum += row[i];
  }
  for (int i = 0; i < layer->columns; ++i) {
    const float code = nearbyintf(row[i] / sum / layer->output_scale) + (float)layer->output.zero_point;
    y[i] = (uint8_t)((int)fminf(fmaxf(code, 0), 255) ^ layer->output.flip); /* fmaxf turns NaN into 0. */
  }
}

void hvx_mend_softmax(const hvx_mask_layer* layer, const uint8_t* x, const float* mask,
                      const uint8_t* is_plain, uint8_t* y, uint8_t* scratch) {
  if (!memchr(is_plain, false, layer->mask_row_count)) return;
  for (int row = 0; row < layer->rows; ++row, x += layer->columns, y += layer->columns) {
    if (is_plain[layer->mask_rows[row]]) continue;
    const float* biases = mask + layer->mask_rows[row] * layer->columns;
    if (hvx_biased_softmax(layer, x, biases, y, scratch)) continue;
    softmax_in_floats(layer, x, biases, y, (float*)scratch);
  }
}
