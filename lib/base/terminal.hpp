#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trainer {

/// The terminal on which stderr ends up.
class Terminal {
 public:
  enum class Colour { red = 31, green = 32, yellow = 33, faint = 2 };

  /// Nothing if `descriptor` is not a terminal that can move its cursor.
  static std::optional<Terminal> at(int descriptor);

  /// As it is now: windows get resized.
  int columns() const;
  bool has_unicode() const { return has_unicode_; }
  /// Plain under NO_COLOR.
  std::string paint(std::string_view text, Colour colour) const;

 private:
  explicit Terminal(int descriptor);

  int descriptor_;
  bool has_unicode_ = false;
  bool has_colour_;
};

}  // namespace trainer
