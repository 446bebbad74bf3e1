#include "hub/client.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/log.hpp"
#include "base/progress_bar.hpp"

namespace trainer::hub {
namespace {

namespace fs = std::filesystem;

constexpr size_t sha256_digits = 64;

std::string find_token() {
  const auto given = host::environment("HF_TOKEN");
  const std::string token(
      trim(given ? *given
                 : read_if_present(host::environment("HF_TOKEN_PATH").value_or(home_folder() / "token"))));
  // It goes into a header.
  if (std::ranges::any_of(token, [](unsigned char c) { return c <= ' ' || c > '~'; }))
    refuse("the Hugging Face token holds a space or another character that no token has");
  return token;
}

std::optional<size_t> parse_size(const std::string& text) {
  size_t size = 0;
  const bool is_number = std::from_chars(text.data(), text.data() + text.size(), size).ec == std::errc();
  return is_number ? std::optional(size) : std::nullopt;
}

bool has_digest(const Path& file, const std::string& digest) {
  const Bytes bytes = map_file(file);
  const bool is_from_git = digest.size() == sha1_digits;
  const std::string header = is_from_git ? fmt::format("blob {}", bytes.view.size()) + '\0' : "";
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), is_from_git ? EVP_sha1() : EVP_sha256());
  EVP_DigestUpdate(hash.get(), header.data(), header.size());
  EVP_DigestUpdate(hash.get(), bytes.view.data(), bytes.view.size());
  std::vector<unsigned char> found(digest.size() / 2);
  EVP_DigestFinal(hash.get(), found.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(found, "")) == digest;
}

}  // namespace

Path home_folder() {
  const auto given = host::folder_in("HF_HOME");
  return given ? *given : host::cache_folder() / "huggingface";
}

bool is_hexadecimal(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Client::Client(std::string repository)
    : repository_(std::move(repository)),
      endpoint_(host::environment("HF_ENDPOINT").value_or("https://huggingface.co")),
      token_(find_token()) {
  while (endpoint_.ends_with('/')) endpoint_.pop_back();
}

http::Response Client::follow(http::Request request, bool stops_at_storage) const {
  request.stall_seconds = host::environment_number("HF_HUB_DOWNLOAD_TIMEOUT", request.stall_seconds);
  constexpr int max_redirects = 10;
  request.token = token_;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    const http::Response response = http::send(request);
    if (response.status == 408 || response.status == 429 || response.status >= 500)
      throw http::TransientError(fmt::format("the server answered {}", response.status));
    if (response.redirect.empty() || (stops_at_storage && response.headers.contains("x-linked-etag")))
      return response;
    request.url = response.redirect;
    // The Hub redirects within itself too, for a renamed model, and still needs the token there.
    if (http::origin_of(request.url) != http::origin_of(endpoint_)) request.token.clear();
  }
  refuse("{} redirects more than {} times", http::origin_of(endpoint_), max_redirects);
}

void Client::retry(int tries, const std::function<void()>& work, const size_t& progress) const {
  for (int failures = 0;;) {
    const size_t before = progress;
    try {
      return work();
    } catch (const http::TransientError& error) {
      failures = progress > before ? 1 : failures + 1;
      if (failures == tries)
        throw Unreachable(
            fmt::format("cannot get {} from {}: {}", repository_, http::origin_of(endpoint_), error.what()));
      const std::chrono::duration<double> wait(0.25 * (1 << failures));
      log::warning("{}: {}; trying again in {:g} s", repository_, error.what(), wait.count());
      std::this_thread::sleep_for(wait);
    }
  }
}

void Client::refuse_status(const http::Response& response) const {
  const long status = response.status;
  if (status != 401 && status != 403 && status != 404)
    refuse("{} answered {} for {}", http::origin_of(endpoint_), status, repository_);
  refuse(
      "the Hub does not give out {} (status {}); check the name and the revision. A private or gated model "
      "needs {}",
      repository_, status, token_.empty() ? "a token in HF_TOKEN" : "a token that may read it");
}

std::string Client::find_commit(const std::string& revision, int tries) const {
  constexpr size_t max_bytes = 16 << 20;
  std::string body;
  const auto receive = [&](size_t offset, std::string_view bytes) {
    if (offset > max_bytes) refuse("the Hub's description of {} is over the limit of 16 MiB", repository_);
    body += bytes;
  };
  const std::string url =
      fmt::format("{}/api/models/{}/revision/{}", endpoint_, repository_, http::escaped(revision));
  http::Response response;
  retry(tries, [&] {
    body.clear();
    response = follow({.url = url, .receive = receive});
  });
  if (response.status != 200) refuse_status(response);
  const auto json = nlohmann::json::parse(body, nullptr, false);
  if (!json.contains("sha") || !json["sha"].is_string() ||
      !is_hexadecimal(json["sha"].get<std::string>(), sha1_digits))
    refuse("{} names no commit for {}; is it a Hugging Face Hub?", http::origin_of(endpoint_), repository_);
  return json["sha"];
}

std::optional<RemoteFile> Client::describe(const std::string& commit, const std::string& file) const {
  RemoteFile remote{fmt::format("{}/{}/resolve/{}", endpoint_, repository_, commit)};
  for (const std::string& part : split(file, '/')) remote.url += "/" + http::escaped(part);
  http::Response response;
  retry(usual_tries, [&] { response = follow({remote.url}, true); });
  const std::string cause = response.header("x-error-code");
  if (response.status == 404 && (cause.empty() || cause == "EntryNotFound")) return std::nullopt;
  if (response.status >= 400) refuse_status(response);
  const bool is_linked = response.headers.contains("x-linked-etag");
  remote.digest = response.header(is_linked ? "x-linked-etag" : "etag");
  if (remote.digest.starts_with("W/")) remote.digest.erase(0, 2);
  std::erase(remote.digest, '"');
  // It becomes the name of a file too.
  if (!is_hexadecimal(remote.digest, sha1_digits) && !is_hexadecimal(remote.digest, sha256_digits))
    refuse("{} gives no digest for {} of {}", http::origin_of(endpoint_), file, repository_);
  remote.size = parse_size(response.header(response.redirect.empty() ? "content-length" : "x-linked-size"));
  return remote;
}

void Client::download(const RemoteFile& remote, const std::string& title, const Path& partial) const {
  bool has_failed_before = false;
  size_t most_bytes = 0;
  const auto work = [&] {
    download_rest(remote, title, partial, most_bytes);
    if (has_digest(partial, remote.digest)) return;
    fs::remove(partial);
    // Once it may be the fault of an earlier download that this one continued.
    if (!std::exchange(has_failed_before, true))
      throw http::TransientError(title + " does not have its digest");
    refuse("{} of {} does not have the digest that the Hub gives for it", title, repository_);
  };
  retry(usual_tries, work, most_bytes);
}

void Client::download_rest(const RemoteFile& remote, const std::string& title, const Path& partial,
                           size_t& most_bytes) const {
  constexpr double seconds_between_lines = 10;
  OpenFile file(partial);
  const size_t start = fs::file_size(partial);
  if (remote.size && start >= *remote.size) return;
  ProgressBar bar(seconds_between_lines);
  size_t done = start;
  const auto status = [&] {
    const auto all = static_cast<double>(remote.size.value_or(done));
    const auto so_far = static_cast<double>(done);
    return Status{http::escaped(title),
                  so_far / all,
                  {{fmt::format("{} of {}", format_bytes(so_far), format_bytes(all)), 1},
                   {bar.time_left(so_far - static_cast<double>(start), all - so_far), 2}}};
  };
  const auto receive = [&](size_t offset, std::string_view bytes) {
    if (offset != done) fs::resize_file(partial, offset);
    done = offset + bytes.size();
    if (done > remote.size.value_or(done)) refuse("{} of {} is longer than the Hub says", title, repository_);
    file.append(bytes);
    most_bytes = std::max(most_bytes, done);
    bar.update(status);
  };
  const http::Response response = follow({.url = remote.url, .first_byte = start, .receive = receive});
  // 416 means that nothing is left to send.
  if (response.status >= 300 && response.status != 416) refuse_status(response);
  if (response.status != 416 && done < remote.size.value_or(done))
    throw http::TransientError(title + " is cut short");
  file.sync();
}

}  // namespace trainer::hub
