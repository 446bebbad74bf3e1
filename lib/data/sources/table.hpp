#pragma once

#include "data/sources/sources.hpp"
#include "data/sources/table_columns.hpp"

namespace trainer::data {

/// What each column of a table is for, and how its cells are read.
struct TablePlan {
  Columns features;              ///< In the order of the metadata's, whose encodings say what they hold.
  std::vector<Columns> targets;  ///< For each target in use.
  std::optional<size_t> id;
  std::optional<formats::Decimal> decimal;
  std::optional<formats::DateOrder> date_order;
  bool skips_unlabelled = false;
};

SourcePointer read_table(formats::CsvReader reader, const TablePlan& plan, const Opening& opening);

}  // namespace trainer::data
