#pragma once

#include <fmt/format.h>

#include "base/text.hpp"
#include "init/init.hpp"

namespace trainer::init {

/// The text of a config, as it is being written. Names from the data must pass through `as_yaml` or
/// `list_of`, or stand in a comment.
class Draft {
 public:
  explicit Draft(const Request& given) : request(given) {}

  const std::string& text() const { return text_; }

  /// One or more lines of YAML.
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    add_lines(fmt::format(format, std::forward<Args>(args)...));
  }
  /// A comment above the lines that are added next.
  template <class... Args>
  void explain(fmt::format_string<Args...> format, Args&&... args) {
    comments_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  /// The source's `decimal` key, if the flag was given.
  void add_decimal_mark();
  /// Sets the next block apart.
  void leave_line() { text_ += '\n'; }

  /// As the config must name it, from its own folder.
  std::string path_to(const Path& file) const;
  /// Whether to start from this model of the Hub. If it cannot be had, a comment says so.
  bool can_start_from(const std::string& model);

  const Request& request;

 private:
  void add_lines(const std::string& lines);

  std::string text_;
  Strings comments_;
};

std::string as_yaml(const std::string& name);
std::string list_of(const Strings& names);

}  // namespace trainer::init
