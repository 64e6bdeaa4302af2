/* exp, tanh and erf for vectors, each within two units in the last place. They call no library.
   The polynomials are minimax fits, with the highest power first. */
#ifndef REWRITE_VECTOR_MATH_H
#define REWRITE_VECTOR_MATH_H

#include "rewrite_vector.h"

VECTOR_INLINE vector_f32 vector_polynomial(vector_f32 a, const float* coefficients, int count) {
  vector_f32 total = vector_splat_f32(coefficients[0]);
  VECTOR_UNROLLED for (int power = 1; power < count; ++power) {
    total = vector_multiply_add(total, a, vector_splat_f32(coefficients[power]));
  }
  return total;
}

/* Splits exp(a) into 2 to the `*power` and a factor near 1, which it gives. |a| is at most 104. */
VECTOR_INLINE vector_f32 vector_exp_factor(vector_f32 a, vector_int* power) {
  static const float curve[] = {0.00138144311f, 0.0083687976f, 0.0416683964f, 0.166665196f, 0.49999994f};
  /* A float of this size has no fraction, and its low bits are the integer that was added. */
  const vector_f32 large = vector_splat_f32(0x1.8p23f);
  const vector_f32 raised = vector_multiply_add(a, vector_splat_f32(1.44269502f), large);
  const vector_f32 whole = raised - large;
  *power = vector_bits_of(raised) - vector_bits_of(large);
  /* log(2) in two parts, of which the first is short enough for an exact product. */
  vector_f32 rest = vector_multiply_add(whole, vector_splat_f32(-0x1.62e4p-1f), a);
  rest = vector_multiply_add(whole, vector_splat_f32(-0x1.7f7d1cp-20f), rest);
  return vector_multiply_add(vector_polynomial(rest, curve, 5), rest * rest, rest) + 1.0f;
}

VECTOR_INLINE vector_f32 vector_power_of_two(vector_int power) {
  return vector_from_bits((power + 127u) << 23);
}

/* For an `a` whose result is a normal float. */
VECTOR_INLINE vector_f32 vector_exp_normal(vector_f32 a) {
  vector_int power;
  const vector_f32 factor = vector_exp_factor(a, &power);
  return factor * vector_power_of_two(power);
}

/* The power is applied in halves, so that the result can be subnormal or infinite. Many processors are slow
   to underflow, so lanes that would reach 0, as the masked ones of a softmax do, take no part. */
VECTOR_INLINE vector_f32 vector_exp_f32(vector_f32 a) {
  const vector_f32 zero = vector_splat_f32(0);
  const vector_int vanishes = vector_less_f32(a, vector_splat_f32(-104.0f));
  vector_int power;
  const vector_f32 factor =
      vector_exp_factor(vector_select_f32(vanishes, zero, vector_lesser(vector_splat_f32(89.0f), a)), &power);
  const vector_int half = vector_halve(power, 1);
  return vector_select_f32(vanishes, zero,
                           factor * vector_power_of_two(half) * vector_power_of_two(power - half));
}

VECTOR_INLINE vector_f32 vector_tanh_f32(vector_f32 a) {
  static const float curve[] = {-0.0057170284f, 0.0206505731f, -0.0537434928f, 0.133314908f, -0.333332837f};
  const vector_f32 size = vector_lesser(vector_splat_f32(10.0f), vector_abs_f32(a));
  const vector_int is_small = vector_less_f32(size, vector_splat_f32(0.625f));
  const vector_f32 small =
      vector_multiply_add(vector_polynomial(size * size, curve, 5) * (size * size), size, size);
#if VECTOR_LANES == 1
  if (is_small) return vector_with_sign(small, a);
#endif
  const vector_f32 large = 1.0f - 2.0f / (vector_exp_normal(size + size) + 1.0f);
  return vector_with_sign(vector_select_f32(is_small, small, large), a);
}

/* From 1 on, the polynomial is the logarithm of 1 - erf. */
VECTOR_INLINE vector_f32 vector_erf_f32(vector_f32 a) {
  static const float curve[] = {7.88912002e-05f, -0.000802084163f, 0.00518953567f, -0.0268544443f,
                                0.112836003f,    -0.37612626f,     0.128379166f};
  static const float tail[] = {0.000185485173f, -0.00182586676f, 0.0098905433f, -0.0415005125f,
                               -0.84311837f,    -2.6389668f,     -1.84960556f};
  const vector_f32 size = vector_lesser(vector_splat_f32(4.0f), vector_abs_f32(a));
  const vector_int is_small = vector_less_f32(size, vector_splat_f32(1.0f));
  const vector_f32 small = vector_multiply_add(vector_polynomial(size * size, curve, 7), size, size);
#if VECTOR_LANES == 1
  if (is_small) return vector_with_sign(small, a);
#endif
  const vector_f32 large = 1.0f - vector_exp_normal(vector_polynomial(size - 1.0f, tail, 7));
  return vector_with_sign(vector_select_f32(is_small, small, large), a);
}

#endif
