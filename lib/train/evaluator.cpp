#include "train/evaluator.hpp"

#include <numeric>

#include "data/prefetcher.hpp"

namespace trainer::train {

Evaluator::Evaluator(Network& network, std::string split, const data::Dataset& dataset,
                     comm::Communicator& world)
    : network_(network),
      split_(std::move(split)),
      world_(world),
      feed_(network, dataset, network.settings.eval.batch_size),
      programs_(network.backend, [this](int64_t batch_size) { return plan(batch_size); }) {
  graph::Graph graph;
  try {
    const Forward forward = feed_.forward(graph, feed_.largest_batch(), {});
    target_rule_ = feed_.target_rule(forward.outputs);
    output_ = network.storage.add(network.exchange, {forward.outputs[0].shape()});
    for (const graph::Value& sum : forward.loss_sums)
      loss_sums_.push_back(network.storage.add(network.exchange, sum.type()));
  } catch (const InputError& error) {
    refuse("{} (with the {} samples of data.{})", error.what(), to_string(dataset.input_shape()), split_);
  }
}

Strings Evaluator::metric_names() const {
  Strings names{"loss"};
  const Figures figures = new_tally(false).scorer->figures();
  for (const auto& [name, value] : figures) names.push_back(name);
  return names;
}

std::string Evaluator::default_metric() const {
  return metric_names()[network_.settings.losses[0].task() == model::Task::regression ? 0 : 1];
}

Evaluator::Tally Evaluator::new_tally(bool detailed) const {
  const std::vector<double> zeros(loss_sums_.size());
  return {make_scorer(network_.settings.losses[0], output_.type, detailed), zeros, zeros};
}

void Evaluator::add(const data::Batch& batch, Tally& tally) {
  feed_.write(batch);
  programs_[batch.size].run();
  HostTensor outputs(output_.with_rows(batch.size).type);
  network_.backend.read(output_.with_rows(batch.size), outputs.data);
  tally.scorer->add(std::move(outputs), batch.targets);
  for (size_t i = 0; i < loss_sums_.size(); ++i) {
    tally.losses[i] += network_.backend.get<float>(loss_sums_[i]);
    tally.divisors[i] += network_.settings.losses[i].divisor(batch.targets);
  }
}

runtime::Plan Evaluator::plan(int64_t batch_size) const {
  const compiler::Options options{.optimize = network_.settings.train.optimize};
  graph::Graph graph;
  const Forward forward = feed_.forward(graph, batch_size, {});
  graph.store(output_.with_rows(batch_size), cast(forward.outputs[0], DType::f32));
  for (size_t i = 0; i < loss_sums_.size(); ++i) graph.store(loss_sums_[i], forward.loss_sums[i]);
  if (network_.average) network_.average->stand_in(graph);
  compiler::simplify_forward(graph, options);
  return compiler::compile(std::move(graph), options);
}

std::optional<Evaluation> Evaluator::run(bool detailed, const std::function<bool()>& interrupts) {
  const data::Dataset& dataset = feed_.dataset();
  const std::vector<model::Loss>& losses = network_.settings.losses;
  const int64_t batch_size = feed_.largest_batch();
  const int64_t count = ceil_div(ceil_div(dataset.size(), batch_size) - world_.rank(), world_.size());
  // Augmentation is for training: train is scored without it. Other splits get what they ask for, drawn alike
  // each time.
  const auto epoch = split_ == "train" ? std::nullopt : std::optional<int64_t>(0);
  data::Prefetcher<data::Batch> batches(count, [&, first = world_.rank() * batch_size]() mutable {
    data::Indices indices(std::min(batch_size, dataset.size() - first));
    std::iota(indices.begin(), indices.end(), static_cast<uint32_t>(first));
    first += world_.size() * batch_size;
    return dataset.load(indices, epoch, network_.backend.loader_threads());
  });

  Tally tally = new_tally(detailed);
  const int64_t rounds = ceil_div(ceil_div(dataset.size(), batch_size), world_.size());
  for (int64_t round = 0; round < rounds; ++round) {
    if (interrupts()) return std::nullopt;
    if (round < count) add(batches.next(), tally);
    // As in training, reproducible sums take the batches in order, with the total so far on the first rank.
    const bool is_last = round == rounds - 1;
    if (!is_last && !network_.settings.train.reproducible) continue;
    tally.scorer->sum_over(world_);
    for (std::vector<double>* sums : {&tally.losses, &tally.divisors}) world_.sum(std::span(*sums));
    if (!is_last && !world_.is_first()) tally = new_tally(detailed);
  }

  double loss = 0;
  for (size_t i = 0; i < losses.size(); ++i) loss += losses[i].weight() * tally.losses[i] / tally.divisors[i];
  Evaluation evaluation{{.split = split_, .samples = dataset.size(), .figures = tally.scorer->figures()}};
  evaluation.row.figures.emplace(evaluation.row.figures.begin(), "loss", loss);
  if (detailed) tally.scorer->add_details(evaluation);
  return evaluation;
}

}  // namespace trainer::train
