#include "predict/predictions.hpp"

#include <algorithm>

#include "formats/array.hpp"
#include "formats/csv.hpp"
#include "formats/images/codecs.hpp"
#include "predict/columns.hpp"
#include "predict/masks.hpp"

namespace trainer::predict {
namespace {

namespace fs = std::filesystem;
using nn::Task;
using Subject = Predictions::Subject;

/// Such an output has a class or a value at each of several positions, which a table cannot show.
bool is_per_position(const Head& head) {
  const bool has_positions = head.shape.size() > 1 && element_count(head.shape) > head.shape[0];
  return has_positions && (head.shape.size() == 3 || head.task == Task::classification);
}

/// A heading, and then the samples one after another.
class OneFile : public Predictions {
 public:
  explicit OneFile(Subject subject) : subject_(std::move(subject)) {}

  void begin() override {
    if (subject_.output.has_parent_path()) fs::create_directories(subject_.output.parent_path());
    file_.emplace(subject_.output).append(heading());
  }
  void write(int64_t /*index*/, std::string_view encoded) override { file_->append(encoded); }
  void finish() override { file_->commit(); }

 protected:
  virtual std::string heading() const = 0;

  void check_shapes(int64_t index, const std::vector<Output>& outputs) const {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].shape == subject_.heads[i].shape) continue;
      refuse("{} gives {} but {} gives {}, which {} cannot hold together", subject_.inputs.name(0).shown,
             to_string(subject_.heads[i].shape), subject_.inputs.name(index).shown,
             to_string(outputs[i].shape), subject_.output.string());
    }
  }

  Subject subject_;

 private:
  std::optional<AtomicFile> file_;
};

class RawOutputs : public OneFile {
 public:
  using OneFile::OneFile;

  std::string encode(int64_t index, const Prediction& prediction) const override {
    const std::vector<Output>& outputs = prediction.outputs;
    check_shapes(index, outputs);
    return {reinterpret_cast<const char*>(outputs[0].values.data()), outputs[0].values.size_bytes()};
  }

 private:
  std::string heading() const override {
    return formats::npy_header(with_batch(subject_.inputs.size(), subject_.heads[0].shape));
  }
};

class Table : public OneFile {
 public:
  using OneFile::OneFile;

  std::string encode(int64_t index, const Prediction& prediction) const override {
    const std::vector<Output>& outputs = prediction.outputs;
    check_shapes(index, outputs);
    const data::Source::Name name = subject_.inputs.name(index);
    std::string row = formats::csv_cell(name.shown);
    if (!subject_.id_column.empty()) row += ',' + formats::csv_cell(name.id.value_or(""));
    for (size_t i = 0; i < outputs.size(); ++i) {
      row += cells_of(subject_.heads[i], outputs[i].values);
      if (subject_.heads[i].has_label) row += label_cells_of(subject_.heads[i], prediction.labels[i]);
    }
    if (subject_.has_losses) row += fmt::format(",{}", prediction.loss);
    return row + '\n';
  }

 private:
  std::string heading() const override {
    Strings names{"input"};
    if (!subject_.id_column.empty()) names.push_back(subject_.id_column);
    for (const Head& head : subject_.heads) {
      Strings outputs = column_names(head);
      for (std::string& name : outputs)
        name += subject_.has_losses && (name == "label" || name == "loss") ? "_predicted" : "";
      for (const Strings& part : {outputs, head.has_label ? label_column_names(head) : Strings()}) {
        for (const std::string& name : part)
          names.push_back(subject_.heads.size() > 1 ? dotted(head.name, name) : name);
      }
    }
    if (subject_.has_losses) names.emplace_back("loss");
    return formats::csv_row(names) + '\n';
  }
};

class Masks : public Predictions {
 public:
  explicit Masks(Subject subject) : subject_(std::move(subject)) {}

  std::string encode(int64_t /*index*/, const Prediction& prediction) const override {
    const Output& logits = prediction.outputs[0];
    const uint16_t unseen = logits.shape[0] <= UINT8_MAX ? UINT8_MAX : UINT16_MAX;
    return formats::encode_png_mask(
        subject_.keeps_own_size ? mask_at_own_size(logits, prediction.placement, unseen) : mask_of(logits));
  }

  void begin() override {
    std::map<Path, int64_t> taken;
    for (int64_t index = 0; index < subject_.inputs.size(); ++index) {
      const Path file = file_of(index);
      if (const auto [earlier, is_new] = taken.emplace(file, index); !is_new) {
        refuse("{} and {} would both get the mask {}", subject_.inputs.name(earlier->second).shown,
               subject_.inputs.name(index).shown, file.string());
      }
      if (exists(file) && !formats::is_own_png_mask(read_file(file)))
        refuse("{} is not an earlier prediction, so it will not be replaced; choose another --output",
               file.string());
    }
  }

  void write(int64_t index, std::string_view encoded) override {
    const Path file = file_of(index);
    fs::create_directories(file.parent_path());
    write_atomically(file, {encoded});
  }

  void finish() override {}

 private:
  Path file_of(int64_t index) const {
    return (subject_.output / subject_.inputs.name(index).relative) += ".png";
  }

  Subject subject_;
};

}  // namespace

bool Predictions::holds_several_heads(const Path& output) {
  return lowercase(output.extension().string()) == ".csv" && !is_directory(output);
}

std::unique_ptr<Predictions> Predictions::choose(const Subject& subject) {
  const std::string extension = lowercase(subject.output.extension().string());
  const bool is_folder = is_directory(subject.output) || (extension.empty() && !exists(subject.output));
  const auto per_position = std::find_if(subject.heads.begin(), subject.heads.end(), is_per_position);
  const bool fits_table = per_position == subject.heads.end();
  const Head& head = fits_table ? subject.heads[0] : *per_position;
  if (subject.keeps_own_size &&
      !(is_folder && gives_masks(head) && subject.inputs.spec().inputs[0].is_image()))
    refuse("--original-size is for a folder of masks, from a model whose first input is an image");
  if (is_folder && gives_masks(head)) return std::make_unique<Masks>(subject);
  if (!is_folder && extension == ".npy") return std::make_unique<RawOutputs>(subject);
  if (!is_folder && extension == ".csv" && fits_table) return std::make_unique<Table>(subject);
  refuse("--output {}: for outputs of shape {}, name {}{}", subject.output.string(), to_string(head.shape),
         gives_masks(head) ? "a folder for masks, or a .npy file"
         : fits_table      ? "a .csv or .npy file"
                           : "a .npy file",
         subject.heads.size() > 1 ? "; --head writes one head at a time" : "");
}

}  // namespace trainer::predict
