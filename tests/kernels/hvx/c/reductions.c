/* Pools and softmax against scalar code. */
#include "hvx_operators.h"
#include "support.h"

enum { SIDE = 7 };

static void test_pools(int channels) {
  hvx_span spans[3];
  for (int i = 0; i < 3; ++i) {
    const int start = between(0, SIDE - 1);
    spans[i] = (hvx_span){start, i == 0 ? SIDE - start : between(1, SIDE - start), between(0, 1)};
  }
  const double scales[] = {0.25, any_scale(-6, 0), any_scale(-6, 0)};
  const hvx_scale encoded[] = {encode(scales[0], true), encode(scales[1], true), encode(scales[2], true)};
  const hvx_pool_layer layer = {
      spans, spans, 2, 3, channels, SIDE * channels, any_flip(), between(0, 255), encoded, any_output(true)};
  const uint8_t* x = random_bytes(SIDE * SIDE * channels);
  uint8_t *maxima = guarded(6 * channels), *averages = guarded(6 * channels);
  hvx_max_pool(&layer, x, maxima);
  hvx_average_pool(&layer, x, averages);
  for (int i = 0; i < 6 * channels; ++i) {
    const hvx_span rows = spans[i / channels / 3], columns = spans[i / channels % 3];
    int most = 0, sum = 0;
    for (int row = rows.start; row < rows.start + rows.count; ++row) {
      for (int column = columns.start; column < columns.start + columns.count; ++column) {
        const int code = x[(row * SIDE + column) * channels + i % channels] ^ layer.flip;
        most = code > most ? code : most;
        sum += code - layer.zero_point;
      }
    }
    REQUIRE(maxima[i] == (most ^ layer.flip));
    REQUIRE(rounds_to(averages[i], sum * scales[rows.scale + columns.scale], layer.output));
  }
  REQUIRE(ends_at(maxima, 6 * channels) && ends_at(averages, 6 * channels));
}

static void test_softmax(int rows, int columns) {
  const double scale = any_scale(-8, 1);
  uint8_t* planes = guarded(1024);
  for (int i = 0; i < 1024; ++i) planes[i] = lrint(0x1p30 * exp(-(i % 256) * scale)) >> i / 256 * 8;
  const hvx_softmax_layer layer = {planes, any_scale(6, 12), columns, any_flip(), any_output(true)};
  const uint8_t* x = random_bytes(rows * columns);
  uint8_t* y = guarded(rows * columns);
  hvx_softmax(&layer, x, NULL, y, rows, guarded(4 * round_up(columns, 128)));
  for (int at = 0; at < rows * columns; at += columns) {
    double sum = 0;
    for (int i = at; i < at + columns; ++i) sum += exp(((x[i] ^ layer.flip) - 128) * scale);
    for (int i = at; i < at + columns; ++i) {
      const double share = exp(((x[i] ^ layer.flip) - 128) * scale) / sum;
      REQUIRE(rounds_to(y[i], share * layer.inverse_scale, layer.output));
    }
  }
  REQUIRE(ends_at(y, rows * columns));
}

int main(void) {
  const int widths[] = {1, 3, 10, 64, 127, 128, 129, 300};
  for (int i = 0; i < 24; ++i) {
    test_pools(widths[i % 8]);
    test_softmax(between(1, 3), widths[i % 8]);
  }
}
