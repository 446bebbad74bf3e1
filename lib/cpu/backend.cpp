#include "cpu/backend.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/text.hpp"
#include "cpu/features.hpp"
#include "cpu/parallel.hpp"
#include "cpu/precision.hpp"

namespace trainer::cpu {
namespace {

Kernel timed(const Kernel& kernel, const runtime::Activity& activity, runtime::Profile& profile) {
  return [kernel, &profile, &entry = profile.entry(activity)] { profile.time(entry, kernel); };
}

void reserve_buffers(DeviceState& device, const graph::Storage& storage) {
  device.buffers.resize(storage.buffers().size());
  for (size_t id = 0; id < device.buffers.size(); ++id)
    device.buffers[id].reserve(storage.buffers()[id].bytes);
}

size_t workspace_of(const DeviceState& device) {
  size_t bytes = device.scratch.size();
  for (const auto& [key, packed] : device.packed_weights) bytes += packed.pages.size();
  return bytes;
}

class CpuProgram : public runtime::Program {
 public:
  CpuProgram(const runtime::Plan& plan, DeviceState& device, runtime::Profile* profile)
      : poll_([&world = *device.world] { world.poll(); }) {
    if (profile != nullptr && device.world->size() > 1) poll_ = timed(poll_, {"reduce", "poll"}, *profile);
    device.arena.reserve(plan.arena_bytes);
    for (const graph::Node& node : plan.graph.nodes()) {
      LoweringContext context(device, device.operands(plan, node.inputs), device.operands(plan, node.outputs),
                              plan.optimize);
      Kernel kernel = lower_in_precision(node.op, context);
      if (kernel && profile != nullptr)
        kernel = timed(kernel, runtime::activity_of(plan.graph, node), *profile);
      if (kernel) kernels_.push_back(std::move(kernel));
      note_changes(node, context);
      for (const auto* list : {&context.in, &context.out}) {
        for (const Operand& operand : *list) used_.insert(operand.pages);
      }
    }
    used_.insert(&device.scratch);
  }

  void run() override {
    // Pages are mapped at first use. Map them now, so that the kernels' threads do not race to do it.
    for (Pages* pages : used_) pages->data();
    for (const Kernel& kernel : kernels_) {
      kernel();
      poll_();
    }
    for (Pages* pages : changed_) pages->mark_changed();
  }

 private:
  void note_changes(const graph::Node& node, const LoweringContext& context) {
    const graph::Writes writes = node.writes();
    for (const graph::Variable& variable : writes.variables)
      changed_.push_back(context.device.operand(variable).pages);
    for (const size_t input : writes.inputs) changed_.push_back(context.in[input].pages);
  }

  Kernel poll_;
  std::vector<Kernel> kernels_;
  std::set<Pages*> used_;
  std::vector<Pages*> changed_;
};

class CpuBackend : public runtime::Backend {
 public:
  CpuBackend(comm::Communicator& world, int threads) : device_{&world} {
    start_threads(threads);
    limit_onednn_to_instruction_set();
  }

  std::string description() const override {
    return fmt::format("cpu ({}, oneDNN {}), {} per rank", name_of(instruction_set()), onednn_version(),
                       count_of(thread_count(), "thread"));
  }

  Strings notes_on(const std::set<graph::Precision>& precisions) const override {
    Strings notes;
    for (const graph::Precision precision : precisions) {
      if (precision == graph::Precision::fp32 || (precision == graph::Precision::bf16 && has_native_bf16()))
        continue;
      notes.push_back(
          fmt::format("this device only imitates the rounding of {}, so it will not be faster than fp32",
                      name_of(precision)));
    }
    return notes;
  }

  int loader_threads(bool decodes) const override { return decodes ? thread_count() : 1; }

  std::optional<size_t> device_memory() const override { return std::nullopt; }
  /// A fixed, modest size, because host memory is shared with other ranks and processes.
  size_t ample_arena_bytes() const override { return 512 << 20; }
  bool rounding_follows_threads() const override { return true; }

  void allocate(const graph::Storage& storage) override { reserve_buffers(device_, storage); }

  std::unique_ptr<runtime::Program> lower(const runtime::Plan& plan) override {
    return std::make_unique<CpuProgram>(plan, device_, profile());
  }

  size_t workspace_bytes() const override { return workspace_of(device_); }

  size_t workspace_for(std::span<const runtime::Plan> plans, const graph::Storage& storage) const override {
    DeviceState trial{device_.world};
    reserve_buffers(trial, storage);
    for (const runtime::Plan& plan : plans) const CpuProgram lowered(plan, trial, nullptr);
    return workspace_of(trial);
  }

  void write(const graph::Variable& variable, std::span<const std::byte> bytes) override {
    const Operand operand = checked_operand(variable, bytes.size());
    if (!bytes.empty()) std::memcpy(operand.as<std::byte>(), bytes.data(), bytes.size());
    operand.pages->mark_changed();
  }

  void read(const graph::Variable& variable, std::span<std::byte> bytes) override {
    const Operand operand = checked_operand(variable, bytes.size());
    if (!bytes.empty()) std::memcpy(bytes.data(), operand.as<std::byte>(), bytes.size());
  }

 private:
  Operand checked_operand(const graph::Variable& variable, size_t bytes) {
    check_size(variable, bytes);
    return device_.operand(variable);
  }

  DeviceState device_;
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend(comm::Communicator& world, int threads) {
  return std::make_unique<CpuBackend>(world, threads);
}

std::vector<HostTensor> evaluate(const runtime::Plan& plan, const graph::ValueIds& values) {
  DeviceState device;
  device.arena.reserve(plan.arena_bytes);
  device.arena.data();
  for (const graph::Node& node : plan.graph.nodes()) {
    LoweringContext context(device, device.operands(plan, node.inputs), device.operands(plan, node.outputs),
                            false);
    const Kernel kernel = lower_in_precision(node.op, context);
    // As in a program, pages are mapped before the threads start.
    device.scratch.data();
    if (kernel) kernel();
  }
  std::vector<HostTensor> results;
  for (const Operand& operand : device.operands(plan, values))
    std::copy_n(operand.as<std::byte>(), operand.type.bytes(),
                results.emplace_back(operand.type).data.begin());
  return results;
}

}  // namespace trainer::cpu
