#include "base/log.hpp"

#include <cstdio>
#include <fstream>
#include <mutex>

namespace trainer::log {
namespace {

constexpr size_t max_backlog = 1 << 20;

struct Sink {
  std::mutex mutex;
  Level shown = Level::info;
  std::ofstream file;
  std::string backlog;
};

Sink& sink() {
  static Sink instance;
  return instance;
}

}  // namespace

void show_from(Level level) { sink().shown = level; }

void copy_to(const std::filesystem::path& file) {
  const std::scoped_lock lock(sink().mutex);
  sink().file = std::ofstream(file, std::ios::app);
  sink().file << std::exchange(sink().backlog, {}) << std::flush;
}

void result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  // Where SIGPIPE is ignored, a reader that has left wants nothing more.
  if (errno == EPIPE) return;
  throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
}

void write(Level level, std::string_view message) {
  const char* prefix = level == Level::error ? "error: " : level == Level::warning ? "warning: " : "";
  const std::string line = fmt::format("{}{}\n", prefix, message);
  const std::scoped_lock lock(sink().mutex);
  if (level >= sink().shown) std::fwrite(line.data(), 1, line.size(), stderr);
  if (sink().file.is_open()) {
    sink().file << line << std::flush;
  } else if (sink().backlog.size() < max_backlog) {
    sink().backlog += line;
  }
}

}  // namespace trainer::log
