#pragma once

#include <optional>
#include <vector>

#include "base/text.hpp"
#include "config/node.hpp"

/// The keys of a config, as keys.yaml describes them.
namespace trainer::schema {

/// One form that a value may take.
struct Kind {
  enum class Form { integer, number, boolean, text, path, duration, map, word, block, list, pair };

  Form form = Form::word;
  std::string name;        ///< The word, the block, or else the form.
  std::vector<Kind> item;  ///< What a list or a pair may hold.
};

struct Key {
  std::string name;
  std::vector<Kind> kinds;
  std::optional<std::string> fallback;  ///< As YAML.
  bool is_required = false;
  std::string meaning;
};

/// Types that add the same keys.
struct Variant {
  Strings types;
  std::vector<Key> keys;
};

struct Block {
  std::string name;
  std::string title;
  std::vector<Key> keys;
  std::vector<Variant> variants;
  std::string default_type;

  Strings types() const;
};

/// The top level comes first.
const std::vector<Block>& blocks();
const Block& block_named(std::string_view name);

}  // namespace trainer::schema
