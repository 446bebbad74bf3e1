#include "engine/job.hpp"

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "engine/fitting.hpp"

namespace trainer::engine {
namespace {

/// Compares the number of classes that data.train names with what the losses on that target can tell apart.
void check_class_count(const data::TargetUsage& target, const data::TargetMetadata& known,
                       const data::TargetRule& rule, const config::Place& model) {
  if (known.is_multi_label) {
    if (target.kind != data::TargetUsage::Kind::binary)
      model.refuse("with multi_label, the loss must be bce_with_logits, focal or dice");
    return;
  }
  const Strings& names = known.classes;
  const int64_t classes = std::ssize(names);
  const std::string which = target.name == data::default_target ? "" : " for " + target.name;
  if (classes > 0 && classes != 2 && target.kind == data::TargetUsage::Kind::binary) {
    model.refuse(fmt::format("bce_with_logits tells two classes apart, but{} data.train has {}{}", which,
                             join_some(names), classes > 2 ? "; use cross_entropy" : " alone"));
  }
  if (classes == 0 || rule.classes == 0 || classes == rule.classes) return;
  const std::string mismatch = fmt::format("the model has {} outputs{}, but data.train has {}: {}",
                                           rule.classes, which, count_of(classes, "class"), join_some(names));
  if (classes > rule.classes) model.refuse(mismatch);
  log::warning("{}", mismatch);
}

/// A normalised input is no target for bce_with_logits: the loss would fall without end.
void warn_of_inputs_beyond_bce(const Job& job) {
  const data::Dataset& train = job.datasets.at("train");
  for (const nn::Loss& loss : job.settings().losses) {
    const auto input = loss.input_target(job.settings().data.target_names(), names_of(train.spec().inputs));
    if (!input || loss.task() != nn::Task::binary_classification) continue;
    const data::Batch first = train.load(std::array{uint32_t{0}}, std::nullopt);
    const std::span<const float> values = first.inputs[*input].as<float>();
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    if (*low >= 0 && *high <= 1) continue;
    log::warning(
        "{}: bce_with_logits needs targets from 0 to 1, but {} runs from {} to {}; use mse, or leave the "
        "input unnormalised",
        loss.place().to_string(), train.locate(0), *low, *high);
  }
}

void check_for_training(const Job& job) {
  const Settings& settings = job.settings();
  const data::Dataset& train = job.datasets.at("train");
  for (const data::TargetRule& rule : job.train_step->model_info().rules.targets) {
    const data::TargetUsage& target = train.usage().targets[rule.target];
    check_class_count(target, job.metadata.target(target.name), rule, settings.model.place());
  }
  if (const auto obstacle = settings.train.mixing.obstacle(train.spec().inputs))
    settings.train.place.refuse(*obstacle);
  if (const auto& sampler = settings.data.balanced_sampler(); sampler && samples_by_class(train).empty())
    sampler->refuse("balanced needs a target that is one class for each sample");
  train.check_one_shape();
  warn_of_inputs_beyond_bce(job);
}

const data::Rules& rules_of(const Job& job, const std::string& split) {
  return job.evaluators.contains(split) ? job.evaluators.at(split).inference.rules()
                                        : job.train_step->model_info().rules;
}

/// Drawing programs save the foreground as 255, which the loss ignores. A model then learns that all is
/// background.
void report_empty_masks(const Job& job, const std::string& split, int32_t ignored, bool has_ignored) {
  const data::Splits& splits = job.settings().data;
  if (splits.source_of(split).mask_values.contains(ignored)) return;
  // A small holdout may lack the other classes by chance.
  if (!has_ignored || splits.owner_of(split) != split)
    return log::warning("the masks of data.{} hold no class but 0", split);
  refuse_since_v2(
      job.metadata.version,
      fmt::format(
          "the masks of data.{0} hold only 0 and {1}, and {1} is ignored, which leaves one class; set "
          "data.{0}.mask_values to {{{1}: 1}} if {1} is the foreground, or to {{{1}: {1}}} to ignore it",
          split, ignored));
}

/// Collective: the ranks share the work of checking every sample.
void check_samples(const Job& job, const std::string& split, comm::Communicator& world) {
  std::array<int64_t, 2> ranks_that_found{};
  world.together([&] {
    const data::Part part{world.rank(), world.size(), job.model.backend.loader_threads(true)};
    const data::TargetSummary found = job.datasets.at(split).check(part);
    ranks_that_found = {found.has_foreground ? 1 : 0, found.has_ignored ? 1 : 0};
  });
  world.sum(std::span<int64_t>(ranks_that_found));
  const std::vector<data::TargetRule>& rules = rules_of(job, split).targets;
  if (ranks_that_found[0] > 0 || !job.settings().data.has_masks() || rules.empty()) return;
  if (const auto ignored = rules[0].ignore_index)
    world.together([&] { report_empty_masks(job, split, *ignored, ranks_that_found[1] > 0); });
}

std::optional<int> ranks_of(const std::optional<Job::Training>& training) {
  return training ? std::optional(training->ranks) : std::nullopt;
}

}  // namespace

Job::Job(const Settings& settings, const Strings& splits, std::optional<Training> training,
         data::DatasetMetadata stored_metadata, comm::Communicator& world, runtime::Backend& backend)
    : Steps(settings, ranks_of(training), backend, world),
      metadata(std::move(stored_metadata)),
      datasets(open_datasets(settings, splits, metadata, world, backend.loader_threads(true))) {
  const bool is_elsewhere = training && training->is_elsewhere;
  // Evaluation alone holds the whole model, so a limit that was meant for a shard does not apply to it.
  const MemoryLimits limits(training ? settings.train.max_memory : std::nullopt, backend, world,
                            is_elsewhere);
  const Fitting fitting(model, ranks_of(training), datasets, limits);
  if (training && settings.train.chooses_batch_size) {
    int64_t own_choice = 0;
    world.together([&] { own_choice = fitting.choose_batch_size(); });
    settings_.set_batch_size(-world.largest(-own_choice));
  }
  size_t arena_bytes = 0;
  const auto check_memory = [&](bool warns) {
    memory = plan_memory(*this, arena_bytes, backend.workspace_bytes());
    const std::optional<std::string> obstacle = limits.obstacle(memory);
    if (!obstacle) return;
    if (!is_elsewhere || settings.train.max_memory) refuse("the run {}; {}", *obstacle, fitting.advise());
    if (warns) log::warning("on this host the run {}; to plan for another, set train.max_memory", *obstacle);
  };
  world.together([&] {
    trace(datasets);
    for (auto& [split, dataset] : datasets) dataset.enforce(rules_of(*this, split));
    arena_bytes = largest_arena(plans());
    // Memory is checked before lowering too, which could take long for sizes that can never fit.
    check_memory(false);
    if (train_step) check_for_training(*this);
  });
  for (const std::string& split : splits) check_samples(*this, split, world);
  world.together([&] {
    prepare();
    check_memory(true);
  });
  if (!train_step || model.sharding.is_on() || !world.is_first()) return;
  saves_in_background = limits.has_room_for(checkpoint_bytes(*this), memory);
  if (saves_in_background) memory.host.add("checkpoint copy", checkpoint_bytes(*this));
}

}  // namespace trainer::engine
