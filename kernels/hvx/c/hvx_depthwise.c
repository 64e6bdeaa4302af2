/* Depthwise convolution. The inputs under four taps are interleaved, so that one vrmpy sums four taps of 32
   channels. Both kernels go down a column of vectors at a time, as all of those have the same weights. */
#include "hvx_activation.h"
#include "hvx_requantize.h"

/* The constants of one part of a block. */
typedef struct {
  HVX_Vector bias;
  hvx_scales scales;
} part_constants;

/* A block of one run, in every row. */
typedef struct {
  const HVX_Vector* weights;
  const part_constants* constants;
  int from;  /* its offset in a padded row of the input */
  int to;    /* and in a row of the output */
  int bytes; /* to store; 128 also if the rest is a later column's */
} column;

HVX_INLINE column column_at(const hvx_depthwise_layer* layer, int run, int first, int quads) {
  const int to = run * layer->run_bytes + first;
  const int block = (unsigned)first / HVX_BYTES;
  return (column){(const HVX_Vector*)layer->weights + 4 * quads * block,
                  (const part_constants*)layer->channels + 4 * block, run * layer->run_step + first, to,
                  hvx_min(layer->row_bytes - to, HVX_BYTES)};
}

/* Runs the statement for each column `c`, from left to right. */
#define FOR_EACH_COLUMN(layer, quads, statement)                                              \
  for (int run = 0, left = (layer)->row_bytes; left > 0; ++run, left -= (layer)->run_bytes) { \
    for (int first = 0; first < hvx_min((layer)->run_bytes, left); first += HVX_BYTES) {      \
      const column c = column_at(layer, run, first, quads);                                   \
      statement;                                                                              \
    }                                                                                         \
  }

/* Whether the codes of a column are stored as they are rounded, a whole vector at a time. */
HVX_INLINE bool is_plain(const hvx_depthwise_layer* layer, const column* c) {
  const hvx_activation* a = &layer->activation;
  return (a->low | (a->high ^ 255) | a->offset | a->segments | (c->bytes ^ HVX_BYTES)) == 0;
}

HVX_INLINE void store_codes(const hvx_depthwise_layer* layer, const column* c, hvx_words sums, uint8_t* y,
                            bool precise, bool plain) {
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) sums.part[j] = hvx_rescale(sums.part[j], &c->constants[j].scales, precise);
  HVX_Vector codes = Q6_Vub_vsat_VhVh(hvx_round(sums.part[1], sums.part[3], layer->zero_point, precise),
                                      hvx_round(sums.part[0], sums.part[2], layer->zero_point, precise));
  if (!plain) {
    codes = hvx_clamp_codes(&layer->activation, codes);
    hvx_look_up_codes(&layer->activation, &codes, 1);
  }
  if (plain || c->bytes == HVX_BYTES) {
    hvx_store(y, codes);
  } else {
    hvx_store_part(y, codes, c->bytes);
  }
}

/* ---- Any window ---- */

/* A square window of odd side has 1 + 4 * n taps, and the first needs no interleaving: zero weights pick the
   bytes of each part. */
HVX_INLINE hvx_words sum_window(const hvx_depthwise_taps* filter, const column* c, const uint8_t* window) {
  const int32_t* taps = filter->taps;
  const HVX_Vector* weights = c->weights;
  const HVX_Vector first = hvx_load(window + *taps++);
  hvx_words sums;
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) sums.part[j] = Q6_Vw_vrmpyacc_VwVubVb(c->constants[j].bias, first, *weights++);
  for (int quad = 1; quad < filter->quads; ++quad, taps += 4) {
    const hvx_words x = hvx_interleave(hvx_load(window + taps[0]), hvx_load(window + taps[1]),
                                       hvx_load(window + taps[2]), hvx_load(window + taps[3]));
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) sums.part[j] = Q6_Vw_vrmpyacc_VwVubVb(sums.part[j], x.part[j], *weights++);
  }
  return sums;
}

/* Summing a row ahead lets its loads share packets with the multiplications that requantize this one. */
HVX_INLINE void convolve_column(const hvx_depthwise_taps* filter, const column* c, const uint8_t* restrict x,
                                uint8_t* restrict y, int height, bool precise, bool plain) {
  const hvx_depthwise_layer* layer = &filter->layer;
  hvx_words sums = sum_window(filter, c, x);
  for (int row = 1; row < height; ++row, y += layer->row_bytes) {
    x += layer->band.stride * layer->band.row_bytes;
    const hvx_words next = sum_window(filter, c, x);
    store_codes(layer, c, sums, y, precise, plain);
    sums = next;
  }
  store_codes(layer, c, sums, y, precise, plain);
}

HVX_INLINE void any_window(const hvx_depthwise_taps* filter, const column* c, const uint8_t* band, uint8_t* y,
                           int height) {
  if (filter->layer.precise) {
    convolve_column(filter, c, band + c->from, y + c->to, height, true, false);
  } else if (is_plain(&filter->layer, c)) {
    convolve_column(filter, c, band + c->from, y + c->to, height, false, true);
  } else {
    convolve_column(filter, c, band + c->from, y + c->to, height, false, false);
  }
}

void hvx_depthwise(const hvx_depthwise_taps* restrict filter, const uint8_t* x, uint8_t* y, uint8_t* band,
                   uint8_t* strip) {
  const hvx_depthwise_layer* layer = &filter->layer;
  const int step = filter->surplus * filter->channel_count;
  const int width = layer->row_bytes / step;
  for (int top = 0; top < layer->height; top += filter->strip_height) {
    const int height = hvx_min(filter->strip_height, layer->height - top);
    uint8_t* to = y + top * width * filter->channel_count;
    hvx_load_band(&layer->band, x, band, top, height);
    FOR_EACH_COLUMN(layer, filter->quads,
                    any_window(filter, &c, band, filter->surplus > 1 ? strip : to, height))
    if (filter->surplus == 1) continue;
    hvx_copy_rows(strip, step, to, filter->channel_count, height * width, filter->channel_count, 0);
  }
}

/* ---- 3 x 3: a row of the input is interleaved once, and serves every window that it is in ---- */

typedef const uint8_t* __attribute__((may_alias)) row_pointer;

/* The weights and bias of a column. */
typedef struct {
  hvx_words rows[3];
  hvx_words bias;
} small_filter;

HVX_INLINE hvx_words interleave_three(HVX_Vector a, HVX_Vector b, HVX_Vector c) {
  const HVX_VectorPair ab = Q6_Wb_vshuffoe_VbVb(b, a);
  const HVX_VectorPair even = Q6_Wh_vshuffoe_VhVh(c, Q6_V_lo_W(ab));
  const HVX_VectorPair odd = Q6_Wh_vshuffoe_VhVh(c, Q6_V_hi_W(ab));
  return (hvx_words){{Q6_V_lo_W(even), Q6_V_lo_W(odd), Q6_V_hi_W(even), Q6_V_hi_W(odd)}};
}

/* All ones in the bytes before `end`, which may be any number. */
HVX_INLINE HVX_Vector bytes_before(int end) {
  return end > 0 ? hvx_first_bytes(hvx_min(end, HVX_BYTES)) : Q6_V_vzero();
}

/* All ones in the bytes of a vector at this offset of a padded row that are padding. */
HVX_INLINE HVX_Vector padding_at(const hvx_band* band, int from) {
  const int begin = band->left - from;
  return Q6_V_vor_VV(bytes_before(begin), Q6_V_vnot_V(bytes_before(begin + band->bytes)));
}

/* Beside a row lie other rows, not padding. So a tap that falls there loses its weight, and what it would
   have made of the zero point joins the bias. */
HVX_INLINE small_filter filter_of(const hvx_depthwise_3x3_layer* small, const column* c) {
  const hvx_band* band = &small->layer.band;
  small_filter f;
  HVX_UNROLL
  for (int i = 0; i < 12; ++i) f.rows[i / 4].part[i % 4] = c->weights[i];
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) f.bias.part[j] = c->constants[j].bias;
  const int last = c->from + 2 * small->tap_step;
  if (c->from >= band->left && last + HVX_BYTES <= band->left + band->bytes) return f;
  const hvx_words padding = interleave_three(
      padding_at(band, c->from), padding_at(band, c->from + small->tap_step), padding_at(band, last));
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    const HVX_Vector zeros = Q6_V_vand_VV(padding.part[j], Q6_Vb_vsplat_R(band->zero_point));
    HVX_UNROLL
    for (int r = 0; r < 3; ++r) {
      f.bias.part[j] = Q6_Vw_vrmpyacc_VwVubVb(f.bias.part[j], zeros, f.rows[r].part[j]);
      f.rows[r].part[j] = Q6_V_vand_VV(f.rows[r].part[j], Q6_V_vnot_V(padding.part[j]));
    }
  }
  return f;
}

HVX_INLINE hvx_words load_row(const hvx_depthwise_3x3_layer* small, const uint8_t* x, bool plain) {
  HVX_Vector taps[3];
  HVX_UNROLL
  for (int i = 0; i < 3; ++i) {
    taps[i] = hvx_load(x + i * small->tap_step);
    if (!plain) taps[i] = hvx_flip(taps[i], small->layer.band.flip);
  }
  return interleave_three(taps[0], taps[1], taps[2]);
}

/* Two vrmpy of vectors fit a packet only if neither accumulates. */
HVX_INLINE hvx_words add_row(hvx_words sums, hvx_words x, hvx_words weights) {
  HVX_UNROLL
  for (int j = 0; j < 4; ++j) {
    sums.part[j] = Q6_Vw_vadd_VwVw(sums.part[j], Q6_Vw_vrmpy_VubVb(x.part[j], weights.part[j]));
  }
  return sums;
}

HVX_INLINE void slide(const hvx_depthwise_3x3_layer* small, const column* c, const row_pointer* restrict rows,
                      uint8_t* restrict y, int stride, bool plain) {
  const hvx_depthwise_layer* layer = &small->layer;
  const small_filter f = filter_of(small, c);
  /* The sums of the windows that have had one row and, at stride 1, two. */
  hvx_words one = add_row(f.bias, load_row(small, *rows++ + c->from, plain), f.rows[0]);
  hvx_words two = one;
  if (stride == 1) {
    const hvx_words x = load_row(small, *rows++ + c->from, plain);
    two = add_row(one, x, f.rows[1]);
    one = add_row(f.bias, x, f.rows[0]);
  }
  __builtin_assume(layer->height > 0);
#pragma clang loop unroll(disable)
  for (int row = 0; row < layer->height; ++row, y += layer->row_bytes) {
    if (stride == 2) two = add_row(one, load_row(small, *rows++ + c->from, plain), f.rows[1]);
    const hvx_words x = load_row(small, *rows++ + c->from, plain);
    const hvx_words three = add_row(two, x, f.rows[2]);
    if (stride == 1) two = add_row(one, x, f.rows[1]);
    one = add_row(f.bias, x, f.rows[0]);
    store_codes(layer, c, three, y, false, plain);
  }
}

__attribute__((noinline)) static void small_window(const hvx_depthwise_3x3_layer* restrict small,
                                                   const column* restrict c, const row_pointer* restrict rows,
                                                   uint8_t* restrict y) {
  const bool plain = is_plain(&small->layer, c) && small->layer.band.flip == 0;
  if (small->layer.band.stride == 1) {
    plain ? slide(small, c, rows, y, 1, true) : slide(small, c, rows, y, 1, false);
  } else {
    plain ? slide(small, c, rows, y, 2, true) : slide(small, c, rows, y, 2, false);
  }
}

/* Finds where each padded row starts. `ends` gets a row of padding, the first rows and the last. */
static void list_rows(const hvx_depthwise_3x3_layer* small, const uint8_t* x, row_pointer* rows,
                      uint8_t* ends) {
  const hvx_band* band = &small->layer.band;
  const int end_bytes = small->end_rows * band->x_stride;
  const int last_rows = band->height - small->end_rows;
  uint8_t* padding = ends + small->margin;
  uint8_t* first = padding + band->x_stride;
  hvx_fill(band->zero_point ^ band->flip, padding, band->x_stride);
  hvx_copy_rows(x, last_rows * band->x_stride, first, end_bytes, 2, end_bytes, 0);
  for (int i = 0; i < (small->layer.height - 1) * band->stride + 3; ++i) {
    const int row = i - band->top;
    const uint8_t* start = row < 0 || row >= band->height ? padding
                           : row < small->end_rows        ? first + row * band->x_stride
                           : row >= last_rows ? first + end_bytes + (row - last_rows) * band->x_stride
                                              : x + row * band->x_stride;
    rows[i] = start - band->left;
  }
}

void hvx_depthwise_3x3(const hvx_depthwise_3x3_layer* restrict small, const uint8_t* x, uint8_t* y,
                       uint8_t* rows, uint8_t* ends) {
  list_rows(small, x, (row_pointer*)rows, ends);
  FOR_EACH_COLUMN(&small->layer, 3, small_window(small, &c, (const row_pointer*)rows, y + c.to))
}
