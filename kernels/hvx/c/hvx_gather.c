/* Gathers of rows: embeddings, and with constant indices nearest resizes, strided slices and reflections. */
#include "hvx_operators.h"
#include "hvx_vector.h"

HVX_INLINE void copy_row(const uint8_t* restrict x, uint8_t* restrict y, int bytes) {
#pragma clang loop unroll(disable)
  for (; bytes > HVX_BYTES; bytes -= HVX_BYTES, x += HVX_BYTES, y += HVX_BYTES) hvx_store(y, hvx_load(x));
  hvx_store_part(y, hvx_load_part(x, bytes), bytes);
}

void hvx_gather(const uint8_t* restrict x, const int32_t* restrict rows, uint8_t* restrict y, int outer,
                int size, int count, int bytes) {
  /* A short row is stored as a whole vector, whose end the next rows overwrite, if there are enough of them.
   */
  int spilling = bytes <= HVX_BYTES ? outer * count - (HVX_BYTES - 1) / bytes : 0;
  for (; outer > 0; --outer, x += size * bytes, spilling -= count) {
    const int quick = hvx_min(spilling, count);
    int i = 0;
#pragma clang loop unroll(disable)
    for (; i < quick; ++i, y += bytes) hvx_store(y, hvx_load_part(x + rows[i] * bytes, bytes));
    for (; i < count; ++i, y += bytes) copy_row(x + rows[i] * bytes, y, bytes);
  }
}
