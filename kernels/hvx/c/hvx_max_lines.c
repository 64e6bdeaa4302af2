/* A maximum pool whose vectors are full however few channels there are. For each output row it takes the
   maximum of whole input rows, then that of the line and its shifts by a pixel, and last picks the windows'
   places. */
#include "hvx_operators.h"
#include "hvx_vector.h"

/* The maximum of `count` runs of `bytes` bytes that lie `step` apart. Its last vector ends in zeros. */
HVX_INLINE void maximum_of_runs(const uint8_t* x, int step, int count, int bytes, int flip,
                                HVX_Vector* best) {
  const int whole = (unsigned)(bytes - 1) / HVX_BYTES;
  const int tail = bytes - whole * HVX_BYTES;
  HVX_Vector last = Q6_V_vzero();
  /* Two runs at a time, or one twice. */
  for (int run = 0; run < count; run += 2) {
    const uint8_t* a = x + run * step;
    const uint8_t* b = x + hvx_min(run + 1, count - 1) * step;
    const HVX_Vector earlier = Q6_V_vsplat_R(run == 0 ? 0 : -1);
#pragma clang loop unroll(disable)
    for (int i = 0; i < whole; ++i, a += HVX_BYTES, b += HVX_BYTES) {
      const HVX_Vector both = Q6_Vub_vmax_VubVub(hvx_flip(hvx_load(a), flip), hvx_flip(hvx_load(b), flip));
      best[i] = Q6_Vub_vmax_VubVub(both, Q6_V_vand_VV(best[i], earlier));
    }
    last = Q6_Vub_vmax_VubVub(last, hvx_flip(hvx_load_part(a, tail), flip));
    last = Q6_Vub_vmax_VubVub(last, hvx_flip(hvx_load_part(b, tail), flip));
  }
  best[whole] = Q6_V_vand_VV(last, hvx_first_bytes(tail));
}

void hvx_max_lines(const hvx_max_lines_layer* restrict layer, const uint8_t* x, uint8_t* y, uint8_t* line,
                   uint8_t* windows) {
  const int channels = layer->channel_count;
  const int output_bytes = layer->width * channels;
  const int span = (layer->width - 1) * layer->stride * channels + channels;
  const int margin = (layer->before * channels + HVX_BYTES - 1) & -HVX_BYTES;
  hvx_fill(0, line, layer->line_bytes); /* The padding, as the least unsigned code. */
  for (int row = 0; row < layer->height; ++row, y += output_bytes) {
    const hvx_span rows = layer->rows[row];
    maximum_of_runs(x + rows.start * layer->row_bytes, layer->row_bytes, rows.count, layer->row_bytes,
                    layer->flip, (HVX_Vector*)(line + margin));
    maximum_of_runs(line + margin - layer->before * channels, channels, layer->taps, span, 0,
                    (HVX_Vector*)windows);
    if (layer->stride == 1) {
      hvx_copy_rows(windows, 0, y, 0, 1, output_bytes, layer->flip);
    } else {
      hvx_copy_rows(windows, layer->stride * channels, y, channels, layer->width, channels, layer->flip);
    }
  }
}
