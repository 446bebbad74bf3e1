#include "data/loader.hpp"

#include <numeric>

namespace trainer::data {

Indices epoch_order(int64_t size, std::optional<uint64_t> seed, int64_t epoch) {
  Indices order(size);
  std::iota(order.begin(), order.end(), 0);
  if (seed)
    kernels::RandomStream({*seed, kernels::RandomUse::sample_order, 0, static_cast<uint32_t>(epoch)})
        .shuffle(order);
  return order;
}

Share ShareLoader::operator()() {
  if (order_.empty() || position_.sample == 0)
    order_ = epoch_order(dataset_->size(), shuffle_seed_, position_.epoch);
  const int64_t samples = batching_.update_size(position_.sample);
  Share share{position_, samples, ceil_div(samples, batching_.batch_size)};
  for (int64_t index = rank_; index < share.micro_batches; index += ranks_) {
    const int64_t first = index * batching_.batch_size;
    const auto indices =
        std::span(order_).subspan(position_.sample + first, std::min(batching_.batch_size, samples - first));
    share.batches.push_back(dataset_->load(indices, position_.epoch, threads_));
  }
  position_ = batching_.after(position_);
  return share;
}

}  // namespace trainer::data
