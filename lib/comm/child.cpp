#include "comm/child.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "base/error.hpp"
#include "base/log.hpp"

namespace trainer::comm {

Child::Child(const std::function<int()>& work) {
  // Where it is ignored, children leave no status.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    _exit(getppid() == parent ? work() : static_cast<int>(ExitStatus::failed));
  } catch (const std::exception& error) {
    log::error(error.what());
    _exit(static_cast<int>(exit_status_of(error)));
  }
}

void Child::reap(int options) {
  int status = 0;
  if (!status_ && waitpid(id_, &status, options) == id_)
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<int> Child::poll() {
  reap(WNOHANG);
  return status_;
}

int Child::wait() {
  while (!status_) reap(0);
  return *status_;
}

void Child::signal(int number) const {
  if (!status_) kill(id_, number);
}

}  // namespace trainer::comm
