#include "data/sources/labels.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/error.hpp"
#include "data/sources/categories.hpp"

namespace trainer::data {
namespace {

/// The number that each distinct label stands for; NaN until it is known.
using Codes = std::unordered_map<std::string_view, float>;

Codes collect(const Labels& labels) {
  Codes codes;
  for (int64_t i = 0; i < labels.count; ++i) {
    const std::string_view text = labels.text(i);
    if (!codes.emplace(text, NAN).second || labels.are_names || !formats::is_missing(text)) continue;
    refuse("{}: {}", labels.locate(i),
           text.empty() ? "the cell is empty" : fmt::format("the label is {}", text));
  }
  return codes;
}

/// None if the labels are numbers.
Strings learn_classes(const Codes& codes, const Labels& labels, const Opening& opening) {
  const Strings& of_model = opening.model_classes;
  const auto is_number = [&](const auto& code) {
    return parse_number(code.first, labels.decimal).has_value();
  };
  if (!labels.are_names && !opening.labels_as_names && std::all_of(codes.begin(), codes.end(), is_number))
    return {};
  std::set<std::string> names;
  for (const auto& [text, code] : codes) names.insert(composed(text));
  Strings classes(names.begin(), names.end());
  const NameIndex known(of_model);
  std::set<std::optional<size_t>> places;
  for (const std::string& name : classes) places.insert(known.find(name));
  if (places.size() == classes.size() && !places.contains(std::nullopt)) return of_model;
  warn_of_case_duplicates(classes, "classes");
  return classes;
}

}  // namespace

std::vector<float> encode_labels(const Labels& labels, const TargetUsage& target, const Opening& opening) {
  Codes codes = collect(labels);
  Strings& classes = opening.metadata.targets[target.name].classes;
  if (opening.is_train && classes.empty() && target.is_categorical())
    classes = learn_classes(codes, labels, opening);

  const NameIndex places(classes);
  const auto encode = [&](int64_t index) {
    const std::string_view text = labels.text(index);
    if (classes.empty()) {
      if (const auto value = parse_number(text, labels.decimal)) return static_cast<float>(*value);
      refuse("{}: \"{}\" is not a number{}", labels.locate(index), text,
             target.is_categorical() && !opening.is_train ? ", as the labels of data.train are" : "");
    }
    if (const auto place = places.find(text)) return static_cast<float>(*place);
    refuse("{}: {} is not one of the classes that the model learns; {}", labels.locate(index), text,
           suggest(text, classes));
  };
  std::vector<float> targets(labels.count);
  for (int64_t i = 0; i < labels.count; ++i) {
    float& code = codes.at(labels.text(i));
    if (std::isnan(code)) code = encode(i);
    targets[i] = code;
  }
  return targets;
}

std::vector<Indices> encode_tags(const Labels& labels, const TargetUsage& target, const Opening& opening) {
  const auto tags_of = [&](int64_t row) {
    Strings tags = split(labels.text(row), '|');
    for (std::string& tag : tags) tag = composed(trim(tag));
    std::erase(tags, "");
    return tags;
  };
  TargetMetadata& known = opening.metadata.targets[target.name];
  if (opening.is_train && known.classes.empty()) {
    std::set<std::string> all;
    for (int64_t row = 0; row < labels.count; ++row)
      std::ranges::move(tags_of(row), std::inserter(all, all.end()));
    if (all.size() < 2)
      refuse("multi_label needs two or more tags, joined by |, but the file has {}", all.size());
    known.classes.assign(all.begin(), all.end());
    known.is_multi_label = true;
    warn_of_case_duplicates(known.classes, "tags");
  }
  if (!known.is_multi_label)
    refuse("multi_label differs from that of data.train, which holds for every split");
  const NameIndex places(known.classes);
  std::vector<Indices> rows(labels.count);
  for (int64_t row = 0; row < labels.count; ++row) {
    for (const std::string& tag : tags_of(row)) {
      const auto place = places.find(tag);
      if (!place)
        refuse("{}: {} is not one of the tags that the model learns; {}", labels.locate(row), tag,
               suggest(tag, known.classes));
      rows[row].push_back(*place);
    }
  }
  return rows;
}

TargetColumns::TargetColumns(const config::Value& value) {
  for (const auto& [name, given] : parse_named(value, default_target)) {
    names.push_back(name);
    for (const config::Value& item : given.items()) columns[name].push_back(item.text());
    if (columns[name].empty()) given.refuse("must not be empty");
  }
}

Strings TargetColumns::in_use(const Usage& usage) const {
  Strings all;
  for (const TargetUsage& target : usage.targets) {
    const Strings& own = columns.at(target.name);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace trainer::data
