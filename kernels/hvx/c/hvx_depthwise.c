/* Depthwise convolution with any window. The inputs under four taps are interleaved, so that one vrmpy sums
   four taps of 32 channels. A square window of odd side has 1 + 4 * n taps, and the first needs no
   interleaving: zero weights pick the bytes of each part. */
#include "hvx_requantize.h"

/* The constants of one part of a block. */
typedef struct {
  HVX_Vector bias;
  hvx_scales scales;
} part_constants;

/* What a block needs at every pixel. */
typedef struct {
  const int32_t* taps;
  int quads;
  const HVX_Vector* weights;
  const part_constants* constants;
  hvx_scales scales[4];
} filter;

HVX_INLINE hvx_words sum_window(const filter* f, const uint8_t* window) {
  const int32_t* taps = f->taps;
  const HVX_Vector* weights = f->weights;
  const HVX_Vector first = hvx_load(window + *taps++);
  hvx_words sums;
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    sums.part[j] = Q6_Vw_vrmpyacc_VwVubVb(f->constants[j].bias, first, *weights++);
  }
  for (int quad = 0; quad < f->quads; ++quad, taps += 4) {
    const hvx_words x = hvx_interleave(hvx_load(window + taps[0]), hvx_load(window + taps[1]),
                                       hvx_load(window + taps[2]), hvx_load(window + taps[3]));
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) {
      sums.part[j] = Q6_Vw_vrmpyacc_VwVubVb(sums.part[j], x.part[j], *weights++);
    }
  }
  return sums;
}

HVX_INLINE void store_codes(const filter* f, hvx_words sums, hvx_output output, uint8_t* y, int bytes) {
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    sums.part[j] = hvx_rescale(sums.part[j], &f->scales[j], output.precise);
  }
  const HVX_Vector codes = hvx_narrow(sums, output, output.precise);
  if (bytes >= HVX_BYTES) {
    hvx_store(y, codes);
  } else {
    hvx_store_part(y, codes, bytes);
  }
}

/* Summing a row ahead lets its loads share packets with the multiplications that requantize this one. */
HVX_INLINE void convolve_column(const hvx_depthwise_layer* layer, const filter* f, const uint8_t* restrict x,
                                uint8_t* restrict y, int bytes) {
  hvx_words sums = sum_window(f, x);
  for (int row = 1; row < layer->windows.height; ++row, y += layer->windows.width * layer->channel_count) {
    x += layer->windows.row_step;
    const hvx_words next = sum_window(f, x);
    store_codes(f, sums, layer->output, y, bytes);
    sums = next;
  }
  store_codes(f, sums, layer->output, y, bytes);
}

HVX_INLINE void convolve_block(hvx_depthwise_layer layer, const filter* f, const uint8_t* padded,
                               uint8_t* restrict y, int first_channel, bool precise) {
  const hvx_windows windows = layer.windows;
  layer.output.precise = precise;
  for (int column = 0; column < windows.width; column += layer.pixels) {
    const int pixels = hvx_min(layer.pixels, windows.width - column);
    const int bytes = pixels * layer.channel_count - first_channel;
    const uint8_t* from = padded + column * windows.column_step + first_channel;
    uint8_t* to = y + column * layer.channel_count + first_channel;
    if (bytes >= HVX_BYTES) {
      convolve_column(&layer, f, from, to, HVX_BYTES);
    } else {
      convolve_column(&layer, f, from, to, bytes);
    }
  }
}

void hvx_depthwise(const hvx_depthwise_layer* layer, const uint8_t* padded, uint8_t* y) {
  filter f = {.taps = layer->taps,
              .quads = layer->quads,
              .weights = (const HVX_Vector*)layer->weights,
              .constants = (const part_constants*)layer->channels};
  for (int first = 0; first < layer->channel_count; first += HVX_BYTES) {
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) f.scales[j] = f.constants[j].scales;
    if (layer->output.precise) {
      convolve_block(*layer, &f, padded, y, first, true);
    } else if (f.quads == 2) {
      /* Local copies keep the taps and weights of a 3 x 3 window in registers. */
      int32_t taps[9];
      HVX_Vector weights[12];
      HVX_UNROLL
      for (int i = 0; i < 9; ++i) taps[i] = f.taps[i];
      HVX_UNROLL
      for (int i = 0; i < 12; ++i) weights[i] = f.weights[i];
      filter small = f;
      small.taps = taps;
      small.quads = 2;
      small.weights = weights;
      convolve_block(*layer, &small, padded, y, first, false);
    } else {
      convolve_block(*layer, &f, padded, y, first, false);
    }
    f.weights += 4 * (1 + f.quads);
    f.constants += 4;
  }
}
