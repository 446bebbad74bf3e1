#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "base/text.hpp"
#include "graph/sharding.hpp"

namespace trainer::nn {

/// A statistic is a buffer that training changes. A fixed one, such as a mask, stays as it starts.
enum class Role { weight, bias, norm_weight, norm_bias, statistic, fixed };

struct Initializer {
  enum class Kind { constant, uniform, normal };
  Kind kind = Kind::constant;
  float scale = 0;        ///< The value, the bound, or the standard deviation.
  int64_t zero_row = -1;  ///< A row of a matrix that starts as zeros; -1 for none.
};

struct Base;

/// What LoRA makes of a tensor.
struct LoraState {
  bool is_adapter = false;
  bool is_frozen = false;
  std::shared_ptr<const Base> base;  ///< If set, its values come from there, and checkpoints leave it out.
};

/// An entry of the model's state_dict.
struct Tensor {
  std::string name;
  Role role;
  Initializer initializer;
  graph::Variable variable;
  bool is_tied = false;  ///< It is only a second name for an earlier tensor.
  LoraState lora;

  bool is_parameter() const { return role != Role::statistic && role != Role::fixed && !is_tied; }
  /// Masks and limits hold infinities on purpose. Anywhere else they are damage or a divergence.
  bool can_hold(const HostTensor& value) const {
    return role == Role::fixed ? !has_nan(value) : all_finite(value);
  }
  const Shape& shape() const { return variable.type.shape; }
  /// Row-major. The random numbers are keyed by the tensor's name, so adding a layer does not change the
  /// initial values of the others.
  HostTensor initial_value(uint64_t seed) const;
};

/// The model's tensors, in the order in which the first trace declared them.
class Tensors {
 public:
  explicit Tensors(graph::Storage& storage)
      : storage_(storage),
        parameters_(storage.add_buffer("weights")),
        under_lora_(storage.add_buffer("weights")),
        statistics_(storage.add_buffer("weights")),
        unaveraged_(storage.add_buffer("weights")) {}

  /// Adds the tensor, or finds it again; its type must be the same each time.
  const Tensor& declare(const std::string& name, Role role, const TensorType& type, Initializer initializer,
                        LoraState lora = {});

  /// Gives a tensor another name, under which it is saved too.
  void tie(const std::string& name, const Tensor& original);

  const std::deque<Tensor>& all() const { return all_; }
  /// Moves the parameters, which `units` must all name, into that order. From here on, declaring a new tensor
  /// is a programming error.
  void arrange(const std::vector<Strings>& units, graph::Sharding& sharding);
  /// The buffers of the weights and running statistics that training can change.
  std::vector<graph::BufferId> changing_buffers() const { return {parameters_, statistics_}; }
  const Tensor& at(const std::string& name) const { return all_[indices_.at(name)]; }

 private:
  graph::Storage& storage_;
  graph::BufferId parameters_;
  graph::BufferId under_lora_;
  graph::BufferId statistics_;
  graph::BufferId unaveraged_;
  bool is_sealed_ = false;
  std::deque<Tensor> all_;
  std::map<std::string, size_t> indices_;
  std::map<size_t, size_t> originals_;  ///< By the index of each tied tensor.
};

}  // namespace trainer::nn
