#include "runtime/device_settings.hpp"

namespace trainer::runtime {

DeviceSettings parse_device(const config::Section& root, bool reproducible) {
  constexpr int64_t max_threads = 1024;
  DeviceSettings settings;
  const config::Section distributed = root.get("distributed").section();
  const config::Value backend = distributed.get("backend");
  settings.gpu.transport = static_cast<Transport>(backend.choice({"auto", "mpi", "nccl"}));
  if (settings.gpu.transport == Transport::nccl) settings.requires_gpu = backend.place();
  if (reproducible) {
    if (settings.requires_gpu)
      backend.refuse("NCCL adds in an order of its own, so train.reproducible needs mpi or auto");
    settings.gpu.transport = Transport::mpi;
  }
  const config::Value device = root.get("device");
  if (device.word() == "cuda") settings.requires_gpu = device.place();
  settings.allows_gpu = !device.is("cpu");
  if (settings.requires_gpu && !settings.allows_gpu) backend.refuse("nccl needs GPUs, but device is cpu");
  settings.gpu.replay_graphs = root.require("train").section().get("cuda_graph").boolean();
  const config::Value threads = root.get("threads");
  if (!threads.is("auto")) settings.threads = static_cast<int>(threads.integer(1, max_threads));
  settings.shard =
      static_cast<graph::Shard>(distributed.get("shard").choice({"none", "optimizer", "parameters"}));
  settings.timeout_seconds = distributed.get("timeout").seconds();
  return settings;
}

}  // namespace trainer::runtime
