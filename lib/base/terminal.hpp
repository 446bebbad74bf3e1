#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trainer {

/// The terminal on which stderr ends up.
class Terminal {
 public:
  enum class Colour { red = 31, green = 32, yellow = 33, faint = 2 };

  /// Returns nothing unless `descriptor` is a terminal that supports cursor movement.
  static std::optional<Terminal> at(int descriptor);

  /// The current width, which changes when the window is resized.
  int columns() const;
  void write(std::string_view text) const;
  bool has_unicode() const { return has_unicode_; }
  /// Adds no colour if NO_COLOR is set.
  std::string paint(std::string_view text, Colour colour) const;

 private:
  explicit Terminal(int descriptor);

  int descriptor_;
  bool has_unicode_ = false;
  bool has_colour_;
};

}  // namespace trainer
