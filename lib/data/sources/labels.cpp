#include "data/sources/labels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"

namespace trainer::data {
namespace {

void warn_of_case_duplicates(const Strings& classes) {
  std::map<std::string, std::string> seen;
  Strings twins;
  for (const std::string& name : classes) {
    const auto [entry, is_new] = seen.emplace(folded(name), name);
    if (!is_new) twins.push_back(fmt::format("{} and {}", entry->second, name));
  }
  if (!twins.empty())
    log::warning("these differ only in letter case, but are separate classes: {}", join_some(twins));
}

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
Strings learn_classes(const Codes& codes, const Labels& labels, const Strings& of_model) {
  const auto is_number = [&](const auto& code) {
    return parse_number(code.first, labels.decimal).has_value();
  };
  if (!labels.are_names && std::all_of(codes.begin(), codes.end(), is_number)) return {};
  std::set<std::string> names;
  for (const auto& [text, code] : codes) names.insert(composed(text));
  Strings classes(names.begin(), names.end());
  const NameIndex known(of_model);
  std::set<std::optional<size_t>> places;
  for (const std::string& name : classes) places.insert(known.find(name));
  if (places.size() == classes.size() && !places.contains(std::nullopt)) return of_model;
  warn_of_case_duplicates(classes);
  return classes;
}

}  // namespace

std::vector<float> encode_labels(const Labels& labels, const TargetUsage& target, const Opening& opening) {
  Codes codes = collect(labels);
  Strings& classes = opening.metadata.targets[target.name].classes;
  if (opening.is_train && classes.empty() && target.is_categorical())
    classes = learn_classes(codes, labels, opening.model_classes);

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
