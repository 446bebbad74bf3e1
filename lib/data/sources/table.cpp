#include "data/sources/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "base/host.hpp"
#include "base/log.hpp"
#include "data/sources/bad_cells.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/table_inputs.hpp"

namespace trainer::data {
namespace {

using formats::CsvReader;
using formats::Decimal;

/// Reads its file twice: once for the rows and class labels, and again for the numbers. That way it never
/// holds more than the numbers in fp32. The first launch takes another pass to find any categories, and one
/// to find the statistics before anything is filled or rounded.
class Table final : public Source {
 public:
  Table(CsvReader reader, const TablePlan& plan, const Opening& opening)
      : file_(reader.file()),
        reader_(std::move(reader)),
        inputs_(plan, opening),
        numeric_(inputs_.number_columns()),
        first_number_(inputs_.width() - numeric_.size()),
        is_train_(opening.is_train),
        standardizes_(opening.standardizes),
        missing_(opening.missing) {
    if (opening.usage.inputs[0].kind == InputUsage::Kind::ids) embedding_ = opening.usage.inputs[0].embedding;
    if (embedding_ && (standardizes_ || !opening.metadata.encodings.empty()))
      refuse("{} would turn the ids for the embedding at {} into floats",
             standardizes_ ? "standardize" : "categorical or dates", *embedding_);
    for (size_t i = 0; i < plan.targets.size(); ++i)
      add_target(plan.targets[i], opening.usage.targets[i], opening.metadata);
    index_rows(plan);
    inputs_.settle_dates(*reader_, opening);
    const size_t kept_for_medians =
        is_train_ && missing_ == Missing::median ? inputs_.width() * sizeof(double) : 0;
    host::require_memory(
        static_cast<double>(size()) * static_cast<double>(inputs_.bytes_per_row() + kept_for_medians +
                                                          (row_size() - inputs_.width()) * sizeof(float)),
        file_.string());
    if (!bad_cells_.empty()) scan([](int64_t /*row*/, const std::vector<double>& /*values*/) {});
    for (size_t i = 0; i < targets_.size(); ++i) fill_target(targets_[i], opening.usage.targets[i], opening);
  }

  void load(DatasetMetadata& metadata, const Indices* train_rows) override {
    const bool learns = train_rows != nullptr;
    std::vector<bool> is_measured(lines_.size());
    for (const uint32_t row : learns ? *train_rows : Indices()) is_measured[row] = true;
    if (learns && inputs_.has_categories()) learn_categories(is_measured, metadata);
    if (!learns && missing_ != Missing::error &&
        (missing_ == Missing::mean ? metadata.means : metadata.medians).empty())
      refuse(
          "missing: the run did not record the values that would fill the gaps; only a new run can use this "
          "setting");
    inputs_.lay_out(metadata, size());

    const size_t width = inputs_.width();
    std::vector statistics(width, ColumnStatistics(missing_ == Missing::median));
    const auto measure = [&](int64_t row, const std::vector<double>& values) {
      for (size_t i = 0; is_measured[row] && i < width; ++i) statistics[i].add(values[i]);
    };
    const bool measures_first = learns && (standardizes_ || missing_ != Missing::error);
    if (measures_first) {
      scan(measure);
      inputs_.learn_statistics(std::exchange(statistics, {}), metadata);
    }
    std::vector<double> totals(width);
    scan([&](int64_t row, const std::vector<double>& values) {
      if (!measures_first) measure(row, values);
      store(row, values, metadata);
      if (row + 1 == size()) warn_of_totals(totals, values);
      for (size_t i = first_number_; i < width; ++i) totals[i] += std::isnan(values[i]) ? 0 : values[i];
    });
    if (learns && !measures_first) inputs_.learn_statistics(std::move(statistics), metadata);
    inputs_.report_unseen(*reader_);
    reader_.reset();
    distinct_labels_ = {};
  }

  size_t resident_bytes() const override {
    size_t bytes =
        lines_.size() * (inputs_.bytes_per_row() + sizeof(int64_t)) + ids_.size() * sizeof(std::string);
    for (const TargetValues& target : targets_) bytes += target.values.size() * sizeof(float);
    return bytes;
  }

  int64_t size() const override { return std::ssize(lines_); }
  Storage storage() const override { return Storage::exact; }
  bool is_labelled(int64_t row) const override { return is_labelled_[row]; }
  Input read_input(size_t /*input*/, int64_t row) const override {
    Image values = inputs_.read(row);
    if (embedding_) return {values.shape, std::vector<int64_t>(values.values.begin(), values.values.end())};
    return Input(std::move(values));
  }
  Image read_target(size_t target, int64_t row) const override {
    const TargetValues& all = targets_[target];
    const int64_t count = element_count(all.shape);
    return {all.shape, {all.values.begin() + row * count, all.values.begin() + (row + 1) * count}};
  }

  std::string locate_input(size_t /*input*/, int64_t row) const override {
    return fmt::format("{}, line {}", file_.string(), lines_[row]);
  }
  std::string locate_target(size_t /*target*/, int64_t row) const override { return locate_input(0, row); }
  Name name(int64_t row) const override {
    Name named = name_in_file(file_, row);
    if (!ids_.empty()) named.id = ids_[row];
    return named;
  }

 private:
  struct TargetValues {
    Shape shape;
    std::optional<size_t> label_column;      ///< If its cells may be names. Otherwise they are in `numeric_`.
    std::vector<const std::string*> labels;  ///< For each row, until they are encoded.
    std::vector<float> values;
  };

  /// The parts of its dates, and then the cells of `numeric_`.
  size_t row_size() const { return first_number_ + numeric_.size(); }

  void add_target(const Columns& columns, const TargetUsage& usage, const DatasetMetadata& metadata) {
    TargetValues& target = targets_.emplace_back();
    if (columns.size() != 1) target.shape = {std::ssize(columns)};
    // Only a target of one column can hold names.
    if (columns.size() == 1 && (usage.is_categorical() || !metadata.target(usage.name).classes.empty())) {
      target.label_column = columns[0];
    } else {
      numeric_.insert(numeric_.end(), columns.begin(), columns.end());
    }
  }

  /// Encodes its labels, or makes room for the numbers that `load` reads.
  void fill_target(TargetValues& target, const TargetUsage& usage, const Opening& opening) {
    if (!target.label_column) return target.values.resize(size() * element_count(target.shape));
    std::vector<const std::string*> labels = std::move(target.labels);
    // A row without a label is never read, so any label will do for it.
    const std::string* any =
        labels[std::find(is_labelled_.begin(), is_labelled_.end(), true) - is_labelled_.begin()];
    std::ranges::replace(labels, nullptr, any);
    const std::string& column = reader_->header()[*target.label_column];
    target.values = encode_labels(
        {size(), [&](int64_t row) { return std::string_view(*labels[row]); },
         [&](int64_t row) { return fmt::format("{}, column {}", reader_->locate(lines_[row]), column); },
         decimal_},
        usage, opening);
  }

  /// The first pass: finds the rows and how numbers and dates are written, and collects the labels and ids.
  void index_rows(const TablePlan& plan) {
    CsvReader& table = *reader_;
    formats::DecimalFinder finder;
    const auto has_gap = [&](const Columns& columns) {
      return std::ranges::any_of(columns,
                                 [&](size_t column) { return formats::is_missing(table.cells()[column]); });
    };
    while (table.next()) {
      lines_.push_back(table.line());
      is_labelled_.push_back(!plan.skips_unlabelled || std::ranges::none_of(plan.targets, has_gap));
      const auto could_tell = [&](char mark) { return finder.wants(mark) && table.may_hold(mark); };
      if (!plan.decimal && (could_tell(',') || could_tell('.'))) {
        for (const size_t column : numeric_) finder.observe(table.cells()[column], table.line());
      }
      for (TargetValues& target : targets_) collect_label(target, finder);
      inputs_.observe_dates(table);
      if (plan.id) ids_.emplace_back(table.cells()[*plan.id]);
    }
    const int64_t unlabelled = std::count(is_labelled_.begin(), is_labelled_.end(), false);
    if (unlabelled == size())
      refuse("{} has no rows{}", file_.string(), unlabelled > 0 ? " with a target" : "");
    if (unlabelled > 0)
      log::warning("{}: leaving out {} of {} rows, which lack a target", file_.string(), unlabelled, size());
    decimal_ = plan.decimal ? *plan.decimal : finder.decide(file_, table.separator());
  }

  void collect_label(TargetValues& target, formats::DecimalFinder& finder) {
    if (!target.label_column) return;
    if (!is_labelled_.back()) return target.labels.push_back(nullptr);
    const std::string_view label = reader_->cells()[*target.label_column];
    finder.observe(label, reader_->line());
    if (formats::is_missing(label))
      bad_cells_.add(*reader_, *target.label_column, BadCells::Kind::missing, BadCells::Role::target);
    target.labels.push_back(&*distinct_labels_.insert(std::string(label)).first);
  }

  /// Moves the reader to each row in turn.
  void for_each_row(const std::function<void(int64_t row)>& visit) {
    reader_->rewind();
    for (int64_t row = 0; row < size(); ++row) {
      if (!reader_->next() || reader_->line() != lines_[row])
        refuse("{} changed while it was being read", file_.string());
      visit(row);
    }
  }

  void learn_categories(const std::vector<bool>& is_measured, DatasetMetadata& metadata) {
    const auto for_each_measured = [&](const std::function<void()>& visit) {
      for_each_row([&](int64_t row) {
        if (is_measured[row]) visit();
      });
    };
    inputs_.learn_categories(*reader_, decimal_, for_each_measured, metadata);
  }

  /// Visits the numbers of each row: its inputs, and then its targets unless those are labels. A gap that
  /// will be filled is NaN. At the end it refuses all bad cells at once.
  void scan(const std::function<void(int64_t row, const std::vector<double>& values)>& visit) {
    std::vector<double> values(row_size());
    const std::function on_bad_date = [this](size_t column) {
      note_bad_cell(column, BadCells::Kind::no_date, true);
    };
    for_each_row([&](int64_t row) {
      if (is_labelled_[row]) {
        inputs_.parse_dates(*reader_, values.data(), on_bad_date);
        parse_numbers(values.data() + first_number_);
      } else {
        std::ranges::fill(values, 0);
      }
      if (bad_cells_.empty()) visit(row, values);
    });
    if (!bad_cells_.empty()) bad_cells_.refuse_all(*reader_, size());
  }

  void parse_numbers(double* values) {
    const auto& cells = reader_->cells();
    for (size_t i = 0; i < numeric_.size(); ++i) {
      const std::string_view cell = cells[numeric_[i]];
      if (decimal_ != Decimal::point || !formats::parse_plain_number(cell, values[i]))
        values[i] = parse_number(cell, decimal_).value_or(NAN);
      if (std::abs(values[i]) <= std::numeric_limits<float>::max()) continue;
      note_bad_cell(numeric_[i], std::isnan(values[i]) ? BadCells::Kind::text : BadCells::Kind::too_large,
                    first_number_ + i < inputs_.width());
    }
  }

  /// `kind` holds unless the cell is a gap.
  void note_bad_cell(size_t column, BadCells::Kind kind, bool is_input) {
    using enum BadCells::Role;
    const bool is_gap = formats::is_missing(reader_->cells()[column]);
    if (is_gap && is_input && missing_ != Missing::error) return;
    bad_cells_.add(*reader_, column, is_gap ? BadCells::Kind::missing : kind,
                   !is_input   ? target
                   : is_train_ ? new_input
                               : input);
  }

  void store(int64_t row, const std::vector<double>& values, const DatasetMetadata& metadata) {
    if (embedding_) check_ids(values);
    inputs_.append(*reader_, decimal_, values.data(), metadata);
    const double* next = values.data() + inputs_.width();
    for (TargetValues& target : targets_) {
      const int64_t count = target.label_column ? 0 : element_count(target.shape);
      for (int64_t i = 0; i < count; ++i) target.values[row * count + i] = static_cast<float>(*next++);
    }
  }

  /// Ids are kept as floats like any other cell, so they must be whole numbers that a float holds exactly.
  void check_ids(const std::vector<double>& values) const {
    constexpr double largest_id = 1 << 24;
    for (size_t i = 0; i < inputs_.width(); ++i) {
      if (values[i] == std::floor(values[i]) && std::abs(values[i]) <= largest_id) continue;
      reader_->refuse_cell(
          numeric_[i],
          fmt::format("{} is no id for the embedding at {}; a table's ids are whole numbers up to {}",
                      values[i], *embedding_, largest_id));
    }
  }

  void warn_of_totals(const std::vector<double>& totals, const std::vector<double>& last_row) const {
    constexpr int64_t least_rows = 5;
    const auto is_close = [](double total, double value) {
      return std::abs(total - value) <= 1e-4 * std::abs(total);
    };
    if (size() >= least_rows &&
        std::any_of(totals.begin(), totals.end(), [](double total) { return total != 0; }) &&
        std::ranges::equal(std::span(totals).subspan(first_number_),
                           std::span(last_row).first(totals.size()).subspan(first_number_), is_close))
      log::warning("{} looks like a row of totals, but is read as a sample", locate_input(0, size() - 1));
  }

  Path file_;
  std::optional<CsvReader> reader_;  ///< Until the inputs are loaded.
  TableInputs inputs_;
  Columns numeric_;  ///< The inputs that are numbers, and then such targets.
  size_t first_number_;
  bool is_train_;
  bool standardizes_;
  Missing missing_;
  /// The place of the layer that reads the inputs as ids, if one does.
  std::optional<std::string> embedding_;
  Decimal decimal_ = Decimal::point;
  std::unordered_set<std::string> distinct_labels_;
  BadCells bad_cells_;
  std::vector<int64_t> lines_;
  std::vector<bool> is_labelled_;
  Strings ids_;
  std::vector<TargetValues> targets_;
};

}  // namespace

SourcePointer read_table(CsvReader reader, const TablePlan& plan, const Opening& opening) {
  return std::make_shared<Table>(std::move(reader), plan, opening);
}

}  // namespace trainer::data
