/* The positions of the `count` largest or smallest elements along the middle axis of x[outer][length][inner],
   from the most extreme on. NaN is the largest value, and of equal elements the earlier comes first.

   Each line of the result serves as a heap, whose root is the worst of the elements chosen so far. */
#ifndef REWRITE_TOP_H
#define REWRITE_TOP_H

#include <math.h>
#include <stdint.h>

#define REWRITE_NEVER(value) 0

#define REWRITE_TOP(name, type, is_nan)                                                                   \
  /* Whether the element at `a` comes after that at `b`. */                                               \
  static inline int name##_follows(const type* x, int64_t stride, int largest, int64_t a, int64_t b) {    \
    const type low = x[(largest ? a : b) * stride], high = x[(largest ? b : a) * stride];                 \
    if (is_nan(low) || is_nan(high)) return is_nan(high) && (!is_nan(low) || a > b);                      \
    return low < high || (low == high && a > b);                                                          \
  }                                                                                                       \
                                                                                                          \
  /* Puts `item` into the heap at `hole` or below it. */                                                  \
  static inline void name##_sink(const type* x, int64_t stride, int largest, int64_t* heap, int64_t size, \
                                 int64_t hole, int64_t item) {                                            \
    for (int64_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {                \
      if (child + 1 < size) {                                                                             \
        child += name##_follows(x, stride, largest, heap[(child + 1) * stride], heap[child * stride]);    \
      }                                                                                                   \
      if (!name##_follows(x, stride, largest, heap[child * stride], item)) break;                         \
      heap[hole * stride] = heap[child * stride];                                                         \
    }                                                                                                     \
    heap[hole * stride] = item;                                                                           \
  }                                                                                                       \
                                                                                                          \
  static inline void name(const type* x, int64_t outer, int64_t length, int64_t inner, int64_t count,     \
                          int largest, int64_t* y) {                                                      \
    for (int64_t line = 0; count > 0 && line < outer * inner; ++line) {                                   \
      const type* from = x + line / inner * length * inner + line % inner;                                \
      int64_t* heap = y + line / inner * count * inner + line % inner;                                    \
      for (int64_t k = count; k-- > 0;) name##_sink(from, inner, largest, heap, count, k, k);             \
      for (int64_t k = count; k < length; ++k) {                                                          \
        if (name##_follows(from, inner, largest, heap[0], k)) {                                           \
          name##_sink(from, inner, largest, heap, count, 0, k);                                           \
        }                                                                                                 \
      }                                                                                                   \
      for (int64_t size = count - 1; size > 0; --size) {                                                  \
        const int64_t item = heap[size * inner];                                                          \
        heap[size * inner] = heap[0];                                                                     \
        name##_sink(from, inner, largest, heap, size, 0, item);                                           \
      }                                                                                                   \
    }                                                                                                     \
  }

REWRITE_TOP(rewrite_top_f32, float, isnan)
REWRITE_TOP(rewrite_top_f64, double, isnan)
REWRITE_TOP(rewrite_top_i8, int8_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_i16, int16_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_i32, int32_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_i64, int64_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_u8, uint8_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_u16, uint16_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_u32, uint32_t, REWRITE_NEVER)
REWRITE_TOP(rewrite_top_u64, uint64_t, REWRITE_NEVER)

#endif
