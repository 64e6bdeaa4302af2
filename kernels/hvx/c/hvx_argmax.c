/* The position of the largest code in each column, such as the class of each pixel of a segmentation. */
#include "hvx_operators.h"
#include "hvx_vector.h"

/* For up to 128 columns. Of equal codes the one that is met first wins, so the last is sought upwards. */
HVX_INLINE HVX_Vector positions(const hvx_argmax_layer* layer, const uint8_t* x, int bytes) {
  const int step = layer->last ? -1 : 1;
  int row = layer->last ? layer->rows - 1 : 0;
  HVX_Vector most = Q6_V_vzero();
  HVX_Vector best = Q6_Vb_vsplat_R(row);
#pragma clang loop unroll(disable)
  for (int i = 0; i < layer->rows; ++i, row += step) {
    const HVX_Vector codes = hvx_flip(hvx_load_part(x + row * layer->columns, bytes), layer->flip);
    best = Q6_V_vmux_QVV(Q6_Q_vcmp_gt_VubVub(codes, most), Q6_Vb_vsplat_R(row), best);
    most = Q6_Vub_vmax_VubVub(most, codes);
  }
  return best;
}

void hvx_argmax(const hvx_argmax_layer* restrict layer, const uint8_t* x, uint8_t* restrict y, int batch) {
  for (int i = 0; i < batch; ++i, x += layer->rows * layer->columns, y += layer->columns) {
    for (int column = 0; column < layer->columns; column += HVX_BYTES) {
      const int bytes = hvx_min(layer->columns - column, HVX_BYTES);
      hvx_store_part(y + column, positions(layer, x + column, bytes), bytes);
    }
  }
}
