#pragma once

#include <vector>

#include "base/text.hpp"
#include "report/html.hpp"

/// The parts that both reports are made of.
namespace trainer::report {

struct Headline {
  std::string label;
  std::string value;
};

/// One file, which runs no script and loads nothing.
Html page(const std::string& title, const std::vector<Headline>& headlines, const Html& body);

/// Empty if the content is.
Html section(const std::string& heading, const Html& content);
/// Puts plots side by side, as many to a row as fit.
Html grid(const Html& plots);
/// The same for cards that differ in width.
Html row_of_cards(const Html& cards);
/// The first row holds the headings.
Html table(const std::vector<Strings>& rows);
/// Empty if the text is.
Html paragraph(const std::string& text);
Html listing(const std::string& text);

}  // namespace trainer::report
