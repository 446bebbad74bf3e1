#pragma once

#include <cmath>
#include <vector>

#include "base/text.hpp"

namespace trainer::report {

/// Maps values to [0, 1], and chooses round ones to label.
class Axis {
 public:
  /// `automatic` is logarithmic where positive values span two orders of magnitude.
  enum class Kind { linear, whole, logarithmic, automatic };

  struct Tick {
    double value;
    std::string label;
  };

  explicit Axis(Kind kind = Kind::linear) : kind_(kind) {}
  /// The values are positions in `categories`.
  explicit Axis(Strings categories);

  /// Widens it. What is not finite is passed over.
  void include(double value);
  bool is_empty() const { return low_ > high_; }
  /// A value outside lies on the edge.
  double position(double value) const;
  std::vector<Tick> ticks() const;

 private:
  bool is_logarithmic() const;
  double scaled(double value) const { return is_logarithmic() ? std::log10(value) : value; }
  /// Scaled, and with a margin.
  std::pair<double, double> ends() const;
  std::vector<Tick> decade_ticks() const;
  std::vector<Tick> even_ticks() const;

  Kind kind_ = Kind::linear;
  Strings categories_;
  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
};

}  // namespace trainer::report
