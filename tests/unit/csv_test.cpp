#include "formats/csv_numbers.hpp"
#include "unit/opened.hpp"

namespace trainer::test {
namespace {

Opened open(const std::string& text, const std::string& keys = "",
            data::Targets targets = data::Targets::classes) {
  const Folder folder;
  folder.write("t.csv", text);
  return {"train: {type: csv, path: t.csv, target: kind" + keys + "}", folder, targets};
}

std::string utf16(const std::u16string& text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

}  // namespace

TEST_CASE("a table as people save it gives the samples of the clean one") {
  for (const std::string& text : Strings{
           "size,mass,kind\n1.5,1200.25,th\u00E9\n-2,0.5,caf\u00E9\n",
           "\xEF\xBB\xBFsize;mass;kind\r\n1,5;1.200,25;th\u00E9\r\n-2;0,5;caf\u00E9",
           "Drinks, by kind\nkind,,\n\"2024\",\n\nsize,mass,kind\n1.5,1200.25,th\u00E9\n-2,0.5,caf\u00E9\n",
           " size , mass , KIND ,\n1.5,\"1,200.25\", th\u00E9 ,\n,,,\n-2,.5,caf\u00E9\n\n",
           "sep=;\nkind;size;mass\nth\xE9;1,5;1 200,25\ncaf\xE9;-2;5E-1\n",
           "\"size\"\t\"mass\"\t\"kind\"\r+1.5\t1'200.25\t\"the\u0301\"\r\u22122\t0.5\tcafe\u0301\r",
           ",size,mass,kind\n0,1.5,1200.25,th\u00E9\n1,-2,0.5,caf\u00E9\n",
           utf16(u"\uFEFFsize|mass|kind\n1.5|1200.25|th\u00E9\n-2|0.5|caf\u00E9\n")}) {
    INFO(text);
    const Opened opened = open(text);
    CHECK(opened.legend.features == Strings{"size", "mass"});
    CHECK(opened.legend.classes == Strings{"caf\u00E9", "th\u00E9"});
    CHECK(opened.all().inputs == Floats{1.5, 1200.25, -2, 0.5});
    CHECK(opened.all().targets == Floats{1, 0});
  }
}

TEST_CASE("bytes that only look like UTF-8 are read as Windows-1252") {
  CHECK(open("size,kind\n1,\xF5\x80\x80\x80\n").legend.classes == Strings{"\u00F5\u20AC\u20AC\u20AC"});
}

TEST_CASE("a table that is ambiguous or wrong is refused with its line and value") {
  const std::vector<std::pair<std::string, Strings>> cases{
      {"a;kind\n1,234;0\n", {"t.csv, line 2", "1,234", "set decimal"}},
      {"a;kind\n1.234;0\n", {"1.234", "set decimal"}},
      {"a;kind\n1,5;0\n2.5;1\n", {"line 2", "1,5", "2.5 on line 3"}},
      {"a,b,kind\n1,2,0\n\n1,,0\n", {"line 4, column b", "empty"}},
      {"a,b,kind\n1,2\n", {"line 2, column kind", "empty"}},
      {"a,kind\n1,0\n2,NA\n", {"line 3", "NA"}},
      {"a,kind\nnan,0\n", {"line 2", "missing: nan"}},
      {"a,kind\n1e40,0\n", {"1e40", "too large"}},
      {"a,kind\nred,0\n", {"\"red\"", "ignore"}},
      {"a,kind\n1,5,0\n", {"line 2", "3 cells"}},
      {"a,kind\n1,\"x\n", {"line 2", "never closed"}},
      {"a,a,kind\n1,2,0\n", {"several columns named a"}},
      {"a;knid\n1;0\n", {"no column kind", "knid"}},
      {"a,kind\n", {"no rows"}},
      {"kind\n1\n", {"no column left"}},
      {"", {"empty"}},
      {"PK\3\4", {"workbook"}}};
  for (const auto& entry : cases) {
    INFO(entry.first);
    check_refuses([&] { open(entry.first); }, entry.second);
  }
  check_refuses([] { open("a,kind\n1,high\n", "", data::Targets::values); },
                {"line 2", "\"high\" is not a number"});
  CHECK(open("a;kind\n1,234;0\n", ", decimal: comma").all().inputs == Floats{1.234F});
  CHECK(open("a;kind\n1,234;0\n", ", decimal: point").all().inputs == Floats{1234});
  CHECK(open("a,kind\n1.234,0\n").all().inputs == Floats{1.234F});
  CHECK(open("id,a,kind\n\"x\n\"\"y\",TRUE,0\n", ", ignore: ID").all().inputs == Floats{1});
}

TEST_CASE("standardize takes its statistics from the rows that train keeps") {
  const Folder folder;
  folder.write("t.csv", "a,b,y,z\n1,7,0,1\n3,7,2,3\n100,8,4,5\n");
  folder.write("v.csv", "z,extra,B,y,a\n9,text,9,8,6\n");
  const Opened opened(R"(
train: {type: csv, path: t.csv, target: [y, z], standardize: true, range: [0, 2]}
val: {type: csv, path: v.csv, target: [y, z]})",
                      folder, data::Targets::values);
  CHECK(opened.all().inputs == Floats{-1, 0, 1, 0});
  CHECK(opened.all().targets == Floats{0, 1, 2, 3});
  CHECK(opened.all("val").inputs == Floats{4, 2});
  CHECK(opened.all("val").targets == Floats{8, 9});

  const Opened held("train: {type: csv, path: t.csv, target: y, standardize: true}\nval: {holdout: 0.34}",
                    folder);
  CHECK(held.legend.means[0] == doctest::Approx(50.5));
}

TEST_CASE("the cells that we write stay text") {
  CHECK(formats::csv_cell("plain name") == "plain name");
  CHECK(formats::csv_cell("a,\"b\"\n") == "\"a,\"\"b\"\"\n\"");
  for (const std::string formula : {"=1+1", "+A1", "-A1", "@SUM(A1)", " =1"})
    CHECK(formats::csv_cell(formula) == "'" + formula);
  CHECK(formats::csv_cell("-1") == "-1");
}

}  // namespace trainer::test
