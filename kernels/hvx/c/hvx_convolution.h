/* Convolutions and dense layers. The conventions are those of hvx_kernels.h, except that `x` and `y` may
   start anywhere unless a kernel says otherwise. */
#ifndef HVX_CONVOLUTION_H
#define HVX_CONVOLUTION_H

#include "hvx_kernels.h"

/* What becomes of an unsigned code c as it is stored: clamp(c, low, high) + offset, modulo 256, and then
   the entry with that index if there is a table. With no activation, `offset` is the output's flip. */
typedef struct {
  int low;
  int high;
  int offset;
  int segments;           /* of 32 entries; 0 if there is no table */
  const uint8_t* entries; /* 256 bytes */
} hvx_activation;

/* ---- Padding: hvx_band.c ---- */

/* An image, and the band of a few padded rows that a kernel keeps of it in scratch memory. */
typedef struct {
  int height;    /* of the image */
  int x_stride;  /* bytes from one of its rows to the next */
  int bytes;     /* of a row, as far as windows reach */
  int top;       /* rows of padding */
  int left;      /* bytes of padding */
  int row_bytes; /* of the band */
  int stride;    /* rows from a window to the one below */
  int reach;     /* rows that a window spans */
  int zero_point;
  int flip;
} hvx_band;

/* Puts in `to` the unsigned codes under `count` rows of windows, from row `first` on. It writes the padding
   only once, so successive calls go down the image from row 0, and `count` never grows. */
void hvx_load_band(const hvx_band* band, const uint8_t* x, uint8_t* to, int first, int count);

/* ---- Products: hvx_product.c ---- */

/* A matrix product whose rows are the windows of an image. A window is a list of octets, which are 8 bytes
   at a multiple of 8. Columns come in blocks of 32 and panels of four blocks. */
typedef struct {
  const uint8_t* weights;  /* unsigned codes: [panel][octet][half][block][32][4] */
  const int32_t* channels; /* [block][bias, weight zero point, multiplier, shift, fraction][32] */
  int first_column;        /* in a row of `y` */
  int columns;
  const int32_t* octets; /* their offsets in a window */
  int octet_count;
  const int32_t* pieces; /* offsets of vectors that cover the octets */
  const uint8_t* masks;  /* [piece][128]: each octet is not zero in one of them */
  int piece_count;
} hvx_product;

/* One product for each run of groups. They take the windows a strip at a time. */
typedef struct {
  const hvx_product* products;
  int product_count;
  bool has_one_zero_point; /* of the weights; then the masks hold it, and else ones */

  hvx_band band;
  int height; /* windows down */
  int width;  /* windows across */
  int strip_height;
  int direct_height; /* strips that end by this row are read from `x`, which must start at a multiple of 8 */
  int copies;        /* of the band, so that each window starts at a multiple of 8 in one of them */
  int copy_bytes;    /* copy i starts at i * copy_bytes, and is without the first i * 8 / copies bytes */
  /* Where the windows of a strip start. The last one is repeated up to a multiple of 8. */
  const int32_t* starts;
  const int32_t* last_starts; /* for the last strip */

  int y_stride;
  int loose_rows; /* after so many first rows, `y` has 128 bytes that the product will write later */
  int zero_point;
  bool precise;
  hvx_activation activation;
} hvx_conv_layer;

/* Scratch: `sums` has 4 bytes for each window of a strip and 160 more. `band` has copies * copy_bytes and 256
   more, unless direct_height is height. */
void hvx_conv(const hvx_conv_layer* layer, const uint8_t* x, uint8_t* y, uint8_t* sums, uint8_t* band);

/* ---- Depthwise convolution: hvx_depthwise.c ---- */

/* A row of the output is cut into runs of whole pixels, and a run into blocks of 128 bytes. Byte 4 * i + j of
   a block is summed in word i of part j. */
typedef struct {
  const int8_t* weights;   /* [block][quad][part][32][4] */
  const int32_t* channels; /* [block][part][bias, multiplier, shift, fraction][32] */
  hvx_band band;
  int height;    /* of the output */
  int row_bytes; /* of the output */
  int run_bytes;
  int run_step; /* bytes from the windows of a run to those of the next */
  int zero_point;
  bool precise;
  hvx_activation activation;
} hvx_depthwise_layer;

/* Any window, as a list of taps. The first quad holds one tap, at the byte of each part, and the others four.
 */
typedef struct {
  hvx_depthwise_layer layer;
  const int32_t* taps; /* 4 * quads - 3 offsets in a window */
  int quads;
  int strip_height;
  /* Only at stride 1 does a vector hold several pixels. With few channels it is quicker to compute every
     column in that way, and then to keep the first pixel of each `surplus`. */
  int surplus;
  int channel_count;
} hvx_depthwise_taps;

/* Scratch: `band` has the rows under a strip and 256 bytes more; `strip` has a strip of the output, if
   surplus is above 1. */
void hvx_depthwise(const hvx_depthwise_taps* taps, const uint8_t* x, uint8_t* y, uint8_t* band,
                   uint8_t* strip);

/* A window of 3 x 3, read where it lies. A quad is a row of it: the first tap, the second, and the third at
   byte 2 + j % 2 of part j. The band's reach is 3 and its stride 1 or 2, and `precise` is false. */
typedef struct {
  hvx_depthwise_layer layer;
  int tap_step; /* bytes from a tap to the next in its row */
  int margin;   /* loads may stray from a row by so many bytes */
  int end_rows; /* so many rows at each end are read from a copy, for that reason */
} hvx_depthwise_3x3_layer;

/* Scratch: `rows` has a pointer for each padded row. `ends` has 2 * end_rows + 1 rows of the image, and two
   margins. */
void hvx_depthwise_3x3(const hvx_depthwise_3x3_layer* layer, const uint8_t* x, uint8_t* y, uint8_t* rows,
                       uint8_t* ends);

#endif
