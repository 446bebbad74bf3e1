#include "init/target.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/names.hpp"

namespace trainer::init {
namespace {

Strings column_names(const Profiles& columns) {
  Strings names;
  for (const ColumnProfile& column : columns) names.push_back(column.name);
  return names;
}

std::pair<const ColumnProfile*, std::string> choose_column(const Profiles& columns, const Request& request) {
  if (request.target) return {&column_named(columns, *request.target, request), ""};
  for (const char* name : {"target", "label"}) {
    if (const ColumnProfile* column = find_column(columns, name))
      return {column, "It was chosen for its name; --target chooses another. "};
  }
  return {&columns.back(), "It is the last column; --target chooses another. "};
}

/// Whole numbers are taken for classes if there are few, and each comes up several times.
bool looks_like_classes(const ColumnProfile& column) {
  constexpr int64_t most_classes = 10;
  constexpr int64_t least_per_class = 5;
  const int64_t values = std::ssize(column.counts);
  const bool is_named_so = folded(column.name) == "label" || folded(column.name) == "class";
  return column.texts > column.numbers || (column.is_whole && column.has_few_values() &&
                                           (values == 2 || ((values <= most_classes || is_named_so) &&
                                                            column.filled() >= least_per_class * values)));
}

}  // namespace

const ColumnProfile* find_column(const Profiles& columns, const std::string& name) {
  const auto position = NameIndex(column_names(columns)).find(name);
  return position ? &columns[*position] : nullptr;
}

const ColumnProfile& column_named(const Profiles& columns, const std::string& name, const Request& request) {
  const ColumnProfile* column = find_column(columns, name);
  if (column == nullptr)
    refuse("{} has no column {}; {}", request.data.string(), name, suggest(name, column_names(columns)));
  return *column;
}

Target::Target(const std::map<std::string, int64_t>& classes) : column_("") {
  column_.counts = classes;
  for (const auto& [name, count] : classes) column_.texts += count;
}

Target::Target(const Profiles& columns, const Request& request) : column_("") {
  const auto [chosen, why] = choose_column(columns, request);
  column_ = *chosen;
  why_chosen_ = why;
  is_classes_ = request.task
                    ? request.task == "classification"
                    : looks_like_classes(column_) || (!column_.is_numeric() && column_.counts.size() <= 10);
  const auto refuse_as = [&](std::string_view complaint) {
    refuse("{}: the target would be {}, but {}; --target COLUMN chooses another: {}", request.data.string(),
           column_.name, complaint, join_some(column_names(columns)));
  };
  if (column_.counts.size() < 2) refuse_as(column_.counts.empty() ? "it is empty" : "it has only one value");
  if (is_classes_ && (!column_.has_few_values() || 2 * class_count() > samples()))
    refuse_as("it has too many different values to be classes");
  if (!is_classes_ && !column_.is_numeric())
    refuse_as(fmt::format("its \"{}\" is not a number", column_.first_text));
}

double Target::holdout() const {
  constexpr int64_t plenty = 20'000;
  return samples() < plenty ? 0.2 : 0.1;
}

bool Target::are_positions() const {
  for (int64_t position = 0; position < class_count(); ++position) {
    if (!column_.counts.contains(std::to_string(position))) return false;
  }
  return true;
}

void Target::add_keys(Draft& draft) const {
  Strings classes;
  for (const auto& [name, count] : column_.counts) classes.push_back(name);
  const bool is_guess = column_.is_numeric() && column_.is_whole && !draft.request.task && class_count() > 2;
  if (is_classes_) {
    draft.explain("The target has {} classes: {}. {}{}", class_count(), join_some(classes), why_chosen_,
                  is_guess ? "If they are amounts, use --task regression." : "");
  } else {
    draft.explain("The target is a number, so this is a regression. {}{}", why_chosen_,
                  is_guess ? "If it stands for classes, use --task classification." : "");
  }
  draft.add("    target: {}", as_yaml(column_.name));
  if (is_classes_ && column_.is_numeric() && !are_positions()) draft.add("    labels_as_names: true");
}

void Target::add_holdout(Draft& draft) const {
  draft.explain("{:.0f}% of the samples are held out for validation{}.", 100 * holdout(),
                is_classes_ ? ", with the same share of each class" : "");
}

bool Target::has_rare_class() const {
  const auto [rarest, commonest] =
      std::ranges::minmax_element(column_.counts, {}, [](const auto& entry) { return entry.second; });
  return is_classes_ && 9 * rarest->second < commonest->second;
}

void Target::add_loss_and_metrics(Draft& draft, const std::string& cadence) const {
  const bool is_binary = is_classes_ && class_count() == 2;
  draft.leave_line();
  if (is_binary && has_rare_class()) {
    draft.explain(
        "One class has under a tenth of the samples, so it gets more weight. That raises its predicted "
        "probabilities too.");
    draft.add("loss: {{type: cross_entropy, class_weights: balanced}}");
  } else {
    draft.add("loss: {{type: {}}}", is_classes_ ? "cross_entropy" : "mse");
  }
  Strings eval;
  if (is_classes_)
    eval.emplace_back(is_binary ? "metrics: [auc, average_precision, f1]"
                                : "metrics: [balanced_accuracy, f1]");
  if (!cadence.empty()) eval.push_back(cadence);
  draft.leave_line();
  if (is_binary && !column_.is_numeric())
    draft.explain(
        "average_precision and f1 are those of {}, the class that sorts last. trainer eval shows both "
        "classes.",
        column_.counts.rbegin()->first);
  if (!eval.empty()) draft.add("eval: {{{}}}", join(eval));
  const char* saving = cadence.empty() ? "" : ", every_epochs: 0";
  if (constexpr int64_t few = 100; is_classes_ && samples() - train_samples() < few) {
    draft.explain(
        "The best checkpoint is the one with the lowest loss, since other scores often tie on so few "
        "samples.");
    return draft.add("checkpoint: {{monitor: val.loss{}}}", saving);
  }
  const auto [monitor, why] =
      !is_classes_ ? std::pair("r2", "the share of the target's variance that the model explains")
      : is_binary
          ? std::pair("auc", "which needs no threshold, and is fair to a rare class")
          : std::pair("accuracy",
                      has_rare_class()
                          ? "though some classes are rare, and val.balanced_accuracy would be fairer to them"
                          : "since no class is rare");
  draft.explain("The best checkpoint is the one with the highest {}, {}.", monitor, why);
  draft.add("checkpoint: {{monitor: val.{}{}}}", monitor, saving);
}

}  // namespace trainer::init
