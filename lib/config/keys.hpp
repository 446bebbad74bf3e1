#pragma once

#include <optional>
#include <vector>

#include "base/text.hpp"

/// The table of all config keys, read from keys.yaml.
namespace trainer::config {

/// One form that a value may take.
struct Kind {
  enum class Form { integer, number, boolean, text, path, duration, size, map, word, block, list, pair };

  Form form = Form::word;
  std::string name;        ///< The word, the block, or else the form.
  std::vector<Kind> item;  ///< What a list or a pair may hold.
};

struct Block;

struct Key {
  std::string name;
  std::vector<Kind> kinds;
  std::optional<std::string> default_value;  ///< As YAML.
  bool is_required = false;
  std::string meaning;

  /// The block that describes the value, or its items. Null if there is none.
  const Block* block() const;
  /// The literal words that the value may be.
  Strings words() const;
};

/// Types that add the same keys.
struct Variant {
  Strings types;
  std::vector<Key> keys;
};

/// The keys of one kind of map, such as `train` or a layer.
struct Block {
  std::string name;
  std::string title;
  std::vector<Key> keys;
  std::vector<Variant> variants;
  Key type_key;  ///< The key `type`, whose words are the types of all variants.

  Strings types() const;
  /// A type's own key takes precedence over a common one. Null if there is neither.
  const Key* find(std::string_view key, std::string_view type) const;
};

/// The top level comes first.
const std::vector<Block>& blocks();
const Block& block_named(std::string_view name);

}  // namespace trainer::config
