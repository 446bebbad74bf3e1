#include "data/sources/table_inputs.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "data/sources/categories.hpp"

namespace trainer::data {

TableInputs::TableInputs(const TablePlan& plan, const Opening& opening)
    : standardizes_(opening.standardizes), missing_(opening.missing), date_order_(plan.date_order) {
  for (size_t feature = 0; feature < plan.features.size(); ++feature) {
    const size_t column = plan.features[feature];
    switch (opening.metadata.encoding(feature).kind) {
      case ColumnEncoding::Kind::number: numbers_.push_back(column); break;
      case ColumnEncoding::Kind::category: categories_.push_back({column, feature}); break;
      case ColumnEncoding::Kind::date: dates_.push_back({column, feature}); break;
    }
  }
}

void TableInputs::observe_dates(const formats::CsvReader& table) {
  for (DateColumn& date : dates_) date.finder.observe(table.cells()[date.column], table.line());
}

void TableInputs::settle_dates(const formats::CsvReader& table, const Opening& opening) {
  for (DateColumn& date : dates_) {
    std::optional<formats::DateOrder>& of_train = opening.metadata.encodings[date.feature].date_order;
    const std::string& name = table.header()[date.column];
    const auto order =
        date.finder.decide(table.file(), name, date_order_ ? date_order_ : of_train, "data.train.date_order");
    if (opening.is_train && date_order_ && order != date_order_)
      refuse("{}, column {}: its dates do not have the order that date_order gives", table.file().string(),
             name);
    if (opening.is_train) of_train = order;
    date.order = order.value_or(formats::DateOrder::day_first);
  }
}

void TableInputs::learn_categories(const formats::CsvReader& table, formats::Decimal decimal,
                                   const std::function<void(const std::function<void()>&)>& for_each_row,
                                   DatasetMetadata& metadata) const {
  std::vector<CategoryFinder> finders;
  finders.reserve(categories_.size());
  for (const CategoryColumn& category : categories_) finders.emplace_back(table.header()[category.column]);
  for_each_row([&] {
    for (size_t i = 0; i < finders.size(); ++i)
      finders[i].add(category_of(table.cells()[categories_[i].column], decimal));
  });
  for (size_t i = 0; i < finders.size(); ++i)
    metadata.encodings[categories_[i].feature].categories = finders[i].finish();
}

void TableInputs::lay_out(const DatasetMetadata& metadata, int64_t rows) {
  std::vector<size_t> starts;
  std::vector<size_t> of_numbers;
  for (size_t feature = 0; feature < numbers_.size() + dates_.size() + categories_.size(); ++feature) {
    starts.push_back(input_size_);
    if (metadata.encoding(feature).kind == ColumnEncoding::Kind::number) of_numbers.push_back(input_size_);
    input_size_ += metadata.encoding(feature).width();
  }
  for (const DateColumn& date : dates_) {
    for (size_t part = 0; part < parts_of_date; ++part) positions_.push_back(starts[date.feature] + part);
  }
  positions_.insert(positions_.end(), of_numbers.begin(), of_numbers.end());
  for (CategoryColumn& category : categories_) {
    category.known = NameIndex(metadata.encoding(category.feature).categories);
    category.first_value = starts[category.feature];
  }
  values_.reserve(rows * width());
  codes_.reserve(rows * categories_.size());
}

void TableInputs::parse_dates(const formats::CsvReader& table, double* numbers,
                              const std::function<void(size_t column)>& on_failure) const {
  for (const DateColumn& column : dates_) {
    if (const auto date = parse_date(table.cells()[column.column], column.order)) {
      // Monday is 0, as in pandas.
      const unsigned weekday = std::chrono::weekday(std::chrono::sys_days(*date)).iso_encoding() - 1;
      *numbers++ = static_cast<int>(date->year());
      for (const unsigned part :
           {static_cast<unsigned>(date->month()), static_cast<unsigned>(date->day()), weekday})
        *numbers++ = part;
    } else {
      numbers = std::fill_n(numbers, parts_of_date, NAN);
      on_failure(column.column);
    }
  }
}

void TableInputs::learn_statistics(std::vector<ColumnStatistics> statistics,
                                   DatasetMetadata& metadata) const {
  metadata.means.assign(input_size_, 0);
  metadata.deviations.assign(input_size_, 1);
  if (missing_ == Missing::median) metadata.medians.assign(input_size_, 0);
  for (size_t i = 0; i < statistics.size(); ++i) {
    const ColumnStatistics::Result result = std::move(statistics[i]).finish();
    metadata.means[positions_[i]] = result.mean;
    metadata.deviations[positions_[i]] = result.deviation;
    if (missing_ == Missing::median) metadata.medians[positions_[i]] = result.fill;
  }
}

void TableInputs::append(const formats::CsvReader& table, formats::Decimal decimal, const double* numbers,
                         const DatasetMetadata& metadata) {
  const std::vector<double>& fills = missing_ == Missing::median ? metadata.medians : metadata.means;
  for (size_t i = 0; i < positions_.size(); ++i) {
    const double value = std::isnan(numbers[i]) ? fills[positions_[i]] : numbers[i];
    values_.push_back(standardizes_ ? metadata.standardize(value, positions_[i]) : static_cast<float>(value));
  }
  for (CategoryColumn& category : categories_) {
    const auto code = category.known.find(category_of(table.cells()[category.column], decimal));
    codes_.push_back(code ? static_cast<int32_t>(*code) : unseen);
    category.unseen_cells += code ? 0 : 1;
  }
}

void TableInputs::report_unseen(const formats::CsvReader& table) const {
  Strings columns;
  for (const CategoryColumn& category : categories_) {
    if (category.unseen_cells > 0)
      columns.push_back(
          fmt::format("{} in {}", count_of(category.unseen_cells, "cell"), table.header()[category.column]));
  }
  if (!columns.empty())
    log::info("{}: a category that training does not see becomes all zeros: {}", table.file().string(),
              join_some(columns));
}

Image TableInputs::read(int64_t row) const {
  Image input = Image::blank({static_cast<int64_t>(input_size_)});
  for (size_t i = 0; i < positions_.size(); ++i)
    input.values[positions_[i]] = values_[row * positions_.size() + i];
  for (size_t i = 0; i < categories_.size(); ++i) {
    const int32_t code = codes_[row * categories_.size() + i];
    if (code != unseen) input.values[categories_[i].first_value + code] = 1;
  }
  return input;
}

}  // namespace trainer::data
