/* The running total along each row of a matrix, in one pass. */
#include "running_sum.h"

void acme_running_sum(const float* x, size_t rows, size_t columns, float* y) {
  for (size_t row = 0; row < rows; ++row) {
    float total = 0;
    for (size_t column = 0; column < columns; ++column) {
      total += *x++;
      *y++ = total;
    }
  }
}
