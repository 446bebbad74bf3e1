#include "base/log.hpp"

#include <pthread.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <set>

namespace trainer::log {
namespace {

constexpr size_t max_backlog = 1 << 20;

struct Sink;
Sink& sink();

struct Sink {
  // A child must not inherit the lock from a thread that it does not have.
  Sink() {
    const auto unlock = [] { sink().mutex.unlock(); };
    pthread_atfork([] { sink().mutex.lock(); }, unlock, unlock);
  }

  std::mutex mutex;
  Level shown = Level::progress;
  std::optional<Terminal> terminal;
  std::string status;
  std::string* silenced_error = nullptr;
  std::optional<std::set<std::string>> warnings;
  std::ofstream file;
  std::string backlog;
};

Sink& sink() {
  static Sink instance;
  return instance;
}

void show(std::string_view text) {
  if (sink().terminal) return sink().terminal->write(text);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

/// Leaves the cursor past the last column of the status line. What another program prints, such as mpirun,
/// then wraps to a line of its own.
std::string with_status(std::string_view lines) {
  constexpr std::string_view to_last_column = "\x1b[9999C ";
  return fmt::format("\r\x1b[J{}{}{}", lines, sink().status, sink().status.empty() ? "" : to_last_column);
}

std::string prefix_of(Level level, const std::optional<Terminal>& terminal) {
  if (level < Level::warning) return "";
  const bool is_error = level == Level::error;
  const std::string word = is_error ? "error:" : "warning:";
  return (terminal ? terminal->paint(word, is_error ? Terminal::Colour::red : Terminal::Colour::yellow)
                   : word) +
         " ";
}

}  // namespace

void show_from(Level level, std::optional<Terminal> terminal) {
  sink().shown = terminal ? std::max(level, Level::info) : level;
  sink().terminal = terminal;
}

const Terminal* status_terminal() {
  return sink().terminal && sink().shown == Level::info ? &*sink().terminal : nullptr;
}

void set_status(std::string line) {
  const std::scoped_lock lock(sink().mutex);
  sink().status = std::move(line);
  show(with_status(""));
}

Silence::Silence() {
  const std::scoped_lock lock(sink().mutex);
  outer_ = std::exchange(sink().silenced_error, &error_);
}

Silence::~Silence() {
  const std::scoped_lock lock(sink().mutex);
  sink().silenced_error = outer_;
}

void drop_repeated_warnings() { sink().warnings.emplace(); }

void copy_to(const std::filesystem::path& file) {
  const std::scoped_lock lock(sink().mutex);
  sink().file = std::ofstream(file, std::ios::app);
  sink().file << std::exchange(sink().backlog, {}) << std::flush;
}

void result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  const int error = errno;
  struct stat output {};
  const bool terminal_has_closed =
      error == EIO && fstat(STDOUT_FILENO, &output) == 0 && S_ISCHR(output.st_mode);
  // If the reader has gone and SIGPIPE or SIGHUP did not end this process, the lost output is not an error.
  if (error == EPIPE || terminal_has_closed) return;
  throw std::system_error(error, std::generic_category(), "cannot write to stdout");
}

void write(Level level, std::string_view message) {
  const std::scoped_lock lock(sink().mutex);
  if (sink().silenced_error != nullptr) {
    if (level == Level::error) *sink().silenced_error = message;
    return;
  }
  if (level == Level::warning && sink().warnings && !sink().warnings->emplace(message).second) return;
  if (level >= sink().shown) {
    const std::string shown = fmt::format("{}{}\n", prefix_of(level, sink().terminal), message);
    // An error always clears the line, because another rank may have drawn a status there.
    const bool covers_status = !sink().status.empty() || (level == Level::error && sink().terminal);
    show(covers_status ? with_status(shown) : shown);
  }
  const std::string line = fmt::format("{}{}\n", prefix_of(level, std::nullopt), message);
  if (sink().file.is_open()) {
    sink().file << line << std::flush;
  } else if (sink().backlog.size() < max_backlog) {
    sink().backlog += line;
  }
}

}  // namespace trainer::log
