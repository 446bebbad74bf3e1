#pragma once

#include "config/reader.hpp"

namespace trainer::hub {

/// A file or a folder, on disk or at `hf://OWNER/NAME[@REVISION][/FILE]`.
class Location {
 public:
  /// Rewrites the value as an absolute path, or with the commit for its revision. It fetches no file.
  explicit Location(const config::Value& value);

  /// As the resolved config has it.
  std::string name() const;
  /// OWNER/NAME; empty for a place on disk.
  const std::string& repository() const { return repository_; }
  const std::string& commit() const { return commit_; }
  /// On disk, or within the repository.
  const Path& path() const { return path_; }
  bool is_folder() const;

  Location operator/(const std::string& file) const;
  Location parent() const;

  /// The file on disk, downloaded if need be. Nothing if there is none.
  std::optional<Path> find() const;
  /// Refuses a file that is not there.
  Path fetch() const;
  /// The text of a small file that `value` leads to, which travels with the config. Empty if there is none.
  const std::string& attach(const config::Value& value) const;
  /// Says that this folder has none of these files.
  std::string complain_of_missing(const std::string& files) const;

 private:
  std::string repository_;
  std::string commit_;
  Path path_;
};

}  // namespace trainer::hub
