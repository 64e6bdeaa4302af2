/* Matrix products and convolutions against scalar code. Weights are random bytes, read in packed order. */
#include "support.h"

/* The scale of one output channel, written to the three vectors that start at `lane`. */
static double set_scale(int32_t* lane, bool precise) {
  const double scale = precise ? any_scale(-24, 2) : any_scale(-12, -9);
  const hvx_scale encoded = encode(scale, precise);
  lane[0] = encoded.multiplier;
  lane[32] = encoded.shift;
  lane[64] = precise ? between(-30000, 30000) : 0;
  return scale;
}

static hvx_matmul_layer any_product(int depth, int columns, double* scales) {
  const int padded = round_up(columns, 32);
  int32_t* channels = guarded(4 * 5 * padded);
  const hvx_output output = any_output(between(0, 1));
  for (int n = 0; n < padded; ++n) {
    int32_t* lane = channels + n / 32 * 160 + n % 32;
    lane[0] = between(-50000, 50000);
    lane[32] = -between(120, 135);
    scales[n] = set_scale(lane + 64, output.precise);
  }
  return (hvx_matmul_layer){random_bytes(depth * padded), channels, depth, columns, depth, columns, output};
}

static void check_row(const hvx_matmul_layer* layer, const double* scales, const uint8_t* x,
                      const uint8_t* y) {
  for (int n = 0; n < layer->columns; ++n) {
    const int32_t* lane = layer->channels + n / 32 * 160 + n % 32;
    const int panel = n / 128 * 128, left = round_up(layer->columns, 32) - panel;
    const uint8_t* weights = layer->weights + panel * layer->depth + (n - panel) * 4;
    int sum = lane[0];
    for (int k = 0; k < layer->depth; ++k) {
      sum += x[k] * (weights[k / 4 * 4 * (left < 128 ? left : 128) + k % 4] + lane[32]);
    }
    REQUIRE(rounds_to(y[n], sum * scales[n] + lane[128] / 65536.0, layer->output));
  }
}

static void test_matmul(int rows, int depth, int columns) {
  double scales[320];
  hvx_matmul_layer layer = any_product(depth, columns, scales);
  layer.y_stride += between(0, 1);
  const int size = (rows - 1) * layer.y_stride + columns;
  const uint8_t* x = random_bytes(rows * depth);
  uint8_t* y = guarded(size);
  hvx_matmul(&layer, x, y, rows);
  for (int row = 0; row < rows; ++row) {
    check_row(&layer, scales, x + row * depth, y + row * layer.y_stride);
    if (row > 0 && layer.y_stride > columns) REQUIRE(y[row * layer.y_stride - 1] == UNTOUCHED);
  }
  REQUIRE(ends_at(y, size));
}

/* Windows of three runs of `run` bytes. */
static void test_conv(int height, int width, int run, int columns) {
  double scales[320];
  const int depth = 3 * run, step = between(1, run), row_bytes = width * step + run;
  const hvx_piece pieces[] = {{0, 0}, {row_bytes, run}, {2 * row_bytes, 2 * run}};
  hvx_conv_layer layer = {
      any_product(depth, columns, scales), {height, width, row_bytes, step}, pieces, 3, 2};
  layer.product.x_stride = 2 * run + 128;
  const uint8_t* x = random_bytes((height + 2) * row_bytes + 256);
  uint8_t* y = guarded(height * width * columns);
  hvx_conv(&layer, x, y, guarded(2 * width * layer.product.x_stride));
  for (int i = 0; i < height * width; ++i) {
    uint8_t window[384];
    for (int k = 0; k < depth; ++k)
      window[k] = x[(i / width + k / run) * row_bytes + i % width * step + k % run];
    check_row(&layer.product, scales, window, y + i * columns);
  }
  REQUIRE(ends_at(y, height * width * columns));
}

static void test_depthwise(int height, int width, int channels, int side, int stride) {
  const int quads = side * side / 4, blocks = round_up(channels, 128) / 128;
  const int row_bytes = (width * stride + side) * channels;
  const hvx_output output = any_output(between(0, 1));
  int32_t taps[25], *constants = guarded(blocks * 2048);
  for (int t = 0; t < side * side; ++t) taps[t] = t / side * row_bytes + t % side * channels;
  int8_t* weights = (int8_t*)random_bytes(blocks * (1 + quads) * 512);
  double scales[384];
  for (int lane = 0; lane < 128 * blocks; ++lane) {
    int32_t* bias = constants + lane / 128 * 512 + lane % 4 * 128 + lane % 128 / 4;
    *bias = between(-50000, 50000);
    scales[lane] = set_scale(bias + 32, output.precise);
    int8_t* alone = weights + lane / 128 * (1 + quads) * 512 + lane % 4 * 128 + lane % 128 / 4 * 4;
    for (int j = 0; j < 4; ++j) alone[j] *= j == lane % 4;
  }
  const int pixels = stride == 1 && channels < 128 ? 128 / channels : 1;
  const hvx_depthwise_layer layer = {weights,
                                     constants,
                                     taps,
                                     quads,
                                     channels,
                                     pixels,
                                     {height, width, stride * row_bytes, stride * channels},
                                     output};
  const uint8_t* x = random_bytes((height * stride + side) * row_bytes + 256);
  uint8_t* y = guarded(height * width * channels);
  hvx_depthwise(&layer, x, y);
  for (int i = 0; i < height * width * channels; ++i) {
    const int row = i / channels / width, column = i / channels % width;
    const int lane = column % pixels * channels + i % channels;
    const uint8_t* window = x + stride * (row * row_bytes + column * channels) + i % channels;
    const int32_t* bias = constants + lane / 128 * 512 + lane % 4 * 128 + lane % 128 / 4;
    const int8_t* w = weights + lane / 128 * (1 + quads) * 512 + lane % 4 * 128 + lane % 128 / 4 * 4;
    int sum = *bias + window[taps[0]] * w[lane % 4];
    for (int t = 0; t < 4 * quads; ++t) sum += window[taps[1 + t]] * w[(1 + t / 4) * 512 + t % 4];
    REQUIRE(rounds_to(y[i], sum * scales[lane] + bias[96] / 65536.0, output));
  }
  REQUIRE(ends_at(y, height * width * channels));
}

int main(void) {
  const int widths[] = {1, 8, 32, 33, 90, 127, 128, 129, 300};
  const int depths[] = {8, 48, 56, 128, 264};
  for (int i = 0; i < 9; ++i) {
    for (int j = 0; j < 5; ++j) {
      test_matmul(between(1, 9), depths[j], widths[i]);
      test_depthwise(between(1, 4), between(1, 20), widths[i], 1 + j % 3 * 2, between(1, 2));
    }
    test_conv(between(1, 5), between(1, 5), 8 * between(1, 16), widths[i]);
  }
}
