#include "data/text/corpus.hpp"

#include <cmath>
#include <cstring>
#include <thread>
#include <unordered_map>

#include "base/digest.hpp"
#include "base/host.hpp"
#include "base/log.hpp"
#include "base/parallel_for.hpp"
#include "base/progress_bar.hpp"
#include "formats/json.hpp"

namespace trainer::data {
namespace {

/// Any change to the layout, or to the tokens that a file gives, needs a new one.
constexpr std::string_view corpus_version = "1";

using Sizes = std::array<uint64_t, 3>;

template <class Item>
std::string_view as_text_bytes(std::span<const Item> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

int usable_cores() {
  const double cores = std::max(1U, std::thread::hardware_concurrency());
  return static_cast<int>(std::ceil(std::min(cores, host::cpu_quota().value_or(cores))));
}

/// Reads records on this thread, and tokenises a few megabytes of them at a time on all.
class CorpusWriter {
 public:
  CorpusWriter(const Corpus::Recipe& recipe, std::function<void(std::string_view)> write)
      : recipe_(recipe), encoder_(recipe.encoder), write_(std::move(write)) {
    for (const Path& file : recipe.files) {
      open_regular_input(file);
      all_bytes_ += static_cast<double>(file_size(file));
    }
    encoder_.tokenizer->tokenizer();  // Its errors are about no row.
  }

  void run() {
    const RecordOptions options{encoder_.fields, encoder_.classifies && !encoder_.is_for_prediction,
                                encoder_.is_for_prediction};
    for (uint32_t file = 0; file < recipe_.files.size(); ++file) {
      read_records(recipe_.files[file], options, [&](TextRecord record, size_t bytes) {
        record.file = file;
        pending_.push_back(std::move(record));
        pending_bytes_ += bytes;
        if (pending_bytes_ >= bytes_per_thread * threads_) encode_pending();
      });
    }
    encode_pending();
    finish();
  }

 private:
  static constexpr size_t bytes_per_thread = 2 << 20;

  void encode_pending() {
    if (recipe_.looks_for_label && !has_begun_ && !pending_.empty()) look_for_label(pending_[0]);
    has_begun_ = true;
    std::vector<EncodedRecord> encoded(pending_.size());
    Strings errors(pending_.size());
    constexpr size_t cost_of_byte = 16;
    parallel_for_dynamic(std::ssize(pending_), cost_of_byte * pending_bytes_ / (pending_.size() + 1),
                         threads_, [&](int64_t i) {
                           try {
                             encoded[i] = encoder_.encode(pending_[i]);
                           } catch (const InputError& error) {
                             errors[i] = error.what();
                           }
                         });
    std::vector<uint32_t> tokens;
    for (size_t i = 0; i < pending_.size(); ++i) {
      if (!errors[i].empty()) refuse_record(pending_[i], errors[i]);
      tokens.insert(tokens.end(), encoded[i].tokens.begin(), encoded[i].tokens.end());
      add(pending_[i], encoded[i]);
    }
    write_(as_text_bytes<uint32_t>(tokens));
    pending_.clear();
    done_bytes_ += static_cast<double>(std::exchange(pending_bytes_, 0));
    bar_.update([this] { return status(); });
  }

  void look_for_label(const TextRecord& first) {
    if (first.kind == TextRecord::Kind::document) return;
    try {
      encoder_.classifies = fields_of(first).find(std::string_view(encoder_.fields.label)).is_defined();
    } catch (const InputError& error) {
      refuse_record(first, error.what());
    }
  }

  [[noreturn]] void refuse_record(const TextRecord& record, std::string_view complaint) const {
    const std::string file = recipe_.files[record.file].string();
    if (record.kind == TextRecord::Kind::document) refuse("{}: {}", file, complaint);
    refuse("{}:{}: {}", file, record.line, complaint);
  }

  void add(const TextRecord& record, const EncodedRecord& encoded) {
    token_count_ += encoded.tokens.size();
    summary_.is_stream = record.kind == TextRecord::Kind::document;
    summary_.has_chats |= encoded.is_chat;
    constexpr size_t most_fields = 100;
    for (const std::string& name : encoded.unread_fields) {
      if (summary_.unread_fields.size() < most_fields) summary_.unread_fields.insert(name);
    }
    if (summary_.is_stream) return;
    if (encoded.tokens.empty()) {
      ++summary_.dropped;
      return;
    }
    if (encoded.was_cut) ++summary_.cut;
    Corpus::Row& row =
        rows_.emplace_back(Corpus::Row{token_count_, static_cast<uint64_t>(record.line), record.file});
    if (!encoder_.classifies) return;
    const auto [known, is_new] = label_numbers_.try_emplace(encoded.label, summary_.labels.size());
    if (is_new) summary_.labels.push_back(encoded.label);
    row.label = known->second;
  }

  Status status() const {
    const double all = std::max(all_bytes_, done_bytes_ + 1);
    return {"tokenising",
            done_bytes_ / all,
            {{fmt::format("{} of {}", format_bytes(done_bytes_), format_bytes(all)), 1},
             {bar_.time_left(done_bytes_, all - done_bytes_), 2}}};
  }

  void finish() {
    const std::string summary = formats::Json{
        {"is_stream", summary_.is_stream},
        {"has_chats", summary_.has_chats},
        {"cut", summary_.cut},
        {"dropped", summary_.dropped},
        {"labels", summary_.labels},
        {"unread_fields",
         summary_.unread_fields}}.dump();
    // This aligns the rows.
    if (token_count_ % 2 == 1) write_({"\0\0\0\0", sizeof(uint32_t)});
    write_(as_text_bytes<Corpus::Row>(rows_));
    write_(summary);
    write_(as_text_bytes<uint64_t>(Sizes{token_count_, rows_.size(), summary.size()}));
  }

  const Corpus::Recipe& recipe_;
  TextEncoder encoder_;
  std::function<void(std::string_view)> write_;
  int threads_ = usable_cores();
  ProgressBar bar_{10};
  double all_bytes_ = 0;
  double done_bytes_ = 0;
  bool has_begun_ = false;
  std::vector<TextRecord> pending_;
  size_t pending_bytes_ = 0;
  uint64_t token_count_ = 0;
  std::vector<Corpus::Row> rows_;
  Corpus::Summary summary_;
  std::unordered_map<std::string, uint32_t> label_numbers_;
};

}  // namespace

std::string Corpus::Recipe::key() const {
  Digest digest;
  const bool is_stream = format_of(files.at(0)) == TextFormat::documents;
  digest.add(fmt::format("{} {} {} {} {}", corpus_version, is_stream ? 0 : encoder.max_length,
                         encoder.classifies, looks_for_label, encoder.fields.names_text));
  for (const std::string& text :
       {encoder.fields.text, encoder.fields.label, encoder.tokenizer->fingerprint()})
    digest.add(text);
  for (const Path& file : files) {
    digest.add(lowercase(file.extension().string()));
    digest.add(map_file(file).view);
  }
  return digest.hexadecimal();
}

Corpus Corpus::cached(const Recipe& recipe, const std::string& key) {
  const auto given = host::folder_in("TRAINER_CACHE");
  const Path file = (given ? *given : host::cache_folder() / "trainer") / "tokens" / key;
  const auto open = [&] { return exists(file) ? parse(map_file(file)) : std::nullopt; };
  if (auto corpus = open()) return std::move(*corpus);
  try {
    create_directories(file.parent_path());
    const OpenFile lock(file.string() + ".lock");
    if (!lock.try_lock()) log::info("waiting for another process to tokenise {}", recipe.files[0].string());
    lock.lock();
    if (auto corpus = open()) return std::move(*corpus);
    AtomicFile output(file);
    CorpusWriter(recipe, [&](std::string_view bytes) { output.append(bytes); }).run();
    if (recipe.key() != key) {
      refuse("{} changed while it was read, or differs between the hosts",
             recipe.files.size() == 1 ? recipe.files[0].string() : "the text");
    }
    output.commit();
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("{}; TRAINER_CACHE can name another folder for tokenised text", error.what()));
  }
  return open().value();
}

Corpus Corpus::in_memory(const Recipe& recipe) {
  std::string all;
  CorpusWriter(recipe, [&](std::string_view bytes) { all += bytes; }).run();
  return parse(Bytes::own(std::move(all))).value();
}

std::optional<Corpus> Corpus::parse(Bytes bytes) {
  const std::string_view all = bytes.view;
  Sizes sizes{};
  if (all.size() < sizeof(sizes)) return std::nullopt;
  std::memcpy(sizes.data(), &all[all.size() - sizeof(sizes)], sizeof(sizes));
  const auto [token_count, row_count, summary_bytes] = sizes;
  const size_t rows_at = (token_count + token_count % 2) * sizeof(uint32_t);
  const size_t summary_at = rows_at + row_count * sizeof(Row);
  if (std::ranges::max(sizes) > all.size() || summary_at + summary_bytes + sizeof(sizes) != all.size())
    return std::nullopt;
  Corpus corpus;
  corpus.bytes_ = std::move(bytes);
  corpus.tokens_ = {reinterpret_cast<const uint32_t*>(all.data()), token_count};
  corpus.rows_ = {reinterpret_cast<const Row*>(&all[rows_at]), row_count};
  try {
    const auto json = formats::Json::parse(all.substr(summary_at, summary_bytes));
    corpus.summary_ = {json.at("is_stream"), json.at("has_chats"), json.at("cut"),
                       json.at("dropped"),   json.at("labels"),    json.at("unread_fields")};
  } catch (const formats::Json::exception&) {
    return std::nullopt;
  }
  return corpus;
}

std::span<const uint32_t> Corpus::tokens_of(int64_t row) const {
  const uint64_t begin = row == 0 ? 0 : rows_[row - 1].end;
  const uint64_t end = rows_[row].end;
  if (begin >= end || end > tokens_.size()) refuse("the cache of tokenised text is damaged; delete it");
  return tokens_.subspan(begin, end - begin);
}

}  // namespace trainer::data
