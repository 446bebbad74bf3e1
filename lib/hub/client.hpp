#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/files.hpp"
#include "http/http.hpp"

/// Models on the Hugging Face Hub, in huggingface_hub's cache.
namespace trainer::hub {

/// The length of a commit's name, and of the digest of a file that git holds.
inline constexpr size_t sha1_digits = 40;

/// Every try has failed.
class Unreachable : public InputError {
 public:
  using InputError::InputError;
};

/// What the Hub says of a file.
struct RemoteFile {
  std::string url;
  std::string digest;  ///< SHA-256 for a large file, and otherwise git's SHA-1.
  std::optional<size_t> size;
};

/// The Hub's protocol, for the endpoint and the token that the environment names.
class Client {
 public:
  /// `repository` is OWNER/NAME.
  explicit Client(std::string repository);

  static constexpr int usual_tries = 6;

  std::string find_commit(const std::string& revision, int tries) const;
  /// Nothing if the commit has no such file.
  std::optional<RemoteFile> describe(const std::string& commit, const std::string& file) const;
  /// Continues from what `partial` holds. Afterwards that is the whole file, with the right digest.
  void download(const RemoteFile& remote, const std::string& title, const Path& partial) const;

 private:
  /// Repeats `work` while it throws a http::TransientError, with longer and longer waits. The count starts
  /// anew after a try that has raised `progress`.
  void retry(int tries, const std::function<void()>& work, const size_t& progress = 0) const;
  /// Follows redirects. With `stops_at_storage` it stops at one that already describes the file.
  http::Response follow(http::Request request, bool stops_at_storage = false) const;
  /// Raises `most_bytes` to the size that `partial` reaches.
  void download_rest(const RemoteFile& remote, const std::string& title, const Path& partial,
                     size_t& most_bytes) const;
  [[noreturn]] void refuse_status(const http::Response& response) const;

  std::string repository_;
  std::string endpoint_;
  std::string token_;
};

/// HF_HOME, or its default.
Path home_folder();
bool is_hexadecimal(std::string_view text, size_t digits);

}  // namespace trainer::hub
