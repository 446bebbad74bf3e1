#pragma once

#include <optional>
#include <vector>

#include "base/text.hpp"
#include "formats/images/raster.hpp"
#include "report/html.hpp"

namespace trainer::report {

/// What a report shows of single samples. It comes from running a checkpoint on the data.
struct Examples {
  /// One class against the rest, or one label.
  struct Ranking {
    std::string name;
    std::vector<std::pair<float, bool>> scores;  ///< Each with whether the sample is a positive.
  };

  struct Head {
    std::string name;
    std::vector<Ranking> classes;
  };

  struct Scored {
    std::string name;
    std::string label;
    std::string prediction;
    double loss = 0;
    std::string content;  ///< Its text, if it is one.
    std::optional<formats::Pixels> image;
  };

  /// Images that belong side by side.
  struct Strip {
    std::string name;
    std::vector<formats::Pixels> images;
  };

  std::string note;  ///< Which samples and weights these are, or why there are none.
  std::vector<Head> heads;
  std::vector<Scored> worst;
  std::vector<Strip> masks;  ///< The input, its true mask and the predicted one.
  std::vector<Strip> augmented;
};

Html example_sections(const Examples& examples);
/// ROC and precision-recall curves.
Html ranking_plots(const Examples::Head& head);

}  // namespace trainer::report
