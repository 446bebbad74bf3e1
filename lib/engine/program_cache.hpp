#pragma once

#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "data/batch.hpp"
#include "runtime/backend.hpp"
#include "runtime/traffic.hpp"

namespace trainer::engine {

/// Identifies the program for a micro-batch of training.
struct MicroStep {
  data::BatchSpec spec;      ///< Its size is 0 on a rank that only joins the collectives.
  int64_t phase = 0;         ///< The first epoch with these frozen parameters.
  bool accumulates = false;  ///< It adds to the sums that the rank holds.
  bool reduces = false;      ///< It goes on to sum them over all ranks.
  bool accumulates_gradients =
      false;  ///< Sharded gradients are no part of those sums: each step reduces them.

  auto operator<=>(const MicroStep&) const = default;
};

/// Identifies the program that steps the optimizer.
struct OptimizerStep {
  int64_t phase = 0;

  auto operator<=>(const OptimizerStep&) const = default;
};

/// Identifies the program that takes so many tokens into the key-value cache.
struct GenerationStep {
  int64_t length = 0;

  auto operator<=>(const GenerationStep&) const = default;
};

/// Identifies the program that evaluates or predicts a batch.
struct InferenceStep {
  std::string dataset;
  data::BatchSpec spec;

  auto operator<=>(const InferenceStep&) const = default;
};

/// All programs of a job, each lowered when it is first needed. Training needs only a few for each length of
/// text, and they stay. Images can come in thousands of sizes, so only the inference programs that were used
/// last are kept.
class ProgramCache {
 public:
  using Key = std::variant<MicroStep, OptimizerStep, GenerationStep, InferenceStep>;
  static constexpr size_t max_inference_programs = 64;

  struct Planned {
    runtime::Plan plan;
    std::vector<Shape> output_shapes;  ///< For inference: of one sample, for each loss.
  };

  struct Entry {
    std::unique_ptr<runtime::Program> program;
    std::vector<Shape> output_shapes;
    size_t exchanged_bytes = 0;  ///< As in `Traffic`.
    int64_t last_use = 0;
  };

  ProgramCache(runtime::Backend& backend, const graph::Storage& storage)
      : backend_(backend), storage_(storage) {}

  /// Calls `plan` only if the program is not there. Planning may add variables or grow buffers, so the
  /// backend then allocates again. The entry of an inference program is valid until the next call.
  const Entry& get(const Key& key, const std::function<Planned()>& plan);

 private:
  void make_room_for_inference();
  void check_order(const Key& key, const runtime::Traffic& traffic);

  runtime::Backend& backend_;
  const graph::Storage& storage_;
  std::map<Key, Entry> programs_;
  std::map<Key, runtime::Traffic> first_traffic_;  ///< By a key without its batch.
  int64_t uses_ = 0;
};

}  // namespace trainer::engine
