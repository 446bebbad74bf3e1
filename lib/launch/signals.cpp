#include "launch/signals.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <string_view>

namespace trainer::launch {
namespace {

std::atomic<bool> requested = false;
std::atomic<bool> interrupted = false;
std::atomic<bool> suspension_requested = false;

void note_request(int signal) {
  if (signal == SIGINT && interrupted.exchange(true)) _exit(128 + SIGINT);
  requested = true;
}

void print_crash(int signal) {
  for (const std::string_view text : {"error: Signal: ", static_cast<const char*>(strsignal(signal)), "\n"}) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  }
  std::array<void*, 64> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
  raise(signal);
}

bool ignores_hangups() {
  struct sigaction action {};
  sigaction(SIGHUP, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

// UCX, which many builds of Open MPI link, takes SIGHUP as it loads, and so would undo nohup. The loader
// calls the first of these two before any library's constructor, and the second after them.
bool started_under_nohup = false;
[[gnu::used, gnu::section(".preinit_array")]] void (*const note_nohup)() = [] {
  started_under_nohup = ignores_hangups();
};

[[gnu::constructor]] void restore_nohup() {
  if (started_under_nohup) std::signal(SIGHUP, SIG_IGN);
}

void change_mask(int how) {
  const sigset_t set = stop_signals();
  pthread_sigmask(how, &set, nullptr);
}

}  // namespace

sigset_t stop_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaddset(&set, signal);
  if (!ignores_hangups()) sigaddset(&set, SIGHUP);
  return set;
}

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = note_request;
  action.sa_flags = SA_RESTART;
  const sigset_t set = stop_signals();
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&set, signal) == 1) sigaction(signal, &action, nullptr);
  }
  // Ctrl-C also kills a `tee` that reads the log. The checkpoint must still be saved after that.
  std::signal(SIGPIPE, SIG_IGN);
  change_mask(SIG_UNBLOCK);
}

bool stop_is_requested() { return requested; }

void catch_suspension() {
  std::signal(SIGTSTP, [](int /*signal*/) { suspension_requested = true; });
}

bool take_suspension_request() { return suspension_requested.exchange(false); }

void explain_crashes() {
  // The first call loads a library, which a signal handler must not do.
  void* frame = nullptr;
  backtrace(&frame, 1);
  struct sigaction action {};
  action.sa_handler = print_crash;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGFPE, SIGILL, SIGABRT}) {
    // Keep a sanitizer's handler, which prints more detail.
    struct sigaction earlier {};
    sigaction(signal, nullptr, &earlier);
    if (earlier.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

void hold_stop_signals() {
  change_mask(SIG_BLOCK);
  if (requested) raise(SIGUSR1);
}

}  // namespace trainer::launch
