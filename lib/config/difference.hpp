#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"
#include "config/node.hpp"

namespace trainer::config {

/// One setting that differs, with both values as YAML; "null" where it is unset.
struct Difference {
  std::string path;
  std::string before;
  std::string after;

  bool is_under(std::string_view key_path) const;
  bool is_under_any(const Strings& key_paths) const;
  std::string in_words() const { return path + " was " + before + " and is now " + after; }
  /// The override that makes this change.
  std::string assignment() const { return path + "=" + after; }
  /// The same, quoted for a shell.
  std::string shell_word() const;
};

/// Compares two trees that a reader has normalised.
std::vector<Difference> differences(const Node& before, const Node& after);

}  // namespace trainer::config
