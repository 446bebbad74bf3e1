#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string_view>
#include <utility>

#include "base/terminal.hpp"

/// Lines for people, on stderr. Every rank runs the same code, so all but the first are muted.
namespace trainer::log {

/// `progress` is for lines that a progress bar stands in for.
enum class Level { progress, info, requested, warning, error };

/// With a terminal, problems are coloured and there is a status line.
void show_from(Level level, std::optional<Terminal> terminal = std::nullopt);
/// Null if no status line is shown.
const Terminal* status_terminal();
/// Keeps a line under all others, until it is set to be empty.
void set_status(std::string line);

/// For a command that reads one config many times.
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

/// What a command was asked for, on stdout. Throws if that cannot be written.
void result(std::string_view text);

/// Information that a flag has asked for, so that --quiet shows it too.
inline void requested(std::string_view message) { write(Level::requested, message); }

inline void error(std::string_view message) { write(Level::error, message); }

}  // namespace trainer::log
