/* Tables, sums, products and quantization against scalar code, at lengths round a vector's. */
#include "support.h"

static void test_lut(int count, int segments) {
  const int kept = between(32 * segments - 31, 32 * segments);
  const int first = segments == 8 ? 0 : between(0, 256 - kept);
  const hvx_table table = {random_bytes(256), first, segments == 8 ? 255 : first + kept - 1,
                           segments == 8 ? 0 : any_flip()};
  const uint8_t* x = random_bytes(count);
  uint8_t* y = guarded(count);
  hvx_lut(&table, x, y, count);
  for (int i = 0; i < count; ++i) {
    const int code = x[i] ^ table.flip;
    REQUIRE(y[i] == table.entries[code < first ? 0 : (code > table.last ? table.last : code) - first]);
  }
  REQUIRE(ends_at(y, count));
}

static void test_clamp(int count) {
  const int flip = any_flip(), low = between(0, 255), high = between(low, 255), offset = between(0, 255);
  const uint8_t* x = random_bytes(count);
  uint8_t* y = guarded(count);
  hvx_clamp(flip, low, high, offset, x, y, count);
  for (int i = 0; i < count; ++i) {
    const int code = x[i] ^ flip;
    REQUIRE(y[i] == (uint8_t)((code < low ? low : code > high ? high : code) + offset));
  }
  REQUIRE(ends_at(y, count));
}

static void test_lut_words(int count) {
  const uint8_t *planes = random_bytes(1024), *x = random_bytes(count);
  uint8_t* y = guarded(4 * count);
  hvx_lut_words(planes, x, y, count);
  for (int i = 0; i < 4 * count; ++i) REQUIRE(y[i] == planes[i % 4 * 256 + x[i / 4]]);
  REQUIRE(ends_at(y, 4 * count));
}

static void test_add(int count) {
  const hvx_add_layer layer = {{between(-30, 30), between(-60, 60), between(0, 50)},
                               {between(-30, 30), between(-60, 60), between(-50, 50)},
                               between(0, 16383),
                               between(-4000, 4000),
                               between(4, 7),
                               any_flip()};
  const uint8_t *a = random_bytes(count), *b = random_bytes(count);
  uint8_t* y = guarded(count);
  hvx_add(&layer, a, b, y, count);
  for (int i = 0; i < count; ++i) {
    int sum = layer.high_bias * 16384 + layer.low_bias;
    for (int d = 0; d < 3; ++d) {
      sum +=
          ((a[i] ^ layer.flip) * layer.a_digits[d] + (b[i] ^ layer.flip) * layer.b_digits[d]) * (1 << 7 * d);
    }
    REQUIRE(y[i] == code_of(sum >> (14 + layer.shift), (hvx_output){.flip = layer.flip}));
  }
  REQUIRE(ends_at(y, count));
}

static void test_binary(int count, bool multiply, double scale, bool precise) {
  const hvx_binary_layer layer = {{between(0, 255), any_flip(), between(1, (1 << 22) - 1)},
                                  {between(0, 255), any_flip(), between(1 - (1 << 22), (1 << 22) - 1)},
                                  encode(scale, precise),
                                  any_output(precise)};
  const uint8_t *a = random_bytes(count), *b = random_bytes(count);
  uint8_t* y = guarded(count);
  (multiply ? hvx_multiply : hvx_add_wide)(&layer, a, b, y, count);
  for (int i = 0; i < count; ++i) {
    const int left = (a[i] ^ layer.a.flip) - layer.a.zero_point;
    const int right = (b[i] ^ layer.b.flip) - layer.b.zero_point;
    const int sum = multiply ? left * right : left * layer.a.weight + right * layer.b.weight;
    REQUIRE(rounds_to(y[i], sum * scale, layer.output));
  }
  REQUIRE(ends_at(y, count));
}

static void test_quantize(int count, double scale) {
  hvx_quantize_layer layer = {.output = any_output(true)};
  layer.multiplier = (int32_t)ldexp(frexp(1 / scale, &layer.exponent), 31);
  const float special[] = {0.0f, -0.0f, INFINITY, -INFINITY, NAN, -NAN, 1e-42f, 3e38f, -3e38f};
  float* x = guarded(4 * count);
  for (int i = 0; i < count; ++i) x[i] = i % 7 == 0 ? special[i / 7 % 9] : between(-2400, 2400) * scale / 8;
  uint8_t* y = guarded(count);
  hvx_quantize(&layer, x, y, count);
  for (int i = 0; i < count; ++i) REQUIRE(rounds_to(y[i], x[i] / scale, layer.output));
  REQUIRE(ends_at(y, count));
}

int main(void) {
  const int counts[] = {1, 31, 127, 128, 129, 256, 385, 700, 1153};
  for (int i = 0; i < 9; ++i) {
    const int count = counts[i];
    for (int segments = 1; segments <= 8; ++segments) test_lut(count, segments);
    test_clamp(count);
    test_lut_words(count);
    test_add(count);
    test_binary(count, false, any_scale(-26, -18), true);
    test_binary(count, true, any_scale(-9, -5), false);
    test_binary(count, true, any_scale(-20, 8), true);
    test_binary(count, true, 0x1p-6, true);
    test_quantize(count, (float)any_scale(-60, 60));
    test_quantize(count, 0.25);
  }
}
