#include "cuda/backend.hpp"
#include "cuda/devices.hpp"

namespace trainer::cuda {
namespace {

class Module : public runtime::GpuModule {
 public:
  std::vector<Strings> report() const override { return report_devices(); }

  int count_devices() const override { return cuda::count_devices(); }

  void choose_device(int rank_on_host) const override { cuda::choose_device(rank_on_host); }

  std::unique_ptr<runtime::Backend> make_backend(comm::Communicator& world, int threads,
                                                 const runtime::GpuOptions& options) const override {
    return cuda::make_backend(world, threads, options);
  }
};

}  // namespace

}  // namespace trainer::cuda

const trainer::runtime::GpuModule* trainer_gpu_module() {
  static const trainer::cuda::Module module;
  return &module;
}
