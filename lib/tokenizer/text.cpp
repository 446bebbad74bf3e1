#include "tokenizer/text.hpp"

#include <numeric>

#include "base/error.hpp"

namespace trainer::tokenizer {

Text::Text(std::string_view input) : bytes_(input) {
  check_size();
  origins_.resize(bytes_.size());
  std::iota(origins_.begin(), origins_.end(), 0);
}

void Text::append(Piece piece) {
  bytes_ += piece.bytes;
  origins_.insert(origins_.end(), piece.origins, piece.origins + piece.size());
  check_size();
}

void Text::append(std::string_view bytes, uint32_t origin) {
  for (const char byte : bytes) {
    bytes_ += byte;
    origins_.push_back(origin);
  }
  check_size();
}

void Text::check_size() const {
  if (bytes_.size() > max_bytes) refuse("a text grows past the tokenizer's limit of {} MiB", max_bytes >> 20);
}

}  // namespace trainer::tokenizer
