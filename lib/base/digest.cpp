#include "base/digest.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace trainer {

Digest::Digest() : state_(XXH3_createState(), XXH3_freeState) {
  XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

void Digest::add(std::string_view field) {
  auto* state = static_cast<XXH3_state_t*>(state_.get());
  const uint64_t size = field.size();
  XXH3_128bits_update(state, &size, sizeof(size));
  XXH3_128bits_update(state, field.data(), field.size());
}

std::string Digest::hexadecimal() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(static_cast<const XXH3_state_t*>(state_.get()));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace trainer
