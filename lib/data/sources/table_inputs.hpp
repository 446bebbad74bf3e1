#pragma once

#include "data/sources/column_statistics.hpp"
#include "data/sources/table.hpp"

namespace trainer::data {

/// Turns the feature columns of a table's rows into the model's input values, and holds them. A category is
/// held as one code, and made one-hot only when its row is read.
class TableInputs {
 public:
  TableInputs(const TablePlan& plan, const Opening& opening);

  /// How many numbers a row has: the four parts of each date, and then the number columns.
  size_t width() const { return parts_of_date * dates_.size() + numbers_.size(); }
  const Columns& number_columns() const { return numbers_; }
  bool has_categories() const { return !categories_.empty(); }
  size_t bytes_per_row() const { return (width() + categories_.size()) * sizeof(float); }

  // These are called in this order. The first two find how the file spells its dates.
  void observe_dates(const formats::CsvReader& table);
  void settle_dates(const formats::CsvReader& table, const Opening& opening);
  /// `for_each_row` moves the table to each row of the training split, and calls its argument there.
  void learn_categories(const formats::CsvReader& table, formats::Decimal decimal,
                        const std::function<void(const std::function<void()>&)>& for_each_row,
                        DatasetMetadata& metadata) const;
  /// Takes the categories from `metadata`, and so finds where each value lies in the model's input.
  void lay_out(const DatasetMetadata& metadata, int64_t rows);
  /// Writes the current row's dates to the start of `numbers`. A gap gives NaN.
  void parse_dates(const formats::CsvReader& table, double* numbers,
                   const std::function<void(size_t column)>& on_failure) const;
  /// Has one for each of a row's numbers.
  void learn_statistics(std::vector<ColumnStatistics> statistics, DatasetMetadata& metadata) const;
  /// Adds the current row, with its gaps filled and its numbers standardised.
  void append(const formats::CsvReader& table, formats::Decimal decimal, const double* numbers,
              const DatasetMetadata& metadata);
  /// Says which columns had categories that the training split lacks.
  void report_unseen(const formats::CsvReader& table) const;

  Image read(int64_t row) const;

 private:
  static constexpr size_t parts_of_date = 4;
  static constexpr int32_t unseen = -1;

  struct DateColumn {
    size_t column;
    size_t feature;
    formats::DateOrderFinder finder;
    formats::DateOrder order{};
  };

  struct CategoryColumn {
    size_t column;
    size_t feature;
    NameIndex known;
    size_t first_value = 0;
    int64_t unseen_cells = 0;
  };

  bool standardizes_;
  Missing missing_;
  std::optional<formats::DateOrder> date_order_;
  Columns numbers_;
  std::vector<DateColumn> dates_;
  std::vector<CategoryColumn> categories_;
  size_t input_size_ = 0;
  std::vector<size_t> positions_;  ///< In the model's input, of each of a row's numbers.
  std::vector<float> values_;
  std::vector<int32_t> codes_;
};

}  // namespace trainer::data
