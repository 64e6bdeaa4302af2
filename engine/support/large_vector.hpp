// A vector for tables of many megabytes that are read at random. It asks for huge pages, which spare most
// page faults and TLB misses, and `resize` leaves new trivial elements unset, for threads to fill.
#pragma once

#include <cstddef>
#include <vector>

namespace rewrite {

void* allocate_large(size_t bytes);
void free_large(void* memory, size_t bytes);

template <typename Item>
struct LargeAllocator {
  using value_type = Item;  // NOLINT(readability-identifier-naming)

  LargeAllocator() = default;
  template <typename Other>
  explicit LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  Item* allocate(size_t count) { return static_cast<Item*>(allocate_large(count * sizeof(Item))); }
  void deallocate(Item* items, size_t count) { free_large(items, count * sizeof(Item)); }
  void construct(Item* item) { new (item) Item; }
  bool operator==(const LargeAllocator&) const = default;
};

template <typename Item>
using LargeVector = std::vector<Item, LargeAllocator<Item>>;

}  // namespace rewrite
