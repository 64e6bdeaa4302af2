/* The main program of `rewrite-run simulate`. It runs a model that was built with -DMODEL_TRACE=probe.

   Usage: harness INPUT_FILE TRACE_FILE INPUT_COUNT INPUT_BYTES... OUTPUT_BYTES...
   The input file holds the inputs one after the other. For each result of each step, the trace gets the
   step's number and the packets since the last result, as 32-bit words, and then the result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static FILE* trace;
static uint32_t resumed_at;

/* The emulator counts packets in control register c20, whose name the assembler refuses. */
static uint32_t packets(void) {
  register uint32_t count __asm__("r0");
  __asm__ volatile(".word 0x6a14c000" : "=r"(count) : : "memory");
  return count;
}

void probe(int step, const void* result, size_t bytes) {
  const uint32_t executed = packets() - resumed_at;
  if (step >= 0) {
    fwrite(&step, sizeof step, 1, trace);
    fwrite(&executed, sizeof executed, 1, trace);
    fwrite(result, 1, bytes, trace);
  }
  resumed_at = packets();
}

static void* allocate(size_t bytes) {
  void* memory = aligned_alloc(128, bytes / 128 * 128 + 128);
  if (memory != NULL) return memory;
  fputs("out of memory\n", stderr);
  exit(1);
}

int main(int argc, char** argv) {
  FILE* inputs = fopen(argv[1], "rb");
  trace = fopen(argv[2], "wb");
  if (inputs == NULL || trace == NULL) return 1;
  const int input_count = atoi(argv[3]);
  void** tensors = allocate(argc * sizeof(void*));
  for (int i = 0; i < argc - 4; ++i) {
    const size_t bytes = strtoul(argv[4 + i], NULL, 10);
    tensors[i] = allocate(bytes);
    if (i < input_count && fread(tensors[i], 1, bytes, inputs) != bytes) return 1;
  }
  const int status =
      model_run((const void* const*)tensors, tensors + input_count, allocate(MODEL_ARENA_BYTES));
  return status != 0 || ferror(trace) || fclose(trace) != 0;
}
