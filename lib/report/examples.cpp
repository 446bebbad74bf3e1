#include "report/examples.hpp"

#include <openssl/evp.h>

#include "formats/images/codecs.hpp"
#include "report/page.hpp"

namespace trainer::report {
namespace {

Html picture(const formats::Pixels& pixels, const std::string& name) {
  const std::string png = formats::encode_png(pixels);
  std::string encoded(4 * (png.size() / 3 + 1) + 1, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(png.data()),
                                 static_cast<int>(png.size())));
  return html(R"(<img alt="{}" src="data:image/png;base64,{}">)", name, encoded);
}

Html strips(const std::vector<Examples::Strip>& all, const std::string& explanation) {
  Html cards;
  for (const auto& [name, images] : all) {
    Html pictures;
    for (const formats::Pixels& image : images) pictures += picture(image, name);
    cards += html(R"(<figure class="card"><div class="strip">{}</div><p class="name">{}</p></figure>)",
                  pictures, name);
  }
  return all.empty() ? Html() : paragraph(explanation) += row_of_cards(cards);
}

Html worst_samples(const std::vector<Examples::Scored>& samples) {
  if (samples.empty()) return {};
  const bool has_content = !samples[0].content.empty();
  std::vector<Strings> rows{{"sample", "label", "prediction", "loss"}};
  if (has_content) rows[0].emplace_back("text");
  Html cards;
  for (const auto& [name, label, prediction, loss, content, image] : samples) {
    rows.push_back({name, label, prediction, fmt::format("{:#.3g}", loss)});
    if (has_content) rows.back().push_back(content);
    if (!image) continue;
    const Html verdict = label.empty() && prediction.empty()
                             ? Html()
                             : html("is <b>{}</b><br>predicted <b>{}</b><br>", label, prediction);
    cards += html(R"(<figure class="card sample">{}<div>{}loss {:#.3g}</div><p class="name">{}</p></figure>)",
                  picture(*image, name), verdict, loss, name);
  }
  return samples[0].image ? row_of_cards(cards) : table(rows);
}

}  // namespace

Html example_sections(const Examples& examples) {
  Html curves;
  for (const Examples::Head& head : examples.heads) curves += ranking_plots(head);
  Html sections = section("Samples", paragraph(examples.note));
  sections += section("ROC and precision-recall", grid(curves));
  sections += section("Worst samples", worst_samples(examples.worst));
  sections += section("Predicted masks",
                      strips(examples.masks, "Each shows the input, its true mask and the predicted one."));
  return sections +=
         section("Augmented inputs",
                 strips(examples.augmented,
                        "Each shows one training sample, as the model gets it in several epochs."));
}

}  // namespace trainer::report
