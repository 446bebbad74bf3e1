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

std::vector<Indices> samples_by_class(const Dataset& dataset) {
  const Selection& selection = dataset.selection();
  const std::vector<float> labels = selection.classes_by_row();
  std::map<float, Indices> by_label;
  for (uint32_t i = 0; !labels.empty() && i < selection.rows.size(); ++i)
    by_label[labels[selection.rows[i]]].push_back(i);
  std::vector<Indices> classes;
  for (auto& [label, samples] : by_label) {
    // A negative label is an ignore_index.
    if (label >= 0) classes.push_back(std::move(samples));
  }
  return classes;
}

Indices balanced_order(const std::vector<Indices>& classes, int64_t size, uint64_t seed, int64_t epoch) {
  kernels::RandomStream random({seed, kernels::RandomUse::sample_order, 0, static_cast<uint32_t>(epoch)});
  Indices order(size);
  for (uint32_t& index : order) {
    const Indices& samples = classes[random.below(std::ssize(classes))];
    index = samples[random.below(std::ssize(samples))];
  }
  return order;
}

LocalBatch DataLoader::operator()() {
  const auto& [batching, seed, shuffles, mixing, balances] = sampling_;
  if (order_.empty() || position_.sample == 0)
    order_ = balances ? balanced_order(classes_, dataset_->size(), seed, position_.epoch)
                      : epoch_order(dataset_->size(), shuffles ? std::optional(seed) : std::nullopt,
                                    position_.epoch);
  const int64_t samples = batching.update_size(position_.sample);
  LocalBatch local_batch{position_, samples, ceil_div(samples, batching.batch_size)};
  for (int64_t index = rank_.index; index < local_batch.micro_batches; index += rank_.count) {
    const int64_t first = position_.sample + index * batching.batch_size;
    const int64_t count = std::min(batching.batch_size, position_.sample + samples - first);
    Batch& batch = local_batch.batches.emplace_back(
        dataset_->load(std::span(order_).subspan(first, count), position_.epoch, rank_.threads,
                       balances ? std::optional(first) : std::nullopt));
    if (!mixing.is_on()) continue;
    mixing.apply(
        batch, kernels::RandomStream({seed, kernels::RandomUse::mixing, 0,
                                      static_cast<uint32_t>(position_.epoch), static_cast<uint32_t>(first)}));
  }
  position_ = batching.after(position_);
  return local_batch;
}

}  // namespace trainer::data
