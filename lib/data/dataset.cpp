#include "data/dataset.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/parallel_for.hpp"

namespace trainer::data {
namespace {

/// Left alone, glibc returns each image's buffers to the system, and the next image faults them in again.
void keep_freed_memory() {
#if defined(__GLIBC__)
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}

void put(Sample& sample, int64_t index, Batch& batch) {
  batch.placements[index] = sample.inputs[0].placement();
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    const std::span<const std::byte> bytes = sample.inputs[i].bytes();
    std::copy(bytes.begin(), bytes.end(), &batch.inputs[i].data[index * bytes.size()]);
  }
  for (size_t i = 0; i < sample.targets.size(); ++i) {
    const Image& target = sample.targets[i].image;
    target.copy_as_planes(batch.targets[i].values.data() + index * target.values.size());
  }
}

/// The label itself, or the likeliest class of a distribution.
std::optional<float> class_of(const Image& target, const TargetUsage& usage) {
  const std::vector<float>& values = target.values;
  if (values.size() == 1 && usage.is_categorical()) return std::isnan(values[0]) ? 0 : values[0];
  const bool may_be_distribution =
      usage.kind == TargetUsage::Kind::classes || usage.kind == TargetUsage::Kind::probabilities;
  if (!may_be_distribution || target.shape.size() != 1 ||
      !is_one(std::accumulate(values.begin(), values.end(), 0.0)))
    return std::nullopt;
  return static_cast<float>(std::ranges::max_element(values) - values.begin());
}

}  // namespace

std::vector<float> Selection::classes_by_row() const {
  std::vector<float> classes(source->size());
  for (size_t target = 0; target < usage.targets.size(); ++target) {
    const auto has_class = [&](uint32_t row) {
      const std::optional<float> found = class_of(source->read_target(target, row), usage.targets[target]);
      classes[row] = found.value_or(0);
      return found.has_value();
    };
    if (std::ranges::all_of(rows, has_class)) return classes;
  }
  return {};
}

Dataset::Dataset(Selection selection, uint64_t seed)
    : selection_(std::move(selection)), text_(dynamic_cast<const TextSource*>(&source())), seed_(seed) {
  const uint32_t row = text_ != nullptr ? text_->longest_of(selection_.rows) : selection_.rows.at(0);
  Sample sample;
  explain_failure(row, [&] { read_untransformed(row, sample); });
  const TensorSpecs inputs = spec_of(sample).inputs;
  first_image_ =
      std::find_if(inputs.begin(), inputs.end(), std::mem_fn(&TensorSpec::is_image)) - inputs.begin();
  for (const TransformStep& step : selection_.transforms)
    transformed_inputs_.push_back(step.choose_inputs(inputs));
  explain_failure(row, [&] { transform({0, row}, sample); });
  if (text_ != nullptr) text_->pad({&sample, 1});
  spec_ = spec_of(sample);
  if (decodes_images()) keep_freed_memory();
}

void Dataset::read_as_probabilities(size_t target) {
  selection_.usage.targets[target].kind = TargetUsage::Kind::probabilities;
  spec_.targets[target].dtype = DType::f32;
}

void Dataset::thin_out(int64_t count) {
  if (count >= size()) return;
  for (int64_t i = 0; i < count; ++i) selection_.rows[i] = selection_.rows[i * size() / count];
  selection_.rows.resize(count);
}

bool Dataset::has_shapes(const Sample& sample, const BatchSpec& spec) {
  return std::equal(sample.inputs.begin(), sample.inputs.end(), spec.inputs.begin(),
                    [](const Input& input, const TensorSpec& like) { return input.shape() == like.shape; }) &&
         std::equal(
             sample.targets.begin(), sample.targets.end(), spec.targets.begin(),
             [](const Target& target, const TensorSpec& like) { return target.image.shape == like.shape; });
}

BatchSpec Dataset::spec_of(const Sample& sample) const {
  BatchSpec spec{1};
  for (size_t i = 0; i < sample.inputs.size(); ++i)
    spec.inputs.push_back({usage().inputs[i].name, sample.inputs[i].shape(), sample.inputs[i].dtype()});
  for (size_t i = 0; i < sample.targets.size(); ++i) {
    const TargetUsage& use = usage().targets[i];
    spec.targets.push_back({use.name, sample.targets[i].image.shape,
                            use.kind == TargetUsage::Kind::classes ? DType::i32 : DType::f32});
  }
  return spec;
}

void Dataset::read_untransformed(uint32_t row, Sample& sample) const {
  sample.clear();
  for (size_t i = 0; i < usage().inputs.size(); ++i) sample.inputs.push_back(source().read_input(i, row));
  for (size_t i = 0; i < usage().targets.size(); ++i) {
    sample.targets.push_back({source().read_target(i, row), usage().targets[i].padding});
    const Target& target = sample.targets.back();
    if (target.image.shape.size() != 2 || !decodes_images() || target.is_mask_of(sample.inputs[0])) continue;
    const auto [height, width] = sample.inputs[0].size();
    refuse("{} is {}, but its image is {}x{}{}", source().locate_target(i, row),
           to_string(target.image.shape), height, width,
           target.image.size() == Size{width, height} ? ", which its EXIF orientation may have turned" : "");
  }
}

void Dataset::transform(const Draws& draws, Sample& sample) const {
  for (uint32_t step = 0; step < selection_.transforms.size(); ++step) {
    for (const size_t input : transformed_inputs_[step]) {
      // Every input gets the same draws, so that a pair of images is cropped and flipped alike.
      kernels::RandomStream random({seed_, kernels::RandomUse::transform, step,
                                    static_cast<uint32_t>(draws.epoch.value_or(0)), draws.item});
      selection_.transforms[step].apply(
          {sample.inputs[input], input == first_image_ ? std::span(sample.targets) : std::span<Target>()},
          draws.epoch ? &random : nullptr);
    }
  }
  for (Input& input : sample.inputs) input.image();
}

void Dataset::read(uint32_t row, const Draws& draws, Sample& sample) const {
  const auto check_labels = [&] {
    for (const TargetRule& rule : rules_.targets) {
      if (rule.classes > 0) check_target(sample.targets[rule.target].image, rule, row);
    }
  };
  const auto work = [&] {
    read_untransformed(row, sample);
    for (const IdRule& rule : rules_.ids) check_ids(sample.inputs[rule.input], rule, row);
    check_labels();
    transform(draws, sample);
    // Masks are padded with one loss's ignore_index, which need not be a class for another loss.
    if (rules_.targets.size() > sample.targets.size()) check_labels();
  };
  explain_failure(row, std::cref(work));
}

void Dataset::explain_failure(uint32_t row, const std::function<void()>& work) const {
  try {
    work();
  } catch (const formats::UnreadableImage& error) {
    if (selection_.skip_key.empty()) throw;
    refuse("{}; {}=true would leave such files out", error.what(), selection_.skip_key);
  } catch (const InputError& error) {
    if (!decodes_images()) throw;
    refuse("{} (in {})", error.what(), source().locate_input(0, row));
  }
}

Batch Dataset::new_batch(const BatchSpec& like, int64_t size) const {
  require_id_rules();
  Batch batch;
  if (const std::scoped_lock lock(spares_->mutex); !spares_->batches.empty()) {
    batch = std::move(spares_->batches.back());
    spares_->batches.pop_back();
  }
  batch.resize(like, size);
  return batch;
}

void Dataset::recycle(Batch batch) const {
  const std::scoped_lock lock(spares_->mutex);
  spares_->batches.push_back(std::move(batch));
}

Batch Dataset::load(std::span<const uint32_t> indices, std::optional<int64_t> epoch, int threads,
                    std::optional<int64_t> position) const {
  if (text_ != nullptr) return std::move(load_runs(indices, epoch, threads).at(0));
  Batch batch = new_batch(spec_, std::ssize(indices));
  // Samples differ in cost, so each thread takes the next one as it comes free.
  std::atomic<int64_t> next = 0;
  parallel_for(batch.size(), sample_cost(), threads, [&](int64_t /*begin*/, int64_t /*end*/) {
    Sample sample;
    for (int64_t i = next++; i < batch.size(); i = next++) {
      const uint32_t row = selection_.rows[indices[i]];
      read(row, {epoch, position ? static_cast<uint32_t>(*position + i) : row}, sample);
      if (!has_shapes(sample, spec_)) refuse_other_shape(sample, indices[i]);
      put(sample, i, batch);
    }
  });
  return batch;
}

void Dataset::refuse_other_shape(const Sample& sample, int64_t index) const {
  selection_.place.refuse(fmt::format(
      "training needs samples of one size, but {} comes out as {} and {} as {}; end the transforms with "
      "a crop, or a resize to [height, width]",
      locate(0), describe(spec_.inputs), locate(index), describe(spec_of(sample).inputs)));
}

std::vector<Batch> Dataset::load_runs(std::span<const uint32_t> indices, std::optional<int64_t> epoch,
                                      int threads) const {
  std::vector<Sample> samples;
  if (const std::scoped_lock lock(spares_->mutex); !spares_->samples.empty()) samples.swap(spares_->samples);
  samples.resize(indices.size());
  parallel_for_dynamic(std::ssize(samples), sample_cost(), threads, [&](int64_t i) {
    const uint32_t row = selection_.rows[indices[i]];
    read(row, {epoch, row}, samples[i]);
  });
  const int64_t tokens = text_ != nullptr ? text_->pad(samples) : 0;
  std::vector<Batch> batches;
  for (auto first = samples.begin(), end = first; first != samples.end(); first = end) {
    const BatchSpec spec = spec_of(*first);
    end = std::find_if(first, samples.end(), [&](const Sample& sample) { return !has_shapes(sample, spec); });
    Batch& batch = batches.emplace_back(new_batch(spec, end - first));
    batch.tokens = tokens;
    parallel_for(batch.size(), spec.sample_bytes(), threads, [&](int64_t begin, int64_t stop) {
      for (int64_t i = begin; i < stop; ++i) put(first[i], i, batch);
    });
  }
  for (Sample& sample : samples) sample.clear();
  const std::scoped_lock lock(spares_->mutex);
  spares_->samples = std::move(samples);
  return batches;
}

}  // namespace trainer::data
