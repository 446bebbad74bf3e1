#pragma once

#include <functional>

#include "base/text.hpp"
#include "formats/json.hpp"

namespace trainer::tokenizer {

/// Turns tokens back into text.
class Decoder {
 public:
  explicit Decoder(const formats::Json& json);

  std::string decode(Strings tokens) const;

 private:
  std::vector<std::function<void(Strings& tokens)>> steps_;
  std::string separator_;
};

}  // namespace trainer::tokenizer
