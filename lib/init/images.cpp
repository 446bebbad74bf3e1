#include <algorithm>
#include <set>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "data/sources/listing.hpp"
#include "formats/images/image.hpp"
#include "init/recipes.hpp"
#include "tensor/tensor.hpp"

namespace trainer::init {
namespace {

constexpr const char* pretrained_resnet = "hf://timm/resnet18.a1_in1k";
constexpr const char* imagenet_normalize =
    "{type: normalize, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}";
constexpr int64_t probed_images = 32;

/// Visits some of the files, evenly spread, and passes over those that cannot be read.
void probe(const std::vector<Path>& files, const std::function<void(const formats::ImageFile&)>& visit) {
  for (size_t i = 0; i < files.size(); i += ceil_div(std::ssize(files), probed_images)) {
    try {
      visit(formats::ImageFile(files[i]));
    } catch (const formats::UnreadableImage&) {
      continue;
    }
  }
}

/// What typical images are like.
struct Looks {
  int64_t side = 0;  ///< The median of the shorter sides.
  std::set<std::array<int64_t, 2>> sizes;

  explicit Looks(const std::vector<Path>& files) {
    std::vector<int64_t> sides;
    probe(files, [&](const formats::ImageFile& image) {
      sizes.insert({image.height(), image.width()});
      sides.push_back(std::min(image.height(), image.width()));
    });
    // This says why the first cannot be read.
    if (sides.empty()) sides.push_back(formats::ImageFile(files.at(0)).height());
    std::ranges::sort(sides);
    side = sides[sides.size() / 2];
  }

  bool is_small() const { return side <= 64; }
};

/// The keys of val and test before their transforms, by split.
using OtherSplits = std::map<std::string, std::string>;

void add_other_splits(Draft& draft, OtherSplits others, const Target& target, const std::string& transforms) {
  if (!others.contains("val")) {
    target.add_holdout(draft);
    others["val"] = fmt::format("    holdout: {}", target.holdout());
  }
  for (const char* split : {"val", "test"}) {
    if (others.contains(split))
      draft.add("  {}:\n{}\n    transforms:{}", split, others.at(split), transforms);
  }
}

void add_epochs(Draft& draft, int64_t samples, int64_t wanted_steps, int64_t least, int64_t most) {
  const int64_t batch_size = std::clamp<int64_t>(samples / 8, 2, 32);
  const int64_t epochs = std::clamp(ceil_div(wanted_steps, ceil_div(samples, batch_size)), least, most);
  draft.add("schedule: {{type: cosine, warmup_epochs: {:g}}}\ntrain: {{epochs: {}, batch_size: {}}}",
            static_cast<double>(epochs) / 10, epochs, batch_size);
}

void add_small_images(Draft& draft, const Looks& looks, const OtherSplits& others, const Target& target) {
  const int64_t side = std::max<int64_t>(looks.side, 8);
  const std::array size =
      looks.sizes.size() == 1 && looks.side == side ? *looks.sizes.begin() : std::array{side, side};
  draft.explain(
      "Small shifts make the model robust. Add random_horizontal_flip if a mirrored image has the same "
      "label.");
  draft.add(R"(    transforms:
      - {{type: resize, size: [{0}, {1}]}}
      - {{type: random_crop, size: [{0}, {1}], padding: {2}, padding_mode: edge}}
      - {{type: normalize, mean: 0.5, std: 0.25}})",
            size[0], size[1], side / 16 + 1);
  add_other_splits(draft, others, target, " from_train");
  draft.leave_line();
  draft.explain(
      "Images of about {} pixels are too small for a pretrained network to help, so a small one starts from "
      "scratch.",
      looks.side);
  draft.add("model:\n  layers:");
  for (const int channels : {32, 64, 128}) {
    draft.add(
        "    - {{type: conv2d, out_channels: {}, kernel_size: 3, padding: 1, bias: false}}\n    - {{type: "
        "batch_norm}}\n    - {{type: relu}}\n    - {{type: max_pool2d, kernel_size: 2}}",
        channels);
  }
  if (constexpr int64_t plenty = 5000; target.train_samples() < plenty) {
    draft.explain("There are too few images to learn each position by itself.");
    draft.add("    - {{type: global_avg_pool}}");
  }
  draft.add(
      "    - {{type: flatten}}\n    - {{type: dropout, p: 0.3}}\n    - {{type: linear, out_features: auto}}");
  if (!target.is_classes()) draft.add("    - {{type: scale, factor: auto, offset: auto}}");
  draft.leave_line();
  draft.add("optimizer: {{type: adamw, lr: 0.002, weight_decay: 0.05}}");
  add_epochs(draft, target.train_samples(), 600, 10, 40);
}

void add_photographs(Draft& draft, const Looks& looks, const OtherSplits& others, const Target& target) {
  const int64_t side = std::min<int64_t>(224, round_up(looks.side, 32));
  draft.explain("Each epoch sees other crops. Remove the flip if a mirrored image has another label.");
  draft.add(R"(    transforms:
      - {{type: random_resized_crop, size: {}, scale: [0.5, 1]}}
      - {{type: random_horizontal_flip}}
      - &normalize {})",
            side, imagenet_normalize);
  add_other_splits(draft, others, target,
                   fmt::format(" [{{type: resize, size: {}}}, {{type: center_crop, size: {}}}, *normalize]",
                               side * 8 / 7, side));
  draft.leave_line();
  const bool is_pretrained = draft.can_start_from(pretrained_resnet);
  if (is_pretrained)
    draft.explain(
        "A ResNet-18 that has learned ImageNet needs few images. Only its last layer is new. --from-scratch "
        "downloads nothing.");
  const std::string weights =
      is_pretrained ? fmt::format(", weights: {{path: \"{}\", skip: \"fc.*\"}}", pretrained_resnet) : "";
  const std::string network = fmt::format("{{type: resnet18, num_classes: auto{}}}", weights);
  if (target.is_classes()) {
    draft.add("model: {}", network);
  } else {
    draft.add("model:\n  layers:\n    - {}\n    - {{type: scale, factor: auto, offset: auto}}", network);
  }
  draft.leave_line();
  if (is_pretrained) draft.explain("The new layer learns five times as fast as the rest.");
  draft.add("optimizer: {{type: adamw, lr: 0.001, weight_decay: 0.05{}}}",
            is_pretrained ? ", param_groups: [{name: head, match: \"*fc.*\", lr_mult: 5}]" : "");
  add_epochs(draft, target.train_samples(), is_pretrained ? 150 : 1000, is_pretrained ? 5 : 20,
             is_pretrained ? 12 : 40);
}

void add_classifier(Draft& draft, const std::vector<Path>& files, const OtherSplits& others,
                    const Target& target) {
  const Looks looks(files);
  (looks.is_small() ? add_small_images : add_photographs)(draft, looks, others, target);
  target.add_loss_and_metrics(draft);
}

/// The files under each folder at the top, by that folder's name.
std::map<std::string, std::vector<Path>> by_top_folder(const Path& root, const Strings& files) {
  std::map<std::string, std::vector<Path>> folders;
  for (const std::string& file : files) {
    if (const size_t slash = file.find('/'); slash != std::string::npos)
      folders[file.substr(0, slash)].push_back(root / file);
  }
  return folders;
}

std::optional<std::string> find_folder(const std::map<std::string, std::vector<Path>>& folders,
                                       const Strings& names) {
  for (const auto& [name, files] : folders) {
    if (contains(names, lowercase(name))) return name;
  }
  return std::nullopt;
}

/// Class numbers lie close together, and grey levels that are meant to be seen lie far apart.
void add_mask_values(Draft& draft, const std::set<uint16_t>& values) {
  constexpr int least_gap = 25;
  if (values.size() < 2 || std::ranges::adjacent_find(values, [](int low, int high) {
                             return high - low < least_gap;
                           }) != values.end())
    return;
  Strings pairs;
  for (size_t position = 0; const uint16_t value : values) {
    if (value != position) pairs.push_back(fmt::format("{}: {}", value, position));
    ++position;
  }
  draft.explain("The masks have {} grey levels, which become classes from dark to light.", values.size());
  draft.add("    mask_values: {{{}}}", join(pairs));
}

void add_masks(Draft& draft, const Path& images, const Path& masks, const std::vector<Path>& image_files,
               const std::vector<Path>& mask_files) {
  draft.explain("Each image has a mask, so this is segmentation: a class for every pixel.");
  draft.add("data:\n  train:\n    type: segmentation\n    images: {}\n    masks: {}", draft.path_to(images),
            draft.path_to(masks));
  const std::string stem = image_files[0].stem();
  Strings suffixes;
  for (const Path& file : mask_files) {
    if (const std::string name = file.stem(); name.starts_with(stem))
      suffixes.push_back(name.substr(stem.size()));
  }
  // The mask of 1.jpg is 1_mask.png, and not 10_mask.png.
  const auto suffix = std::ranges::min_element(suffixes, {}, &std::string::size);
  if (suffix != suffixes.end() && !suffix->empty()) draft.add("    mask_suffix: {}", as_yaml(*suffix));
  std::set<uint16_t> values;
  probe(mask_files, [&](const formats::ImageFile& file) {
    std::ranges::copy(file.decode_mask().values, std::inserter(values, values.end()));
  });
  add_mask_values(draft, values);
  draft.add(
      "    transforms:\n      - {{type: resize, size: [{0}, {0}]}}\n      - {{type: "
      "random_horizontal_flip}}\n      - {1}",
      std::clamp<int64_t>(round_up(Looks(image_files).side, 32), 64, 256), imagenet_normalize);
  draft.add("  val: {{holdout: 0.2, transforms: from_train}}");
  draft.leave_line();
  const bool is_pretrained = draft.can_start_from(pretrained_resnet);
  if (is_pretrained) draft.explain("Its backbone has learned ImageNet. --from-scratch downloads nothing.");
  draft.add("model:\n  type: deeplabv3plus\n  num_classes: auto\n  backbone: {{type: resnet18{}}}",
            is_pretrained ? fmt::format(", weights: \"{}\"", pretrained_resnet) : "");
  draft.leave_line();
  draft.explain(
      "The dice loss keeps small objects from being outweighed by the background. The best checkpoint has "
      "the highest val.miou.");
  draft.add("loss: [{{type: cross_entropy}}, {{type: dice}}]\n\noptimizer: {{type: adamw, lr: 0.001}}");
  add_epochs(draft, std::ssize(image_files) * 4 / 5, 300, 10, 30);
}

}  // namespace

void draft_image_folder(Draft& draft, const Strings& files) {
  const Path& root = draft.request.data;
  const auto folders = by_top_folder(root, files);
  const auto images = find_folder(folders, {"images", "imgs", "jpegimages"});
  const auto masks = find_folder(folders, {"masks", "labels", "annotations", "segmentationclass"});
  if (images && masks)
    return add_masks(draft, root / *images, root / *masks, folders.at(*images), folders.at(*masks));

  // Otherwise it is a class, such as train beside bus, or a competition's test images.
  const auto find_split = [&](const Strings& names) {
    const auto folder = find_folder(folders, names);
    return folder && folders.at(*folder)[0].parent_path() != root / *folder ? folder : std::nullopt;
  };
  const auto train = find_split({"train", "training"});
  OtherSplits others;
  for (const auto& [split, names] : std::map<std::string, Strings>{{"val", {"val", "valid", "validation"}},
                                                                   {"test", {"test", "testing"}}}) {
    if (const auto folder = train ? find_split(names) : std::nullopt)
      others[split] = fmt::format("    type: image_folder\n    path: {}", draft.path_to(root / *folder));
  }
  const Path path = train ? root / *train : root;
  const data::Listing listing = data::list_class_folders(path, formats::DataVersion::latest);
  std::map<std::string, int64_t> sizes;
  std::vector<Path> paths;
  for (int64_t i = 0; i < listing.size(); ++i) {
    ++sizes[std::string(listing[i].target)];
    paths.push_back(path / listing[i].image);
  }
  if (sizes.size() < 2)
    refuse("{} needs a folder for each class, and has only {}", path.string(), sizes.begin()->first);
  Strings classes;
  for (const auto& [name, size] : sizes) classes.push_back(name);
  draft.explain("The target is the folder that an image lies in. There are {} in {} classes: {}.",
                count_of(listing.size(), "image"), classes.size(), join_some(classes));
  draft.add("data:\n  train:\n    type: image_folder\n    path: {}", draft.path_to(path));
  add_classifier(draft, paths, others, Target(sizes));
}

void draft_image_list(Draft& draft, const Target& target) {
  const data::Listing listing =
      data::list_table(draft.request.data, {}, std::nullopt, formats::DataVersion::latest);
  std::vector<Path> paths;
  paths.reserve(listing.size());
  for (int64_t i = 0; i < listing.size(); ++i) paths.emplace_back(listing[i].image);
  draft.explain("The column path names images, so the model learns from those.");
  draft.add("data:\n  train:\n    type: image_list\n    path: {}", draft.path_to(draft.request.data));
  draft.add_decimal_mark();
  target.add_keys(draft);
  add_classifier(draft, paths, {}, target);
}

}  // namespace trainer::init
