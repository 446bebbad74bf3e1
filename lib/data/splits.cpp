#include "data/splits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"

namespace trainer::data {
namespace {

constexpr auto source_types =
    std::to_array<config::Option<OpenSource (*)(const config::Section&, const std::string&)>>({
        {"idx", parse_idx},
        {"cifar", parse_cifar},
        {"npy", parse_npy},
        {"synthetic", parse_synthetic},
    });

/// Moves `count` of `rows` out, evenly across classes. The run's seed has no part in it, so runs that differ
/// in seed are scored on the same samples.
Indices hold_out(const Source& source, Indices& rows, size_t count, bool stratify) {
  Indices order = rows;
  kernels::RandomStream({.use = kernels::RandomUse::holdout}).shuffle(order);
  if (stratify && element_count(source.target_shape()) == 1) {
    std::vector<float> labels(source.size());
    for (const uint32_t row : rows) source.read_target(row, &labels[row]);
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

}  // namespace

Splits::Splits(const config::Section& keys)
    : shuffle_(keys.get("shuffle", "true").boolean()), drop_last_(keys.get("drop_last", "false").boolean()) {
  splits_["train"] = parse_split(keys.require("train").section(), "train");
  for (const char* name : {"val", "test"}) {
    if (const auto value = keys.find(name)) splits_[name] = parse_split(value->section(), name);
  }
}

Splits::Split Splits::parse_split(const config::Section& keys, const std::string& name) {
  Split split{keys.place()};
  if (name != "train" && !keys.has("type")) {
    split.holdout = keys.require("holdout", {"type"}).number(config::proper_fraction);
  } else {
    split.open = keys.require("type").choice(source_types).value(keys, name);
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

Splits::Selection Splits::select(const Split& split) {
  Selection selection;
  try {
    selection.source = split.open();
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

std::map<std::string, Splits::Selection> Splits::divide_train(bool stratify) const {
  std::map<std::string, Selection> selections{{"train", select(splits_.at("train"))}};
  Selection& train = selections.at("train");
  const size_t total = train.rows.size();
  for (const std::string& name : names()) {
    const Split& split = splits_.at(name);
    if (split.open) continue;
    const auto count = static_cast<size_t>(std::llround(split.holdout * static_cast<double>(total)));
    if (count == 0 || count >= train.rows.size()) {
      split.place.refuse(fmt::format("a holdout of {} of {} samples leaves {} empty", split.holdout, total,
                                     count == 0 ? name : "train"));
    }
    selections[name] = {train.source, hold_out(*train.source, train.rows, count, stratify)};
  }
  return selections;
}

std::map<std::string, Dataset> Splits::open(const Strings& names, uint64_t seed,
                                            std::optional<int32_t> ignore_index) const {
  std::map<std::string, Selection> from_train;
  std::map<std::string, Dataset> datasets;
  for (const std::string& name : names) {
    const Split& split = splits_.at(name);
    const bool needs_train = name == "train" || !split.open;
    if (needs_train && from_train.empty()) from_train = divide_train(ignore_index.has_value());
    Selection selection = needs_train ? std::move(from_train.at(name)) : select(split);
    datasets.try_emplace(name, split.place, selection.source, std::move(selection.rows), split.transforms,
                         seed, static_cast<float>(ignore_index.value_or(0)));
  }
  return datasets;
}

}  // namespace trainer::data
