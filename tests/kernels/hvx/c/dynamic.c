/* The range of a float tensor, at each length and with a NaN of either sign at each place. */
#include "hvx_dynamic.h"
#include "support.h"

int main(void) {
  for (int count = 1; count <= 70; ++count) {
    float* x = guarded(4 * count);
    float most = -INFINITY;
    float least = INFINITY;
    for (int i = 0; i < count; ++i) {
      x[i] = (float)between(-1000, count % 3 * 500) / 7;
      most = fmaxf(most, x[i]);
      least = fminf(least, x[i]);
    }
    REQUIRE(hvx_extreme(x, count, true) == most && hvx_extreme(x, count, false) == least);
    x[between(0, count - 1)] = count % 2 ? NAN : -NAN;
    REQUIRE(isnan(hvx_extreme(x, count, true)) && isnan(hvx_extreme(x, count, false)));
  }
}
