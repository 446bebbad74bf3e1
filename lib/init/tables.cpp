#include <algorithm>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"
#include "init/recipes.hpp"
#include "tensor/tensor.hpp"

namespace trainer::init {
namespace {

bool is_named_like_id(const std::string& name) {
  const std::string lower = folded(name);
  constexpr std::array names{"id", "uuid", "key", "name", "rownames", "index", "no", "nr"};
  return contains(names, lower) || lower.ends_with("_id") || lower.ends_with(" id") ||
         lower.ends_with(".id") || lower.starts_with("id_") || name.ends_with("Id") || name.ends_with("ID");
}

constexpr int64_t telling_rows = 10;

bool holds_ids(const ColumnProfile& column) {
  return is_named_like_id(column.name) && (column.is_whole || !column.is_numeric());
}

bool names_each_row(const ColumnProfile& column) {
  // Years count up too, but not from 0 or 1.
  const bool is_row_number = column.is_numeric() && column.counts_rows && column.filled() >= telling_rows &&
                             column.counts.contains("1");
  const bool holds_codes = column.texts > column.numbers && !column.is_date() && !column.is_prose();
  return column.is_distinct() && (holds_ids(column) || is_row_number || holds_codes);
}

/// What each column is for.
struct Roles {
  std::optional<std::string> id;
  Strings ignored;
  Strings reasons;  ///< For each that is ignored.
  Strings categorical;
  Strings dates;
  Strings with_gaps;
  Strings repeated_ids;
  int64_t width = 0;  ///< About how many input values they give.

  void ignore(const ColumnProfile& column, std::string_view reason) {
    ignored.push_back(column.name);
    reasons.push_back(fmt::format("{} {}", column.name, reason));
  }

  void assign(const ColumnProfile& column) {
    const int64_t values = std::ssize(column.counts) + (column.gaps > 0 ? 1 : 0);
    if (values < 2 || (column.is_numeric() && column.counts.size() < 2))
      return ignore(column, column.counts.empty() ? "is empty" : "never changes");
    if (names_each_row(column)) return add_id(column);
    if (holds_ids(column)) repeated_ids.push_back(column.name);
    if (column.is_numeric() || column.is_date()) {
      if (column.is_date()) dates.push_back(column.name);
      if (column.gaps > 0) with_gaps.push_back(column.name);
      width += column.is_date() ? 4 : 1;
    } else if (column.is_prose()) {
      ignore(column, "is free text, which --text would learn from");
    } else if (column.numbers > column.texts && values > telling_rows) {
      log::warning("the column {} is left out, because {:?} is not a number", column.name, column.first_text);
      ignore(column,
             fmt::format("has text such as \"{}\" among its numbers, so mend or empty those cells to use it",
                         column.first_text));
    } else if (!column.has_few_values() || 2 * values > std::max(column.filled(), 2 * telling_rows)) {
      ignore(column, "has too many different values to be a category");
    } else {
      categorical.push_back(column.name);
      width += values;
    }
  }

 private:
  void add_id(const ColumnProfile& column) {
    // A real id is of more use in predictions than a row number.
    if (id == "rownames") {
      ignored.push_back(*std::exchange(id, std::nullopt));
      reasons.emplace_back("rownames only numbers the rows");
    }
    if (id) return ignore(column, "is different in every row");
    id = column.name;
  }
};

/// Refuses dates whose order is unclear.
void add_dates(Draft& draft, const Profiles& columns, const Strings& dates) {
  if (dates.empty()) return;
  const std::optional<std::string>& given = draft.request.date_order;
  std::optional<formats::DateOrder> order;
  if (given)
    order = static_cast<formats::DateOrder>(std::ranges::find(formats::date_order_names, *given) -
                                            formats::date_order_names.begin());
  for (const std::string& name : dates)
    find_column(columns, name)->date_order.decide(draft.request.data, name, order, "--date-order");
  draft.explain("Each date becomes a year, a month, a day and a weekday.");
  draft.add("    dates: {}", list_of(dates));
  if (given) draft.add("    date_order: {}", *given);
}

void add_table_data(Draft& draft, const Profiles& columns, const Target& target, const Roles& roles) {
  draft.add("data:\n  train:\n    type: csv\n    path: {}", draft.path_to(draft.request.data));
  draft.add_decimal_mark();
  target.add_keys(draft);
  if (const int64_t gaps = target.column().gaps; gaps > 0) {
    draft.explain("The target is missing in {}.", count_of(gaps, "row"));
    draft.add("    skip_unlabelled: true");
  }
  if (roles.id) {
    draft.explain(
        "This column is different in every row, so it is no input. predict writes it beside each "
        "prediction.");
    draft.add("    id: {}", as_yaml(*roles.id));
  }
  if (!roles.ignored.empty()) {
    draft.explain("Left out: {}.", join(roles.reasons, "; "));
    draft.add("    ignore: {}", list_of(roles.ignored));
  }
  if (!roles.categorical.empty()) {
    draft.explain("These hold text, and become one-hot. Add any column whose numbers are codes.");
    draft.add("    categorical: {}", list_of(roles.categorical));
  }
  add_dates(draft, columns, roles.dates);
  draft.explain("{}Each gap gets the median of the training rows.",
                roles.with_gaps.empty() ? "New data may have gaps. "
                                        : fmt::format("There are gaps in {}. ", join_some(roles.with_gaps)));
  draft.add("    missing: median\n    standardize: true");
  target.add_holdout(draft);
  if (!roles.repeated_ids.empty())
    draft.explain("Several rows have the same {0}. To score on new ones only, add group: {0}.",
                  roles.repeated_ids[0]);
  draft.add("  val: {{holdout: {}}}", target.holdout());
}

void add_output_scale(Draft& draft, const Target& target) {
  if (target.is_classes()) return;
  draft.explain(
      "This gives the output the target's spread and mean, so that predictions are in its own units.");
  draft.add("    - {{type: scale, factor: auto, offset: auto}}");
}

void add_training_length(Draft& draft, int64_t steps, int64_t batch_size) {
  draft.add(
      "schedule: {{type: cosine, warmup_steps: {}}}\ntrain: {{steps: {}, batch_size: {}}}\nlog: "
      "{{every_steps: {}}}",
      steps / 50, steps, batch_size, steps / 20);
}

constexpr int64_t linear_steps = 2000;

/// Its penalty is that of scikit-learn's LogisticRegression and Ridge. A softmax over two classes shares each
/// weight between two outputs, and a regression's weights are in units of the target's deviation.
void add_linear_model(Draft& draft, const Target& target) {
  const int64_t rows = target.train_samples();
  draft.explain("{} training rows are too few for hidden layers to help, so the model is linear.", rows);
  draft.add("model:\n  layers:\n    - {{type: linear, out_features: auto}}");
  add_output_scale(draft, target);
  draft.leave_line();
  const double penalty = !target.is_classes()        ? 2 * target.column().variance()
                         : target.class_count() == 2 ? 2
                                                     : 1;
  draft.explain("The weight decay equals the default penalty of scikit-learn's linear models.");
  draft.add(
      "optimizer:\n  type: adam\n  lr: 0.05\n  weight_decay: {:.2g}\n  param_groups: [{{name: biases, kind: "
      "bias, "
      "weight_decay: 0}}]",
      penalty / static_cast<double>(rows));
  add_training_length(draft, linear_steps, std::min<int64_t>(rows, 1024));
}

int64_t add_hidden_layers(Draft& draft, const Target& target) {
  const int64_t rows = target.train_samples();
  const int64_t batch_size = rows < 50'000 ? 128 : 512;
  const int64_t steps = round_up(std::clamp<int64_t>(30 * rows / batch_size, 1000, 50'000), 100);
  draft.explain("A linear model, and two hidden layers that learn what it misses.");
  draft.add(R"(model:
  layers:
    - {{type: dropout, p: 0.1}}
    - {{type: linear, out_features: {0}}}
    - {{type: silu}}
    - {{type: linear, out_features: {0}}}
    - {{type: silu}}
    - {{type: dropout, p: 0.2}}
    - {{type: linear, name: deep, out_features: auto}}
    - {{type: linear, name: wide, out_features: auto, inputs: input}}
    - {{type: add, inputs: [deep, wide]}})",
            rows < 10'000 ? 64 : 256);
  add_output_scale(draft, target);
  draft.leave_line();
  draft.add(
      "optimizer:\n  type: adamw\n  lr: 0.003\n  weight_decay: {:.2g}\n  param_groups: [{{name: wide, match: "
      "\"wide.*\", "
      "lr: 0.02, weight_decay: 0.01}}]",
      std::clamp(3000.0 / static_cast<double>(rows), 0.01, 3.0));
  add_training_length(draft, steps, batch_size);
  return steps;
}

}  // namespace

void draft_table(Draft& draft, const Profiles& columns, const Target& target) {
  Roles roles;
  for (const ColumnProfile& column : columns) {
    if (column.name != target.column().name) roles.assign(column);
  }
  if (roles.width == 0)
    refuse("{} has no column to learn from{}{}", draft.request.data.string(),
           roles.reasons.empty() ? "" : ": ", join(roles.reasons, "; "));
  add_table_data(draft, columns, target, roles);
  draft.leave_line();
  const bool is_small = target.train_samples() < std::max<int64_t>(1000, 20 * roles.width);
  if (is_small) add_linear_model(draft, target);
  const int64_t steps = is_small ? linear_steps : add_hidden_layers(draft, target);
  target.add_loss_and_metrics(draft, fmt::format("every_steps: {}", steps / 20));
}

}  // namespace trainer::init
