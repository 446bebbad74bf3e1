#include "hub/cache.hpp"

#include <set>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/host.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "hub/client.hpp"

namespace trainer::hub {
namespace {

std::set<std::string>& unreachable_repositories() {
  static std::set<std::string> repositories;
  return repositories;
}

Path cache_root() {
  const auto given = host::folder_in("HF_HUB_CACHE");
  return absolute(given ? *given : home_folder() / "hub");
}

std::string folder_name(const std::string& repository) {
  return "models--" + join(split(repository, '/'), "--");
}

Path with_folder(const Path& file) {
  create_directories(file.parent_path());
  return file;
}

/// Launches that start together write the same notes, and a cache that is read-only can do without them.
void write_note(const Path& file, std::string_view text) {
  try {
    write_atomically(with_folder(file), {text});
  } catch (const std::system_error&) {
    return;
  }
}

void go_offline(const std::string& repository, const Unreachable& error) {
  log::warning("{}; using the copy in the cache", error.what());
  unreachable_repositories().insert(repository);
}

Path note_of_absence(const std::string& repository, const std::string& commit, const std::string& file) {
  return cache_root() / folder_name(repository) / ".no_exist" / commit / file;
}

}  // namespace

bool is_known_absent(const std::string& repository, const std::string& commit, const std::string& file) {
  return is_regular_file(note_of_absence(repository, commit, file));
}

bool is_offline(const std::string& repository) {
  return contains(Strings{"1", "on", "yes", "true"},
                  lowercase(host::environment("HF_HUB_OFFLINE").value_or(""))) ||
         unreachable_repositories().contains(repository);
}

std::string resolve_revision(const std::string& repository, const std::string& revision) {
  if (is_hexadecimal(revision, sha1_digits)) return revision;
  const Path reference = cache_root() / folder_name(repository) / "refs" / revision;
  std::string known(trim(read_if_present(reference)));
  const bool is_known = is_hexadecimal(known, sha1_digits);
  if (is_offline(repository)) {
    if (is_known) return known;
    refuse("{} is not in the cache at {}, and HF_HUB_OFFLINE is set", repository, cache_root().string());
  }
  // With a copy to fall back on, a host with no network should not wait long.
  constexpr int few_tries = 3;
  try {
    std::string commit = Client(repository).find_commit(revision, is_known ? few_tries : Client::usual_tries);
    if (commit != known) write_note(reference, commit);
    return commit;
  } catch (const Unreachable& error) {
    if (!is_known) throw;
    go_offline(repository, error);
    return known;
  }
}

std::optional<Path> fetch_file(const std::string& repository, const std::string& commit,
                               const std::string& file) {
  const Path folder = cache_root() / folder_name(repository);
  Path link = folder / "snapshots" / commit / file;
  if (is_regular_file(link)) return link;
  if (is_offline(repository) || is_known_absent(repository, commit, file)) return std::nullopt;

  const Client client(repository);
  std::optional<RemoteFile> remote;
  try {
    remote = client.describe(commit, file);
  } catch (const Unreachable& error) {
    if (!exists(folder / "snapshots" / commit)) throw;
    go_offline(repository, error);
    return std::nullopt;
  }
  if (!remote) {
    write_note(note_of_absence(repository, commit, file), "");
    return std::nullopt;
  }
  const OpenFile lock(with_folder(cache_root() / ".locks" / folder.filename() / (remote->digest + ".lock")));
  if (!lock.try_lock()) log::info("waiting for another process to download {} of {}", file, repository);
  lock.lock();
  const Path blob = with_folder(folder / "blobs" / remote->digest);
  if (!exists(blob)) {
    log::info("downloading {} of {}", file, repository);
    const Path partial = blob.string() + ".incomplete";
    client.download(*remote, Path(file).filename(), partial);
    rename(partial, blob);
  }
  if (exists(link)) return link;
  remove(link);
  std::error_code has_no_links;
  create_symlink(blob.lexically_relative(link.parent_path()), with_folder(link), has_no_links);
  if (has_no_links) rename(blob, link);
  return link;
}

}  // namespace trainer::hub
