#pragma once

#include "data/dataset.hpp"
#include "predict/head.hpp"

namespace trainer::predict {

/// What `predict` writes. Any rank encodes its samples, and the first writes them in order.
class Predictions {
 public:
  struct Subject {
    Path output;
    const data::Dataset& inputs;
    std::vector<Head> heads;
    std::string id_column;
    bool has_losses = false;
    bool keeps_own_size = false;  ///< Of each image, for its mask.
  };

  /// Only a table does.
  static bool holds_several_heads(const Path& output);
  /// Chooses by the output's extension, and refuses a form that does not suit the model.
  static std::unique_ptr<Predictions> choose(const Subject& subject);
  virtual ~Predictions() = default;

  virtual std::string encode(int64_t index, const Prediction& prediction) const = 0;

  virtual void begin() = 0;
  virtual void write(int64_t index, std::string_view encoded) = 0;
  virtual void finish() = 0;
};

}  // namespace trainer::predict
