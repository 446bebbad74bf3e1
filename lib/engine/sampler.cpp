#include "engine/sampler.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace trainer::engine {

uint32_t Sampler::choose(std::span<const float> logits, uint32_t step) const {
  const auto best = std::ranges::max_element(logits);
  if (!std::isfinite(*best) || std::ranges::any_of(logits, [](float logit) { return std::isnan(logit); }))
    throw std::runtime_error("the model's logits are not finite");
  if (temperature == 0) return static_cast<uint32_t>(best - logits.begin());
  std::vector<uint32_t> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto kept = ids.begin() + (top_k > 0 ? std::min(top_k, std::ssize(ids)) : std::ssize(ids));
  if (top_k > 0 || top_p < 1) {
    std::ranges::partial_sort(ids, kept, [&](uint32_t a, uint32_t b) {
      return logits[a] > logits[b] || (logits[a] == logits[b] && a < b);
    });
  }
  std::vector<double> sums;
  double total = 0;
  for (auto id = ids.begin(); id != kept; ++id)
    sums.push_back(total += std::exp((logits[*id] - *best) / temperature));
  // The fewest tokens that together reach top_p.
  const auto last = std::lower_bound(sums.begin(), sums.end() - 1, top_p * total);
  const double draw =
      kernels::RandomStream({seed, kernels::RandomUse::generation, 0, step}).uniform() * *last;
  return ids[std::upper_bound(sums.begin(), last, draw) - sums.begin()];
}

}  // namespace trainer::engine
