#include "kernels/c/buffers.hpp"

#include <algorithm>

#include "kernels/c/hook.hpp"

namespace rewrite::c {
namespace {

int64_t aligned(int64_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

// The start of the smallest gap between the ranges that is large enough, or else their end.
int64_t best_gap(std::vector<std::pair<int64_t, int64_t>>& taken, int64_t bytes) {
  std::ranges::sort(taken);
  std::pair<int64_t, int64_t> best = {INT64_MAX, 0};
  int64_t free = 0;
  for (const auto& [begin, end] : taken) {
    if (begin - free >= bytes) best = std::min(best, {begin - free, free});
    free = std::max(free, end);
  }
  return best.first == INT64_MAX ? free : best.second;
}

}  // namespace

int64_t bytes_of(const Type& static_tensor) {
  return byte_count(static_tensor.element(), static_tensor.count().value());
}

// The largest go first, and the small ones fill the gaps.
int64_t plan_arena(std::span<Buffer> buffers) {
  std::vector<Buffer*> waiting;
  for (Buffer& buffer : buffers) {
    if (buffer.kind == Buffer::Kind::kArena && buffer.first_step <= buffer.last_step) {
      waiting.push_back(&buffer);
    }
  }
  std::ranges::stable_sort(waiting, std::greater(), &Buffer::bytes);

  // Placed buffers are listed by the periods that they live in, so that a long model takes linear time.
  constexpr size_t kPeriodSteps = 128;
  absl::flat_hash_map<size_t, std::vector<const Buffer*>> periods;
  int64_t size = kAlignment;
  for (Buffer* buffer : waiting) {
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (size_t period = buffer->first_step / kPeriodSteps; period <= buffer->last_step / kPeriodSteps;
         ++period) {
      for (const Buffer* other : periods[period]) {
        const size_t meeting = std::max(other->first_step, buffer->first_step);
        if (meeting / kPeriodSteps == period && meeting <= std::min(other->last_step, buffer->last_step)) {
          taken.emplace_back(other->place, other->place + aligned(other->bytes));
        }
      }
      periods[period].push_back(buffer);
    }
    buffer->place = best_gap(taken, aligned(buffer->bytes));
    size = std::max(size, buffer->place + aligned(buffer->bytes));
    if (size > INT64_MAX / 4) throw Error("the model needs more memory than can be addressed");
  }
  return size;
}

int64_t Weights::add(std::span<const std::byte> piece) {
  const std::string_view text(reinterpret_cast<const char*>(piece.data()), piece.size());
  const int64_t offset = std::ssize(bytes_);
  const auto [entry, is_new] = by_hash_.try_emplace(std::hash<std::string_view>()(text), offset);
  if (!is_new && bytes_.compare(entry->second, text.size(), text) == 0) return entry->second;
  bytes_.append(text);
  bytes_.resize(std::max(offset + kAlignment, aligned(std::ssize(bytes_))));
  return offset;
}

}  // namespace rewrite::c
