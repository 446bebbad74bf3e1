#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "data/batch.hpp"
#include "data/source.hpp"
#include "data/text/text_source.hpp"
#include "data/transforms.hpp"
#include "data/usage.hpp"

namespace trainer::data {

/// What decoding a file is taken to cost, in bytes copied.
inline constexpr size_t decoding_cost = 128 << 10;

/// What a loss accepts as a target: a class below `classes`, or else a finite value within the interval.
struct TargetRule {
  size_t target = 0;  ///< Its position among the targets.
  int64_t classes = 0;
  std::optional<int32_t> ignore_index;
  config::Interval values;
  bool is_whole = false;     ///< The values must be whole numbers.
  bool sums_to_one = false;  ///< Over the classes.
};

/// Whether probabilities add up to 1, given that they may have been saved with two decimals or in half
/// precision.
inline bool is_one(double sum) { return std::abs(sum - 1) <= 0.05; }

/// The ids of an input must be rows of this embedding's table.
struct IdRule {
  size_t input = 0;  ///< Its position among the inputs.
  int64_t num_embeddings = 0;
  std::string layer;
};

/// What the model and the losses ask of the samples' values.
struct Rules {
  std::vector<IdRule> ids;
  std::vector<TargetRule> targets;
};

/// Which kinds of value some targets hold.
struct TargetSummary {
  bool has_foreground = false;  ///< One that is neither 0 nor ignored.
  bool has_ignored = false;
};

/// One of `count` consecutive parts of some work, and the threads that it has.
struct Part {
  int index = 0;
  int count = 1;
  int threads = 1;
};

/// The rows of a source that make up a split, and how they are read.
struct Selection {
  config::Place place;
  std::shared_ptr<Source> source;
  Indices rows;
  Usage usage;
  std::vector<TransformStep> transforms;
  std::string skip_key;  ///< The setting that would leave unreadable files out, if there is one.

  /// The class of each of `rows`, at its row of the source. It comes from the first target that is one label
  /// or one distribution for each sample, and is empty if there is none.
  std::vector<float> classes_by_row() const;
  /// The rows whose files cannot be decoded, with the reasons.
  std::vector<std::pair<uint32_t, std::string>> find_unreadable(const Part& part) const;
};

/// Reads the samples of a selection, transforms them and puts them in batches.
class Dataset {
 public:
  Dataset(Selection selection, uint64_t seed);

  int64_t size() const { return std::ssize(selection_.rows); }
  bool decodes_images() const { return selection_.source->storage() == Source::Storage::images; }
  const Source& source() const { return *selection_.source; }
  const Selection& selection() const { return selection_; }
  const Usage& usage() const { return selection_.usage; }
  /// Null unless the samples are text.
  const TextSource* text() const { return text_; }
  bool predicts_tokens() const { return text_ != nullptr && text_->predicts_tokens(); }
  /// Of the first sample, after the transforms. For text it is that of the longest.
  const BatchSpec& spec() const { return spec_; }
  std::string locate(int64_t index) const { return source().locate_input(0, selection_.rows[index]); }
  Source::Name name(int64_t index) const { return source().name(selection_.rows[index]); }
  /// For a target of classes that turns out to have the shape of the model's output.
  void read_as_probabilities(size_t target);
  /// Keeps at most `count` samples, evenly spread.
  void thin_out(int64_t count);

  /// Refuses a sample whose shapes differ from `spec()`. Random transforms draw by `epoch`, and make their
  /// neutral choice without one. Where a sample can come up twice in an epoch, `position` gives the first
  /// one's place in it, so that each time gets other draws.
  Batch load(std::span<const uint32_t> indices, std::optional<int64_t> epoch, int threads = 1,
             std::optional<int64_t> position = std::nullopt) const;
  /// Starts a new batch wherever the shapes change.
  std::vector<Batch> load_runs(std::span<const uint32_t> indices, std::optional<int64_t> epoch,
                               int threads = 1) const;
  /// Lets loading use a batch's memory again: faulting in new pages can take longer than a GPU's step.
  void recycle(Batch batch) const;

  /// From now on, loading refuses ids and class labels that break `rules`. They index memory, and a file can
  /// change during a run, so checking them once is not enough. Ids cannot be loaded before this call.
  void enforce(Rules rules) {
    rules_ = std::move(rules);
    has_rules_ = true;
  }
  /// Refuses the first sample that breaks the rules, or has an input that is not finite. Of a
  /// language model's corpus, which may be huge, it tries only some.
  TargetSummary check(const Part& part) const;
  /// Tries a few samples, so that unequal ones show before training starts.
  void check_one_shape() const;

 private:
  struct Spares {
    std::mutex mutex;
    std::vector<Batch> batches;
    std::vector<Sample> samples;  ///< Empty ones, whose lists `load_runs` fills again.
  };

  /// What identifies a sample's random numbers.
  struct Draws {
    std::optional<int64_t> epoch;
    uint32_t item;
  };

  size_t sample_cost() const { return decodes_images() ? decoding_cost : spec_.sample_bytes(); }
  static bool has_shapes(const Sample& sample, const BatchSpec& spec);
  BatchSpec spec_of(const Sample& sample) const;
  Batch new_batch(const BatchSpec& like, int64_t size) const;
  /// These fill a sample that the caller can use again, which saves allocations.
  void read_untransformed(uint32_t row, Sample& sample) const;
  void read(uint32_t row, const Draws& draws, Sample& sample) const;
  void transform(const Draws& draws, Sample& sample) const;
  /// Adds the file and the way out to an error from reading or transforming an image.
  void explain_failure(uint32_t row, const std::function<void()>& work) const;

  void require_id_rules() const;
  [[noreturn]] void refuse_other_shape(const Sample& sample, int64_t index) const;
  void check_ids(const Input& input, const IdRule& rule, uint32_t row) const;
  void check_target(const Image& target, const TargetRule& rule, uint32_t row) const;
  void check_inputs(uint32_t row) const;
  TargetSummary check_targets(uint32_t row) const;

  Selection selection_;
  const TextSource* text_;
  uint64_t seed_;
  Rules rules_;
  bool has_rules_ = false;
  std::vector<std::vector<size_t>> transformed_inputs_;  ///< For each transform.
  size_t first_image_ = 0;                               ///< The input that masks follow.
  BatchSpec spec_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

/// The error for an input that holds NaN or infinity, if this one does.
std::optional<std::string> find_non_finite(Input& values, const Source& source, size_t input, int64_t row);

}  // namespace trainer::data
