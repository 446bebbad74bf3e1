#include "nn/criterion.hpp"

#include "nn/loss_terms.hpp"

namespace trainer::nn {
namespace {

using TargetKind = data::TargetUsage::Kind;
using kernels::Distance;

struct CriterionKeys : config::Section {
  bool has_masks;
  const ParseCustomLoss& parse_custom;

  float number(const char* key, const config::Interval& allowed) const {
    return static_cast<float>(get(key).number(allowed));
  }

  std::vector<float> weights(const char* key) const {
    const auto value = find(key);
    const std::vector<double> given = value ? value->numbers(config::non_negative) : std::vector<double>();
    return {given.begin(), given.end()};
  }

  int32_t ignore_index() const {
    // Targets travel as floats, which hold whole numbers up to here.
    constexpr int64_t max_label = 1 << 24;
    return static_cast<int32_t>(
        get_or("ignore_index", has_masks ? "255" : "-100").integer(-max_label, max_label));
  }

  bool is_binary() const { return require("task").word() == "binary"; }
};

/// For a formula of an output and a target of one shape.
Criterion on_values(Task task, std::function<Value(Value output, Value target)> formula) {
  return {.task = task,
          .target = task == Task::regression ? TargetKind::values : TargetKind::binary,
          .terms = [formula = std::move(formula)](Trace& /*trace*/, Value output, Value target) {
            return formula(cast(output, DType::f32), reshape(target, output.shape()));
          }};
}

/// For a formula of logits and class labels, which may also be given as probabilities.
Criterion on_labels(const CriterionKeys& keys,
                    std::function<Value(Value logits, Value probabilities, Value counts)> formula) {
  const int32_t ignored = keys.ignore_index();
  const auto apply = [ignored, formula = std::move(formula)](Trace& /*trace*/, Value output, Value target) {
    const Value logits = cast(output, DType::f32);
    if (is_floating(target.type().dtype))
      return formula(logits, reshape(target, output.shape()), full(output.graph(), {1}, 1, DType::f32));
    const terms::OneHot labels(target, output.shape(), ignored);
    return formula(logits, labels.values, labels.counts);
  };
  return {.task = Task::classification,
          .target = TargetKind::classes,
          .divisor = Criterion::Divisor::labels,
          .terms = apply,
          .ignore_index = ignored};
}

Value weighted(Value x, const std::vector<float>& class_weights) {
  return class_weights.empty() ? x : x * terms::along_classes(x, class_weights);
}

Criterion parse_cross_entropy(const CriterionKeys& keys) {
  const float smoothing = keys.number("label_smoothing", config::zero_to_one);
  const std::vector<float> weights = keys.weights("class_weights");
  Criterion criterion = on_labels(keys, [=](Value logits, Value targets, Value counts) {
    if (smoothing > 0)
      targets = targets * (1 - smoothing) + counts * (smoothing / static_cast<float>(logits.shape()[1]));
    return terms::cross_entropy(logits, weighted(targets, weights));
  });
  criterion.class_weights = weights;
  criterion.fused = graph::CrossEntropy{smoothing, *criterion.ignore_index, weights};
  return criterion;
}

template <Distance distance>
Criterion parse_distance(const CriterionKeys& /*keys*/) {
  Criterion criterion = on_values(Task::regression, [](Value output, Value target) {
    const Value error = output - target;
    return distance == Distance::squared ? error * error : unary(graph::Unary::Kind::abs, error);
  });
  criterion.fused = graph::PointwiseLoss{distance};
  return criterion;
}

Criterion parse_bce_with_logits(const CriterionKeys& keys) {
  const std::vector<float> weights = keys.weights("pos_weight");
  Criterion criterion =
      on_values(Task::binary_classification, [weights, place = keys.place()](Value logits, Value targets) {
        const int64_t labels = logits.type().rank() > 1 ? logits.shape()[1] : 1;
        if (weights.size() > 1 && std::ssize(weights) != labels)
          place.refuse(fmt::format("pos_weight has {} values, but the output has {}", weights.size(),
                                   count_of(labels, "label")));
        return terms::binary_cross_entropy(logits, targets, weights);
      });
  if (weights.empty()) criterion.fused = graph::PointwiseLoss{Distance::logistic};
  return criterion;
}

Criterion parse_huber(const CriterionKeys& keys) {
  return on_values(Task::regression,
                   [delta = keys.number("delta", config::positive)](Value output, Value target) {
                     return terms::huber(output, target, delta);
                   });
}

Criterion parse_focal(const CriterionKeys& keys) {
  const float gamma = keys.number("gamma", config::non_negative);
  const auto alpha = static_cast<float>(
      keys.get_or("alpha", keys.is_binary() ? "0.25" : "-1").number({.low = -1, .high = 1}));
  if (keys.is_binary())
    return on_values(Task::binary_classification, [=](Value logits, Value targets) {
      return terms::sigmoid_focal(logits, targets, alpha, gamma);
    });
  const std::vector<float> weights = keys.weights("class_weights");
  Criterion criterion = on_labels(keys, [=](Value logits, Value targets, Value /*counts*/) {
    return terms::softmax_focal(logits, weighted(targets, weights), alpha, gamma);
  });
  criterion.class_weights = weights;
  return criterion;
}

Criterion parse_dice(const CriterionKeys& keys) {
  const auto on_sigmoid = [](Value logits, Value targets) {
    return terms::dice(unary(graph::Unary::Kind::sigmoid, logits), targets);
  };
  const auto on_softmax = [](Value logits, Value targets, Value counts) {
    return terms::dice(unary(graph::Unary::Kind::exp, terms::log_softmax(logits)) * counts, targets);
  };
  Criterion criterion =
      keys.is_binary() ? on_values(Task::binary_classification, on_sigmoid) : on_labels(keys, on_softmax);
  criterion.divisor = Criterion::Divisor::samples_and_classes;
  return criterion;
}

Criterion parse_kl_div(const CriterionKeys& keys) {
  const float temperature = keys.number("temperature", config::positive);
  const bool has_logits = keys.get("log_target").boolean();
  const auto against = [temperature](bool logits) {
    return on_values(Task::regression,
                     [=](Value output, Value target) {
                       return terms::kl_divergence(
                           output, logits ? target : unary(graph::Unary::Kind::log, target), temperature);
                     })
        .terms;
  };
  return {.task = Task::classification,
          .target = has_logits ? TargetKind::values : TargetKind::probabilities,
          .divisor = Criterion::Divisor::labels,
          .terms = against(has_logits),
          .terms_for_layer = against(true)};
}

Criterion parse_exported_loss(const CriterionKeys& keys) {
  const CustomLoss custom = keys.parse_custom(keys);
  Criterion criterion{.task = custom.task,
                      .divisor = Criterion::Divisor::samples,
                      .terms = custom.of_each_sample,
                      .takes_integers = custom.takes_integers};
  if (custom.task == Task::binary_classification) criterion.target = TargetKind::binary;
  if (custom.task != Task::classification) return criterion;
  criterion.target = TargetKind::classes;
  criterion.ignore_index = keys.ignore_index();
  return criterion;
}

constexpr auto loss_types = std::to_array<config::Option<Criterion (*)(const CriterionKeys&)>>({
    {"cross_entropy", parse_cross_entropy},
    {"mse", parse_distance<Distance::squared>},
    {"l1", parse_distance<Distance::absolute>},
    {"bce_with_logits", parse_bce_with_logits},
    {"huber", parse_huber},
    {"focal", parse_focal},
    {"dice", parse_dice},
    {"kl_div", parse_kl_div},
    {"exported", parse_exported_loss},
});

}  // namespace

Criterion parse_criterion(const config::Section& keys, bool has_masks, const ParseCustomLoss& parse_custom) {
  const auto& [type, parse] = keys.get("type").choice(loss_types);
  Criterion criterion = parse({keys, has_masks, parse_custom});
  criterion.type = type;
  return criterion;
}

}  // namespace trainer::nn
