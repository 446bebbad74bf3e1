#include "version.hpp"

#include "comm/communicator.hpp"
#include "cpu/features.hpp"
#include "runtime/gpu_module.hpp"

namespace trainer::app {

std::string version() {
  const Path module = runtime::gpu_module_path();
  std::vector<Strings> rows{{"commit", commit()},
                            {"backends", exists(module) ? "cpu, cuda" : "cpu"},
                            {"MPI", comm::mpi_version()},
                            {"oneDNN", cpu::onednn_version()}};
  try {
    for (Strings& row : runtime::load_gpu_module(module).report()) rows.push_back(std::move(row));
  } catch (const std::runtime_error& error) {
    rows.push_back({"CUDA", error.what()});
  }
  rows.push_back({"built with", TRAINER_LIBRARIES});
  return "trainer " TRAINER_VERSION "\n" + format_table(rows);
}

}  // namespace trainer::app
