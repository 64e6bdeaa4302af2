#include "engine/support/large_vector.hpp"

#include <sys/mman.h>

#include <new>

namespace rewrite {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

std::align_val_t alignment(size_t bytes) {
  return std::align_val_t{bytes < kHugePage ? alignof(std::max_align_t) : kHugePage};
}

}  // namespace

void* allocate_large(size_t bytes) {
  void* memory = operator new(bytes, alignment(bytes));
  if (bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void free_large(void* memory, size_t bytes) {
  operator delete(memory, alignment(bytes));
}

}  // namespace rewrite
