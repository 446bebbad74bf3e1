#include "comm/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <system_error>

#include "base/host.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace trainer::comm {
namespace {

constexpr const char* supervisor_variable = "TRAINER_SUPERVISOR";
constexpr int greeting = -1;

bool tell_supervisor(int message) {
  const Strings place = split(host::environment(supervisor_variable).value_or(""), '@');
  return place.size() == 2 && place[1] == host::name() &&
         sigqueue(std::stoi(place[0]), SIGRTMIN, {.sival_int = message}) == 0;
}

class Supervisor {
 public:
  Supervisor(pid_t launcher, bool can_stop) : launcher_(launcher), can_stop_(can_stop) {}

  int run(const sigset_t& signals) {
    int status = 0;
    while (waitpid(launcher_, &status, WNOHANG) == 0) {
      take_signal(signals, {1, 0});
      pass_on_request();
    }
    while (take_signal(signals, {})) {
    }
    if (ending_signal_ != 0) return 128 + ending_signal_;
    if (WIFSIGNALED(status)) return 128 + WTERMSIG(status);
    return WEXITSTATUS(status) != 0 ? WEXITSTATUS(status) : handed_status_;
  }

 private:
  bool take_signal(const sigset_t& signals, const timespec& patience) {
    siginfo_t info{};
    const int signal = sigtimedwait(&signals, &info, &patience);
    if (signal == SIGRTMIN) {
      first_rank_ = info.si_pid;
      if (info.si_value.sival_int != greeting) handed_status_ = info.si_value.sival_int;
    } else if (signal == SIGTSTP) {
      kill(launcher_, SIGTSTP);
      raise(SIGSTOP);
      kill(launcher_, SIGCONT);
    } else if (signal > 0 && signal != SIGCHLD) {
      request_stop(signal);
    }
    return signal > 0;
  }

  void request_stop(int signal) {
    if (!can_stop_ || (signal == SIGINT && interrupted_)) {
      ending_signal_ = signal;
      kill(launcher_, SIGTERM);
      kill(launcher_, SIGCONT);
    } else if (!since_request_) {
      since_request_.emplace();
    }
    interrupted_ |= signal == SIGINT;
  }

  // Without a greeting the first rank is on another host, where only mpirun reaches it.
  void pass_on_request() {
    constexpr double seconds_to_start = 10;
    if (!since_request_ || passed_on_ || (first_rank_ == 0 && since_request_->seconds() < seconds_to_start))
      return;
    kill(first_rank_ != 0 ? first_rank_ : launcher_, SIGUSR1);
    passed_on_ = true;
  }

  pid_t launcher_;
  bool can_stop_;
  pid_t first_rank_ = 0;
  int handed_status_ = 0;
  int ending_signal_ = 0;
  bool interrupted_ = false;
  bool passed_on_ = false;
  std::optional<Stopwatch> since_request_;
};

}  // namespace

int supervise(const std::function<void()>& become_launcher, bool can_stop) {
  setenv(supervisor_variable, fmt::format("{}@{}", getpid(), host::name()).c_str(), 1);
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGTSTP, SIGCHLD, SIGRTMIN}) sigaddset(&signals, signal);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t launcher = fork();
  if (launcher < 0) throw std::system_error(errno, std::generic_category(), "cannot start mpirun");
  if (launcher > 0) return Supervisor(launcher, can_stop).run(signals);

  // Its own process group keeps the terminal's Ctrl-C away from it.
  setpgid(0, 0);
  std::signal(SIGTTOU, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  become_launcher();
  std::abort();
}

bool is_supervised() { return host::environment(supervisor_variable).has_value(); }

void greet_supervisor() { tell_supervisor(greeting); }

bool hand_over(ExitStatus status) { return tell_supervisor(static_cast<int>(status)); }

}  // namespace trainer::comm
