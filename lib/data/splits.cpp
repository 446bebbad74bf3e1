#include "data/splits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/log.hpp"

namespace trainer::data {
namespace {

constexpr auto source_types =
    std::to_array<config::Option<SourceSettings (*)(const config::Section&, const std::string&)>>({
        {"idx", parse_idx},
        {"cifar", parse_cifar},
        {"npy", parse_npy},
        {"csv", parse_csv},
        {"image_folder", parse_image_folder},
        {"image_list", parse_image_list},
        {"segmentation", parse_segmentation},
        {"synthetic", parse_synthetic},
    });

/// Moves `count` of `rows` out, evenly across classes. The run's seed has no part in it, so runs that differ
/// in seed are scored on the same samples.
Indices hold_out(const Source& source, Indices& rows, size_t count, bool stratify) {
  Indices order = rows;
  kernels::RandomStream({.use = kernels::RandomUse::holdout}).shuffle(order);
  if (stratify && source.read_target(rows[0]).values.size() == 1) {
    std::vector<float> labels(source.size());
    for (const uint32_t row : rows) labels[row] = source.read_target(row).values[0];
    std::replace_if(
        labels.begin(), labels.end(), [](float label) { return std::isnan(label); }, 0.0F);
    std::stable_sort(order.begin(), order.end(),
                     [&](uint32_t a, uint32_t b) { return labels[a] < labels[b]; });
  }
  Indices held;
  for (size_t i = 0; i < count; ++i) held.push_back(order[(i * order.size() + order.size() / 2) / count]);
  std::sort(held.begin(), held.end());
  std::erase_if(rows, [&](uint32_t row) { return std::binary_search(held.begin(), held.end(), row); });
  return held;
}

/// Holdouts are drawn by position, so one sample more or less draws them anew.
void compare_holdouts(const std::map<std::string, Selection>& from_train, Legend& legend) {
  if (from_train.size() == 1) return;
  std::string rows;
  for (const auto& [name, selection] : from_train)
    rows.append(reinterpret_cast<const char*>(selection.rows.data()),
                selection.rows.size() * sizeof(uint32_t));
  const std::string digest = fmt::format("{:016x}", stable_hash(rows));
  if (legend.holdout.empty()) legend.holdout = digest;
  if (legend.holdout == digest) return;
  log::warning(
      "data.train or its holdout has changed since the run began, so held-out samples may have been trained "
      "on, and score too well; skip_unreadable leaves out damaged files without that");
}

/// Each feature's mean and standard deviation, as scikit-learn's StandardScaler has them.
void measure_features(const Selection& train, Legend& legend) {
  const size_t width = legend.features.size();
  const auto mean_of = [&](const auto& term) {
    std::vector<double> means(width);
    for (const uint32_t row : train.rows) {
      Input input = train.source->read_input(row);
      for (size_t i = 0; i < width; ++i) means[i] += term(input.grid().values[i], i);
    }
    for (double& mean : means) mean /= static_cast<double>(train.rows.size());
    return means;
  };
  legend.means = mean_of([](double value, size_t /*column*/) { return value; });
  legend.deviations = mean_of([&](double value, size_t i) { return std::pow(value - legend.means[i], 2); });
  for (double& deviation : legend.deviations)
    deviation = std::isnormal(static_cast<float>(std::sqrt(deviation))) ? std::sqrt(deviation) : 1;
}

}  // namespace

Splits::Splits(const config::Section& keys)
    : shuffle_(keys.get("shuffle", "true").boolean()), drop_last_(keys.get("drop_last", "false").boolean()) {
  splits_["train"] = parse_split(keys.require("train").section(), "train");
  for (const char* name : {"val", "test"}) {
    if (const auto value = keys.find(name)) splits_[name] = parse_split(value->section(), name);
  }
  for (const auto& [name, split] : splits_) {
    if (split.source.standardizes.value_or(standardizes()) != standardizes())
      split.place.refuse("standardize differs from that of data.train, which holds for every split");
  }
}

Splits::Split Splits::parse_split(const config::Section& keys, const std::string& name) {
  Split split{keys.place()};
  if (name != "train" && !keys.has("type")) {
    split.holdout = keys.require("holdout", {"type"}).number(config::proper_fraction);
  } else {
    split.source = keys.require("type").choice(source_types).value(keys, name);
    if (const auto range = keys.find("range")) {
      const int64_t first = range->items(2)[0].integer(0);
      split.range = {first, range->items(2)[1].integer(first + 1)};
    }
  }
  if (const auto transforms = keys.find("transforms")) {
    for (const config::Value& item : transforms->items())
      split.transforms.push_back(parse_transform(item.section()));
  }
  return split;
}

Strings Splits::names() const {
  Strings present{"train", "val", "test"};
  std::erase_if(present, [this](const std::string& name) { return !has(name); });
  return present;
}

std::string Splits::exemplar() const { return has("val") ? "val" : has("test") ? "test" : "train"; }

std::vector<Transform> Splits::transforms_of(const std::string& name, const Legend& legend) const {
  std::vector<Transform> transforms = splits_.at(name).transforms;
  if (standardizes() && !legend.means.empty())
    transforms.insert(transforms.begin(),
                      normalize(splits_.at("train").place, legend.means, legend.deviations));
  return transforms;
}

std::string Splits::skip_key(const std::string& name) const {
  return splits_.at(owner_of(name)).source.list ? fmt::format("data.{}.skip_unreadable", owner_of(name)) : "";
}

Listing Splits::list(const std::string& name) const {
  const Split& split = splits_.at(name);
  try {
    return split.source.list ? split.source.list() : Listing();
  } catch (const InputError& error) {
    split.place.refuse(error.what());
  }
}

Selection Splits::select(const Split& split, Opening opening) {
  Selection selection{split.place};
  try {
    selection.source = split.source.open(std::move(opening));
  } catch (const InputError& error) {
    split.place.refuse(error.what());
  }
  const int64_t size = selection.source->size();
  const auto [first, end] = split.range.value_or(std::pair<int64_t, int64_t>(0, size));
  if (end > size)
    split.place.refuse(fmt::format("range ends at {}, but there are {}", end, count_of(size, "sample")));
  if (end > config::Value::default_max)
    split.place.refuse(fmt::format("is over the limit of {} samples", config::Value::default_max));
  selection.rows.resize(end - first);
  std::iota(selection.rows.begin(), selection.rows.end(), static_cast<uint32_t>(first));
  return selection;
}

std::map<std::string, Selection> Splits::divide(Selection train, bool stratify) const {
  std::map<std::string, Selection> selections;
  const size_t total = train.rows.size();
  for (const std::string& name : names()) {
    const Split& split = splits_.at(name);
    if (split.source.open) continue;
    const auto count = static_cast<size_t>(std::llround(split.holdout * static_cast<double>(total)));
    if (count == 0 || count >= train.rows.size()) {
      split.place.refuse(fmt::format("a holdout of {} of {} samples leaves {} empty", split.holdout, total,
                                     count == 0 ? name : "train"));
    }
    selections[name] = {split.place, train.source, hold_out(*train.source, train.rows, count, stratify)};
  }
  selections["train"] = std::move(train);
  return selections;
}

std::map<std::string, Selection> Splits::open(const Strings& names, std::map<std::string, Listing> listings,
                                              Targets targets, Legend& legend) const {
  const auto open_own = [&](const std::string& name) {
    return select(splits_.at(name),
                  {legend, name == "train", targets == Targets::values, std::move(listings[name])});
  };
  std::map<std::string, Selection> from_train;
  std::map<std::string, Selection> selections;
  for (const std::string& name : names) {
    const bool needs_train = owner_of(name) == "train";
    if (needs_train && from_train.empty()) {
      from_train = divide(open_own("train"), targets != Targets::values && !has_masks());
      compare_holdouts(from_train, legend);
      if (legend.means.size() < legend.features.size()) measure_features(from_train.at("train"), legend);
    }
    selections[name] = needs_train ? std::move(from_train.at(name)) : open_own(name);
    selections[name].transforms = transforms_of(name, legend);
    selections[name].skip_key = skip_key(name);
  }
  return selections;
}

}  // namespace trainer::data
