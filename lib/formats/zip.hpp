#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

struct zip;

namespace trainer::formats {

class ZipFile {
 public:
  explicit ZipFile(const Path& path);

  Strings names() const;
  bool contains(const std::string& name) const;
  /// Verifies the member's checksum.
  Bytes read(const std::string& name) const;

 private:
  Path path_;
  Bytes bytes_;
  std::shared_ptr<zip> archive_;
};

}  // namespace trainer::formats
