#pragma once

#include "data/source.hpp"
#include "data/text/token_samples.hpp"
#include "data/usage.hpp"

namespace trainer::data {

/// Sequences of tokens as a model's inputs and targets. A row holds one sample, or several once it is packed.
class TextSource : public Source {
 public:
  struct Options {
    int64_t max_length = 0;
    /// Whether every batch is padded to `max_length`, for a model whose results depend on the padding.
    bool has_fixed_length = false;
    bool packs = false;
    bool has_chats = false;
  };

  /// `labels` has one for each sample, or none for a language model.
  TextSource(std::shared_ptr<const TokenSamples> samples, std::vector<float> labels, Usage usage,
             const Options& options);

  bool predicts_tokens() const { return labels_->empty(); }
  bool has_chats() const { return options_.has_chats; }
  /// How many classes a packed row has room for; 0 for other rows.
  int64_t samples_per_row() const { return predicts_tokens() ? 0 : most_in_row_; }
  uint32_t longest_of(const Indices& rows) const;
  /// Pads the samples of a batch to one of a few lengths, so that few programs are needed. Returns how many
  /// tokens they had.
  int64_t pad(std::span<Sample> batch) const;
  /// If this source packs: one whose rows hold the samples of `rows`, and which replaces those with its own.
  /// Otherwise null.
  std::shared_ptr<TextSource> packed(Indices& rows) const;

  int64_t size() const override { return row_ends_.empty() ? samples_->size() : std::ssize(row_ends_); }
  Storage storage() const override { return Storage::exact; }
  Input read_input(size_t input, int64_t row) const override;
  Image read_target(size_t target, int64_t row) const override;
  std::string locate_input(size_t input, int64_t row) const override;
  std::string locate_target(size_t /*target*/, int64_t row) const override { return locate_input(0, row); }

 private:
  Indices samples_in(int64_t row) const;

  std::shared_ptr<const TokenSamples> samples_;
  std::shared_ptr<const std::vector<float>> labels_;
  Usage usage_;
  Options options_;
  // Once it is packed.
  Indices members_;
  std::vector<size_t> row_ends_;
  int64_t most_in_row_ = 0;
};

}  // namespace trainer::data
