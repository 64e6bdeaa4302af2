/* Runs model_run once. Reads the inputs from standard input, one after the other, and writes the output to
   standard output and the packets executed to standard error. Usage: harness OUTPUT_BYTES INPUT_BYTES... */
#include <stdio.h>
#include <stdlib.h>

int model_run(const void* const* inputs, void* const* outputs, void* arena);

enum { ARENA_BYTES = 1 << 24 };

/* The emulator counts packets in control register c20, whose name the assembler refuses. */
static unsigned packets(void) {
  register unsigned count __asm__("r0");
  __asm__ volatile(".word 0x6a14c000" : "=r"(count) : : "memory");
  return count;
}

int main(int argc, char** argv) {
  const void* inputs[argc];
  for (int i = 2; i < argc; ++i) {
    const size_t bytes = atoi(argv[i]);
    void* input = aligned_alloc(128, bytes);
    if (fread(input, 1, bytes, stdin) != bytes) return 1;
    inputs[i - 2] = input;
  }
  const size_t bytes = atoi(argv[1]);
  void* output = aligned_alloc(128, bytes);
  void* arena = aligned_alloc(128, ARENA_BYTES);
  const unsigned start = packets();
  if (model_run(inputs, &output, arena) != 0) return 1;
  fprintf(stderr, "%u\n", packets() - start);
  return fwrite(output, 1, bytes, stdout) != bytes;
}
