#pragma once

#include <optional>

#include "base/files.hpp"
#include "formats/csv_dates.hpp"
#include "formats/csv_numbers.hpp"

/// `trainer init`: looks at some data, and writes a config for it.
namespace trainer::init {

struct Request {
  Path data;
  Path output;  ///< Without one the config is printed.
  std::optional<std::string> target;
  std::optional<std::string> task;
  std::optional<std::string> text_column;
  std::optional<std::string> date_order;
  std::optional<formats::Decimal> decimal;
  bool from_scratch = false;
  bool overwrite = false;
};

void write_config(const Request& request);

}  // namespace trainer::init
