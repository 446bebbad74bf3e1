#include "report/page.hpp"

namespace trainer::report {
namespace {

// The colours of curves can be told apart by readers with red-green blindness.
constexpr const char* style = R"(
:root{{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1c2128;--soft:#5b6470;--rule:#e1e4e9;--heat:37,110,220;
--c0:#256edc;--c1:#d9730d;--c2:#12906b;--c3:#c0468f;--c4:#7a5cd6;--c5:#8f7a10;--rest:#9aa3af}}
@media(prefers-color-scheme:dark){{:root{{--page:#111418;--card:#1a1f26;--ink:#e4e8ee;--soft:#9aa4b2;--rule:#2d343e;
--c0:#62a0ff;--c1:#f5a04a;--c2:#43c9a0;--c3:#ec86bf;--c4:#ab95f5;--c5:#d8c452;--rest:#66707e}}}}
*{{box-sizing:border-box}}
body{{margin:0 auto;padding:24px 20px 48px;max-width:1440px;background:var(--page);color:var(--ink);font:15px/1.45 system-ui,sans-serif}}
h1{{margin:0 0 14px;font-size:24px;overflow-wrap:anywhere}}
h2{{margin:28px 0 10px;font-size:17px}}
dl{{display:flex;flex-wrap:wrap;gap:10px 36px;margin:0}}
dt,p{{color:var(--soft);font-size:13px}}
dd{{margin:0;font-size:20px;font-weight:600;overflow-wrap:anywhere}}
.grid{{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(380px,100%),1fr));gap:14px}}
.row{{display:flex;flex-wrap:wrap;gap:14px}}
.card{{margin:0;padding:12px 14px;overflow-x:auto;background:var(--card);border:1px solid var(--rule);border-radius:8px}}
figcaption{{display:flex;flex-wrap:wrap;align-items:baseline;gap:0 12px;overflow-wrap:anywhere}}
figcaption b{{margin-right:auto}}
figcaption span{{font-size:13px}}
svg{{display:block;width:100%}}
svg text{{fill:var(--soft);font-size:12px}}
svg line{{stroke:var(--rule)}}
.curve{{fill:none;stroke:currentColor;stroke-width:1.7;stroke-linejoin:round}}
.band{{fill:currentColor;opacity:.2}}
circle{{fill:currentColor;stroke:currentColor;stroke-width:1.5}}
.hollow{{fill:var(--card)}}
table{{border-collapse:collapse;font-variant-numeric:tabular-nums}}
th,td{{padding:4px 22px 4px 0;text-align:left;white-space:nowrap}}
th{{color:var(--soft);font-size:13px}}
td{{border-top:1px solid var(--rule)}}
.matrix td{{min-width:44px;height:30px;padding:0 5px;border:1px solid var(--rule);font-size:13px;text-align:center;background:rgba(var(--heat),var(--shade,0))}}
.matrix .dense{{color:#fff}}
.matrix th{{max-width:200px;padding:0 8px;overflow:hidden;text-overflow:ellipsis;text-align:right;font-weight:400}}
.matrix th span{{display:block;max-height:150px;margin:0 auto 6px;overflow:hidden;text-overflow:ellipsis;writing-mode:vertical-rl;rotate:180deg}}
.matrix thead th{{vertical-align:bottom}}
td.long{{min-width:300px;white-space:pre-wrap;overflow-wrap:anywhere}}
img{{display:block;width:128px;height:128px;object-fit:contain;image-rendering:pixelated}}
.strip{{display:flex;flex-wrap:wrap;gap:4px}}
.sample{{width:158px;font-size:13px;overflow-wrap:anywhere}}
.sample img{{margin-bottom:6px}}
.name{{width:0;min-width:100%;margin:4px 0 0;overflow-wrap:anywhere}}
pre{{font:13px/1.5 ui-monospace,monospace}}
)";

}  // namespace

Html page(const std::string& title, const std::vector<Headline>& headlines, const Html& body) {
  Html facts;
  for (const auto& [label, value] : headlines)
    facts += html("<div><dt>{}</dt><dd>{}</dd></div>", label, value);
  return html(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1><dl>{2}</dl>
{3}</body></html>
)",
              title, html(style), facts, body);
}

Html section(const std::string& heading, const Html& content) {
  return content.source().empty() ? Html() : html("<h2>{}</h2>\n{}\n", heading, content);
}

Html grid(const Html& plots) {
  return plots.source().empty() ? Html() : html(R"(<div class="grid">{}</div>)", plots);
}

Html row_of_cards(const Html& cards) {
  return cards.source().empty() ? Html() : html(R"(<div class="row">{}</div>)", cards);
}

Html table(const std::vector<Strings>& rows) {
  constexpr size_t long_cell = 60;
  if (rows.empty()) return {};
  Html lines;
  for (const Strings& row : rows) {
    Html cells;
    for (const std::string& cell : row)
      cells += html(&row == rows.data()       ? "<th>{}</th>"
                    : cell.size() > long_cell ? R"(<td class="long">{}</td>)"
                                              : "<td>{}</td>",
                    cell);
    lines += html("<tr>{}</tr>\n", cells);
  }
  return html(R"(<div class="card"><table>{}</table></div>)", lines);
}

Html paragraph(const std::string& text) { return text.empty() ? Html() : html("<p>{}</p>", text); }

Html listing(const std::string& text) {
  return text.empty() ? Html() : html(R"(<pre class="card">{}</pre>)", text);
}

}  // namespace trainer::report
