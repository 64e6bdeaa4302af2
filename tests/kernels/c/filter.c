/* Runs a generated model once, from standard input to standard output.
   Usage: filter INPUT_COUNT INPUT_BYTES... OUTPUT_BYTES... */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static void* allocated(size_t bytes) {
  return aligned_alloc(128, bytes / 128 * 128 + 128);
}

int main(int argc, char** argv) {
  const int inputs = atoi(argv[1]);
  void** tensors = allocated((size_t)argc * sizeof *tensors);
  for (int i = 0; i < argc - 2; ++i) {
    const size_t bytes = (size_t)atoi(argv[2 + i]);
    tensors[i] = allocated(bytes);
    if (i < inputs && fread(tensors[i], 1, bytes, stdin) != bytes) return 1;
  }
  if (model_run((const void* const*)tensors, tensors + inputs, allocated(MODEL_ARENA_BYTES)) != 0) return 2;
  for (int i = inputs; i < argc - 2; ++i) fwrite(tensors[i], 1, (size_t)atoi(argv[2 + i]), stdout);
  return 0;
}
