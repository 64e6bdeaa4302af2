/* Runs a generated model once, with a guard page after every tensor. Inputs come from standard input and
   outputs go to standard output. Usage: harness INPUT_COUNT INPUT_BYTES... OUTPUT_BYTES... */
#include "c/support.h"
#include "model.h"

int main(int argc, char** argv) {
  const int input_count = atoi(argv[1]);
  void* tensors[argc];
  for (int i = 0; i < argc - 2; ++i) {
    const size_t bytes = atoi(argv[2 + i]);
    tensors[i] = guarded(bytes);
    if (i < input_count) REQUIRE(fread(tensors[i], 1, bytes, stdin) == bytes);
  }
  REQUIRE(model_run((const void* const*)tensors, tensors + input_count, guarded(MODEL_ARENA_BYTES)) == 0);
  for (int i = input_count; i < argc - 2; ++i) {
    const size_t bytes = atoi(argv[2 + i]);
    REQUIRE(ends_at(tensors[i], bytes) && fwrite(tensors[i], 1, bytes, stdout) == bytes);
  }
}
