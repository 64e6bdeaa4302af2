/* As much of a C library as filter.c and a generated model need on AArch64 Linux. Building musl takes a
 * minute. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRead = 63, kWrite = 64 };

/* The kernel starts a program with argc and argv on its stack. */
__asm__(
    ".globl _start\n"
    "_start: ldr x0, [sp]\n add x1, sp, 8\n bl main\n mov x8, 93\n svc 0\n"
    "transfer: mov x8, x3\n svc 0\n ret\n");
long transfer(long descriptor, const char* data, size_t bytes, long call);

FILE *const stdin = NULL, *const stdout = NULL;

static size_t transfer_all(long descriptor, const char* data, size_t bytes, long call) {
  size_t done = 0;
  for (long more = 1; done < bytes && more > 0; done += more > 0 ? more : 0) {
    more = transfer(descriptor, data + done, bytes - done, call);
  }
  return done;
}

size_t fread(void* data, size_t size, size_t count, FILE* file) {
  return transfer_all(0, data, size * count, kRead) / size;
}

size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
  return transfer_all(1, data, size * count, kWrite) / size;
}

void* aligned_alloc(size_t alignment, size_t bytes) {
  static _Alignas(128) char heap[1 << 24];
  static size_t used;
  used += bytes;
  return heap + used - bytes;
}

int atoi(const char* digits) {
  int number = 0;
  while (*digits) number = 10 * number + *digits++ - '0';
  return number;
}

void* memcpy(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((char*)to)[i] = ((const char*)from)[i];
  return to;
}

void* memset(void* to, int byte, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((char*)to)[i] = (char)byte;
  return to;
}

/* (1 + x / n)^n, with n = 2^32. */
float expf(float x) {
  double excess = x * 0x1p-32;
  for (int k = 0; k < 32; ++k) excess *= 2 + excess;
  return (float)(1 + excess);
}
