/* The scalar operations of generated code that C lacks, or leaves undefined for some operands.
   None of them traps: a division by zero gives 0, and the caller reports it. */
#ifndef REWRITE_SCALAR_H
#define REWRITE_SCALAR_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A fused multiply-add rounds once where the model rounds twice. GCC ignores the standard pragma. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

/* A model may ask what has only one answer, such as whether an index lies in an empty tensor. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wtautological-compare"
#endif

/* The offset, if a tensor of `count` elements has it. */
static inline size_t scalar_inside(int64_t offset, int64_t count) {
  return offset >= 0 && offset < count ? (size_t)offset : 0;
}

#define SCALAR_INTEGER(name, type, bits_type, is_signed)                                          \
  static inline type scalar_min_##name(type a, type b) {                                          \
    return b < a ? b : a;                                                                         \
  }                                                                                               \
  static inline type scalar_max_##name(type a, type b) {                                          \
    return b > a ? b : a;                                                                         \
  }                                                                                               \
  static inline type scalar_abs_##name(type a) {                                                  \
    return a > 0 ? a : (type)(0 - (bits_type)a);                                                  \
  }                                                                                               \
  static inline type scalar_divide_##name(type a, type b) {                                       \
    return b == 0 ? 0 : is_signed && b == (type)-1 ? (type)(0 - (bits_type)a) : a / b;            \
  }                                                                                               \
  static inline type scalar_fmod_##name(type a, type b) {                                         \
    return b == 0 || (is_signed && b == (type)-1) ? 0 : a % b;                                    \
  }                                                                                               \
  static inline type scalar_modulo_##name(type a, type b) {                                       \
    const type rest = scalar_fmod_##name(a, b);                                                   \
    return rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;                                  \
  }                                                                                               \
  static inline type scalar_floor_divide_##name(type a, type b) {                                 \
    return scalar_divide_##name(a, b) - (scalar_modulo_##name(a, b) != scalar_fmod_##name(a, b)); \
  }                                                                                               \
  static inline type scalar_pow_##name(type base, type exponent) {                                \
    if (is_signed && exponent < 1 && exponent != 0 && base != 1 && base != (type)-1) return 0;    \
    bits_type result = 1;                                                                         \
    bits_type square = (bits_type)base;                                                           \
    for (bits_type bits = (bits_type)exponent; bits != 0; bits >>= 1, square *= square) {         \
      if (bits & 1) result *= square;                                                             \
    }                                                                                             \
    return (type)result;                                                                          \
  }                                                                                               \
  static inline type scalar_shift_left_##name(type a, type by) {                                  \
    return (bits_type)by < 8 * sizeof a ? (type)((bits_type)a << by) : 0;                         \
  }                                                                                               \
  static inline type scalar_shift_right_##name(type a, type by) {                                 \
    return (bits_type)by < 8 * sizeof a ? a >> by : a >> (8 * sizeof a - 1) >> 1;                 \
  }

SCALAR_INTEGER(i32, int32_t, uint32_t, true)
SCALAR_INTEGER(i64, int64_t, uint64_t, true)
SCALAR_INTEGER(u64, uint64_t, uint64_t, false)

/* Truncates and saturates. NaN gives 0. */
#define SCALAR_SATURATE(name, type, integer_name, integer)                                     \
  static inline integer scalar_##name##_to_##integer_name(type a, integer low, integer high) { \
    return a > (type)low ? (a < (type)high ? (integer)a : high) : a == a ? low : 0;            \
  }

/* `min` and `max` propagate NaN. `round` adds and subtracts the least float that has no fraction, which
   rounds half to even several times faster than a call to rint. */
#define SCALAR_FLOAT(name, type, suffix, whole)                               \
  static inline type scalar_min_##name(type a, type b) {                      \
    return b < a || b != b ? b : a;                                           \
  }                                                                           \
  static inline type scalar_max_##name(type a, type b) {                      \
    return b > a || b != b ? b : a;                                           \
  }                                                                           \
  static inline type scalar_floor_divide_##name(type a, type b) {             \
    return floor##suffix(a / b);                                              \
  }                                                                           \
  static inline type scalar_modulo_##name(type a, type b) {                   \
    const type rest = fmod##suffix(a, b);                                     \
    return rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;              \
  }                                                                           \
  static inline type scalar_round_##name(type a) {                            \
    const type raised = fabs##suffix(a) + whole;                              \
    return fabs##suffix(a) < whole ? copysign##suffix(raised - whole, a) : a; \
  }                                                                           \
  SCALAR_SATURATE(name, type, i32, int32_t)                                   \
  SCALAR_SATURATE(name, type, i64, int64_t)                                   \
  SCALAR_SATURATE(name, type, u64, uint64_t)

SCALAR_FLOAT(f32, float, f, 0x1p23f)
SCALAR_FLOAT(f64, double, , 0x1p52)

static inline uint32_t scalar_bits_of(float a) {
  uint32_t bits;
  memcpy(&bits, &a, sizeof bits);
  return bits;
}

static inline float scalar_from_bits(uint32_t bits) {
  float a;
  memcpy(&a, &bits, sizeof a);
  return a;
}

/* Drops the low `count` bits, rounding half to even. */
static inline uint32_t scalar_drop_bits(uint32_t bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static inline float scalar_from_bf16(uint16_t half) {
  return scalar_from_bits((uint32_t)half << 16);
}

static inline uint16_t scalar_to_bf16(float a) {
  return (uint16_t)(a == a ? scalar_drop_bits(scalar_bits_of(a), 16) : 0x7FC0);
}

/* An f16 has 13 fewer bits of fraction than a float, and an exponent bias that is 112 less. */
static inline float scalar_from_f16(uint16_t half) {
  const uint32_t rest = half & 0x7FFFu;
  const float magnitude = rest < 0x400    ? (float)rest * 0x1p-24f
                          : rest < 0x7C00 ? scalar_from_bits((rest << 13) + (112u << 23))
                                          : scalar_from_bits(rest << 13 | 0x7F800000);
  return half & 0x8000 ? -magnitude : magnitude;
}

static inline uint16_t scalar_to_f16(float a) {
  const float magnitude = fabsf(a);
  const uint32_t rest = magnitude < 0x1p-14f  ? (uint32_t)scalar_round_f32(magnitude * 0x1p24f)
                        : magnitude < 0x1p16f ? scalar_drop_bits(scalar_bits_of(magnitude) - (112u << 23), 13)
                        : a == a              ? 0x7C00
                                              : 0x7E00;
  return (uint16_t)((scalar_bits_of(a) >> 16 & 0x8000) | rest);
}

#endif
