#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainer {

using Path = std::filesystem::path;

/// Read-only bytes, and whatever keeps them alive.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  static Bytes own(std::string content);
};

/// Refuses a file that cannot be read, and also a folder or a pipe.
std::shared_ptr<std::FILE> open_regular_input(const Path& path);
/// Maps an input file into memory; refuses one that cannot be read.
Bytes map_file(const Path& path);
/// Reads an input file or pipe; refuses one that cannot be read or is over `max_bytes`.
std::string read_file(const Path& path, size_t max_bytes = SIZE_MAX);
/// The content of a small system file, or an empty string if it cannot be read.
std::string read_if_present(const Path& path);

/// The suffix of files that are still being written.
inline constexpr std::string_view partial_suffix = ".partial";

/// After a crash `path` holds either its old content or all of `pieces`.
void write_atomically(const Path& path, const std::vector<std::string_view>& pieces);
/// Atomically makes `link` a hard link to `file`, or a copy of it if the file system has no hard links.
void link_atomically(const Path& file, const Path& link);

class OpenFile {
 public:
  /// Opens for appending, creating the file if need be.
  explicit OpenFile(Path path);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  const Path& path() const { return path_; }
  /// False once the file has been deleted, moved or replaced.
  bool is_at_its_path() const;

  void append(std::string_view bytes);
  void sync();
  /// Returns false if another process holds the lock. The lock is released with this object or its process.
  bool try_lock() const;
  /// Waits until no other process holds the lock, and takes it.
  void lock() const;
  /// Lets child processes inherit the lock, so that it is held until they have exited too.
  void pass_on_to_children() const;

 private:
  [[noreturn]] void fail() const;

  Path path_;
  int descriptor_;
};

/// False if either file is missing.
bool same_file(const Path& a, const Path& b);

/// A file that is written under a temporary name, and replaces `path` on `commit`.
class AtomicFile {
 public:
  explicit AtomicFile(Path path);
  ~AtomicFile();

  void append(std::string_view bytes) { file_.append(bytes); }
  void commit();

 private:
  Path path_;
  OpenFile file_;
};

}  // namespace trainer
