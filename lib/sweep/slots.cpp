#include "sweep/slots.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "comm/binding.hpp"

namespace trainer::sweep {
namespace {

std::string share_of_gpus(int gpus, int slot, int jobs) {
  const auto visible = host::environment("CUDA_VISIBLE_DEVICES");
  const int each = std::max(1, gpus / jobs);
  Strings share;
  for (int i = slot * each; i < (slot + 1) * each; ++i)
    share.push_back(visible ? split(*visible, ',').at(i % gpus) : std::to_string(i % gpus));
  return join(share, ",");
}

}  // namespace

std::vector<Slot> divide_host(int jobs, int ranks, int gpus) {
  const std::vector<host::Cpus> cores = host::group_by_core(host::affinity());
  const int64_t processes = int64_t{jobs} * ranks;
  const int64_t devices = gpus > 0 ? gpus : std::ssize(cores);
  if (processes > devices) {
    log::warning("{} of {} will share {}", count_of(jobs, "job"), count_of(ranks, "rank"),
                 count_of(devices, gpus > 0 ? "GPU" : "core"));
  }
  const int64_t cores_each = std::ssize(cores) / processes;
  const int fitting =
      comm::threads_within(static_cast<double>(cores_each), host::cpu_quota(), static_cast<int>(processes));
  std::vector<Slot> slots;
  for (int slot = 0; slot < jobs; ++slot) {
    slots.push_back({comm::share_of_cores(cores, slot, jobs),
                     gpus > 0 ? std::optional(share_of_gpus(gpus, slot, jobs)) : std::nullopt,
                     std::min(fitting, comm::thread_cap().value_or(fitting))});
  }
  return slots;
}

}  // namespace trainer::sweep
