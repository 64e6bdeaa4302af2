/* Layer, RMS and group norms. A row's sum and sum of squares are exact integers. The scalar unit turns them
   into one float, whose significand multiplies the row and whose exponent joins the shift of each column's
   gain. */
#include <math.h>
#include <string.h>

#include "hvx_operators.h"
#include "hvx_requantize.h"

/* Of one row, in codes. */
typedef struct {
  int center;     /* the code nearest to the mean, or the zero point */
  float offset;   /* from there to the mean */
  float variance; /* about the mean, or the zero point */
} moments;

HVX_INLINE moments measure(const hvx_rows* rows, const uint8_t* x, float share) {
  HVX_Vector sums = Q6_V_vzero();
  HVX_Vector squares = Q6_V_vzero();
  for (int at = 0; at < rows->columns; at += HVX_BYTES) {
    const int bytes = hvx_min(rows->columns - at, HVX_BYTES);
    const HVX_Vector codes =
        Q6_V_vand_VV(hvx_flip(hvx_load_part(x + at, bytes), rows->flip), hvx_first_bytes(bytes));
    sums = Q6_Vuw_vrmpyacc_VuwVubRub(sums, codes, 0x01010101);
    squares = Q6_Vuw_vrmpyacc_VuwVubVub(squares, codes, codes);
  }
  const int sum = Q6_R_vextract_VR(hvx_sum_words(sums), 0);
  const int center = rows->centered ? (int)((float)sum * share + 0.5f) : rows->zero_point;
  const int excess = sum - center * rows->columns;
  const int64_t total =
      (int64_t)hvx_sum_halves(Q6_V_vand_VV(squares, Q6_V_vsplat_R(0xffff)), Q6_Vuw_vlsr_VuwR(squares, 16));
  /* The squares about a code near the mean are small, so that nothing cancels in floats. */
  const int64_t spread = total - (int64_t)center * (sum + excess);
  const float offset = rows->centered ? (float)excess * share : 0;
  return (moments){center, offset, (float)spread * share - offset * offset};
}

void hvx_variance(const hvx_rows* restrict rows, const uint8_t* x, float* restrict y) {
  const float share = 1.0f / (float)rows->columns;
  for (int row = 0; row < rows->rows; ++row, x += rows->columns) {
    y[row] = measure(rows, x, share).variance * rows->scale * rows->scale;
  }
}

/* With a divisor of 0, a value or a gain of 0 gives NaN, which is quantized to the least code. */
HVX_INLINE HVX_Vector with_nan(HVX_Vector steps, HVX_Vector value, HVX_Vector gain) {
  const HVX_VectorPred is_nan =
      Q6_Q_vcmp_eqor_QVwVw(Q6_Q_vcmp_eq_VwVw(value, Q6_V_vzero()), gain, Q6_V_vzero());
  return Q6_V_vmux_QVV(is_nan, Q6_V_vsplat_R(INT32_MIN), steps);
}

/* Elements that have the same moments, and what becomes of them. */
typedef struct {
  const hvx_scales* gains; /* four for each vector, or one for all */
  bool has_one_gain;
  int length;
  int flip;
  hvx_output output;
} run;

HVX_INLINE void scale_by(run r, const uint8_t* x, uint8_t* y, moments m, float factor, bool is_finite) {
  int32_t bits;
  memcpy(&bits, &factor, sizeof bits);
  /* factor = significand * 2^exponent, with 23 bits so that a product with a code fits a word. */
  const int magnitude = (bits & 0x7fffff) >> 1 | 0x400000;
  const int significand = !is_finite && isnan(factor) ? 0 : bits < 0 ? -magnitude : magnitude;
  const HVX_Vector exponent = Q6_V_vsplat_R((bits >> 23 & 0xff) - 149);
  const HVX_Vector multiplier = Q6_V_vsplat_R(significand);
  const HVX_Vector start = Q6_V_vsplat_R((int)(-m.offset * (float)significand));
  for (int at = 0; at < r.length; at += HVX_BYTES, r.gains += r.has_one_gain ? 0 : 4) {
    const int bytes = hvx_min(r.length - at, HVX_BYTES);
    const HVX_VectorPair centered =
        Q6_Wh_vsub_VubVub(hvx_flip(hvx_load_part(x + at, bytes), r.flip), Q6_Vb_vsplat_R(m.center));
    hvx_words steps;
    HVX_UNROLL
    for (int j = 0; j < 4; ++j) {
      const HVX_Vector half = j % 2 ? Q6_V_hi_W(centered) : Q6_V_lo_W(centered);
      const HVX_Vector value = j < 2 ? Q6_Vw_vmpyieacc_VwVwVh(start, multiplier, half)
                                     : Q6_Vw_vadd_VwVw(start, Q6_Vw_vmpyio_VwVh(multiplier, half));
      hvx_scales scales = r.gains[r.has_one_gain ? 0 : j];
      scales.shift = Q6_Vw_vmax_VwVw(Q6_Vw_vadd_VwVw(scales.shift, exponent), Q6_V_vsplat_R(-31));
      steps.part[j] = hvx_rescale(value, &scales, true);
      if (!is_finite) steps.part[j] = with_nan(steps.part[j], value, scales.multiplier);
    }
    hvx_store_part(y + at, hvx_narrow(steps, r.output, true), bytes);
  }
}

/* Requantizes (x - mean) * factor. */
HVX_INLINE void scale(run r, const uint8_t* x, uint8_t* y, moments m, float factor) {
  if (isfinite(factor)) {
    scale_by(r, x, y, m, factor, true);
  } else {
    scale_by(r, x, y, m, factor, false);
  }
}

HVX_INLINE float deviation(const hvx_rows* rows, moments m, float epsilon) {
  return sqrtf(m.variance * rows->scale * rows->scale + epsilon);
}

void hvx_norm(const hvx_norm_layer* restrict layer, const uint8_t* x, const float* divisors,
              uint8_t* restrict y) {
  const hvx_rows* rows = &layer->rows;
  const float share = 1.0f / (float)rows->columns;
  const run whole = {(const hvx_scales*)layer->constants, false, rows->columns, rows->flip, layer->output};
  for (int row = 0; row < rows->rows; ++row, x += rows->columns, y += rows->columns) {
    const moments m = measure(rows, x, share);
    scale(whole, x, y, m, rows->scale / (divisors ? divisors[row] : deviation(rows, m, layer->epsilon)));
  }
}

void hvx_group_norm(const hvx_group_norm_layer* restrict layer, const uint8_t* x, uint8_t* restrict y) {
  const hvx_rows* rows = &layer->rows;
  const float share = 1.0f / (float)rows->columns;
  for (int row = 0, channel = 0; row < rows->rows; ++row) {
    const moments m = measure(rows, x, share);
    const float factor = rows->scale / deviation(rows, m, layer->epsilon);
    for (const uint8_t* end = x + rows->columns; x < end; x += layer->pixels, y += layer->pixels) {
      const hvx_gain gain = layer->gains[channel];
      const hvx_scales scales = {Q6_V_vsplat_R(gain.multiplier), Q6_V_vsplat_R(gain.shift),
                                 Q6_V_vsplat_R(gain.fraction)};
      scale((run){&scales, true, layer->pixels, rows->flip, layer->output}, x, y, m, factor);
      if (++channel == layer->channel_count) channel = 0;
    }
  }
}
