#include "cuda/program.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <deque>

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
  CudaProgram(runtime::Plan plan, DeviceState& device, bool replay, runtime::Profile* profile)
      : plan_(std::move(plan)), device_(device), replay_(replay && profile == nullptr), profile_(profile) {
    device.arena.reserve(plan_.arena_bytes);
    lower_all();
  }

  void run() override {
    const Range range("program");
    const Watchdog::Watch watch = device_.watch();
    device_.commit();
    device_.small_writes.flush();
    // The libraries load their kernels during the first run, which is not allowed while a graph is captured.
    const bool is_first = layout_ != device_.layout;
    if (is_first) bind();
    replay_ && !is_first ? replay() : enqueue(lowered_.steps.begin(), lowered_.steps.end());
  }

 private:
  using StepIterator = std::vector<Lowered::Step>::const_iterator;

  void lower_all() {
    const auto operands = [this](const graph::ValueIds& ids) {
      std::vector<Operand> result;
      for (const graph::ValueId id : ids)
        result.push_back({device_.address(plan_.locations[id]), plan_.graph.type(id)});
      return result;
    };
    lowered_.steps.clear();
    lowered_.shared = {};
    lowered_.constants.clear();
    for (const graph::Node& node : plan_.graph.nodes()) {
      LoweringContext context(device_, lowered_, node, operands(node.inputs), operands(node.outputs));
      const size_t first_step = lowered_.steps.size();
      std::visit(
          [&]<class Kind>(const Kind& op) {
            if constexpr (!graph::View<Kind>) lower(op, context);
          },
          node.op);
      if (profile_ == nullptr) continue;
      runtime::Activity activity = runtime::activity_of(plan_.graph, node);
      activity.engine = context.engine;
      time_as_one(first_step, activity);
      lowered_.shared = {};  // Each node is timed by itself.
    }
  }

  /// Merges the steps from `first` on into one timed step, which the host waits for.
  void time_as_one(size_t first, const runtime::Activity& activity) {
    const std::vector steps(lowered_.steps.begin() + static_cast<ptrdiff_t>(first), lowered_.steps.end());
    if (steps.empty()) return;
    lowered_.steps.resize(first + 1);
    lowered_.steps.back().enqueue = [steps, profile = profile_,
                                     &entry = profile_->entry(activity)](const Stream& stream) {
      profile->time(entry, [&] {
        for (const Lowered::Step& step : steps) step.enqueue(stream);
        stream.synchronize();
      });
    };
  }

  void bind() {
    graphs_.clear();
    lowered_.constant_memory.commit();
    lower_all();
    device_.compute.copy(lowered_.constant_memory.at(), lowered_.constants.data(), lowered_.constants.size(),
                         cudaMemcpyHostToDevice);
    device_.compute.synchronize();
    layout_ = device_.layout;
  }

  void enqueue(StepIterator first, StepIterator end) const {
    for (auto step = first; step != end; ++step) {
      const Range range(step->name.c_str());
      try {
        step->enqueue(device_.compute);
      } catch (const LibraryError& error) {
        throw LibraryError(fmt::format("in the op {}, {}", step->name, error.what()));
      }
    }
  }

  void replay() {
    size_t index = 0;
    for (auto first = lowered_.steps.cbegin(), end = first; first != lowered_.steps.cend(); first = end) {
      end = std::find_if(first, lowered_.steps.cend(),
                         [&](const auto& step) { return step.can_be_captured != first->can_be_captured; });
      if (!first->can_be_captured) {
        enqueue(first, end);
        continue;
      }
      if (index == graphs_.size()) graphs_.emplace_back(device_.compute, [&] { enqueue(first, end); });
      graphs_[index++].launch(device_.compute);
    }
  }

  runtime::Plan plan_;
  DeviceState& device_;
  bool replay_;
  runtime::Profile* profile_;
  Lowered lowered_;
  uint64_t layout_ = 0;
  std::deque<Graph> graphs_;
};

}  // namespace

std::unique_ptr<runtime::Program> make_program(const runtime::Plan& plan, DeviceState& device, bool replay,
                                               runtime::Profile* profile) {
  return std::make_unique<CudaProgram>(plan, device, replay, profile);
}

}  // namespace trainer::cuda
