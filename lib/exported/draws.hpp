#pragma once

#include <map>
#include <optional>

#include "formats/exported_program.hpp"

namespace trainer::exported {

/// Follows the values that come from random draws. In evaluation a draw is its mean, and what is rounded or
/// compared from it needs more care than that.
class Draws {
 public:
  using Node = formats::ExportedProgram::Node;

  enum class Kind {
    uniform,    ///< On an interval of width 1.
    bernoulli,  ///< 0 or 1.
    other
  };

  explicit Draws(const formats::ExportedProgram& program) : program_(program) {}

  std::optional<Kind> kind_of(const std::string& value) const;
  void mark(const Node& node, Kind kind);
  /// Passes the kinds of a node's arguments on to its results. `is_view` says that these show its first one.
  void follow(const Node& node, bool is_view);

  /// Whether a draw became booleans or integers, which have no room for its mean.
  bool made_mask() const { return made_mask_; }

 private:
  const formats::ExportedProgram& program_;
  std::map<std::string, Kind> kinds_;
  bool made_mask_ = false;
};

}  // namespace trainer::exported
