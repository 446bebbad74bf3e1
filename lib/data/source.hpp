#pragma once

#include <string>

#include "data/metadata.hpp"
#include "data/sample.hpp"

namespace trainer::data {

/// Rows of a source.
using Indices = std::vector<uint32_t>;

/// Samples by row. `input` and `target` are positions in the `Usage` that the source was opened with. Reading
/// must be safe from any thread.
class Source {
 public:
  enum class Storage {
    exact,   ///< Its inputs cannot be NaN or infinite.
    floats,  ///< Its inputs are worth a scan for NaN and infinity.
    images   ///< A file for each sample: slow to read, of any size, and perhaps damaged.
  };

  /// A sample's place in `predict`'s output.
  struct Name {
    std::string shown;              ///< An image's path; file[index] for a row, and file:line for a text.
    Path relative;                  ///< Within the folder that was given, with no extension.
    std::optional<std::string> id;  ///< The cell in a table's `id` column.
  };

  virtual ~Source() = default;

  /// Reads what depends on which rows train keeps, such as standardised columns. `train_rows` is given if
  /// `metadata` is to learn its statistics from them. Before this call only class labels can be read.
  virtual void load(DatasetMetadata& /*metadata*/, const Indices* /*train_rows*/) {}
  /// What it holds in memory, beside mapped files.
  virtual size_t resident_bytes() const { return 0; }

  virtual int64_t size() const = 0;
  virtual Storage storage() const = 0;
  /// False for a row that is left out because it has no target.
  virtual bool is_labelled(int64_t /*row*/) const { return true; }
  /// Whether the input's values were scaled from bytes to [0, 1].
  virtual bool holds_pixels(size_t /*input*/) const { return storage() == Storage::images; }
  virtual Input read_input(size_t input, int64_t row) const = 0;
  virtual Image read_target(size_t target, int64_t row) const = 0;

  /// The file and row, for errors.
  virtual std::string locate_input(size_t input, int64_t row) const = 0;
  virtual std::string locate_target(size_t target, int64_t row) const = 0;
  virtual Name name(int64_t row) const { return {locate_input(0, row), std::to_string(row)}; }

 protected:
  static Name name_in_file(const Path& file, int64_t row) {
    return {file.string() + "[" + std::to_string(row) + "]",
            file.stem().string() + "-" + std::to_string(row)};
  }
};

}  // namespace trainer::data
