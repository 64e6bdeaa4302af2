// The function that libFuzzer calls with each input.
#include "tests/fuzz/fuzzing.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    rewrite::fuzzing::fuzz({data, data + size});
  } catch (const rewrite::Error&) {
    // This is the right answer to bad input.
  }
  return 0;
}
