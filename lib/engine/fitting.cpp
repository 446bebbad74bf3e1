#include "engine/fitting.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace trainer::engine {
namespace {

constexpr const char* recomputing = "train.gradient_checkpointing=true";
constexpr const char* sharding_parameters = "distributed.shard=parameters";

/// In ascending order.
std::vector<int64_t> divisors_of(int64_t number) {
  std::set<int64_t> divisors;
  for (int64_t low = 1; low * low <= number; ++low) {
    if (number % low == 0) divisors.insert({low, number / low});
  }
  return {divisors.begin(), divisors.end()};
}

/// Those that give each rank equally many micro-batches or, failing that, at least one.
std::vector<int64_t> busy_batch_sizes(int64_t global, int ranks) {
  if (global % ranks == 0) return divisors_of(global / ranks);
  std::vector<int64_t> sizes = divisors_of(global);
  std::erase_if(sizes, [&](int64_t size) { return size > 1 && global / size < ranks; });
  return sizes;
}

Settings with_batches_up_to(Settings settings, int64_t rows) {
  const std::vector<int64_t> sizes = divisors_of(settings.train.global_batch_size());
  settings.set_batch_size(std::ranges::upper_bound(sizes, std::min(rows, settings.train.batch_size))[-1]);
  settings.eval.batch_size = std::min(settings.eval.batch_size, rows);
  return settings;
}

}  // namespace

std::optional<MemoryPlan> Fitting::plan(Settings settings, std::optional<int> ranks) const {
  const log::Silence silence;
  try {
    Steps steps(std::move(settings), ranks, model_.backend, model_.world);
    steps.trace(datasets_);
    const std::vector<runtime::Plan> plans = steps.plans();
    // The workspace is known only from lowering, which could take long for sizes that can never fit.
    const MemoryPlan least = plan_memory(steps, largest_arena(plans), 0);
    if (limits_.obstacle(least)) return least;
    return plan_memory(steps, largest_arena(plans), model_.backend.workspace_for(plans, steps.model.storage));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool Fitting::fits(Settings settings, std::optional<int> ranks) const {
  const std::optional<MemoryPlan> planned = plan(std::move(settings), ranks);
  return planned && !limits_.obstacle(*planned);
}

int64_t Fitting::choose_batch_size() const {
  const std::vector<int64_t> sizes =
      busy_batch_sizes(model_.settings.train.global_batch_size(), ranks_.value());
  const auto size_fits = [this](int64_t size) {
    Settings settings = model_.settings;
    settings.set_batch_size(size);
    return fits(std::move(settings));
  };
  if (sizes.size() == 1 || size_fits(sizes.back())) return sizes.back();
  return std::partition_point(sizes.begin() + 1, sizes.end() - 1, size_fits)[-1];
}

std::optional<std::string> Fitting::smaller_batches(const Settings& settings) const {
  if (!fits(with_batches_up_to(settings, 1))) return std::nullopt;
  int64_t rows = 1;
  for (int64_t too_many = std::max(settings.train.batch_size, settings.eval.batch_size);
       too_many - rows > 1;) {
    const int64_t middle = (rows + too_many) / 2;
    (fits(with_batches_up_to(settings, middle)) ? rows : too_many) = middle;
  }
  if (!ranks_ || rows >= settings.train.batch_size) return fmt::format("eval.batch_size={} would fit", rows);
  const Settings fitting = with_batches_up_to(settings, rows);
  const bool changes_eval = settings.eval.has_own_batch_size && settings.eval.batch_size > rows;
  return fmt::format(
      "train.batch_size={}{} would fit, and train.global_batch_size={} keeps the size of an update",
      fitting.train.batch_size, changes_eval ? fmt::format(" with eval.batch_size={}", rows) : "",
      settings.train.global_batch_size());
}

Strings Fitting::single_savings() const {
  Strings overrides;
  if (!ranks_) return overrides;
  Settings changed = model_.settings;
  if (!std::exchange(changed.train.gradient_checkpointing, true) && fits(changed))
    overrides.emplace_back(recomputing);
  changed = model_.settings;
  for (const graph::Shard shard : {graph::Shard::optimizer, graph::Shard::parameters}) {
    changed.device.shard = shard;
    if (*ranks_ == 1 || shard <= model_.settings.device.shard || !fits(changed)) continue;
    overrides.emplace_back(shard == graph::Shard::optimizer ? "distributed.shard=optimizer"
                                                            : sharding_parameters);
    break;
  }
  return overrides;
}

/// Tries every saving at once, and then more ranks. Returns an empty text if even that is not enough.
std::string Fitting::all_savings() const {
  if (!ranks_) return "";
  Settings lean = model_.settings;
  Strings overrides;
  if (!std::exchange(lean.train.gradient_checkpointing, true)) overrides.emplace_back(recomputing);
  const bool is_newly_sharded =
      std::exchange(lean.device.shard, graph::Shard::parameters) != graph::Shard::parameters;
  if (is_newly_sharded && *ranks_ > 1) overrides.emplace_back(sharding_parameters);
  if (!overrides.empty()) {
    if (fits(lean)) return join(overrides, " with ") + " would";
    if (const auto batches = smaller_batches(lean))
      return fmt::format("with {}, {}", join(overrides, " and "), *batches);
  }
  if (is_newly_sharded && *ranks_ == 1) overrides.emplace_back(sharding_parameters);
  if (lean.train.batch_size > 1) overrides.emplace_back("train.batch_size=1");
  if (lean.eval.has_own_batch_size && lean.eval.batch_size > 1) overrides.emplace_back("eval.batch_size=1");
  lean = with_batches_up_to(lean, 1);
  constexpr int most_ranks = 1024;
  for (int ranks = 2 * *ranks_; ranks <= most_ranks; ranks *= 2) {
    if (fits(lean, ranks))
      return fmt::format("{} ranks with this much memory each would{}{}", ranks,
                         overrides.empty() ? "" : ", with ", join(overrides, " "));
  }
  return "";
}

std::string Fitting::advise() const {
  const std::optional<std::string> batches = smaller_batches(model_.settings);
  const std::string savings = join(single_savings(), " or ");
  if (batches) return savings.empty() ? *batches : fmt::format("{}; {} would fit too", *batches, savings);
  if (!savings.empty()) return savings + " would fit";
  const std::optional<MemoryPlan> smallest = plan(with_batches_up_to(model_.settings, 1), ranks_);
  if (smallest && limits_.obstacle(*smallest) && limits_.holds_all_but_update(*smallest))
    return "each rank holds its share of two updates, so lower train.global_batch_size";
  const std::string more = all_savings();
  return "no batch_size would fit" + (more.empty() ? "" : ", but " + more);
}

}  // namespace trainer::engine
