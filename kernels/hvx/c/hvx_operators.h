/* The 8-bit kernels that transformers, detectors and segmentation networks need beside their convolutions.
   The conventions are those of hvx_kernels.h. */
#ifndef HVX_OPERATORS_H
#define HVX_OPERATORS_H

#include "hvx_kernels.h"

/* ---- Gathers: hvx_gather.c ---- */

/* Turns [outer, size, bytes] into [outer, count, bytes], where row i is row rows[i]. */
void hvx_gather(const uint8_t* x, const int32_t* rows, uint8_t* y, int outer, int size, int count, int bytes);

/* ---- Choices between two tensors of one shape: hvx_choose.c ---- */

/* With all bits of `flip` inverted, this is the minimum. */
void hvx_maximum(const uint8_t* a, const uint8_t* b, uint8_t* y, int count, int flip);

void hvx_where(const uint8_t* condition, const uint8_t* a, const uint8_t* b, uint8_t* y, int count);

/* ---- Quotients of two tensors of one shape: hvx_divide.c ---- */

enum { HVX_DIVIDE_SHIFT_BITS = 31 };

typedef struct {
  /* As for hvx_lut_words: for each unsigned code of `b`, a signed multiplier with its shift in the low bits.
   */
  const uint8_t* planes;
  int a_zero_point;
  int a_flip;
  int b_zero_point;
  int b_flip;
  hvx_output output; /* precise */
} hvx_divide_layer;

void hvx_divide(const hvx_divide_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count);

/* ---- Positions of extremes: hvx_argmax.c ---- */

typedef struct {
  int rows; /* at most 256 */
  int columns;
  int flip;  /* with all its bits inverted, the least code is sought */
  bool last; /* whether the last of equal codes wins */
} hvx_argmax_layer;

/* From [batch, rows, columns] to a byte for each column of each matrix. */
void hvx_argmax(const hvx_argmax_layer* layer, const uint8_t* x, uint8_t* y, int batch);

/* ---- Maximum pools of few channels or overlapping windows: hvx_max_lines.c ---- */

typedef struct {
  const hvx_span* rows;
  int height; /* of the output */
  int width;
  int channel_count;
  int row_bytes; /* of the input */
  int taps;      /* this and the next two are along a row, in pixels */
  int stride;
  int before;
  int line_bytes; /* an input row and its padding, each side rounded up to whole vectors */
  int flip;
} hvx_max_lines_layer;

/* `x` and `y` may start anywhere. `line` and `windows` are scratch memory of `line_bytes` each. */
void hvx_max_lines(const hvx_max_lines_layer* layer, const uint8_t* x, uint8_t* y, uint8_t* line,
                   uint8_t* windows);

/* ---- Products of two activations: hvx_batch_matmul.c ---- */

typedef struct {
  int rows;
  int depth; /* at most 2^15 */
  int columns;
  hvx_operand a; /* its flip and both weights are ignored */
  hvx_operand b;
  hvx_scale scale;
  hvx_output output;
} hvx_batch_matmul_layer;

/* y[rows, columns] = a[rows, depth] * b[depth, columns]. `a` holds unsigned codes, starts at a multiple of 8
   bytes, and has its rows padded to such a multiple with its zero point. `b` and `y` may start anywhere.
   Scratch: 128 bytes for each element of a padded row. */
void hvx_batch_matmul(const hvx_batch_matmul_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y,
                      uint8_t* scratch);

/* ---- Rows with a gain and a bias for each column: hvx_affine.c and hvx_norm.c ----

   Their constants are [block of 128 columns][part][multiplier, shift, fraction][32], as in hvx_words and
   hvx_scales. A multiplier has the sign of its gain, and a shift may be negative. */

typedef struct {
  const int32_t* below; /* for codes below the zero point; its fractions are ignored */
  const int32_t* above;
  int columns;
  int zero_point;
  int flip;
  hvx_output output; /* precise */
} hvx_affine_layer;

/* The last row may be cut short by `count`. */
void hvx_affine(const hvx_affine_layer* layer, const uint8_t* x, uint8_t* y, int count);

typedef struct {
  int rows;
  int columns;   /* at most 2^21 */
  bool centered; /* whether each row's mean is taken out of it */
  float scale;
  int zero_point;
  int flip;
} hvx_rows;

/* The mean square of each row. */
void hvx_variance(const hvx_rows* rows, const uint8_t* x, float* y);

typedef struct {
  hvx_rows rows;
  const int32_t* constants;
  float epsilon;
  hvx_output output; /* precise */
} hvx_norm_layer;

/* Divides each row by its own divisor, or if `divisors` is null by sqrt(mean square + epsilon). */
void hvx_norm(const hvx_norm_layer* layer, const uint8_t* x, const float* divisors, uint8_t* y);

/* The constants of one channel, as those of a column are. */
typedef struct {
  int32_t multiplier;
  int32_t shift;
  int32_t fraction;
} hvx_gain;

typedef struct {
  hvx_rows rows;         /* a row is a group of channels */
  const hvx_gain* gains; /* for the channels of one image */
  int channel_count;
  int pixels;
  float epsilon;
  hvx_output output; /* precise */
} hvx_group_norm_layer;

/* Normalizes each group of channels of channel-first images. */
void hvx_group_norm(const hvx_group_norm_layer* layer, const uint8_t* x, uint8_t* y);

/* ---- Linear interpolation: hvx_resize.c ---- */

/* The two input rows that an output row mixes. A weight is in units of 2^-24 output steps for an input step.
 */
typedef struct {
  int32_t row[2];
  int32_t weight[2];
} hvx_mix;

typedef struct {
  const hvx_mix* mixes;   /* one for each output row */
  const uint16_t* shares; /* of the right neighbour, in 2^-15: [block of 128 bytes][even, odd bytes][64] */
  int images;
  int input_height;
  int height;
  int row_bytes;
  int zero_point;
  int flip;
  hvx_output output; /* precise */
} hvx_resize_layer;

/* `left` and `right` have the input's height and the output's width, and hold each element's neighbours. */
void hvx_resize(const hvx_resize_layer* layer, const uint8_t* left, const uint8_t* right, uint8_t* y);

/* ---- Softmax: hvx_softmax.c, hvx_softmax_columns.c, hvx_mask.c and hvx_biased_softmax.c ----

   `keep` is null or has the shape of `x`, with 255 where an element counts and 0 where it does not. At least
   one element of each softmax counts. */

typedef struct {
  const uint8_t* planes; /* as for hvx_lut_words: 2^30 * exp(-i * input scale) */
  float inverse_scale;   /* of the output; below 2^14 */
  int columns;           /* at most 2^24 */
  int flip;
  hvx_output output; /* precise */
} hvx_softmax_layer;

/* Softmax of each row. Scratch: 512 bytes for every 128 columns, or part of them. */
void hvx_softmax(const hvx_softmax_layer* layer, const uint8_t* x, const uint8_t* keep, uint8_t* y, int rows,
                 uint8_t* scratch);

typedef struct {
  const uint8_t* planes; /* the three low planes of 2^22 * exp(-i * input scale) */
  int32_t multiplier;    /* 1 / output scale = multiplier * 2^(exponent - 31) */
  int exponent;          /* at most 14 */
  int rows;              /* below 512 */
  int columns;
  int flip;
  hvx_output output; /* precise */
} hvx_softmax_columns_layer;

/* Softmax of each column of [batch, rows, columns]. Scratch: 512 bytes for each row. */
void hvx_softmax_columns(const hvx_softmax_columns_layer* layer, const uint8_t* x, const uint8_t* keep,
                         uint8_t* y, int batch, uint8_t* scratch);

/* Floats that are added to the rows of a softmax. A row of them is plain if it holds a zero, and all its
   other numbers are at most `floor`, which is low enough to leave an element no weight. */
typedef struct {
  const int32_t* mask_rows; /* for each row of the softmax, its row of the mask */
  int rows;
  int mask_row_count;
  int columns;
  float floor;
  float scale;
  float factor; /* of the scores, before the mask is added */
  float divisor;
  int zero_point;
  int flip;
  float output_scale;
  hvx_output output;
} hvx_mask_layer;

/* Writes `keep` in the shape of the mask, and whether each row is plain. */
void hvx_read_mask(const hvx_mask_layer* layer, const float* mask, uint8_t* keep, uint8_t* is_plain);

/* One row behind any mask. Writes nothing and returns false if its sums are too large for fixed point.
   Scratch: as for hvx_softmax. */
bool hvx_biased_softmax(const hvx_mask_layer* layer, const uint8_t* x, const float* biases, uint8_t* y,
                        uint8_t* scratch);

/* Computes those rows again whose mask is not plain: as above, or else in scalar floats. */
void hvx_mend_softmax(const hvx_mask_layer* layer, const uint8_t* x, const float* mask,
                      const uint8_t* is_plain, uint8_t* y, uint8_t* scratch);

#endif
