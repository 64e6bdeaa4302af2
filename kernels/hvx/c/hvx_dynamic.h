/* Kernels for models that quantize at run time. What hvx_kernels.h says of memory holds here too. */
#ifndef HVX_DYNAMIC_H
#define HVX_DYNAMIC_H

#include "hvx_kernels.h"

/* The greatest or the least element, or NaN if there is one. */
float hvx_extreme(const float* x, int count, bool is_greatest);

/* As hvx_quantize, for any scale. The zero point is an unsigned value. */
void hvx_quantize_by(float scale, int zero_point, int flip, const float* x, uint8_t* y, int count);

/* y[rows, columns] = (x[rows, depth] - zero_point) * weights, modulo 2^32 */
typedef struct {
  const uint8_t* weights;   /* as in hvx_tile.h */
  const int32_t* constants; /* [block][weight zero point, sum of the weights less their zero point][32] */
  int depth;
  int columns;
  int flip;
} hvx_integer_matmul_layer;

/* The zero point is a stored value. Scratch: 1,024 bytes for every 128 of the depth, or part of them. */
void hvx_integer_matmul(const hvx_integer_matmul_layer* layer, const uint8_t* x, int32_t zero_point,
                        int32_t* y, int rows, uint8_t* scratch);

#endif
