/* The leaf at which each sample ends in each tree, as `rewrite.tree_leaves` defines it. Every link and
   feature is in bounds. `outcomes` is NULL if every branch tests whether its feature is at most its
   threshold. */
#ifndef REWRITE_TREES_H
#define REWRITE_TREES_H

#include <stddef.h>
#include <stdint.h>

#define REWRITE_LEAVES(name, real, link)                                                                \
  static inline void name(const real* x, size_t samples, size_t width, const link* roots, size_t trees, \
                          const link* features, const real* thresholds, const uint8_t* outcomes,        \
                          const link* children, int depth, link* leaves) {                              \
    for (size_t tree = 0; tree < trees; ++tree) {                                                       \
      for (size_t sample = 0; sample < samples; ++sample) {                                             \
        ptrdiff_t at = roots[tree];                                                                     \
        for (int level = 0; at >= 0 && level < depth; ++level) {                                        \
          const real value = x[sample * width + (size_t)features[at]], bound = thresholds[at];          \
          const int is_taken = outcomes == NULL ? value <= bound                                        \
                                                : (outcomes[at] & (value < bound    ? 1                 \
                                                                   : value == bound ? 2                 \
                                                                   : value > bound  ? 4                 \
                                                                                    : 8)) != 0;          \
          at = children[2 * at + is_taken];                                                             \
        }                                                                                               \
        leaves[sample * trees + tree] = (link)(-1 - at);                                                \
      }                                                                                                 \
    }                                                                                                   \
  }

REWRITE_LEAVES(rewrite_leaves_f32_i8, float, int8_t)
REWRITE_LEAVES(rewrite_leaves_f32_i16, float, int16_t)
REWRITE_LEAVES(rewrite_leaves_f32_i32, float, int32_t)
REWRITE_LEAVES(rewrite_leaves_f64_i8, double, int8_t)
REWRITE_LEAVES(rewrite_leaves_f64_i16, double, int16_t)
REWRITE_LEAVES(rewrite_leaves_f64_i32, double, int32_t)

#endif
