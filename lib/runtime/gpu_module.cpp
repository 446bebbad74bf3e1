#include "runtime/gpu_module.hpp"

#include <dlfcn.h>

#include "base/host.hpp"

namespace trainer::runtime {

bool has_gpu_driver() { return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

Path gpu_module_path() {
  constexpr std::string_view name = "libtrainer_cuda.so";
  const Path folder = host::own_executable().parent_path();
  const bool is_installed = folder.filename() == "bin" && !exists(folder / name);
  return (is_installed ? folder.parent_path() / "lib" / "trainer" : folder) / name;
}

const GpuModule& load_gpu_module(const Path& path) {
  if (!exists(path)) {
    refuse("the CUDA backend, {}, is missing; it is built where CMake finds the CUDA toolkit, cuDNN and NCCL",
           path.string());
  }
  void* module = dlopen(path.c_str(), RTLD_NOW);
  void* entry = module != nullptr ? dlsym(module, "trainer_gpu_module") : nullptr;
  if (entry == nullptr) refuse("a library is missing or does not fit: {}", dlerror());
  return *reinterpret_cast<decltype(&trainer_gpu_module)>(entry)();
}

}  // namespace trainer::runtime
