#pragma once

#include <variant>

#include "graph/ops/attention.hpp"
#include "graph/ops/batch_norm.hpp"
#include "graph/ops/collective.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/embedding.hpp"
#include "graph/ops/fused_elementwise.hpp"
#include "graph/ops/layer_norm.hpp"
#include "graph/ops/linear.hpp"
#include "graph/ops/loss.hpp"
#include "graph/ops/memory.hpp"
#include "graph/ops/optimizer.hpp"
#include "graph/ops/pool.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/shape.hpp"
#include "graph/ops/softmax.hpp"
#include "graph/ops/token_loss.hpp"
#include "graph/ops/upsample.hpp"

// clang-format off
/// Every op that needs a kernel. Each backend declares a lowering for each, so a missing one fails the build.
#define TRAINER_FOR_EACH_KERNEL_OP(OP) \
  OP(Store) OP(Constant) OP(Zeros) \
  OP(AllReduce) OP(StartReduce) OP(FinishReduce) OP(StartGather) OP(StartReduceScatter) OP(Wait) OP(FillBucket) \
  OP(Contiguous) OP(Expand) OP(Concat) OP(Slice) \
  OP(Unary) OP(UnaryGrad) OP(Binary) OP(FusedElementwise) OP(Reduce) OP(Cast) OP(Clamp) OP(Dropout) OP(Uniform) \
  OP(MatMul) OP(Conv) OP(ConvInputGrad) OP(ConvFilterGrad) OP(Embedding) OP(EmbeddingGrad) \
  OP(MaxPool) OP(MaxPoolGrad) OP(AvgPool) OP(AvgPoolGrad) OP(Upsample) OP(UpsampleGrad) \
  OP(Moments) OP(BatchStatistics) OP(StoredStatistics) OP(BatchNorm) OP(BatchNormParameterGrads) OP(BatchNormGrad) \
  OP(BatchNormResidualGrads) OP(RunningStatsDelta) OP(UpdateRunningStats) \
  OP(LayerNorm) OP(LayerNormGrad) OP(Softmax) OP(SoftmaxGrad) \
  OP(Attention) OP(AttentionGrad) OP(Rotary) OP(AppendToCache) \
  OP(CrossEntropy) OP(CrossEntropyGrad) OP(LinearCrossEntropy) OP(PointwiseLoss) OP(PointwiseLossGrad) \
  OP(SumSquares) OP(CheckGradients) OP(OptimizerStep) OP(UpdateEma)
// clang-format on

namespace trainer::graph {

/// An op whose output aliases existing memory, and which therefore needs no kernel.
template <class Kind>
concept View = Kind::is_view;

/// An op that can be rewritten in terms of simpler ops.
template <class Kind>
concept Decomposable = requires(const Kind& op, const Values& inputs) {
  op.decompose(inputs);
};

#define TRAINER_LIST_OP(Kind) , Kind
using Op =
    std::variant<Load, Reshape, Permute, Detach, BucketView TRAINER_FOR_EACH_KERNEL_OP(TRAINER_LIST_OP)>;
#undef TRAINER_LIST_OP

}  // namespace trainer::graph
