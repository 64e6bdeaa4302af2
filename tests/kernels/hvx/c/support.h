/* What the kernel tests share: seeded random numbers, guarded memory, and rounding as ONNX defines it. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "hvx_kernels.h"

#define REQUIRE(condition)                                            \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                        \
    }                                                                 \
  } while (0)

enum { PAGE = 65536, UNTOUCHED = 0xA5 };

static inline int between(int least, int most) {
  return least + rand() % (most - least + 1);
}

static inline int any_flip(void) {
  return 0x80 * between(0, 1);
}

static inline int round_up(int n, int unit) {
  return (n + unit - 1) / unit * unit;
}

/* Spread evenly over the exponents. */
static inline double any_scale(int least_exponent, int most_exponent) {
  return ldexp(1 + between(0, 1 << 20) / 0x1p20, between(least_exponent, most_exponent));
}

/* Aligned memory. Touching the vector after its last one is a fault. */
static inline void* guarded(int bytes) {
  const int size = round_up(bytes, PAGE);
  uint8_t* pages = mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(pages != MAP_FAILED && mprotect(pages + size, PAGE, PROT_NONE) == 0);
  return memset(pages + size - round_up(bytes, 128), UNTOUCHED, round_up(bytes, 128));
}

static inline uint8_t* random_bytes(int count) {
  uint8_t* bytes = guarded(count);
  for (int i = 0; i < count; ++i) bytes[i] = between(0, 255);
  return bytes;
}

static inline bool ends_at(const void* tensor, int bytes) {
  for (const uint8_t* p = (const uint8_t*)tensor + bytes; (uintptr_t)p % 128 != 0; ++p) {
    if (*p != UNTOUCHED) return false;
  }
  return true;
}

static inline hvx_output any_output(bool precise) {
  return (hvx_output){between(0, 255), any_flip(), precise};
}

static inline hvx_scale encode(double scale, bool precise) {
  if (!precise) return (hvx_scale){(int32_t)llrint(ldexp(scale, 31)), 0};
  int exponent;
  frexp(scale, &exponent);
  const int shift = exponent + 16 > 0 ? exponent + 16 : 0;
  return (hvx_scale){(int32_t)ldexp(scale, 47 - shift), shift};
}

static inline int code_of(double steps, hvx_output output) {
  const double code = rint(steps) + output.zero_point;
  return (code >= 255 ? 255 : code > 0 ? (int)code : 0) ^ output.flip;
}

/* Only a value very near a tie may round either way, and the precise way must get a true tie right. */
static inline bool rounds_to(int code, double steps, hvx_output output) {
  if (code == code_of(steps, output)) return true;
  if (output.precise && steps - floor(steps) == 0.5) return false;
  return code == code_of(steps - 1e-3, output) || code == code_of(steps + 1e-3, output);
}

#endif
