/* Quantized neural-network kernels for Hexagon v66 with 128-byte HVX vectors.

   Each kernel takes a constant description of its layer, which the compiler works out, and pointers to
   tensors. Images are channel-last. Tensors, constants and scratch memory start at a multiple of 128 bytes
   unless a kernel says otherwise. No kernel writes past a tensor, or reads past its last aligned vector.

   The kernels compute on unsigned codes. A `flip` is 0 for uint8 and 0x80 for int8: XOR with it turns a
   stored byte into an unsigned code and back. Zero points are given as unsigned codes. */
#ifndef HVX_KERNELS_H
#define HVX_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

/* How 32-bit sums become codes. See hvx_requantize.h for the two ways of rounding. */
typedef struct {
  int zero_point;
  int flip;
  bool precise;
} hvx_output;

/* One scale for a whole tensor: multiplier * 2^(shift - 47) if precise, else multiplier * 2^-31. */
typedef struct {
  int32_t multiplier;
  int32_t shift;
} hvx_scale;

/* ---- Tables: hvx_lut.c ---- */

/* A table of bytes, cut down to the codes `first` to `last`, outside which it is flat. */
typedef struct {
  const uint8_t* entries; /* 256 bytes, starting with the entry of `first` */
  int first;
  int last;
  int flip; /* must be 0 if more than 224 codes are kept */
} hvx_table;

void hvx_lut(const hvx_table* table, const uint8_t* x, uint8_t* y, int count);

/* y = clamp(x ^ flip, low, high) + offset, modulo 256. */
void hvx_clamp(int flip, int low, int high, int offset, const uint8_t* x, uint8_t* y, int count);

/* y = table[x] for 32-bit entries. `planes` holds byte 0 of all 256 entries, then byte 1, and so on. */
void hvx_lut_words(const uint8_t* planes, const uint8_t* x, void* y, int count);

/* ---- Data movement: hvx_copy.c and hvx_transpose.c. Tensors may start at any address. ---- */

void hvx_fill(int value, uint8_t* y, int count);

/* Copies `rows` runs of `bytes` bytes, XORed with `flip`. */
void hvx_copy_rows(const uint8_t* x, int x_stride, uint8_t* y, int y_stride, int rows, int bytes, int flip);

/* Broadcasts [outer, 1, inner] to [outer, times, inner]. */
void hvx_repeat(const uint8_t* x, uint8_t* y, int outer, int times, int inner);

/* A few long rows, such as the planes of a colour image, are transposed in tiles of this many columns. */
enum { HVX_LONG_TILE = 1024 };

static inline bool hvx_has_long_tiles(int rows, int columns) {
  return rows <= 8 && columns >= HVX_LONG_TILE;
}

static inline int hvx_transpose_scratch_bytes(int rows, int columns) {
  const int tile = hvx_has_long_tiles(rows, columns) ? HVX_LONG_TILE : 128;
  return 2 * tile * (rows < columns ? rows : columns) + 4096;
}

/* Turns [batch, rows, columns] into [batch, columns, rows]. */
void hvx_transpose(const uint8_t* x, uint8_t* y, int batch, int rows, int columns, uint8_t* scratch);

/* ---- Elementwise arithmetic: hvx_binary.c and hvx_quantize.c ---- */

/* y = (a * A + b * B + bias) >> (14 + shift) in 16-bit lanes. A and B have three digits in base 128. */
typedef struct {
  int8_t a_digits[3]; /* least significant first */
  int8_t b_digits[3];
  int16_t low_bias; /* bias = high_bias * 2^14 + low_bias, modulo 2^30 */
  int16_t high_bias;
  int shift;
  int flip; /* of all three tensors */
} hvx_add_layer;

void hvx_add(const hvx_add_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count);

typedef struct {
  int zero_point;
  int flip;
  int32_t weight; /* at most 2^22 in magnitude; hvx_multiply ignores it */
} hvx_operand;

typedef struct {
  hvx_operand a;
  hvx_operand b;
  hvx_scale scale;
  hvx_output output;
} hvx_binary_layer;

/* The weighted sum in 32-bit lanes: slower than hvx_add, but for any scales, and ties go to even. */
void hvx_add_wide(const hvx_binary_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count);

void hvx_multiply(const hvx_binary_layer* layer, const uint8_t* a, const uint8_t* b, uint8_t* y, int count);

/* 1 / scale = multiplier * 2^(exponent - 31), where multiplier >= 2^30 and exponent < 100. */
typedef struct {
  int32_t multiplier;
  int exponent;
  hvx_output output;
} hvx_quantize_layer;

/* Infinities saturate, and NaN gives the least code. */
void hvx_quantize(const hvx_quantize_layer* layer, const float* x, uint8_t* y, int count);
/* The same to 16 bits, where a flip is 0 or 0x8000. */
void hvx_quantize16(const hvx_quantize_layer* layer, const float* x, void* y, int count);

/* ---- Pools: hvx_pool.c ---- */

/* The part of a window that lies inside the image, along one axis. */
typedef struct {
  int32_t start;
  int32_t count; /* at least 1 */
  int32_t scale; /* a window's index in `scales` is its row's plus its column's */
} hvx_span;

typedef struct {
  const hvx_span* rows;
  const hvx_span* columns;
  int height; /* of the output */
  int width;
  int channel_count;
  int row_bytes; /* of the input */
  int flip;
  int zero_point; /* this and the rest are for averages alone */
  const hvx_scale* scales;
  hvx_output output;
} hvx_pool_layer;

/* Both tensors may start anywhere. */
void hvx_max_pool(const hvx_pool_layer* layer, const uint8_t* x, uint8_t* y);
void hvx_average_pool(const hvx_pool_layer* layer, const uint8_t* x, uint8_t* y);

#endif
