#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/tensor.hpp"
#include "config/reader.hpp"

namespace trainer::data {

/// Samples by index, with channels first. Reading must be safe from any thread.
class Source {
 public:
  virtual ~Source() = default;

  virtual int64_t size() const = 0;
  virtual Shape input_shape() const = 0;
  virtual Shape target_shape() const = 0;
  virtual void read_input(int64_t index, float* values) const = 0;
  virtual void read_target(int64_t index, float* values) const = 0;

  /// The file and row, for errors.
  virtual std::string locate_input(int64_t index) const = 0;
  virtual std::string locate_target(int64_t index) const = 0;
  /// Whether inputs are worth a scan for NaN and infinity.
  virtual bool stores_float_inputs() const = 0;
};

/// Parsing a source touches no file: opening does.
using OpenSource = std::function<std::shared_ptr<const Source>()>;

OpenSource parse_idx(const config::Section& keys, const std::string& split);
OpenSource parse_cifar(const config::Section& keys, const std::string& split);
OpenSource parse_npy(const config::Section& keys, const std::string& split);
OpenSource parse_synthetic(const config::Section& keys, const std::string& split);

}  // namespace trainer::data
