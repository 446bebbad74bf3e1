#pragma once

#include <Random123/philox.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "kernels/portable.hpp"

namespace trainer::kernels {

/// Stored runs depend on these numbers: add to the end only.
enum class RandomUse : uint32_t {
  initial_weights,
  sample_order,
  transform,
  dropout,
  holdout,
  synthetic,
  mixing
};

/// Names a stream of draws by what it is for, never by who draws it, so that ranks and threads cannot matter.
struct RandomKey {
  uint64_t seed = 0;
  RandomUse use{};
  uint32_t site = 0;  ///< Which layer or transform; under 2^24.
  uint32_t time = 0;  ///< The epoch or step.
  uint32_t item = 0;  ///< The sample.
};

inline constexpr int words_per_block = 4;

PORTABLE inline std::array<uint32_t, words_per_block> random_block(const RandomKey& key, uint32_t block) {
  const r123::Philox4x32::ctr_type counter{
      {block, key.item, key.time, static_cast<uint32_t>(key.use) << 24 | key.site}};
  const r123::Philox4x32::key_type seed{
      {static_cast<uint32_t>(key.seed), static_cast<uint32_t>(key.seed >> 32)}};
  const auto words = r123::Philox4x32()(counter, seed);
  return {words[0], words[1], words[2], words[3]};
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
