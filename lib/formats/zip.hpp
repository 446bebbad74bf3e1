#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

struct zip;

namespace trainer::formats {

inline bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4"); }

class ZipFile {
 public:
  explicit ZipFile(const Path& path);

  Strings names() const;
  bool contains(const std::string& name) const;
  /// The size that the member claims to have.
  size_t size(const std::string& name) const;
  /// Verifies the member's size and checksum. It may be `max_growth` times as large as the whole file.
  /// Weights barely compress, and torch.save stores them uncompressed.
  Bytes read(const std::string& name, size_t max_growth = 16) const;

 private:
  Path path_;
  Bytes bytes_;
  std::shared_ptr<zip> archive_;
};

}  // namespace trainer::formats
