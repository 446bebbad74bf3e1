#include "engine/fitting.hpp"

#include <algorithm>
#include <climits>

#include "base/log.hpp"

namespace trainer::engine {
namespace {

using graph::Shard;

/// In ascending order.
std::vector<int64_t> divisors_of(int64_t number) {
  std::set<int64_t> divisors;
  for (int64_t low = 1; low * low <= number; ++low) {
    if (number % low == 0) divisors.insert({low, number / low});
  }
  return {divisors.begin(), divisors.end()};
}

/// Those that give each rank equally many micro-batches. If none does, those that lose under an eighth of the
/// time.
std::vector<int64_t> busy_batch_sizes(std::vector<int64_t> sizes, int64_t global, int ranks) {
  const auto samples_per_rank = [&](int64_t size) { return ceil_div(global / size, ranks) * size; };
  const int64_t least = std::ranges::min(sizes, {}, samples_per_rank);
  const int64_t shortest = samples_per_rank(least);
  const int64_t longest = shortest * ranks == global ? shortest : shortest + shortest / 8;
  std::erase_if(sizes, [&](int64_t size) { return samples_per_rank(size) > longest; });
  return sizes;
}

/// Training keeps the smallest of `sizes` if all are larger.
Settings with_batches_up_to(Settings settings, int64_t rows, const std::vector<int64_t>& sizes) {
  const auto end =
      std::upper_bound(sizes.begin() + 1, sizes.end(), std::min(rows, settings.train.batch_size));
  settings.set_batch_size(end[-1]);
  settings.eval.batch_size = std::min(settings.eval.batch_size, std::max(rows, sizes[0]));
  return settings;
}

/// The settings themselves come first, and recomputation last.
std::vector<Settings> by_cost(const Settings& settings, int ranks) {
  std::vector<Settings> all{settings};
  for (const Shard shard : {Shard::optimizer, Shard::parameters}) {
    if (ranks > 1 && shard > settings.device.shard) all.emplace_back(settings).device.shard = shard;
  }
  for (size_t i = 0, count = all.size(); i < count && !settings.train.gradient_checkpointing; ++i)
    all.emplace_back(Settings(all[i])).train.gradient_checkpointing = true;
  return all;
}

}  // namespace

std::optional<MemoryPlan> Fitting::plan(Settings settings, std::optional<int> ranks) const {
  const log::Silence silence;
  try {
    Steps steps(std::move(settings), ranks, model_.backend, model_.world);
    steps.trace(datasets_);
    const std::vector<runtime::Plan> plans = steps.plans();
    // The workspace is known only from lowering, which could take long for sizes that can never fit.
    MemoryPlan least = plan_memory(steps, largest_arena(plans), 0);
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

std::vector<int64_t> Fitting::possible_batch_sizes() const {
  const UpdateSettings& update = model_.settings.train;
  std::vector<int64_t> sizes = divisors_of(update.global_batch_size());
  if (!ranks_ || sizes.size() == 1 || (update.sync_batch_norm && *ranks_ > 1)) return sizes;
  const log::Silence silence;
  Steps steps(model_.settings, ranks_, model_.backend, model_.world);
  steps.trace(datasets_);
  if (steps.train_step->model_info().needs_two_samples()) sizes.erase(sizes.begin());
  return sizes;
}

int64_t Fitting::choose_batch_size() const {
  const std::vector<int64_t> sizes =
      busy_batch_sizes(possible_batch_sizes(), model_.settings.train.global_batch_size(), ranks_.value());
  const auto size_fits = [this](int64_t size) {
    Settings settings = model_.settings;
    settings.set_batch_size(size);
    return fits(std::move(settings));
  };
  if (sizes.size() == 1 || size_fits(sizes.back())) return sizes.back();
  return std::partition_point(sizes.begin() + 1, sizes.end() - 1, size_fits)[-1];
}

std::optional<Settings> Fitting::with_smaller_batches(const Settings& settings,
                                                      std::optional<int> ranks) const {
  const std::vector<int64_t> sizes = possible_batch_sizes();
  if (!fits(with_batches_up_to(settings, 1, sizes), ranks)) return std::nullopt;
  int64_t rows = 1;
  for (int64_t too_many = std::max(settings.train.batch_size, settings.eval.batch_size);
       too_many - rows > 1;) {
    const int64_t middle = (rows + too_many) / 2;
    (fits(with_batches_up_to(settings, middle, sizes), ranks) ? rows : too_many) = middle;
  }
  return with_batches_up_to(settings, rows, sizes);
}

Strings Fitting::overrides_for(const Settings& changed) const {
  const Settings& given = model_.settings;
  Strings overrides;
  if (changed.device.shard != given.device.shard)
    overrides.push_back(fmt::format("distributed.shard={}",
                                    changed.device.shard == Shard::optimizer ? "optimizer" : "parameters"));
  if (changed.train.gradient_checkpointing != given.train.gradient_checkpointing)
    overrides.emplace_back("train.gradient_checkpointing=true");
  const bool trains_smaller = ranks_ && changed.train.batch_size != given.train.batch_size;
  if (trains_smaller) overrides.push_back(fmt::format("train.batch_size={}", changed.train.batch_size));
  if (changed.eval.batch_size != given.eval.batch_size && (given.eval.has_own_batch_size || !trains_smaller))
    overrides.push_back(fmt::format("eval.batch_size={}", changed.eval.batch_size));
  return overrides;
}

Strings Fitting::single_savings() const {
  Strings savings;
  if (!ranks_) return savings;
  for (const Settings& changed : by_cost(model_.settings, *ranks_)) {
    const Strings overrides = overrides_for(changed);
    const bool shards_more_than_needed =
        !savings.empty() && changed.device.shard != model_.settings.device.shard;
    if (overrides.size() == 1 && !shards_more_than_needed && fits(changed)) savings.push_back(overrides[0]);
  }
  return savings;
}

std::optional<Settings> Fitting::with_enough_savings(int ranks) const {
  const std::vector<Settings> candidates = by_cost(model_.settings, ranks);
  if (!fits(with_batches_up_to(candidates.back(), 1, possible_batch_sizes()), ranks)) return std::nullopt;
  for (const Settings& changed : candidates) {
    if (fits(changed, ranks)) return changed;
  }
  for (const Settings& changed : candidates) {
    if (auto smaller = with_smaller_batches(changed, ranks)) return smaller;
  }
  return std::nullopt;
}

std::string Fitting::advise() const {
  const UpdateSettings& update = model_.settings.train;
  const std::string same_update =
      fmt::format(", and train.global_batch_size={} keeps the size of an update", update.global_batch_size());
  const std::string savings = join(single_savings(), " or ");
  if (const auto smaller = with_smaller_batches(model_.settings, ranks_)) {
    return fmt::format("{} would fit{}{}", join(overrides_for(*smaller), " with "),
                       ranks_ && smaller->train.batch_size != update.batch_size ? same_update : "",
                       savings.empty() ? "" : fmt::format("; {} would fit too", savings));
  }
  if (!savings.empty()) return savings + " would fit";
  const std::optional<MemoryPlan> smallest =
      plan(with_batches_up_to(model_.settings, 1, possible_batch_sizes()), ranks_);
  if (smallest && limits_.holds_all_but_update(*smallest))
    return "each rank holds its share of two updates, so lower train.global_batch_size";
  constexpr int most_ranks = 1024;
  for (int ranks = ranks_.value_or(INT_MAX); ranks <= std::max(most_ranks, ranks_.value_or(0)); ranks *= 2) {
    const std::optional<Settings> enough = with_enough_savings(ranks);
    if (!enough) continue;
    const Strings overrides = overrides_for(*enough);
    const bool could_change_update = ranks != ranks_ || enough->train.batch_size != update.batch_size;
    return fmt::format("no batch_size would fit, but the run would{}{}{}{}",
                       ranks == ranks_ ? "" : fmt::format(" on {} ranks with this much memory each", ranks),
                       overrides.empty() ? "" : ", given ", join(overrides, " "),
                       could_change_update ? same_update : "");
  }
  return "no batch_size would fit";
}

}  // namespace trainer::engine
