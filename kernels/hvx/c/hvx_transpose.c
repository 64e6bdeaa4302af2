/* Transposition of bytes, which is how images change between channel-first and channel-last.

   Interleaving the two halves of a matrix [2, n] transposes it, and seven such shuffles transpose [128, n]
   for any n; seven deals undo that. So the longer axis is cut into tiles of 128, and the shorter one needs
   no padding, even if it is 3. Each pass over a tile does three or four of the seven steps in registers. */
#include "hvx_kernels.h"
#include "hvx_vector.h"

/* Transposes [ways, length] to [length, ways]. Reads and writes up to `ways` vectors too many. */
HVX_INLINE void shuffle(const uint8_t* restrict x, uint8_t* restrict y, int ways, int length) {
  HVX_Vector* to = (HVX_Vector*)y;
  for (int at = 0; at < length; at += HVX_BYTES) {
    HVX_Vector v[16];
    HVX_UNROLL
    for (int i = 0; i < ways; ++i) v[i] = hvx_load(x + i * length + at);
    HVX_UNROLL
    for (int done = 1; done < ways; done *= 2) {
      HVX_VectorPair pairs[8];
      HVX_UNROLL
      for (int i = 0; i < ways / 2; ++i) pairs[i] = Q6_W_vshuff_VVR(v[ways / 2 + i], v[i], -1);
      HVX_UNROLL
      for (int i = 0; i < ways; ++i) v[i] = i % 2 ? Q6_V_hi_W(pairs[i / 2]) : Q6_V_lo_W(pairs[i / 2]);
    }
    HVX_UNROLL
    for (int i = 0; i < ways; ++i) *to++ = v[i];
  }
}

/* The inverse. It goes backwards, so that what spills from the end of one row is overwritten by the next. */
HVX_INLINE void deal(const uint8_t* restrict x, uint8_t* restrict y, int ways, int length) {
  for (int at = (length - 1) & -HVX_BYTES; at >= 0; at -= HVX_BYTES) {
    const HVX_Vector* from = (const HVX_Vector*)(x + at * ways);
    HVX_Vector v[16];
    HVX_UNROLL
    for (int i = 0; i < ways; ++i) v[i] = from[i];
    HVX_UNROLL
    for (int done = 1; done < ways; done *= 2) {
      HVX_VectorPair pairs[8];
      HVX_UNROLL
      for (int i = 0; i < ways / 2; ++i) pairs[i] = Q6_W_vdeal_VVR(v[2 * i + 1], v[2 * i], -1);
      HVX_UNROLL
      for (int i = 0; i < ways / 2; ++i) {
        v[i] = Q6_V_lo_W(pairs[i]);
        v[ways / 2 + i] = Q6_V_hi_W(pairs[i]);
      }
    }
    HVX_UNROLL
    for (int i = 0; i < ways; ++i) hvx_store(y + i * length + at, v[i]);
  }
}

HVX_INLINE void copy_vectors(const uint8_t* restrict x, int x_step, uint8_t* restrict y, int y_step,
                             int count) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < count; ++i, x += x_step, y += y_step) hvx_store(y, hvx_load(x));
}

static void transpose_tall(const uint8_t* x, uint8_t* y, int rows, int columns, uint8_t* tile,
                           uint8_t* spare) {
  for (int row = 0; row < rows; row += HVX_BYTES) {
    const int count = hvx_min(rows - row, HVX_BYTES);
    const uint8_t* from = x + row * columns;
    if ((rows - row - HVX_BYTES) * columns < HVX_BYTES) { /* too near the end to read too much */
      hvx_copy_rows(from, 0, tile, 0, 1, count * columns, 0);
      from = tile;
    }
    shuffle(from, spare, 16, 8 * columns);
    shuffle(spare, tile, 8, 16 * columns);
    if (count < HVX_BYTES) {
      hvx_copy_rows(tile, HVX_BYTES, y + row, rows, columns, count, 0);
    } else {
      copy_vectors(tile, HVX_BYTES, y + row, rows, columns);
    }
  }
}

/* A short tile of so few rows would leave most of each pass idle. A long one takes ten deals. */
static void transpose_long_tile(const uint8_t* x, uint8_t* y, int rows, int columns, uint8_t* tile,
                                uint8_t* spare) {
  for (int row = 0; row < rows; ++row) {
    copy_vectors(x + row * columns, HVX_BYTES, tile + row * HVX_LONG_TILE, HVX_BYTES,
                 HVX_LONG_TILE / HVX_BYTES);
  }
  deal(tile, spare, 16, HVX_LONG_TILE / 16 * rows);
  deal(spare, tile, 8, HVX_LONG_TILE / 8 * rows);
  deal(tile, y, 8, HVX_LONG_TILE / 8 * rows);
}

static void transpose_wide(const uint8_t* x, uint8_t* y, int rows, int columns, uint8_t* tile,
                           uint8_t* spare) {
  int column = 0;
  for (; hvx_has_long_tiles(rows, columns - column); column += HVX_LONG_TILE) {
    transpose_long_tile(x + column, y + column * rows, rows, columns, tile, spare);
  }
  for (; column < columns; column += HVX_BYTES) {
    const int count = hvx_min(columns - column, HVX_BYTES);
    const uint8_t* from = x + column;
    /* Reading too much is harmless but for the last row. */
    const int whole = columns >= HVX_BYTES ? rows - 1 : 0;
    copy_vectors(from, columns, tile, HVX_BYTES, whole);
    for (int i = whole; i < rows; ++i) ((HVX_Vector*)tile)[i] = hvx_load_part(from + i * columns, count);
    deal(tile, spare, 16, 8 * rows);
    /* What spills past a tile is overwritten by the next one, if there is enough of that. */
    const bool has_room = (columns - column - HVX_BYTES) * rows >= HVX_BYTES;
    deal(spare, has_room ? y + column * rows : tile, 8, 16 * rows);
    if (!has_room) hvx_copy_rows(tile, 0, y + column * rows, 0, 1, count * rows, 0);
  }
}

void hvx_transpose(const uint8_t* x, uint8_t* y, int batch, int rows, int columns, uint8_t* scratch) {
  uint8_t* spare = scratch + hvx_transpose_scratch_bytes(rows, columns) / 2;
  for (int i = 0; i < batch; ++i, x += rows * columns, y += rows * columns) {
    if (rows > columns) {
      transpose_tall(x, y, rows, columns, scratch, spare);
    } else {
      transpose_wide(x, y, rows, columns, scratch, spare);
    }
  }
}
