#include "comm/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <system_error>

#include "base/error.hpp"
#include "base/log.hpp"
#include "comm/communicator.hpp"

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
  } catch (const SharedFailure& failure) {
    _exit(static_cast<int>(failure.status()));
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

std::string ask_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  Child child([&] {
    const std::string text = work();
    if (write(ends[1], text.data(), text.size()) != std::ssize(text))
      throw std::runtime_error("cannot write to a pipe");
    return 0;
  });
  const int status = child.wait();
  std::array<char, PIPE_BUF> answer{};
  const ssize_t size = read(ends[0], answer.data(), answer.size());
  for (const int end : ends) close(end);
  if (status == 0) return {answer.data(), size > 0 ? static_cast<size_t>(size) : 0};
  for (const ExitStatus known : {ExitStatus::failed, ExitStatus::bad_input, ExitStatus::stopped}) {
    if (status == static_cast<int>(known)) throw SharedFailure(known);
  }
  throw std::runtime_error(fmt::format("a child process ended with status {}", status));
}

}  // namespace trainer::comm
