#include "cuda/convolutions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "base/contains.hpp"
#include "cuda/cudnn_descriptor.hpp"
#include "graph/precision.hpp"
#include "graph/storage.hpp"

namespace trainer::cuda {

struct Convolutions::Plan {
  Descriptor descriptor;
  size_t workspace_bytes;
};

namespace {

constexpr std::array<int64_t, 3> tensor_ids{'x', 'w', 'y'};

// Deprecated in favour of device properties, but still how NVIDIA's own front end plans for a present device.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
constexpr Descriptor::Name graph_handle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE;
constexpr Descriptor::Name plan_handle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop

struct PassNames {
  const char* words;
  cudnnBackendDescriptorType_t operation;
  Descriptor::Name x, filters, y, convolution, alpha, beta;
};

constexpr std::array<PassNames, 3> passes{{
    {"forward pass", CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {"input gradient", CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {"filter gradient", CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

cudnnDataType_t data_type(DType dtype) {
  if (dtype == DType::bf16) return CUDNN_DATA_BFLOAT16;
  return dtype == DType::f16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
}

/// cuDNN always takes the sizes with channels first, and reads the layout from the strides.
Descriptor describe_tensor(const TensorType& type, int64_t id) {
  const Shape& shape = type.shape;
  const Shape strides{shape[1] * shape[2] * shape[3], 1, shape[2] * shape[3], shape[3]};
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(type.dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, channels_first(shape))
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, int64_t{graph::alignment})
      .finalize();
}

/// The number of groups follows from the channels of x and of the filters.
Descriptor describe_window(const graph::Window& window) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, window.padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, window.padding)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, window.dilation)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, window.stride)
      .finalize();
}

Descriptor describe_problem(const ConvProblem& problem, cudnnHandle_t handle) {
  const PassNames& names = passes[static_cast<size_t>(problem.pass)];
  const Descriptor operation = Descriptor(names.operation)
                                   .set(names.x, describe_tensor(problem.x, tensor_ids[0]))
                                   .set(names.filters, describe_tensor(problem.filters, tensor_ids[1]))
                                   .set(names.y, describe_tensor(problem.y, tensor_ids[2]))
                                   .set(names.convolution, describe_window(problem.op.window))
                                   .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
                                   .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
                                   .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set(graph_handle, CUDNN_TYPE_HANDLE, handle)
      .finalize();
}

/// Best first. A heuristic may have nothing to offer.
std::vector<Descriptor> candidates(const Descriptor& operations, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, operations)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (heuristic.try_finalize() != CUDNN_STATUS_SUCCESS) return {};
  return heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                         heuristic.count(CUDNN_ATTR_ENGINEHEUR_RESULTS));
}

enum class TensorCores { forbidden, allowed, required };

bool is_acceptable(const Descriptor& config, TensorCores tensor_cores) {
  const Descriptor engine =
      config.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  // Compiling takes about a second for each shape, at every start.
  if (contains(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) return false;
  const auto notes = engine.values<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const auto has = [&](cudnnBackendNumericalNote_t note) { return contains(notes, note); };
  return tensor_cores !=
             (has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ? TensorCores::forbidden : TensorCores::required) &&
         !has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && !has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
         !has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION);
}

using Search = std::pair<cudnnBackendHeurMode_t, TensorCores>;

std::vector<Search> searches_for(const ConvProblem& problem) {
  // On fp32 data, tensor cores mean TF32.
  const bool is_strict = !is_half(problem.x.dtype) && !problem.op.tf32;
  const TensorCores rule = is_strict ? TensorCores::forbidden : TensorCores::allowed;
  std::vector<Search> searches{{CUDNN_HEUR_MODE_A, rule}, {CUDNN_HEUR_MODE_FALLBACK, rule}};
  if (is_half(problem.x.dtype) && problem.op.groups == 1)
    searches.emplace(searches.begin(), CUDNN_HEUR_MODE_A, TensorCores::required);
  return searches;
}

Convolutions::Plan choose_plan(const ConvProblem& problem, cudnnHandle_t handle, size_t workspace_limit) {
  const Descriptor operations = describe_problem(problem, handle);
  std::string obstacle = "it has no deterministic engine in this precision";
  for (const auto& [mode, tensor_cores] : searches_for(problem)) {
    for (const Descriptor& config : candidates(operations, mode)) {
      if (!is_acceptable(config, tensor_cores)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(plan_handle, CUDNN_TYPE_HANDLE, handle).set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
      obstacle = explain(plan.try_finalize());
      if (!obstacle.empty()) continue;
      const auto bytes = static_cast<size_t>(
          plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0));
      if (bytes <= workspace_limit) return {plan, bytes};
      obstacle = "its engines need too much workspace; try a smaller batch_size";
    }
  }
  refuse("cuDNN cannot run {}: {}", problem.description(), obstacle);
}

}  // namespace

std::string ConvProblem::description() const {
  using graph::Precision;
  const Precision precision = x.dtype == DType::bf16  ? Precision::bf16
                              : x.dtype == DType::f16 ? Precision::fp16
                              : op.tf32               ? Precision::tf32
                                                      : Precision::fp32;
  return fmt::format("the {} of a convolution of {} by {} in {} (stride {}, padding {}, dilation {})",
                     passes[static_cast<size_t>(pass)].words, graph::shown(x), graph::shown(filters),
                     name_of(precision), fmt::join(op.window.stride, "x"), fmt::join(op.window.padding, "x"),
                     fmt::join(op.window.dilation, "x"));
}

Convolutions::Convolutions(const Stream& stream, size_t workspace_limit) : workspace_limit_(workspace_limit) {
  CHECKED(cudnnCreate(&handle_));
  CHECKED(cudnnSetStream(handle_, stream.get()));
}

Convolutions::~Convolutions() {
  plans_.clear();
  RELEASED(cudnnDestroy(handle_));
}

std::shared_ptr<const Convolutions::Plan> Convolutions::plan(const ConvProblem& problem) {
  // Photographs come in thousands of sizes, so plans that no program holds cannot all stay.
  constexpr size_t most_kept = 8192;
  if (plans_.size() >= most_kept)
    std::erase_if(plans_, [](const auto& entry) { return entry.second.use_count() <= 1; });
  std::shared_ptr<const Plan>& known = plans_[problem.description()];
  if (!known) known = std::make_shared<const Plan>(choose_plan(problem, handle_, workspace_limit_));
  return known;
}

size_t Convolutions::workspace_bytes(const Plan& plan) { return plan.workspace_bytes; }

void Convolutions::run(const Plan& plan, void* x, void* filters, void* y, void* workspace) const {
  const Descriptor addresses =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, tensor_ids)
          .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::array{x, filters, y})
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
          .finalize();
  CHECKED(cudnnBackendExecute(handle_, plan.descriptor.get(), addresses.get()));
}

std::string cudnn_version() {
  const size_t code = cudnnGetVersion();
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace trainer::cuda
