#pragma once

#include "config/reader.hpp"
#include "nn/trace.hpp"

namespace trainer::nn {

/// The name of a layer or a tensor, where the config mentions it.
struct Reference {
  std::string name;
  config::Place place;

  explicit Reference(const config::Value& value) : name(value.text()), place(value.place()) {}
  Reference(const char* flag, std::string named)
      : name(std::move(named)),
        place{{std::make_shared<const config::Source>(config::Source{"command line", "", false})}, flag} {}

  /// The output of that layer within `container`, which must have been applied by now.
  Value output_within(const Scope& container) const;
  /// The data's input of that name, or else the output of that layer. `data_targets` are further names that
  /// the key accepts, for the suggestion in the error.
  Value value_within(const Scope& container, const Strings& data_targets = {}) const;
  /// Refuses `input` where it could mean any of several.
  [[noreturn]] void refuse_as_ambiguous(const Trace& trace) const;
};

Strings input_names(const Trace& trace);

}  // namespace trainer::nn
