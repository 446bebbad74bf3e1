#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string_view>
#include <utility>

#include "base/terminal.hpp"

/// Messages for the user, on stderr. Every rank runs the same code, so ranks other than 0 print only errors.
namespace trainer::log {

/// `progress` lines are hidden when a progress bar is shown instead.
enum class Level { progress, info, requested, warning, error };

/// Sets the lowest level that is printed. On a terminal, warnings and errors are coloured, and there is a
/// status line.
void show_from(Level level, std::optional<Terminal> terminal = std::nullopt);
/// Null if no status line is shown.
const Terminal* status_terminal();
/// Keeps `line` at the bottom of the terminal, below the log. An empty string removes it.
void set_status(std::string line);

/// Drops every line while it lives. That is for work that is done again later, or whose failure is no error.
class Silence {
 public:
  Silence();
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence();

  /// The last error that was dropped.
  const std::string& error() const { return error_; }

 private:
  std::string error_;
  std::string* outer_;
};

/// Prints each distinct warning only once, for commands that parse the same config many times.
void drop_repeated_warnings();
/// Appends every line to `file`, starting with those already logged.
void copy_to(const std::filesystem::path& file);
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

/// Prints a command's result on stdout. Throws if the write fails.
void result(std::string_view text);

/// Prints information that the user asked for with a flag. --quiet does not hide it.
inline void requested(std::string_view message) { write(Level::requested, message); }

inline void error(std::string_view message) { write(Level::error, message); }

}  // namespace trainer::log
