#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace trainer {

/// Tells contents apart by 128 bits of XXH3. It detects change, not forgery.
class Digest {
 public:
  Digest();

  /// The boundaries between fields count too.
  void add(std::string_view field);
  std::string hexadecimal() const;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace trainer
