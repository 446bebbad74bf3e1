#pragma once

#include "data/sources/sources.hpp"

namespace trainer::data {

/// The samples in the files and folders that `predict` is given, in order.
class Unlabelled : public Source {
 public:
  /// What the command line gives for one of the model's inputs.
  struct Files {
    InputUsage usage;
    std::vector<Path> paths;
    Listing images;  ///< From `list`.
  };

  /// How the run read its own data, and what the command line adds.
  struct Options {
    std::optional<formats::Decimal> decimal;
    std::optional<AxisOrder> layout;
    bool standardizes = false;
    Missing missing = Missing::error;
    std::optional<formats::DateOrder> date_order;
  };

  /// The images that each path stands for, tagged with its position. One rank finds them for all.
  static Listing list(const Files& files, const DatasetMetadata& metadata);
  /// Sample k is made of the k-th image or row of each input.
  Unlabelled(std::vector<Files> inputs, DatasetMetadata metadata, const Options& options);

  /// By its first input.
  Name name(int64_t index) const override { return name(0, index); }
  /// Leaves only these samples, which are in ascending order.
  void keep(const std::vector<uint32_t>& indices);

  int64_t size() const override { return std::ssize(inputs_[0].rows); }
  Storage storage() const override { return storage_; }
  Input read_input(size_t input, int64_t index) const override;
  Image read_target(size_t /*target*/, int64_t /*index*/) const override {
    throw std::logic_error("samples to predict have no targets");
  }
  std::string locate_input(size_t input, int64_t index) const override { return name(input, index).shown; }
  std::string locate_target(size_t /*target*/, int64_t index) const override { return name(index).shown; }

 private:
  struct Row {
    size_t path;
    int64_t row;  ///< Of that path's source.
  };

  struct OpenInput {
    Files files;
    std::optional<TensorSpec> trained_on;  ///< Early checkpoints do not record it.
    SourcePointer images;
    std::vector<SourcePointer> sources;  ///< For each path.
    std::vector<Row> rows;
  };

  static OpenInput open(Files files, DatasetMetadata& metadata, const Options& options);
  Name name(size_t input, int64_t index) const;

  std::vector<OpenInput> inputs_;
  Storage storage_ = Storage::floats;
};

}  // namespace trainer::data
