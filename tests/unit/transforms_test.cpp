#include "data/transforms.hpp"

#include <set>

#include "support/checks.hpp"
#include "unit/block.hpp"

namespace trainer::test {
namespace {

using Pixels = std::vector<float>;

/// Transforms a 2x3 image, and a mask that equals it.
data::Sample apply(const std::string& yaml, uint32_t draw = 0) {
  const Pixels pixels{1, 2, 3, 4, 5, 6};
  data::Sample sample{{{1, 2, 3}, pixels}, {{2, 3}, pixels}, 255};
  kernels::RandomStream random({.item = draw});
  data::parse_transform(Block(yaml).keys())(sample, &random);
  return sample;
}

std::set<Pixels> outcomes(const std::string& yaml) {
  std::set<Pixels> seen;
  for (uint32_t draw = 0; draw < 200; ++draw) seen.insert(apply(yaml, draw).input.values);
  return seen;
}

}  // namespace

TEST_CASE("normalize") {
  CHECK(apply("{type: normalize, mean: 2, std: 0.5}").input.values == Pixels{-2, 0, 2, 4, 6, 8});
  check_refuses([] { apply("{type: normalize, mean: [1, 2], std: 1}"); }, {"2 values", "1 channel"});
}

TEST_CASE("flips mirror the image and its mask") {
  const data::Sample across = apply("{type: random_horizontal_flip, p: 1}");
  CHECK(across.input.values == Pixels{3, 2, 1, 6, 5, 4});
  CHECK(across.target.values == across.input.values);
  CHECK(apply("{type: random_vertical_flip, p: 1}").input.values == Pixels{4, 5, 6, 1, 2, 3});
  CHECK(outcomes("{type: random_horizontal_flip}").size() == 2);
}

TEST_CASE("random_crop reaches every position") {
  CHECK(outcomes("{type: random_crop, size: [1, 2]}") == std::set<Pixels>{{1, 2}, {2, 3}, {4, 5}, {5, 6}});
  check_refuses([] { apply("{type: random_crop, size: 3}"); }, {"cannot crop 3x3"});
}

TEST_CASE("random_crop pads as torchvision does and masks with ignore_index") {
  const auto padded = [](const std::string& mode) {
    return apply("{type: random_crop, size: [2, 5], padding: [2, 0, 0, 0], padding_mode: " + mode + "}");
  };
  CHECK(padded("constant").input.values == Pixels{0, 0, 1, 2, 3, 0, 0, 4, 5, 6});
  CHECK(padded("edge").input.values == Pixels{1, 1, 1, 2, 3, 4, 4, 4, 5, 6});
  CHECK(padded("reflect").input.values == Pixels{3, 2, 1, 2, 3, 6, 5, 4, 5, 6});
  CHECK(padded("symmetric").input.values == Pixels{2, 1, 1, 2, 3, 5, 4, 4, 5, 6});
  CHECK(padded("edge").target.values == Pixels{255, 255, 1, 2, 3, 255, 255, 4, 5, 6});
}

TEST_CASE("cutout blanks one square anywhere") {
  const std::set<Pixels> seen = outcomes("{type: cutout, size: 1}");
  CHECK(seen.size() == 6);
  for (const Pixels& pixels : seen) CHECK(std::count(pixels.begin(), pixels.end(), 0) == 1);
}

}  // namespace trainer::test
