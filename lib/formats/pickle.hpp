#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace trainer::formats {

/// A value in a pickle. Values can hold themselves, so whoever walks them needs a limit.
struct Pickled {
  enum class Kind { other, integer, text, list, dict, name, call, persistent };

  Kind kind = Kind::other;
  int64_t integer = 0;
  /// A string or bytes; a name, or the name that a call would have called, as module.name.
  std::string_view text;
  /// A list's, tuple's or set's. A dict's are its keys and values in turn, and so are an OrderedDict call's.
  std::vector<const Pickled*> items;
  const Pickled* arguments = nullptr;  ///< A call's, or a persistent object's id.
  const Pickled* state = nullptr;

  /// A dict's value for a key of text.
  const Pickled* find(std::string_view key) const;
};

/// Python's binary pickles, read as data: a call is written down, and never made.
class Pickle {
 public:
  static constexpr size_t max_depth = 64;
  static constexpr size_t max_values = 2'000'000;

  /// Reads the pickle that `bytes` start with. `file` is for errors.
  Pickle(Bytes bytes, Path file);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& root() const { return *root_; }
  /// What follows the pickle.
  Bytes rest() const { return rest_; }
  /// The ids of the objects that are stored outside it.
  std::vector<const Pickled*> persistent_ids() const;

  /// These refuse a value of another kind, or none.
  const Pickled& expect(const Pickled* value, Pickled::Kind kind) const;
  const Pickled& item(const Pickled* list, size_t index, Pickled::Kind kind) const;
  std::vector<int64_t> integers(const Pickled* list) const;
  [[noreturn]] void refuse_damaged() const;

 private:
  class Machine;

  Bytes rest_;
  Path file_;
  std::deque<Pickled> values_;
  std::deque<std::string> texts_;  ///< Those that are not in the file as they are.
  const Pickled* root_ = nullptr;
};

}  // namespace trainer::formats
