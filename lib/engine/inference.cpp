#include "engine/inference.hpp"

#include <numeric>

namespace trainer::engine {
namespace {

constexpr double seconds_between_lines = 10;

std::vector<Shape> shapes_of_outputs(const Forward& forward) {
  std::vector<Shape> shapes;
  shapes.reserve(forward.losses.size());
  for (const Forward::Loss& loss : forward.losses) shapes.push_back(without_batch(loss.output.shape()));
  return shapes;
}

}  // namespace

Inference::Inference(DeviceModel& model, const data::Dataset& dataset, std::string name,
                     BatchFeeder::Purpose purpose, Readback readback)
    : model_(model),
      name_(std::move(name)),
      feeder_(model, dataset, model.settings.eval.batch_size, purpose),
      layer_(std::move(readback.layer)) {
  graph::Graph graph;
  const Forward forward = trace(graph, feeder_.spec(feeder_.largest_batch()));
  weights_files_ = forward.trace.weights_files;
  rules_ = feeder_.rules(forward);
  first_shapes_ = shapes_of_outputs(forward);
  for (const Forward::Loss& loss : forward.losses) {
    buffers_.emplace_back();
    if (loss.sum) buffers_.back().sum = model.storage.add(model.exchange, loss.sum->type());
    if (loss.target && readback.sample_losses)
      buffers_.back().sample_sums = model.storage.add_buffer("batches");
    if (loss.token_statistics) buffers_.back().token_statistics = model.storage.add(model.exchange, {{2}});
  }
  // The buffers get their size now, so that the memory plan counts them.
  const auto new_buffer = [&](graph::Value value) {
    return model.storage.fit(model.storage.add_buffer("batches"), {value.shape()}).buffer;
  };
  for (const size_t head : readback.heads) {
    if (buffers_[head].token_statistics) continue;
    buffers_[head].output = new_buffer(forward.losses[head].output);
    if (const auto target = forward.losses[head].target; target && !target->is_from_data)
      buffers_[head].target = new_buffer(target->values);
  }
}

Forward Inference::trace(graph::Graph& graph, const data::BatchSpec& spec) const {
  try {
    Forward forward = feeder_.forward(graph, spec, {});
    if (layer_) forward.losses.push_back({layer_->output_within(nn::Scope(forward.trace))});
    return forward;
  } catch (const InputError& error) {
    refuse("{} (with the {} samples of {})", error.what(), describe(spec.inputs), name_);
  }
}

ProgramCache::Planned Inference::plan(const data::BatchSpec& spec) const {
  const compiler::Options options = model_.compiler_options();
  graph::Graph graph;
  Forward forward = trace(graph, spec);
  const auto store = [&](graph::BufferId buffer, graph::Value value) {
    graph.store(model_.storage.fit(buffer, {value.shape()}), cast(value, DType::f32));
  };
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].output) store(*buffers_[i].output, forward.losses[i].output);
    if (buffers_[i].target) store(*buffers_[i].target, forward.losses[i].target->values);
    if (buffers_[i].sample_sums)
      store(*buffers_[i].sample_sums,
            model_.settings.losses[i].sums_by_sample(forward.trace, forward.losses[i].output,
                                                     *forward.losses[i].target));
    if (buffers_[i].sum) graph.store(*buffers_[i].sum, *forward.losses[i].sum);
    if (buffers_[i].token_statistics)
      graph.store(*buffers_[i].token_statistics, *forward.losses[i].token_statistics);
  }
  std::vector<Shape> shapes = shapes_of_outputs(forward);
  if (model_.average) model_.average->substitute_into(graph);
  compiler::simplify_forward(graph, options);
  return {compiler::compile(std::move(graph), options), std::move(shapes)};
}

const ProgramCache::Entry& Inference::program(const data::BatchSpec& spec) {
  return model_.programs.get(InferenceStep{name_, spec}, [&] { return plan(spec); });
}

const ProgramCache::Entry& Inference::load(const data::Batch& batch) {
  const ProgramCache::Entry& entry = program(batch.size() > 0 ? batch.spec : feeder_.spec(0));
  feeder_.write(batch);
  return entry;
}

Inference::Result Inference::read(const data::Batch& batch, const ProgramCache::Entry& entry) const {
  Result result(buffers_.size());
  for (size_t i = 0; i < result.size(); ++i) {
    const TensorType type{with_batch(batch.size(), entry.output_shapes[i])};
    if (buffers_[i].output) result[i].output = model_.backend.download({*buffers_[i].output, 0, type});
    if (buffers_[i].target) result[i].target = model_.backend.download({*buffers_[i].target, 0, type});
    if (!buffers_[i].sum) continue;
    result[i].sum = model_.backend.get<float>(*buffers_[i].sum);
    result[i].divisor = feeder_.divisor(i, batch, entry.output_shapes[i]);
    if (buffers_[i].sample_sums) result[i].of_samples = read_sample_losses(i, batch, entry.output_shapes[i]);
    if (!buffers_[i].token_statistics) continue;
    const auto [likelihood, right] = model_.backend.get<std::array<float, 2>>(*buffers_[i].token_statistics);
    result[i].token_sums = {likelihood, right, feeder_.count_targets(i, batch)};
  }
  return result;
}

std::vector<double> Inference::read_sample_losses(size_t loss, const data::Batch& batch,
                                                  const Shape& output) const {
  const HostTensor sums = model_.backend.download({*buffers_[loss].sample_sums, 0, {{batch.size()}}});
  std::vector<double> losses(batch.size());
  for (int64_t i = 0; i < batch.size(); ++i) {
    const double divisor = feeder_.divisor(loss, batch, output, i, 1);
    if (divisor > 0) losses[i] = model_.settings.losses[loss].weight() * sums.as<float>()[i] / divisor;
  }
  return losses;
}

double Inference::loss_of(const Result& result, int64_t sample) {
  double total = 0;
  for (const LossResult& loss : result) total += loss.of_samples.empty() ? 0 : loss.of_samples[sample];
  return total;
}

Inference::Pass::Pass(Inference& inference, std::string title, std::optional<int64_t> epoch,
                      comm::Communicator& world)
    : inference_(inference),
      world_(world),
      title_(std::move(title)),
      bar_(seconds_between_lines),
      batches_(ceil_div(inference.feeder_.dataset().size(), inference.feeder_.largest_batch())),
      loaded_(ceil_div(batches_ - world.rank(), world.size()),
              [this, epoch, &feeder = inference.feeder_, round = int64_t{0},
               threads = inference.model_.backend.loader_threads(
                   inference.feeder_.dataset().decodes_images())]() mutable {
                const int64_t first = first_of(round++);
                data::Indices indices(std::min(feeder.largest_batch(), feeder.dataset().size() - first));
                std::iota(indices.begin(), indices.end(), static_cast<uint32_t>(first));
                return feeder.dataset().load_runs(indices, epoch, threads);
              }) {}

int64_t Inference::Pass::first_of(int64_t round) const {
  return (round * world_.size() + world_.rank()) * inference_.feeder_.largest_batch();
}

void Inference::Pass::run_round(const Visit& visit) {
  const int64_t first = first_of(round_++);
  inference_.model_.gathers_for_inference() ? run_in_step(first, visit) : run_alone(first, visit);
  is_over() ? bar_.remove() : bar_.update([this] { return status(); });
}

void Inference::Pass::run_alone(int64_t first, const Visit& visit) {
  world_.together([&] {
    if (first >= inference_.feeder_.dataset().size()) return;
    for (data::Batch& batch : loaded_.next()) {
      const ProgramCache::Entry& entry = inference_.load(batch);
      entry.program->run();
      visit(first, batch, inference_.read(batch, entry));
      first += batch.size();
      inference_.feeder_.dataset().recycle(std::move(batch));
    }
  });
}

// A rank with fewer parts than another joins the gathers with empty batches. Whatever can fail on one rank
// alone happens between the programs.
void Inference::Pass::run_in_step(int64_t first, const Visit& visit) {
  std::vector<data::Batch> batches;
  world_.together([&] {
    if (first < inference_.feeder_.dataset().size()) batches = loaded_.next();
  });
  batches.resize(world_.largest(std::ssize(batches)));
  for (data::Batch& batch : batches) {
    const ProgramCache::Entry* entry = nullptr;
    world_.together([&] { entry = &inference_.load(batch); });
    entry->program->run();
    world_.together([&] {
      if (batch.size() == 0) return;
      visit(first, batch, inference_.read(batch, *entry));
      first += batch.size();
      inference_.feeder_.dataset().recycle(std::move(batch));
    });
  }
}

Status Inference::Pass::status() const {
  const int64_t all = inference_.feeder_.dataset().size();
  const int64_t done = first_of(round_);
  return {title_,
          static_cast<double>(done) / static_cast<double>(all),
          {{fmt::format("{}/{}", done, all), 2},
           {format_speed(static_cast<double>(done), bar_.seconds()), 1},
           {bar_.time_left(done, all - done), 3}}};
}

}  // namespace trainer::engine
