#include "cuda/program.hpp"

#include <nvtx3/nvToolsExt.h>

#include <optional>

#include "cuda/lowering.hpp"

namespace trainer::cuda {
namespace {

/// A span on a profiler's timeline.
struct Range : Immovable {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};

class CudaProgram : public runtime::Program {
 public:
  CudaProgram(runtime::Plan plan, Context& context, bool replay)
      : plan_(std::move(plan)), context_(context), replay_(replay) {
    context.arena.reserve(plan_.arena_bytes);
    lower_all();
  }

  void run() override {
    const Range range("program");
    const Watchdog::Watch watch = context_.watch();
    context_.commit();
    if (layout_ != context_.layout) {
      // The libraries load kernels and open connections in the first run, which a capture would forbid.
      bind();
      return enqueue_all();
    }
    if (!replay_ || !lowered_.is_capturable) return enqueue_all();
    if (!graph_) graph_.emplace(context_.compute, [this] { enqueue_all(); });
    graph_->launch(context_.compute);
  }

 private:
  void lower_all() {
    const auto operands = [this](const graph::ValueIds& ids) {
      std::vector<Operand> result;
      for (const graph::ValueId id : ids)
        result.push_back({context_.address(plan_.locations[id]), plan_.graph.type(id)});
      return result;
    };
    lowered_.steps.clear();
    lowered_.constants.clear();
    for (const graph::Node& node : plan_.graph.nodes()) {
      Site site(context_, lowered_, node, operands(node.inputs), operands(node.outputs));
      std::visit([&](const auto& op) { lower(op, site); }, node.op);
    }
  }

  void bind() {
    graph_.reset();
    lowered_.constant_memory.commit();
    lower_all();
    context_.compute.copy(lowered_.constant_memory.at(), lowered_.constants.data(), lowered_.constants.size(),
                          cudaMemcpyHostToDevice);
    context_.compute.synchronize();
    layout_ = context_.layout;
  }

  void enqueue_all() const {
    for (const Lowered::Step& step : lowered_.steps) {
      const Range range(step.name);
      step.enqueue(context_.compute);
    }
  }

  runtime::Plan plan_;
  Context& context_;
  bool replay_;
  Lowered lowered_;
  uint64_t layout_ = 0;
  std::optional<Graph> graph_;
};

}  // namespace

std::unique_ptr<runtime::Program> make_program(const runtime::Plan& plan, Context& context, bool replay) {
  return std::make_unique<CudaProgram>(plan, context, replay);
}

}  // namespace trainer::cuda
