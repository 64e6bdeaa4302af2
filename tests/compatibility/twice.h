/* The kernel that declarations.rules binds to acme.twice. */
#include <stddef.h>

static void twice(const float* x, size_t count, float* y) {
  for (size_t i = 0; i < count; ++i) y[i] = x[i] + x[i];
}
