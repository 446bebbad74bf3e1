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
  for (const auto& [name, value] : new_scorer(false)->figures()) names.push_back(name);
  return names;
}

std::string Evaluator::default_metric() const {
  return metric_names()[network_.settings.losses[0].task() == model::Task::regression ? 0 : 1];
}

std::unique_ptr<Scorer> Evaluator::new_scorer(bool detailed) const {
  return make_scorer(network_.settings.losses[0], output_.type, detailed);
}

runtime::Plan Evaluator::plan(int64_t batch_size) const {
  const compiler::Options options{.optimize = network_.settings.train.optimize};
  graph::Graph graph;
  const Forward forward = feed_.forward(graph, batch_size, {});
  graph.store(output_.with_rows(batch_size), cast(forward.outputs[0], DType::f32));
  for (size_t i = 0; i < loss_sums_.size(); ++i) graph.store(loss_sums_[i], forward.loss_sums[i]);
  compiler::simplify_forward(graph, options);
  return compiler::compile(std::move(graph), options);
}

Evaluation Evaluator::run(bool detailed) {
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

  const std::unique_ptr<Scorer> scorer = new_scorer(detailed);
  std::vector<double> sums(losses.size());
  std::vector<double> divisors(losses.size());
  for (int64_t done = 0; done < count; ++done) {
    const data::Batch batch = batches.next();
    feed_.write(batch);
    programs_[batch.size].run();
    HostTensor outputs(output_.with_rows(batch.size).type);
    network_.backend.read(output_.with_rows(batch.size), outputs.data);
    scorer->add(std::move(outputs), batch.targets);
    for (size_t i = 0; i < losses.size(); ++i) {
      sums[i] += network_.backend.get<float>(loss_sums_[i]);
      divisors[i] += losses[i].divisor(batch.targets);
    }
  }

  scorer->sum_over(world_);
  world_.sum(std::span(sums));
  world_.sum(std::span(divisors));
  double loss = 0;
  for (size_t i = 0; i < losses.size(); ++i) loss += losses[i].weight() * sums[i] / divisors[i];
  Evaluation evaluation{{.split = split_, .samples = dataset.size(), .figures = scorer->figures()}};
  evaluation.row.figures.emplace(evaluation.row.figures.begin(), "loss", loss);
  if (detailed) scorer->add_details(evaluation);
  return evaluation;
}

}  // namespace trainer::train
