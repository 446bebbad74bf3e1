#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "kernels/portable.hpp"

namespace trainer::kernels {

/// Saved runs depend on these values, so only add new ones at the end.
enum class RandomUse : uint32_t {
  initial_weights,
  sample_order,
  transform,
  dropout,
  holdout,
  synthetic,
  mixing,
  sweep,
  generation
};

/// Identifies random numbers by what they are for, never by who draws them, so that they do not depend on the
/// number of ranks or threads.
struct RandomKey {
  uint64_t seed = 0;
  RandomUse use{};
  uint32_t stream = 0;  ///< Tells layers or transforms apart. It must be less than 2^24.
  uint32_t time = 0;    ///< The epoch or step.
  uint32_t item = 0;    ///< The sample.
};

inline constexpr int words_per_block = 4;

/// Salmon and others' Philox4x32-10, written out because conda-forge has no package of their Random123.
PORTABLE inline std::array<uint32_t, words_per_block> random_block(const RandomKey& key, uint32_t block) {
  std::array words{block, key.item, key.time, static_cast<uint32_t>(key.use) << 24 | key.stream};
  const auto high = [](uint64_t value) { return static_cast<uint32_t>(value >> 32); };
  const auto low = [](uint64_t value) { return static_cast<uint32_t>(value); };
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ (low(key.seed) + round * 0x9E3779B9), low(second),
             high(first) ^ words[3] ^ (high(key.seed) + round * 0xBB67AE85), low(first)};
  }
  return words;
}

/// In [0, 1).
PORTABLE inline float to_uniform(uint32_t word) {
  return static_cast<float>(static_cast<int32_t>(word >> 8)) * 0x1p-24F;
}

/// Consecutive draws from one key. The standard distributions are avoided: they differ between libraries.
class RandomStream {
 public:
  explicit RandomStream(const RandomKey& key) : key_(key) {}

  uint32_t word() {
    if (drawn_ % words_per_block == 0)
      block_ = random_block(key_, static_cast<uint32_t>(drawn_ / words_per_block));
    return block_[drawn_++ % words_per_block];
  }

  float uniform() { return to_uniform(word()); }

  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

  /// In [0, bound).
  int64_t below(int64_t bound) {
    const uint64_t high = word();
    return static_cast<int64_t>((high << 32 | word()) % static_cast<uint64_t>(bound));
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (auto left = static_cast<int64_t>(items.size()); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  RandomKey key_;
  std::array<uint32_t, words_per_block> block_{};
  uint64_t drawn_ = 0;
};

}  // namespace trainer::kernels
