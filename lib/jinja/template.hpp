#pragma once

#include <ctime>
#include <map>

#include "jinja/syntax.hpp"

namespace trainer::jinja {

/// A range of bytes.
struct Span {
  size_t begin = 0;
  size_t end = 0;
};

struct Rendering {
  std::string text;
  /// What the `generation` blocks wrote.
  std::vector<Span> generated;
  /// By the identity of a dict: the last text that a loop wrote while that dict was its item.
  std::map<const void*, Span> by_item;
};

class Template {
 public:
  static constexpr size_t max_source_bytes = 1 << 20;

  explicit Template(std::string_view source);

  bool has_generation_blocks() const { return has_generation_blocks_; }
  /// `now` is the time that `strftime_now` formats, in UTC. Errors name the template's line.
  Rendering render(const Dict& variables, std::time_t now) const;

 private:
  Node root_;
  bool has_generation_blocks_;
};

}  // namespace trainer::jinja
