#include "comm/launcher.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/host.hpp"
#include "comm/supervisor.hpp"

namespace trainer::comm {
namespace {

bool is_set(const char* variable) { return host::environment(variable).has_value(); }

/// A batch script and an interactive shell see SLURM_NTASKS too, but are not job steps.
bool in_slurm_step() {
  constexpr int64_t first_special_step = 0xFFFFFFF0;
  const char* variable = is_set("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID";
  return is_set(variable) && host::environment_number(variable) >= 0 &&
         host::environment_number(variable) < first_special_step && !is_set("SLURM_PTY_PORT");
}

bool started_by_mpirun() { return is_set("OMPI_COMM_WORLD_SIZE"); }

}  // namespace

std::optional<int> find_launcher() {
  if (!started_by_mpirun()) return std::nullopt;
  for (int process = getppid(); process > 0; process = host::parent_of(process)) {
    const std::string name = host::process_file(process, "comm");
    for (const char* launcher : {"mpirun", "mpiexec", "orterun", "orted", "prterun"}) {
      if (name.starts_with(launcher)) return process;
    }
  }
  return std::nullopt;
}

bool may_join_job() {
  return started_by_mpirun() || is_set("PMIX_RANK") || (in_slurm_step() && is_set("PMI_FD"));
}

void refuse_foreign_launcher() {
  if (started_by_mpirun()) return;
  const auto refuse_copies = [](const char* variable, const char* advice) {
    if (host::environment_number(variable) <= 1) return;
    refuse(
        "{} says that {} copies were started, but Open MPI sees each alone, so all would write the same "
        "files; {}",
        variable, host::environment_number(variable), advice);
  };
  if (in_slurm_step()) {
    refuse_copies(is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS",
                  "use srun --mpi=pmix, or Open MPI's mpirun");
  }
  refuse_copies("PMI_SIZE", "use Open MPI's mpirun, or --ranks");
}

bool started_by_us() { return started_by_mpirun() && is_supervised(); }

}  // namespace trainer::comm
