/* Kernels for 16-bit activations. Weights stay 8-bit. What hvx_kernels.h says of memory holds here too.

   A `flip` is 0 for uint16 and 0x8000 for int16, and zero points are unsigned values. Results are within one
   step of the exact ones, but a tie may go either way. */
#ifndef HVX_KERNELS16_H
#define HVX_KERNELS16_H

#include "hvx_kernels.h"

/* ---- Products: hvx_products16.c ---- */

/* How the sums of 32 channels become results: ((sum << shift) + bias) * multiplier / 2^31, rounded. A
   negative shift goes right. The bias holds both zero points. */
typedef struct {
  int32_t shift[32];
  int32_t bias[32];
  int32_t multiplier[32];
} hvx_scales16;

/* The constants of 32 columns of a product. */
typedef struct {
  int32_t zero_point[32]; /* of the weights */
  int32_t high_shift[32]; /* for the sum over the activations' high bytes */
  hvx_scales16 scales;
} hvx_columns16;

/* y[rows, columns] = x[rows, depth] * weights */
typedef struct {
  const uint8_t* weights; /* as in hvx_tile.h */
  const hvx_columns16* blocks;
  int depth;
  int columns;
  int y_stride; /* in elements */
  int x_flip;
  int y_flip;
} hvx_matmul16_layer;

/* Both tensors may start at any element. Scratch: 512 bytes for every 64 of the depth, or part of them. */
void hvx_matmul16(const hvx_matmul16_layer* layer, const void* x, void* y, int rows, uint8_t* scratch);

typedef struct {
  int size; /* of the input */
  int outputs;
  int taps;
  int stride;
  int dilation;
  int before; /* padding */
} hvx_axis16;

/* The input of a convolution. Only the rows that one row of windows spans are padded at a time, in a band. */
typedef struct {
  hvx_axis16 rows;
  hvx_axis16 columns;
  int channel_count;
  int zero_point;
  int flip;
  int band_rows;   /* a power of two, and no less than a window's height */
  int band_stride; /* the elements that a row of windows reads, and 64 more */
} hvx_image16;

enum { HVX_STRIP16 = 32 }; /* windows that are gathered at a time */

typedef struct {
  hvx_image16 image;
  hvx_matmul16_layer product; /* of the first group; the constants of the others follow its own */
  int groups;
} hvx_conv16_layer;

/* `strip` holds HVX_STRIP16 times 64 elements more than the depth. `scratch` is that of hvx_matmul16. */
void hvx_conv16(const hvx_conv16_layer* layer, const void* x, void* y, uint8_t* band, uint8_t* strip,
                uint8_t* scratch);

/* A run is `pixels` neighbours with all their channels, and a block is 64 elements of it. */
typedef struct {
  hvx_image16 image;
  const int16_t* weights;     /* less their zero point: [block][tap][64] */
  const hvx_scales16* scales; /* [block][even elements, odd elements] */
  int pixels;                 /* above 1 only at a stride of 1 */
  int y_flip;
} hvx_depthwise16_layer;

void hvx_depthwise16(const hvx_depthwise16_layer* layer, const void* x, void* y, uint8_t* band);

/* ---- Elementwise functions: hvx_elementwise16.c ---- */

typedef struct {
  int zero_point; /* for products alone */
  int flip;
  int32_t weight; /* with 16 fraction bits */
} hvx_operand16;

typedef struct {
  hvx_operand16 a;
  hvx_operand16 b;
  int32_t bias;
  int shift;
  int flip;
} hvx_binary16_layer;

/* y = (a * a.weight + b * b.weight + bias) / 2^shift */
void hvx_add16(const hvx_binary16_layer* layer, const void* a, const void* b, void* y, int count);

/* y = ((a - a.zero_point) * (b - b.zero_point) * b.weight / 2^16 + bias) / 2^shift */
void hvx_multiply16(const hvx_binary16_layer* layer, const void* a, const void* b, void* y, int count);

/* A function that is flat below `first` and above `last`, and a cubic on each segment in between. With t
   running from -1 to 1 over a segment, y = base + (c0 + t * (c1 + t * (c2 + t * c3))) / 2^fraction_bits,
   rounded down. The base, like y, is counted from the middle of the output's range. */
typedef struct {
  const int16_t* coefficients; /* [segment / 64][base, c0 to c3][segment % 32][segment / 32 % 2] */
  int first;
  int last;
  int origin;       /* where segment 0 starts, at or below `first` */
  int segment_bits; /* a segment has 2^segment_bits inputs */
  int segments;     /* up to 128 */
  int fraction_bits;
  int x_flip;
  int y_flip;
} hvx_spline;

void hvx_spline16(const hvx_spline* spline, const void* x, void* y, int count);

/* ---- Pools: hvx_pool16.c ---- */

/* As the 8-bit pools. An average has up to 2^15 terms. */
void hvx_max_pool16(const hvx_pool_layer* layer, const void* x, void* y);
void hvx_average_pool16(const hvx_pool_layer* layer, const void* x, void* y);

#endif
