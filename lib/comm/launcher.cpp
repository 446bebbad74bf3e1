#include "comm/launcher.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/host.hpp"
#include "comm/supervisor.hpp"

namespace trainer::comm {
namespace {

bool is_set(const char* variable) { return host::environment(variable).has_value(); }

int64_t number_in(const char* variable) {
  return std::strtoll(host::environment(variable).value_or("0").c_str(), nullptr, 10);
}

/// A batch script and an interactive shell see SLURM_NTASKS too, but are not job steps.
bool in_slurm_step() {
  constexpr int64_t first_special_step = 0xFFFFFFF0;
  const char* variable = is_set("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID";
  return is_set(variable) && number_in(variable) >= 0 && number_in(variable) < first_special_step &&
         !is_set("SLURM_PTY_PORT");
}

std::string own_executable() { return std::filesystem::read_symlink("/proc/self/exe").string(); }

[[noreturn]] void execute(Strings command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  throw std::runtime_error(fmt::format("cannot start {}: {}", command[0], std::strerror(errno)));
}

}  // namespace

bool started_by_mpirun() { return is_set("OMPI_COMM_WORLD_SIZE"); }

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

void end_launcher_if_stuck() {
  const auto launcher = find_launcher();
  // A descriptor, since the number could pass to another process.
  const int target = launcher ? static_cast<int>(syscall(SYS_pidfd_open, *launcher, 0)) : -1;
  if (target < 0 || fork() != 0) return;
  setsid();
  for (int descriptor = 0; descriptor < FD_SETSIZE; ++descriptor) {
    if (descriptor != target) close(descriptor);
  }
  pollfd ended{target, POLLIN, 0};
  // SIGTERM would only make it wait again, or crash.
  if (poll(&ended, 1, 3000) == 0) syscall(SYS_pidfd_send_signal, target, SIGKILL, nullptr, 0);
  _exit(0);
}

bool may_join_job() {
  return started_by_mpirun() || is_set("PMIX_RANK") || (in_slurm_step() && is_set("PMI_FD"));
}

void refuse_foreign_launcher() {
  if (started_by_mpirun()) return;
  const auto refuse_copies = [](const char* variable, const char* advice) {
    if (number_in(variable) <= 1) return;
    refuse(
        "{} says that {} copies were started, but Open MPI sees each alone, so all would write the same "
        "files; {}",
        variable, number_in(variable), advice);
  };
  if (in_slurm_step()) {
    refuse_copies(is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS",
                  "use srun --mpi=pmix, or Open MPI's mpirun");
  }
  refuse_copies("PMI_SIZE", "use Open MPI's mpirun, or --ranks");
}

int start_ranks(int ranks, const Strings& arguments, bool can_stop) {
  // The launcher that we were built against comes first: PATH may lead to another MPI's.
  Strings command{access(TRAINER_MPIEXEC, X_OK) == 0 ? TRAINER_MPIEXEC : "mpirun", "-np",
                  std::to_string(ranks)};
  // The ranks divide the cores among themselves, which also honours a taskset around this process.
  command.insert(command.end(), {"--bind-to", "none", "--stdin", "none"});
  // The ranks take SIGTERM for a request, so a grace period before SIGKILL would only delay a second Ctrl-C.
  setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 0);
  if (geteuid() == 0) command.emplace_back("--allow-run-as-root");
  if (static_cast<size_t>(ranks) > host::group_by_core(host::affinity()).size())
    command.emplace_back("--oversubscribe");
  command.push_back(own_executable());
  command.insert(command.end(), arguments.begin(), arguments.end());
  return supervise([&] { execute(command); }, can_stop);
}

bool started_by_us() { return started_by_mpirun() && is_supervised(); }

void restart(const Strings& arguments) {
  Strings command{own_executable()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  execute(command);
}

}  // namespace trainer::comm
