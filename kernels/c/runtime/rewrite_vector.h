/* The vectors of generated loops. They are as long as the machine's registers: VECTOR_LANES lanes of 32 bits.
   Without the vector extensions of GCC and Clang, or with -DVECTOR_LANES=1, a vector is a single number.

   A vector_int is unsigned, so that its arithmetic wraps, but functions take its lanes for signed numbers. A
   boolean is a lane of zeros or of ones. Each function gives the bits of its counterpart in rewrite_scalar.h.
 */
#ifndef REWRITE_VECTOR_H
#define REWRITE_VECTOR_H

#include "rewrite_scalar.h"

/* VECTOR_TILE picks the size that was chosen for this kind of machine. VECTOR_X86 names an intrinsic. */
#if defined(VECTOR_LANES) && VECTOR_LANES != 1
#error "VECTOR_LANES can only be set to 1"
#elif defined(VECTOR_LANES) || !(defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 9))
#elif defined(__AVX512BW__) && defined(__AVX512VL__)
#include <immintrin.h>
#define VECTOR_LANES 16
#define VECTOR_TILE(avx512, avx2, neon, sse2, scalar) avx512
#define VECTOR_X86(name) _mm512_##name
typedef __m512i vector_x86;
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_LANES 8
#define VECTOR_TILE(avx512, avx2, neon, sse2, scalar) avx2
#define VECTOR_X86(name) _mm256_##name
typedef __m256i vector_x86;
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_LANES 4
#define VECTOR_TILE(avx512, avx2, neon, sse2, scalar) sse2
#define VECTOR_X86(name) _mm_##name
typedef __m128i vector_x86;
#elif defined(__aarch64__) && defined(__ARM_NEON)
#include <arm_neon.h>
#define VECTOR_LANES 4
#define VECTOR_TILE(avx512, avx2, neon, sse2, scalar) neon
#define VECTOR_NEON
#elif defined(__wasm_simd128__) || defined(__VSX__) || defined(__riscv_zve32f) || defined(__loongarch_sx)
#define VECTOR_LANES 4
#define VECTOR_TILE(avx512, avx2, neon, sse2, scalar) sse2
#endif

#ifdef VECTOR_TILE
typedef float vector_f32 __attribute__((vector_size(4 * VECTOR_LANES)));
typedef uint32_t vector_int __attribute__((vector_size(4 * VECTOR_LANES)));
typedef int32_t vector_signed __attribute__((vector_size(4 * VECTOR_LANES)));
typedef uint16_t vector_short __attribute__((vector_size(2 * VECTOR_LANES)));
typedef uint8_t vector_byte __attribute__((vector_size(VECTOR_LANES)));
#define VECTOR_LANE(vector, lane) (vector)[lane]
#define VECTOR_CONVERT(vector, type) __builtin_convertvector(vector, type)
#define VECTOR_MASK(comparison) ((vector_int)(comparison))
#else
#undef VECTOR_LANES
#define VECTOR_LANES 1
#define VECTOR_TILE(avx512, avx2, neon, sse2, scalar) scalar
typedef float vector_f32;
typedef uint32_t vector_int;
typedef int32_t vector_signed;
typedef uint16_t vector_short;
typedef uint8_t vector_byte;
#define VECTOR_LANE(vector, lane) (vector)
#define VECTOR_CONVERT(vector, type) ((type)(vector))
#define VECTOR_MASK(comparison) (0u - (uint32_t)(comparison))
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define VECTOR_INLINE __attribute__((always_inline)) static inline
#define VECTOR_UNROLLED _Pragma("GCC unroll 8")
#ifdef __hexagon__
/* These loops are too short to gain from software pipelining, after which one that divides has given NaN. */
#define VECTOR_ROLLED _Pragma("clang loop unroll(disable) pipeline(disable)")
#else
#define VECTOR_ROLLED _Pragma("GCC unroll 1")
#endif
#else
#define VECTOR_INLINE static inline
#define VECTOR_UNROLLED
#define VECTOR_ROLLED
#endif

/* Places along an axis. */

VECTOR_INLINE int32_t vector_cover(int32_t extent) {
  return (extent + VECTOR_LANES - 1) / VECTOR_LANES * VECTOR_LANES;
}

VECTOR_INLINE int32_t vector_count(int32_t first, int32_t extent) {
  return extent % VECTOR_LANES == 0 || extent - first > VECTOR_LANES ? VECTOR_LANES : extent - first;
}

/* The last tile starts early, so that it ends with the axis. */
VECTOR_INLINE int32_t vector_tile_start(int32_t start, int32_t size, int32_t extent) {
  return extent % size == 0 || start < extent - size ? start : extent - size;
}

/* Packed weights lie in panels of 16 columns. */
VECTOR_INLINE int32_t vector_panel(int32_t column, int32_t panel_size) {
  return (column >> 4) * panel_size + (VECTOR_LANES == 16 ? 0 : column & 15);
}

/* Making vectors. */

VECTOR_INLINE vector_int vector_bits_of(vector_f32 a) {
  vector_int bits;
  memcpy(&bits, &a, sizeof bits);
  return bits;
}

VECTOR_INLINE vector_f32 vector_from_bits(vector_int bits) {
  vector_f32 a;
  memcpy(&a, &bits, sizeof a);
  return a;
}

VECTOR_INLINE vector_int vector_splat_int(int64_t a) {
  return (uint32_t)a + (vector_int){0};
}

VECTOR_INLINE vector_int vector_splat_bool(bool a) {
  return vector_splat_int(a ? -1 : 0);
}

VECTOR_INLINE vector_f32 vector_splat_f32(float a) {
  return a - (vector_f32){0};
}

VECTOR_INLINE vector_int vector_ramp(int64_t first, uint32_t step) {
  static const uint32_t places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  vector_int lanes;
  memcpy(&lanes, places, sizeof lanes);
  return lanes * step + (uint32_t)first;
}

/* Comparing and choosing. */

VECTOR_INLINE vector_int vector_select_int(vector_int mask, vector_int a, vector_int b) {
#if VECTOR_LANES == 1
  return mask ? a : b;
#else
  return (mask & a) | (~mask & b);
#endif
}

VECTOR_INLINE vector_f32 vector_select_f32(vector_int mask, vector_f32 a, vector_f32 b) {
  return vector_from_bits(vector_select_int(mask, vector_bits_of(a), vector_bits_of(b)));
}

#define VECTOR_ORDER(name, number)                                                      \
  VECTOR_INLINE vector_int vector_equal_##name(vector_##name a, vector_##name b) {      \
    return VECTOR_MASK(a == b);                                                         \
  }                                                                                     \
  VECTOR_INLINE vector_int vector_less_##name(vector_##name a, vector_##name b) {       \
    return VECTOR_MASK((number)a < (number)b);                                          \
  }                                                                                     \
  VECTOR_INLINE vector_int vector_less_equal_##name(vector_##name a, vector_##name b) { \
    return VECTOR_MASK((number)a <= (number)b);                                         \
  }
VECTOR_ORDER(f32, vector_f32)
VECTOR_ORDER(int, vector_signed)

VECTOR_INLINE vector_int vector_first(int32_t count) {
  return vector_less_int(vector_ramp(0, 1), vector_splat_int(count));
}

/* These two give `b` if either is NaN. */
VECTOR_INLINE vector_f32 vector_lesser(vector_f32 a, vector_f32 b) {
#ifdef VECTOR_X86
  return VECTOR_X86(min_ps)(a, b);
#else
  return vector_select_f32(vector_less_f32(a, b), a, b);
#endif
}

VECTOR_INLINE vector_f32 vector_greater(vector_f32 a, vector_f32 b) {
#ifdef VECTOR_X86
  return VECTOR_X86(max_ps)(a, b);
#else
  return vector_select_f32(vector_less_f32(b, a), a, b);
#endif
}

VECTOR_INLINE vector_f32 vector_min_f32(vector_f32 a, vector_f32 b) {
  return vector_select_f32(vector_equal_f32(b, b), vector_lesser(b, a), b);
}

VECTOR_INLINE vector_f32 vector_max_f32(vector_f32 a, vector_f32 b) {
  return vector_select_f32(vector_equal_f32(b, b), vector_greater(b, a), b);
}

VECTOR_INLINE vector_int vector_min_int(vector_int a, vector_int b) {
#if VECTOR_LANES >= 8
  return (vector_int)VECTOR_X86(min_epi32)((vector_x86)a, (vector_x86)b);
#else
  return vector_select_int(vector_less_int(b, a), b, a);
#endif
}

VECTOR_INLINE vector_int vector_max_int(vector_int a, vector_int b) {
#if VECTOR_LANES >= 8
  return (vector_int)VECTOR_X86(max_epi32)((vector_x86)a, (vector_x86)b);
#else
  return vector_select_int(vector_less_int(a, b), b, a);
#endif
}

/* Arithmetic. */

/* It rounds once if the machine has an instruction for that, and else twice. */
VECTOR_INLINE vector_f32 vector_multiply_add(vector_f32 a, vector_f32 b, vector_f32 total) {
#if VECTOR_LANES == 16 || (VECTOR_LANES == 8 && defined(__FMA__))
  return VECTOR_X86(fmadd_ps)(a, b, total);
#elif defined(VECTOR_NEON)
  return vfmaq_f32(total, a, b);
#elif VECTOR_LANES == 1 && defined(__GNUC__) && (defined(__FP_FAST_FMAF) || defined(__hexagon__))
  return __builtin_fmaf(a, b, total);
#else
  return a * b + total;
#endif
}

/* Both factors fit an i16. x86 multiplies the halves of lanes faster than it does whole ones. */
VECTOR_INLINE vector_int vector_multiply_add_i16(vector_int a, vector_int b, vector_int total) {
#if VECTOR_LANES == 16 && defined(__AVX512VNNI__)
  return (vector_int)_mm512_dpwssd_epi32((__m512i)total, (__m512i)a, (__m512i)(b & 0xFFFFu));
#elif defined(VECTOR_X86)
  return total + (vector_int)VECTOR_X86(madd_epi16)((vector_x86)a, (vector_x86)(b & 0xFFFFu));
#else
  return a * b + total;
#endif
}

/* It rounds down. */
VECTOR_INLINE vector_int vector_halve(vector_int a, int times) {
  return (vector_int)((vector_signed)a >> times);
}

VECTOR_INLINE vector_f32 vector_abs_f32(vector_f32 a) {
  return vector_from_bits(vector_bits_of(a) & 0x7FFFFFFFu);
}

/* `magnitude` has no sign of its own. */
VECTOR_INLINE vector_f32 vector_with_sign(vector_f32 magnitude, vector_f32 sign) {
  return vector_from_bits(vector_bits_of(magnitude) | (vector_bits_of(sign) & 0x80000000u));
}

VECTOR_INLINE vector_f32 vector_round_f32(vector_f32 a) {
#if VECTOR_LANES == 16
  return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif VECTOR_LANES == 8
  return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(VECTOR_NEON)
  return vrndnq_f32(a);
#else
  const vector_f32 magnitude = vector_abs_f32(a);
  const vector_f32 raised = magnitude + 0x1p23f;
  return vector_select_f32(vector_less_f32(magnitude, vector_splat_f32(0x1p23f)),
                           vector_with_sign(raised - 0x1p23f, a), a);
#endif
}

VECTOR_INLINE vector_f32 vector_floor_f32(vector_f32 a) {
  const vector_f32 nearest = vector_round_f32(a);
  return vector_select_f32(vector_less_f32(a, nearest), nearest - 1.0f, nearest);
}

VECTOR_INLINE vector_f32 vector_ceil_f32(vector_f32 a) {
  return -vector_floor_f32(-a);
}

VECTOR_INLINE vector_f32 vector_trunc_f32(vector_f32 a) {
  return vector_with_sign(vector_floor_f32(vector_abs_f32(a)), a);
}

VECTOR_INLINE vector_f32 vector_sqrt_f32(vector_f32 a) {
#ifdef VECTOR_X86
  return VECTOR_X86(sqrt_ps)(a);
#elif defined(VECTOR_NEON)
  return vsqrtq_f32(a);
#else
  for (int lane = 0; lane < VECTOR_LANES; ++lane) VECTOR_LANE(a, lane) = sqrtf(VECTOR_LANE(a, lane));
  return a;
#endif
}

/* Folds the lanes together, by halves. The idle lanes of `b` are 0: if they stay those of `a`, Clang 22
   picks a wrong shuffle for AVX-512. */
#define VECTOR_FOLD(name, kind, number, step)                                \
  VECTOR_INLINE number vector_fold_##name##_##kind(vector_##kind a) {        \
    VECTOR_UNROLLED for (int half = VECTOR_LANES / 2; half > 0; half /= 2) { \
      vector_##kind b = {0};                                                 \
      VECTOR_UNROLLED for (int lane = 0; lane < half; ++lane) {              \
        VECTOR_LANE(b, lane) = VECTOR_LANE(a, lane + half);                  \
      }                                                                      \
      a = step;                                                              \
    }                                                                        \
    return (number)VECTOR_LANE(a, 0);                                        \
  }
VECTOR_FOLD(sum, f32, float, a + b)
VECTOR_FOLD(min, f32, float, vector_min_f32(a, b))
VECTOR_FOLD(max, f32, float, vector_max_f32(a, b))
VECTOR_FOLD(sum, int, int32_t, a + b)
VECTOR_FOLD(min, int, int32_t, vector_min_int(a, b))
VECTOR_FOLD(max, int, int32_t, vector_max_int(a, b))

#endif
