#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace trainer {

/// Reading a memory-mapped file raises SIGBUS if the file has been truncated or its server has lost it. While
/// the returned object lives, such a fault exits with an error that names `path`.
std::shared_ptr<const void> explain_faults_in(std::string_view map, const std::string& path);

/// Takes the pages of a whole mapped file out of this process's memory, so that reading a large file does not
/// add up. They come back when they are read again.
void release_mapped_pages(std::string_view map);

}  // namespace trainer
