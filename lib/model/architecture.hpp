#pragma once

#include <memory>

#include "config/reader.hpp"
#include "model/trace.hpp"

namespace trainer::model {

graph::Precision parse_precision(const config::Value& value);

/// A layer's name, where the config mentions it.
struct Reference {
  std::string name;
  config::Place place;

  explicit Reference(const config::Value& value) : name(value.text()), place(value.place()) {}

  /// The output of that layer within `container`, which must have been applied by now.
  Value output_within(const Scope& container) const;
};

/// The config's `model`. It is traced once for each program.
class Architecture {
 public:
  explicit Architecture(const config::Value& model);

  const config::Place& place() const;
  Value apply(Trace& trace, Value input) const;

 private:
  struct Entry;
  struct Sequential;

  std::shared_ptr<const Entry> root_;
};

}  // namespace trainer::model
