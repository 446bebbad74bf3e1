#pragma once

#include <map>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/data_version.hpp"

namespace trainer::data {

/// The files in a folder and below it, sorted and relative to it, without hidden ones. Links are followed.
Strings list_files(const Path& folder);

/// The images among them. Refuses a folder that has none.
Strings find_images(const Path& folder, formats::DataVersion version);

/// Finds files by paths that another system wrote: with backslashes, other letter case, or other accents.
class FileFinder {
 public:
  explicit FileFinder(Path base) : base_(std::move(base)) {}

  std::optional<Path> find(const std::string& written);

 private:
  Path base_;
  std::map<Path, std::multimap<std::string, Path>> folders_;  ///< Their entries, by folded name.
};

}  // namespace trainer::data
