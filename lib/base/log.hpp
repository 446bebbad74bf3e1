#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string_view>
#include <utility>

/// Lines for people, on stderr. Every rank runs the same code, so all but the first are muted.
namespace trainer::log {

enum class Level { info, requested, warning, error };

void show_from(Level level);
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
