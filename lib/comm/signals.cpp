#include "comm/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

namespace trainer::comm {
namespace {

constexpr std::array stop_signals{SIGUSR1, SIGTERM, SIGINT};

std::atomic<bool> requested = false;
std::atomic<bool> interrupted = false;
std::atomic<bool> suspension_requested = false;

void note_request(int signal) {
  if (signal == SIGINT && interrupted.exchange(true)) _exit(128 + SIGINT);
  requested = true;
}

void change_mask(int how) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : stop_signals) sigaddset(&set, signal);
  pthread_sigmask(how, &set, nullptr);
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = note_request;
  action.sa_flags = SA_RESTART;
  for (const int signal : stop_signals) sigaction(signal, &action, nullptr);
  // Ctrl-C also ends a `tee` that reads the log, and the save must outlive that.
  std::signal(SIGPIPE, SIG_IGN);
  change_mask(SIG_UNBLOCK);
}

bool stop_is_requested() { return requested; }

void catch_suspension() {
  std::signal(SIGTSTP, [](int /*signal*/) { suspension_requested = true; });
}

bool take_suspension_request() { return suspension_requested.exchange(false); }

void hold_stop_signals() {
  change_mask(SIG_BLOCK);
  if (requested) raise(SIGUSR1);
}

}  // namespace trainer::comm
