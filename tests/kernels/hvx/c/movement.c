/* Filling, copying, broadcasting and transposing against scalar code, at any alignment. */
#include "support.h"

static void test_fill(int offset, int count) {
  uint8_t* y = guarded(offset + count);
  hvx_fill(7, y + offset, count);
  for (int i = 0; i < offset + count; ++i) REQUIRE(y[i] == (i < offset ? UNTOUCHED : 7));
  REQUIRE(ends_at(y, offset + count));
}

/* The starts and the gaps between rows are multiples of `unit`. */
static void test_copy_rows(int rows, int bytes, int unit) {
  const int x_stride = bytes + unit * between(0, 9), y_stride = bytes + unit * between(0, 9);
  const int from = unit * between(0, 9), to = unit * between(0, 9), flip = any_flip();
  const int size = (rows - 1) * y_stride + bytes;
  const uint8_t* x = random_bytes(from + (rows - 1) * x_stride + bytes) + from;
  uint8_t* y = (uint8_t*)guarded(to + size) + to;
  hvx_copy_rows(x, x_stride, y, y_stride, rows, bytes, flip);
  for (int i = -to; i < 0; ++i) REQUIRE(y[i] == UNTOUCHED);
  for (int i = 0; i < size; ++i) {
    const int row = i / y_stride, at = i % y_stride;
    REQUIRE(y[i] == (at < bytes ? x[row * x_stride + at] ^ flip : UNTOUCHED));
  }
  REQUIRE(ends_at(y, size));
}

static void test_repeat(int outer, int times, int inner) {
  const uint8_t* x = random_bytes(outer * inner);
  uint8_t* y = guarded(outer * times * inner);
  hvx_repeat(x, y, outer, times, inner);
  for (int i = 0; i < outer * times * inner; ++i) REQUIRE(y[i] == x[i / (times * inner) * inner + i % inner]);
  REQUIRE(ends_at(y, outer * times * inner));
}

static void test_transpose(int batch, int rows, int columns) {
  const int size = rows * columns;
  const uint8_t* x = random_bytes(batch * size);
  uint8_t* y = guarded(batch * size);
  hvx_transpose(x, y, batch, rows, columns, guarded(hvx_transpose_scratch_bytes(rows, columns)));
  for (int i = 0; i < batch * size; ++i) {
    REQUIRE(y[i] == x[i / size * size + i % size % rows * columns + i % size / rows]);
  }
  REQUIRE(ends_at(y, batch * size));
}

int main(void) {
  const int sizes[] = {1, 2, 3, 17, 64, 127, 128, 129, 300};
  for (int i = 0; i < 9; ++i) {
    for (int j = 0; j < 9; ++j) {
      test_fill(sizes[i], sizes[j]);
      test_copy_rows(between(1, 5), sizes[j], 1);
      test_copy_rows(sizes[i], 1 << j, 1 << j);
      test_repeat(between(1, 2), sizes[i], sizes[j]);
      test_repeat(sizes[i], sizes[j], 1);
      test_transpose(between(1, 2), sizes[i], sizes[j]);
    }
    test_transpose(2, i + 1, HVX_LONG_TILE);
    test_transpose(2, i + 1, 2 * HVX_LONG_TILE + sizes[between(0, 8)]);
  }
}
