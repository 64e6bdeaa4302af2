/* Padding an image a few rows at a time. */
#include "hvx_convolution.h"
#include "hvx_vector.h"

void hvx_load_band(const hvx_band* band, const uint8_t* x, uint8_t* to, int first, int count) {
  const int rows = (count - 1) * band->stride + band->reach;
  const int top = first * band->stride - band->top; /* the row of the image where the band starts */
  const int begin = hvx_min(top < 0 ? -top : 0, rows);
  const int end = top < band->height ? hvx_min(band->height - top, rows) : 0;
  if (first == 0 && (begin > 0 || band->bytes < band->row_bytes)) {
    hvx_fill(band->zero_point, to, rows * band->row_bytes);
  } else if (end < rows) {
    hvx_fill(band->zero_point, to + end * band->row_bytes, (rows - end) * band->row_bytes);
  }
  if (begin >= end) return;
  const bool is_one_run = band->bytes == band->x_stride && band->bytes == band->row_bytes;
  hvx_copy_rows(x + (top + begin) * band->x_stride, band->x_stride, to + begin * band->row_bytes + band->left,
                band->row_bytes, is_one_run ? 1 : end - begin, band->bytes * (is_one_run ? end - begin : 1),
                band->flip);
}
