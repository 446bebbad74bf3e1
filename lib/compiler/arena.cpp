#include "compiler/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace trainer::compiler {
namespace {

/// A best-fit allocator over an address range that grows as needed.
class ArenaAllocator {
 public:
  size_t take(size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) return grow(bytes);
    const auto [size, offset] = *best;
    remove_gap(offset);
    add_gap(offset + bytes, size - bytes);
    return offset;
  }

  void release(size_t offset, size_t bytes) {
    if (bytes == 0) return;
    if (gaps_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    const auto next = gaps_.upper_bound(offset);
    if (next != gaps_.begin() && end_of(*std::prev(next)) == offset) {
      offset = std::prev(next)->first;
      bytes += remove_gap(offset);
    }
    add_gap(offset, bytes);
  }

  size_t size() const { return size_; }

 private:
  static size_t end_of(const std::pair<const size_t, size_t>& gap) { return gap.first + gap.second; }

  void add_gap(size_t offset, size_t size) {
    if (size == 0) return;
    gaps_[offset] = size;
    by_size_.emplace(size, offset);
  }

  /// Returns the size of the gap.
  size_t remove_gap(size_t offset) {
    const size_t size = gaps_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  size_t grow(size_t bytes) {
    size_t offset = size_;
    if (!gaps_.empty() && end_of(*gaps_.rbegin()) == size_) {
      offset = gaps_.rbegin()->first;
      remove_gap(offset);
    }
    size_ = offset + bytes;
    return offset;
  }

  std::map<size_t, size_t> gaps_;                ///< Offset to size.
  std::set<std::pair<size_t, size_t>> by_size_;  ///< The same gaps, as size and offset.
  size_t size_ = 0;
};

/// As an allocator would while the program runs. It tends to reuse memory that is still in the cache.
Arena lay_out_in_order(const std::vector<Allocation>& allocations) {
  ArenaAllocator allocator;
  Arena arena;
  std::multimap<size_t, size_t> by_last_use;
  for (const Allocation& next : allocations) {
    while (!by_last_use.empty() && by_last_use.begin()->first < next.first) {
      const size_t dead = by_last_use.extract(by_last_use.begin()).mapped();
      allocator.release(arena.offsets[dead], allocations[dead].bytes);
    }
    by_last_use.emplace(next.last, arena.offsets.size());
    arena.offsets.push_back(allocator.take(next.bytes));
  }
  arena.bytes = allocator.size();
  return arena;
}

/// Each takes the lowest free place. Small tensors then cannot split the room that a large one needs later.
Arena lay_out_largest_first(const std::vector<Allocation>& allocations) {
  std::vector<size_t> order(allocations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return allocations[index].bytes; });
  Arena arena{std::vector<size_t>(allocations.size())};
  std::vector<size_t> by_offset;
  for (const size_t index : order) {
    const Allocation& next = allocations[index];
    size_t offset = 0;
    for (const size_t other : by_offset) {
      if (arena.offsets[other] >= offset + next.bytes) break;
      if (allocations[other].first <= next.last && next.first <= allocations[other].last)
        offset = std::max(offset, arena.offsets[other] + allocations[other].bytes);
    }
    arena.offsets[index] = offset;
    arena.bytes = std::max(arena.bytes, offset + next.bytes);
    by_offset.insert(
        std::ranges::upper_bound(by_offset, offset, {}, [&](size_t other) { return arena.offsets[other]; }),
        index);
  }
  return arena;
}

}  // namespace

Arena lay_out_arena(const std::vector<Allocation>& allocations) {
  // The second way takes quadratic time, and gains little where the arena is small.
  constexpr size_t most_allocations = 20'000;
  constexpr size_t small_bytes = 64 << 20;
  Arena in_order = lay_out_in_order(allocations);
  if (in_order.bytes <= small_bytes || allocations.size() > most_allocations) return in_order;
  Arena packed = lay_out_largest_first(allocations);
  return packed.bytes < in_order.bytes - in_order.bytes / 50 ? packed : in_order;
}

}  // namespace trainer::compiler
