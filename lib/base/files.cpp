#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/mapped_files.hpp"
#include "base/text.hpp"

namespace trainer {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_unreadable(const Path& path) {
  refuse("cannot read {}: {}", path.string(), std::strerror(errno));
}

std::shared_ptr<std::FILE> open_input(const Path& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) refuse_unreadable(path);
  return {file, [](std::FILE* open) { std::fclose(open); }};
}

Path partial_name(const Path& path) { return path.string() + std::string(partial_suffix); }

Path fresh_partial(const Path& path) {
  fs::remove(partial_name(path));
  return partial_name(path);
}

void rename_durably(const Path& from, const Path& to) {
  fs::rename(from, to);
  const int directory = open(fs::absolute(to).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return;
  fsync(directory);
  close(directory);
}

}  // namespace

Bytes Bytes::own(std::string content) {
  const auto owner = std::make_shared<const std::string>(std::move(content));
  return {*owner, owner};
}

std::shared_ptr<std::FILE> open_regular_input(const Path& path) {
  auto file = open_input(path);
  if (!is_regular_file(path)) refuse("cannot read {}: it is not a file", path.string());
  return file;
}

Bytes map_file(const Path& path) {
  const auto file = open_regular_input(path);
  const size_t size = fs::file_size(path);
  if (size == 0) return {};
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) refuse_unreadable(path);
  const std::string_view view(static_cast<const char*>(address), size);
  return {view, std::shared_ptr<void>(address, [size, watch = explain_faults_in(view, path.string())](
                                                   void* mapped) { munmap(mapped, size); })};
}

std::string read_file(const Path& path, size_t max_bytes) {
  const auto file = open_input(path);
  std::string content;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), count);
    if (content.size() > max_bytes) {
      refuse("{} is larger than the limit of {}", path.string(),
             format_bytes(static_cast<double>(max_bytes)));
    }
  }
  if (std::ferror(file.get()) != 0) refuse_unreadable(path);
  return content;
}

std::string read_if_present(const Path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

void write_atomically(const Path& path, const std::vector<std::string_view>& pieces) {
  AtomicFile file(path);
  for (const std::string_view piece : pieces) file.append(piece);
  file.commit();
}

bool same_file(const Path& a, const Path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

void link_atomically(const Path& file, const Path& link) {
  if (same_file(file, link)) return;
  const Path partial = fresh_partial(link);
  if (linkat(AT_FDCWD, file.c_str(), AT_FDCWD, partial.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    write_atomically(link, {map_file(file).view});
  } else {
    rename_durably(partial, link);
  }
}

OpenFile::OpenFile(Path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
}

OpenFile::~OpenFile() { close(descriptor_); }

bool OpenFile::is_at_its_path() const {
  struct stat opened {};
  struct stat named {};
  return fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void OpenFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OpenFile::sync() {
  if (fsync(descriptor_) != 0) fail();
}

// Some cluster file systems do not support locks. There, the run continues without one.
bool OpenFile::try_lock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void OpenFile::lock() const {
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

void OpenFile::pass_on_to_children() const { fcntl(descriptor_, F_SETFD, 0); }

void OpenFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

AtomicFile::AtomicFile(Path path) : path_(std::move(path)), file_(fresh_partial(path_)) {}

AtomicFile::~AtomicFile() {
  std::error_code committed;
  fs::remove(partial_name(path_), committed);
}

void AtomicFile::commit() {
  file_.sync();
  rename_durably(partial_name(path_), path_);
}

}  // namespace trainer
