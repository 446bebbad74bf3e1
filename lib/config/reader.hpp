#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "config/attachments.hpp"
#include "config/keys.hpp"
#include "config/node.hpp"

/// Typed, strict access to a config. Reading also normalises the tree in place (defaults filled in,
/// numbers in one spelling, input paths absolute), which makes it the resolved config.
namespace trainer::config {

struct Interval {
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  double low = -infinity;
  double high = infinity;
  bool excludes_low = false;
  bool excludes_high = false;
};

inline constexpr Interval non_negative{.low = 0};
inline constexpr Interval positive{.low = 0, .excludes_low = true};
inline constexpr Interval zero_to_one{.low = 0, .high = 1};
inline constexpr Interval below_one{.low = 0, .high = 1, .excludes_high = true};
inline constexpr Interval proper_fraction{.low = 0, .high = 1, .excludes_low = true, .excludes_high = true};

/// One named choice for a setting, and the value that it stands for.
template <class T>
struct Option {
  std::string_view name;
  T value;
};

class Reader;
class Section;

class Value {
 public:
  static constexpr int64_t default_max = std::numeric_limits<int32_t>::max();

  Value(Reader& reader, Node& node, std::string path, const Key* key = nullptr)
      : reader_(&reader), node_(&node), path_(std::move(path)), key_(key) {}

  Place place() const { return {node_->origin, path_}; }
  [[noreturn]] void refuse(std::string_view message) const { place().refuse(message); }

  const Node& node() const { return *node_; }
  bool is_list() const { return node_->is_list(); }
  bool is_map() const { return node_->is_map(); }
  /// Whether the value is `word`, in any letter case.
  bool is(std::string_view word) const;

  std::string text() const;
  bool boolean() const;
  double number(const Interval& allowed = {}) const;
  int64_t integer(int64_t min, int64_t max = default_max) const;
  /// `n` or `[h, w]`.
  std::array<int64_t, 2> height_and_width(int64_t min) const;
  /// `90s`, `30m`, `3h50m` or bare seconds.
  double seconds() const;
  /// `8GiB`, `500 MB` or `8G`. A bare letter is a power of 1024, as for SLURM.
  double bytes() const;
  /// The path as written, with a leading ~/ expanded.
  Path path() const;
  /// The absolute path. A relative one is resolved against the folder of the config file that names it.
  Path input_path() const;
  /// The Reader's attachment of that name. If it has none yet, `read` makes it. The text is valid only as
  /// long as the Reader.
  const std::string& attachment(const std::string& name, const std::function<std::string()>& read) const;
  /// Gives the resolved config this text for the value.
  void rewrite(std::string text) const { normalise(std::move(text), true); }
  /// One of the words that keys.yaml lists for this key.
  std::string word() const;
  /// The position of the value among `names`.
  size_t choice(const Strings& names) const;

  template <class T, size_t N>
  const Option<T>& choice(const std::array<Option<T>, N>& options) const {
    Strings names;
    for (const Option<T>& option : options) names.emplace_back(option.name);
    return options[choice(names)];
  }

  /// A list's items. Anything else counts as a list of one.
  std::vector<Value> items() const;
  /// The items of a list that must have exactly `count`.
  std::vector<Value> items(size_t count) const;
  std::vector<double> numbers(const Interval& allowed = {}) const;
  Section section() const;
  /// A map from integers to integers, all from `min` to `max`.
  std::map<int64_t, int64_t> integer_map(int64_t min, int64_t max) const;

 private:
  const std::string& scalar(std::string_view expected) const;
  [[noreturn]] void refuse_as(std::string_view expected) const;
  void normalise(std::string text, bool is_text) const;

  Reader* reader_;
  Node* node_;
  std::string path_;
  const Key* key_;  ///< Its row in keys.yaml, if it has one.
};

/// A map of settings. Reading a key marks it as known, and `Reader::finish` refuses all other keys.
class Section {
 public:
  Section(Reader& reader, Node& node, std::string path, const Block* block);

  Place place() const { return {node_->origin, path_}; }
  [[noreturn]] void refuse(std::string_view message) const { place().refuse(message); }

  const Node& node() const { return *node_; }
  std::optional<Value> find(const std::string& key) const;
  /// Unlike `find`, this does not mark the key as known.
  bool has(const std::string& key) const { return node_->find(key) != nullptr; }
  /// If the key is missing, the error also names the `alternatives`.
  Value require(const std::string& key, Strings alternatives = {}) const;
  /// The value, or else its default in keys.yaml. A missing block is empty. Read `type` before the keys that
  /// it adds.
  Value get(const std::string& key) const;
  /// For a default that depends on other settings. `fallback` is YAML.
  Value get_or(const std::string& key, const std::string& fallback) const;
  /// Refuses any other key immediately, rather than in `Reader::finish`.
  void allow_only(const Strings& keys) const;
  /// Refuses a map that has both keys.
  void allow_one_of(const std::string& one, const std::string& other) const;
  void require_one_of(const std::string& one, const std::string& other) const;
  /// Replaces `old_key` in the resolved config with a setting that was derived from it.
  void replace(const std::string& old_key, const std::string& key, const std::string& yaml) const;

 private:
  const Key* definition_of(const std::string& key) const;
  [[noreturn]] void refuse_missing(const Strings& keys) const;

  Reader* reader_;
  Node* node_;
  std::string path_;
  const Block* block_;  ///< Null for a map with free-form keys.
};

class Reader {
 public:
  explicit Reader(Node& root, Attachments attachments = {})
      : root_(root), attachments_(std::move(attachments)) {}

  /// `block` names the block of keys.yaml that describes the tree.
  Section root(std::string_view block = "config") { return {*this, root_, "", &block_named(block)}; }
  /// Refuses the first key that no parser has read.
  void finish() { check_keys(root_, ""); }
  /// Those that it was given, and those that parsers have read since.
  Attachments& attachments() { return attachments_; }

 private:
  friend class Section;

  void check_keys(Node& node, const std::string& path);

  Node& root_;
  Attachments attachments_;
  std::map<const Node*, Strings> known_keys_;
};

}  // namespace trainer::config
