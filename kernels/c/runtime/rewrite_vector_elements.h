/* Vectors and the types of tensors: conversions, loads, stores, and products of bytes.
   A load or a store touches only `count` elements. The other lanes of a load are 0. */
#ifndef REWRITE_VECTOR_ELEMENTS_H
#define REWRITE_VECTOR_ELEMENTS_H

#include "rewrite_vector.h"

/* Conversions. */

/* Takes the low bits for a signed number. */
VECTOR_INLINE vector_int vector_extend(vector_int a, int bits) {
  return vector_halve(a << (32 - bits), 32 - bits);
}

VECTOR_INLINE vector_f32 vector_from_int(vector_int a) {
  return VECTOR_CONVERT((vector_signed)a, vector_f32);
}

/* Truncates and saturates. NaN gives 0. */
VECTOR_INLINE vector_int vector_to_int(vector_f32 a, int32_t low, int32_t high) {
  const vector_f32 number = low == 0 ? a : vector_select_f32(vector_equal_f32(a, a), a, vector_splat_f32(0));
  const vector_f32 highest = vector_splat_f32(high == INT32_MAX ? 0x1.fffffep30f : (float)high);
  const vector_f32 inside = vector_lesser(vector_greater(number, vector_splat_f32((float)low)), highest);
  const vector_int whole = (vector_int)VECTOR_CONVERT(inside, vector_signed);
  return high == INT32_MAX ? vector_select_int(vector_less_f32(highest, a), vector_splat_int(high), whole)
                           : whole;
}

VECTOR_INLINE vector_int vector_drop_bits(vector_int bits, int count) {
  return (bits + ((1u << (count - 1)) - 1) + (bits >> count & 1u)) >> count;
}

VECTOR_INLINE vector_f32 vector_from_bf16(vector_int half) {
  return vector_from_bits(half << 16);
}

VECTOR_INLINE vector_int vector_to_bf16(vector_f32 a) {
  return vector_select_int(vector_equal_f32(a, a), vector_drop_bits(vector_bits_of(a), 16),
                           vector_splat_int(0x7FC0));
}

VECTOR_INLINE vector_f32 vector_from_f16(vector_int half) {
  const vector_int rest = half & 0x7FFFu;
  const vector_int large = vector_select_int(vector_less_int(rest, vector_splat_int(0x7C00)),
                                             (rest << 13) + (112u << 23), rest << 13 | 0x7F800000u);
  const vector_f32 magnitude = vector_select_f32(vector_less_int(rest, vector_splat_int(0x400)),
                                                 vector_from_int(rest) * 0x1p-24f, vector_from_bits(large));
  return vector_with_sign(magnitude, vector_from_bits(half << 16));
}

/* Beside 0.5, a float has the step of an f16 that is subnormal. */
VECTOR_INLINE vector_int vector_to_f16(vector_f32 a) {
  const vector_f32 magnitude = vector_abs_f32(a);
  const vector_int small = vector_bits_of(magnitude + 0.5f) - scalar_bits_of(0.5f);
  const vector_int normal = vector_drop_bits(vector_bits_of(magnitude) - (112u << 23), 13);
  vector_int rest =
      vector_select_int(vector_equal_f32(a, a), vector_splat_int(0x7C00), vector_splat_int(0x7E00));
  rest = vector_select_int(vector_less_f32(magnitude, vector_splat_f32(0x1p16f)), normal, rest);
  rest = vector_select_int(vector_less_f32(magnitude, vector_splat_f32(0x1p-14f)), small, rest);
  return (vector_bits_of(a) >> 16 & 0x8000u) | rest;
}

/* Loads and stores. */

/* Moves the first lanes of a `type` between memory and a vector of such lanes. */
#if VECTOR_LANES == 16
#define VECTOR_MEMORY(type, number, prefix, integers, suffix)                         \
  VECTOR_INLINE type type##_read_part(const void* from, int32_t count) {              \
    return (type)prefix##_maskz_loadu_##suffix((__mmask16)((1u << count) - 1), from); \
  }                                                                                   \
  VECTOR_INLINE void type##_write_part(void* to, type a, int32_t count) {             \
    prefix##_mask_storeu_##suffix(to, (__mmask16)((1u << count) - 1), (integers)a);   \
  }
#else
#define VECTOR_MEMORY(type, number, prefix, integers, suffix)                         \
  VECTOR_INLINE type type##_read_part(const void* from, int32_t count) {              \
    type a = {0};                                                                     \
    VECTOR_ROLLED for (int32_t lane = 0; lane < VECTOR_LANES; ++lane) {               \
      number element = 0;                                                             \
      if (lane < count) memcpy(&element, (const number*)from + lane, sizeof element); \
      VECTOR_LANE(a, lane) = element;                                                 \
    }                                                                                 \
    return a;                                                                         \
  }                                                                                   \
  VECTOR_INLINE void type##_write_part(void* to, type a, int32_t count) {             \
    VECTOR_ROLLED for (int32_t lane = 0; lane < VECTOR_LANES; ++lane) {               \
      const number element = VECTOR_LANE(a, lane);                                    \
      if (lane < count) memcpy((number*)to + lane, &element, sizeof element);         \
    }                                                                                 \
  }
#endif
VECTOR_MEMORY(vector_int, uint32_t, _mm512, __m512i, epi32)
VECTOR_MEMORY(vector_short, uint16_t, _mm256, __m256i, epi16)
VECTOR_MEMORY(vector_byte, uint8_t, _mm, __m128i, epi8)

/* The same, but a whole vector is moved at once. */
#define VECTOR_ACCESS(type)                                          \
  VECTOR_INLINE type type##_read(const void* from, int32_t count) {  \
    if (count < VECTOR_LANES) return type##_read_part(from, count);  \
    type a;                                                          \
    memcpy(&a, from, sizeof a);                                      \
    return a;                                                        \
  }                                                                  \
  VECTOR_INLINE void type##_write(void* to, type a, int32_t count) { \
    if (count < VECTOR_LANES) {                                      \
      type##_write_part(to, a, count);                               \
    } else {                                                         \
      memcpy(to, &a, sizeof a);                                      \
    }                                                                \
  }
VECTOR_ACCESS(vector_int)
VECTOR_ACCESS(vector_short)
VECTOR_ACCESS(vector_byte)

VECTOR_INLINE vector_int vector_load_i32(const int32_t* from, int32_t count) {
  return vector_int_read(from, count);
}

VECTOR_INLINE void vector_store_i32(int32_t* to, vector_int a, int32_t count) {
  vector_int_write(to, a, count);
}

VECTOR_INLINE vector_f32 vector_load_f32(const float* from, int32_t count) {
  if (count < VECTOR_LANES) return vector_from_bits(vector_int_read_part(from, count));
  vector_f32 a;
  memcpy(&a, from, sizeof a);
  return a;
}

VECTOR_INLINE void vector_store_f32(float* to, vector_f32 a, int32_t count) {
  vector_int_write(to, vector_bits_of(a), count);
}

VECTOR_INLINE vector_int vector_load_u16(const uint16_t* from, int32_t count) {
  const vector_short a = vector_short_read(from, count);
  return VECTOR_CONVERT(a, vector_int);
}

VECTOR_INLINE void vector_store_u16(uint16_t* to, vector_int a, int32_t count) {
  const vector_short narrow = VECTOR_CONVERT(a, vector_short);
  vector_short_write(to, narrow, count);
}

/* GCC converts between bytes and words one lane at a time. */
VECTOR_INLINE vector_int vector_load_u8(const uint8_t* from, int32_t count) {
  const vector_byte a = vector_byte_read(from, count);
#if VECTOR_LANES == 16
  return (vector_int)_mm512_cvtepu8_epi32((__m128i)a);
#elif VECTOR_LANES == 8
  return (vector_int)_mm256_cvtepu8_epi32(_mm_set_epi64x(0, (int64_t)a));
#elif defined(VECTOR_X86)
  const __m128i zero = _mm_setzero_si128();
  return (vector_int)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128((int32_t)a), zero), zero);
#elif defined(VECTOR_NEON)
  return vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32((uint32_t)a)))));
#else
  return VECTOR_CONVERT(a, vector_int);
#endif
}

VECTOR_INLINE void vector_store_u8(uint8_t* to, vector_int a, int32_t count) {
#if VECTOR_LANES == 16
  const vector_byte narrow = (vector_byte)_mm512_cvtepi32_epi8((__m512i)a);
#elif defined(VECTOR_X86)
  __m128i halves[2] = {{0}};
  a &= 0xFFu;
  memcpy(halves, &a, sizeof a);
  const __m128i shorts = _mm_packs_epi32(halves[0], halves[1]);
  const __m128i bytes = _mm_packus_epi16(shorts, shorts);
  vector_byte narrow;
  memcpy(&narrow, &bytes, sizeof narrow);
#elif defined(VECTOR_NEON)
  const uint16x4_t shorts = vmovn_u32(a);
  const vector_byte narrow =
      (vector_byte)vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(shorts, shorts))), 0);
#else
  const vector_byte narrow = VECTOR_CONVERT(a, vector_byte);
#endif
  vector_byte_write(to, narrow, count);
}

VECTOR_INLINE vector_int vector_load_i8(const int8_t* from, int32_t count) {
#if VECTOR_LANES == 16
  const vector_byte a = vector_byte_read(from, count);
  return (vector_int)_mm512_cvtepi8_epi32((__m128i)a);
#elif VECTOR_LANES == 8
  return (vector_int)_mm256_cvtepi8_epi32(_mm_set_epi64x(0, (int64_t)vector_byte_read(from, count)));
#else
  return vector_extend(vector_load_u8((const uint8_t*)from, count), 8);
#endif
}

VECTOR_INLINE void vector_store_i8(int8_t* to, vector_int a, int32_t count) {
  vector_store_u8((uint8_t*)to, a, count);
}

/* A type that is stored as another is. */
#define VECTOR_STORED_AS(name, number, lanes, other, other_number, widened, narrowed) \
  VECTOR_INLINE lanes vector_load_##name(const number* from, int32_t count) {         \
    const vector_int a = vector_load_##other((const other_number*)from, count);       \
    return widened;                                                                   \
  }                                                                                   \
  VECTOR_INLINE void vector_store_##name(number* to, lanes a, int32_t count) {        \
    vector_store_##other((other_number*)to, narrowed, count);                         \
  }
VECTOR_STORED_AS(bool, uint8_t, vector_int, u8, uint8_t, VECTOR_MASK(a != 0), a & 1u)
VECTOR_STORED_AS(i16, int16_t, vector_int, u16, uint16_t, vector_extend(a, 16), a)
VECTOR_STORED_AS(f16, uint16_t, vector_f32, u16, uint16_t, vector_from_f16(a), vector_to_f16(a))
VECTOR_STORED_AS(bf16, uint16_t, vector_f32, u16, uint16_t, vector_from_bf16(a), vector_to_bf16(a))

/* Products of bytes. A quad is up to four neighbouring bytes, the same in every lane. Machines differ in
   whether they multiply signed or unsigned ones, so a shift is added to each byte, and the caller corrects
   the sum. */

#ifdef VECTOR_NEON
enum { vector_shift_u8 = -128, vector_shift_i8 = 0 };
#else
enum { vector_shift_u8 = 0, vector_shift_i8 = 128 };
#endif

VECTOR_INLINE vector_int vector_quad(const uint8_t* from, int count, bool is_shifted) {
  uint32_t quad =
      from[0] | (count > 1 ? (uint32_t)from[1] << 8 : 0) | (count > 2 ? (uint32_t)from[2] << 16 : 0);
  if (count == 4) memcpy(&quad, from, sizeof quad);
  return vector_splat_int(quad) ^ (is_shifted ? 0x80808080u : 0u);
}

VECTOR_INLINE vector_int vector_quad_u8(const uint8_t* from, int count) {
  return vector_quad(from, count, vector_shift_u8 != 0);
}

VECTOR_INLINE vector_int vector_quad_i8(const int8_t* from, int count) {
  return vector_quad((const uint8_t*)from, count, vector_shift_i8 != 0);
}

/* Adds to each lane the four products of the quad's bytes with its own signed ones. */
VECTOR_INLINE vector_int vector_dot(vector_int quad, vector_int weights, vector_int total) {
#if VECTOR_LANES == 16 && defined(__AVX512VNNI__)
  return (vector_int)_mm512_dpbusd_epi32((__m512i)total, (__m512i)quad, (__m512i)weights);
#elif VECTOR_LANES == 8 && defined(__AVXVNNI__)
  return (vector_int)_mm256_dpbusd_avx_epi32((__m256i)total, (__m256i)quad, (__m256i)weights);
#elif defined(VECTOR_X86)
  /* pmaddubsw would saturate, so the even bytes and the odd ones are widened apart. */
#if VECTOR_LANES >= 8
  /* With a mask for the shuffle, GCC would mask the quad before it is broadcast, and broadcast it twice. */
  const vector_x86 even_quad =
      VECTOR_X86(shuffle_epi8)((vector_x86)quad, (vector_x86)vector_splat_int(0x80028000));
  const vector_x86 even = VECTOR_X86(maddubs_epi16)(VECTOR_X86(set1_epi16)(1), (vector_x86)weights);
#else
  const vector_x86 even_quad = (vector_x86)(quad & 0x00FF00FFu);
  const vector_x86 even = _mm_srai_epi16(_mm_slli_epi16((vector_x86)weights, 8), 8);
#endif
  const vector_x86 odd = VECTOR_X86(srai_epi16)((vector_x86)weights, 8);
  total += (vector_int)VECTOR_X86(madd_epi16)(even_quad, even);
  return total + (vector_int)VECTOR_X86(madd_epi16)(VECTOR_X86(srli_epi16)((vector_x86)quad, 8), odd);
#elif defined(VECTOR_NEON) && defined(__ARM_FEATURE_DOTPROD)
  return (vector_int)vdotq_s32((int32x4_t)total, (int8x16_t)quad, (int8x16_t)weights);
#elif defined(VECTOR_NEON)
  const int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)quad), vget_low_s8((int8x16_t)weights));
  const int16x8_t high = vmull_high_s8((int8x16_t)quad, (int8x16_t)weights);
  return total + (vector_int)vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high));
#else
  VECTOR_UNROLLED for (int bit = 0; bit < 32; bit += 8) {
    total += (quad >> bit & 0xFFu) * vector_extend(weights >> bit, 8);
  }
  return total;
#endif
}

#endif
