#include "data/splits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace trainer::data {
namespace {

template <SourceSettings (*parse)(const config::Section&, const std::string&)>
SourceSettings without_hints(const config::Section& keys, const SourceContext& context) {
  return parse(keys, context.split);
}

constexpr auto source_types =
    std::to_array<config::Option<SourceSettings (*)(const config::Section&, const SourceContext&)>>({
        {"idx", without_hints<parse_idx>},
        {"cifar", without_hints<parse_cifar>},
        {"npy", without_hints<parse_npy>},
        {"csv", without_hints<parse_csv>},
        {"image_folder", without_hints<parse_image_folder>},
        {"image_list", without_hints<parse_image_list>},
        {"segmentation", without_hints<parse_segmentation>},
        {"text", parse_text},
        {"tokens", parse_tokens},
        {"synthetic", without_hints<parse_synthetic>},
    });

/// Packing comes after the holdouts, which are counted in samples.
void pack_if_asked(Selection& selection) {
  const auto* text = dynamic_cast<const TextSource*>(selection.source.get());
  if (SourcePointer packed = text != nullptr ? text->packed(selection.rows) : nullptr)
    selection.source = std::move(packed);
}

/// Warns if the holdouts differ from the run's first. They are drawn by position, so adding or removing one
/// sample changes them.
void compare_holdouts(const std::map<std::string, Selection>& from_train, DatasetMetadata& metadata) {
  if (from_train.size() == 1) return;
  std::string rows;
  for (const auto& [name, selection] : from_train)
    rows.append(reinterpret_cast<const char*>(selection.rows.data()),
                selection.rows.size() * sizeof(uint32_t));
  const std::string digest = fmt::format("{:016x}", stable_hash(rows));
  if (metadata.holdout.empty()) metadata.holdout = digest;
  if (metadata.holdout == digest) return;
  log::warning(
      "data.train or its holdout has changed since the run began, so held-out samples may have been trained "
      "on, and score too well; skip_unreadable leaves out damaged files without that");
}

/// Gives an error the place of the split that it is about.
template <class Work>
auto at_place(const config::Place& place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    place.refuse(error.what());
  }
}

/// Writes [0.5, 0.5, 0.5] as 0.5, so that the two compare equal.
void append_per_channel(const std::vector<double>& given, std::vector<double>& numbers) {
  const bool is_uniform = std::adjacent_find(given.begin(), given.end(), std::not_equal_to()) == given.end();
  numbers.insert(numbers.end(), given.begin(), is_uniform ? given.begin() + 1 : given.end());
}

}  // namespace

Splits::Splits(const config::Section& keys, const ModelHints& hints)
    : model_classes_(hints.classes),
      shuffle_(keys.get("shuffle").boolean()),
      drop_last_(keys.get("drop_last").boolean()) {
  if (const auto sampler = keys.find("sampler"); sampler && sampler->word() == "balanced") {
    if (!shuffle_) sampler->refuse("it draws samples at random, so shuffle cannot be false");
    balanced_sampler_ = sampler->place();
  }
  splits_.emplace("train", parse_split(keys.require("train").section(), "train", hints));
  for (const char* name : {"val", "test"}) {
    if (const auto value = keys.find(name)) splits_[name] = parse_split(value->section(), name, hints);
  }
  for (const auto& [name, split] : splits_) {
    if (split.source.standardizes.value_or(standardizes()) != standardizes())
      split.place.refuse("standardize differs from that of data.train, which holds for every split");
  }
}

Splits::Split Splits::parse_split(const config::Section& keys, const std::string& name,
                                  const ModelHints& hints) const {
  Split split{keys.place()};
  const Split train = has("train") ? splits_.at("train") : Split();
  if (name != "train" && !keys.has("type")) {
    split.holdout.emplace(keys);
    split.has_photographs = train.has_photographs;
  } else {
    const auto& [type, parse] = keys.require("type").choice(source_types);
    split.source = parse(keys, {name, hints, train.source.max_length, train.source.text_fields});
    split.has_photographs = type == "image_folder" || type == "image_list" || type == "cifar";
    if (type == "csv" || type == "image_list" || type == "text") {
      if (const auto as_names = keys.find("labels_as_names")) split.labels_as_names = as_names->boolean();
    }
    if (const auto range = keys.find("range")) {
      const int64_t first = range->items(2)[0].integer(0);
      split.range = {first, range->items(2)[1].integer(first + 1)};
    }
  }
  if (split.has_photographs && hints.image_transforms && !keys.has("transforms"))
    keys.get_or("transforms", at_place(split.place, hints.image_transforms));
  if (const auto transforms = keys.find("transforms")) {
    parse_transforms(*transforms, split);
    if ((split.source.open ? split : train).source.max_length && !split.transforms.empty())
      transforms->refuse("text has no transforms");
  }
  return split;
}

void Splits::parse_transforms(const config::Value& value, Split& split) const {
  if (value.node().is_scalar()) {
    value.word();
    if (!has("train")) value.refuse("from_train is for val and test");
    split.follows_train = true;
    split.transforms = transforms_of("train");
    for (TransformStep& step : split.transforms) {
      step.apply = [apply = step.apply](SampleView sample, kernels::RandomStream* /*random*/) {
        apply(sample, nullptr);
      };
    }
    return;
  }
  for (const config::Value& item : value.items()) {
    const config::Section keys = item.section();
    split.transforms.push_back(parse_transform(keys));
    split.transform_types.insert(keys.require("type").text());
    if (const auto& normalization = split.transforms.back().normalization) {
      append_per_channel(normalization->means, split.normalization);
      append_per_channel(normalization->deviations, split.normalization);
    }
  }
}

void Splits::compare_with_train(const std::string& name) const {
  const Split& train = splits_.at("train");
  const Split& split = splits_.at(name);
  if (split.follows_train || split.normalization == train.normalization) return;
  const char* difference =
      split.normalization.empty()   ? "data.train has a normalize step, and this split has none"
      : train.normalization.empty() ? "this split has a normalize step, and data.train has none"
                                    : "its normalize has another mean or std than that of data.train";
  log::warning(
      "data.{}: {}, so its scores{} will be wrong; `transforms: from_train` gives it train's, without the "
      "randomness",
      name, difference, name == exemplar() ? ", predict and ONNX exports" : "");
}

bool Splits::lacks_resizing(const std::string& name) const {
  const auto resizes = [this](const std::string& split) {
    const std::set<std::string>& types = splits_.at(owner_of_transforms(split)).transform_types;
    // Segmentation is usually trained on resized crops, and scored on whole images.
    return types.contains("resize") || (types.contains("random_resized_crop") && !has_masks());
  };
  return resizes("train") && !resizes(name);
}

Strings Splits::names() const {
  Strings present{"train", "val", "test"};
  std::erase_if(present, [this](const std::string& name) { return !has(name); });
  return present;
}

std::string Splits::exemplar() const { return has("val") ? "val" : has("test") ? "test" : "train"; }

std::string Splits::skip_key(const std::string& name) const {
  return source_of(name).list ? fmt::format("data.{}.skip_unreadable", owner_of(name)) : "";
}

void Splits::refuse_missing_targets(const std::string& name) const {
  const Split& split = splits_.at(name);
  split.place.refuse(
      fmt::format("the key {} is missing; only a loss whose target is an input or a layer needs none",
                  split.source.targets_key));
}

void Splits::check_names(const std::string& name, const Usage& usage) const {
  const Split& split = splits_.at(name);
  const SourceSettings& source = split.source;
  if (!std::is_permutation(source.inputs.begin(), source.inputs.end(), input_names().begin(),
                           input_names().end())) {
    split.place.refuse(fmt::format("its inputs are {}, but those of data.train are {}", join(source.inputs),
                                   join(input_names())));
  }
  for (const TargetUsage& target : usage.targets) {
    if (source.targets.empty()) refuse_missing_targets(name);
    if (contains(source.targets, target.name)) continue;
    split.place.refuse(fmt::format("a loss reads the target {} of data.train, but this split has only {}",
                                   target.name, join(source.targets)));
  }
}

Listing Splits::list(const std::string& name, const Usage& usage, DataVersion version) const {
  const Split& split = splits_.at(name);
  if (!split.source.list) return {};
  check_names(name, usage);
  return at_place(split.place, [&] { return split.source.list(usage, version); });
}

Selection Splits::select(const Split& split, Opening opening) {
  Selection selection{.place = split.place, .usage = opening.usage};
  selection.source = at_place(split.place, [&] { return split.source.open(std::move(opening)); });
  const int64_t size = selection.source->size();
  const auto [first, end] = split.range.value_or(std::pair<int64_t, int64_t>(0, size));
  if (end > size)
    split.place.refuse(fmt::format("range ends at {}, but there are {}", end, count_of(size, "sample")));
  if (end > config::Value::default_max)
    split.place.refuse(fmt::format("is over the limit of {} samples", config::Value::default_max));
  selection.rows.resize(end - first);
  std::iota(selection.rows.begin(), selection.rows.end(), static_cast<uint32_t>(first));
  std::erase_if(selection.rows, [&](uint32_t row) { return !selection.source->is_labelled(row); });
  if (selection.rows.empty()) split.place.refuse("no sample in its range has a target");
  return selection;
}

Strings Splits::group_columns() const {
  Strings columns;
  for (const auto& [name, split] : splits_) {
    if (!split.holdout || !split.holdout->group_column()) continue;
    if (source_of("train").table.empty())
      split.place.refuse("group names a column, so data.train must be a CSV file");
    const std::string& column = *split.holdout->group_column();
    if (!columns.empty() && columns[0] != column) split.place.refuse("val and test must have the same group");
    columns = {column};
  }
  return columns;
}

std::map<std::string, Selection> Splits::divide(Selection train, DataVersion version) const {
  Strings order = names();
  std::erase_if(order, [this](const std::string& name) { return !splits_.at(name).holdout; });
  // With folds the test split goes first, so that it is the same for every fold of val.
  if (std::ranges::any_of(order,
                          [this](const std::string& name) { return splits_.at(name).holdout->is_fold(); }))
    std::ranges::reverse(order);
  Holdout::Structure structure;
  if (!order.empty() && !has_masks()) structure.classes = train.classes_by_row();
  for (const std::string& column : group_columns()) {
    structure.groups =
        at_place(train.place, [&] { return read_groups(source_of("train").table, column, version); });
    if (std::ssize(structure.groups) != train.source->size())
      train.place.refuse("group needs one sample for each row of the file");
  }
  std::map<std::string, Selection> selections;
  const size_t total = train.rows.size();
  for (const std::string& name : order) {
    const Split& split = splits_.at(name);
    selections[name] = {split.place, train.source,
                        split.holdout->take_from(train.rows, total, structure, name)};
  }
  selections["train"] = std::move(train);
  return selections;
}

std::map<std::string, Selection> Splits::open(const Strings& names, std::map<std::string, Listing> listings,
                                              const Usage& usage, DatasetMetadata& metadata) const {
  const auto open_own = [&](const std::string& name) {
    check_names(name, usage);
    const bool is_train = name == "train";
    return select(splits_.at(name),
                  {metadata, is_train, usage, standardizes() && (is_train || !metadata.means.empty()),
                   std::move(listings[name]), model_classes_, "layout:", missing(name), group_columns(),
                   splits_.at(name).labels_as_names});
  };
  const auto load = [&](const Selection& selection, const Indices* measured_rows) {
    at_place(selection.place, [&] { selection.source->load(metadata, measured_rows); });
  };
  std::map<std::string, Selection> from_train;
  std::map<std::string, Selection> selections;
  for (const std::string& name : names) {
    const bool needs_train = owner_of(name) == "train";
    if (needs_train && from_train.empty()) {
      from_train = divide(open_own("train"), metadata.version);
      compare_holdouts(from_train, metadata);
      const Selection& train = from_train.at("train");
      load(train, metadata.means.empty() ? &train.rows : nullptr);
    }
    selections[name] = needs_train ? std::move(from_train.at(name)) : open_own(name);
    if (!needs_train) load(selections[name], nullptr);
    compare_with_train(name);
    pack_if_asked(selections[name]);
    selections[name].usage = usage;
    selections[name].transforms = transforms_of(name);
    selections[name].skip_key = skip_key(name);
  }
  return selections;
}

}  // namespace trainer::data
