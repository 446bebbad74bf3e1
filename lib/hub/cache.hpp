#pragma once

#include <optional>

#include "base/files.hpp"

/// huggingface_hub's cache, with its layout and its locks, so that Python and trainer share every download.
namespace trainer::hub {

/// The commit that a branch or a tag names. If the Hub cannot be reached, the one that it named last.
std::string resolve_revision(const std::string& repository, const std::string& revision);

/// The file in the cache, downloaded if need be. Nothing if the commit has none, or if it is not in the cache
/// and we are offline.
std::optional<Path> fetch_file(const std::string& repository, const std::string& commit,
                               const std::string& file);

/// Whether the Hub has said that the commit has no such file.
bool is_known_absent(const std::string& repository, const std::string& commit, const std::string& file);

/// Whether only the cache is used for this repository.
bool is_offline(const std::string& repository);

}  // namespace trainer::hub
