#include <random>

#include "formats/csv.hpp"
#include "unit/opened.hpp"

namespace trainer::test {
namespace {

Opened open(const std::string& text, const std::string& keys = "",
            const data::Usage& usage = classification) {
  const Folder folder;
  folder.write("t.csv", text);
  return {"train: {type: csv, path: t.csv, target: kind" + keys + "}", folder, usage};
}

std::string utf16(const std::u16string& text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

Opened open_with_target(const std::string& text, const std::string& target) {
  const Folder folder;
  folder.write("t.csv", text);
  return {"train: {type: csv, path: t.csv, target: " + target + "}", folder, regression};
}

std::string rows_of(int count, const std::function<std::string(int)>& row) {
  std::string text;
  for (int i = 0; i < count; ++i) text += row(i) + "\n";
  return text;
}

/// One of the ways in which programs save a table.
struct Dialect {
  explicit Dialect(std::mt19937& random)
      : separator(",;\t|"[random() % 4]),
        has_decimal_comma(random() % 2 == 0),
        line_end(std::array{"\n", "\r\n", "\r"}[random() % 3]),
        encoding(random() % 3),
        quotes_all(random() % 3 == 0) {}

  /// In Latin-1.
  std::string row(const Strings& cells) const {
    Strings written;
    for (const std::string& cell : cells) {
      const bool needs_quotes =
          quotes_all || cell.find_first_of(std::string("\"\n") + separator) != std::string::npos;
      written.push_back(needs_quotes ? '"' + join(split(cell, '"'), "\"\"") + '"' : cell);
    }
    return join(split(join(written, std::string(1, separator)) + "\n", '\n'), line_end);
  }

  std::string number(double value) const {
    return join(split(fmt::format("{:.2f}", value), '.'), has_decimal_comma ? "," : ".");
  }

  std::string encoded(const std::string& latin1) const {
    if (encoding == 0) return latin1;
    if (encoding == 1) return join(split(latin1, '\xE9'), "\u00E9");
    std::string wide = "\xFF\xFE";
    for (const char c : latin1) wide += {c, '\0'};
    return wide;
  }

  char separator;
  bool has_decimal_comma;
  std::string line_end;
  unsigned long encoding;
  bool quotes_all;
};

}  // namespace

TEST_CASE("random tables in random dialects give back what was written") {
  const Strings labels{"caf\xE9", "say \"a, b; c\"", "two\nlines"};
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Dialect dialect(random);
    std::string text = (seed % 2 == 0 ? dialect.row({"A title"}) : "") + dialect.row({"a", "kind", "b"});
    Floats inputs;
    Floats targets;
    // Long enough to cross several of the reader's blocks, at a different place in a row each time.
    for (int row = 0; row < 5000; ++row) {
      const auto draw = [&] {
        return dialect.number(inputs.emplace_back(static_cast<float>(random() % 4000) / 4 - 500));
      };
      const size_t kind = random() % labels.size();
      targets.push_back(static_cast<float>(kind));
      text += dialect.row({draw(), labels[kind], draw()});
    }
    const Opened opened = open(dialect.encoded(text));
    CHECK(opened.classes() == Strings{"caf\u00E9", labels[1], labels[2]});
    const data::Batch all = opened.all();
    CHECK(inputs_of(all) == inputs);
    CHECK(targets_of(all) == targets);
  }
}

TEST_CASE("plain numbers are read to the same bits as strtod gives") {
  std::mt19937_64 random(4);
  Strings wrong;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text = std::to_string(random()).substr(0, 1 + random() % 18);
    if (random() % 4 != 0) text.insert(random() % (text.size() + 1), ".");
    if (random() % 2 == 0) text.insert(0, "-");
    double value = 0;
    if (!formats::parse_plain_number(text, value) || value != std::strtod(text.c_str(), nullptr))
      wrong.push_back(text);
  }
  CHECK_MESSAGE(wrong.empty(), join_some(wrong));
  for (const char* text : {"", "-", ".", "-.", "1.2.3", "1-", "--1", "1 2", "inf"}) {
    double value = 0;
    CHECK_FALSE(formats::parse_plain_number(text, value));
  }
}

TEST_CASE("a table without a header is refused whichever row holds the target's name") {
  for (int row_with_three = 0; row_with_three < 20; ++row_with_three) {
    CAPTURE(row_with_three);
    const std::string text = rows_of(
        20, [&](int i) { return fmt::format("{}.5,{},7.25,{}", i, 40 - i, i == row_with_three ? 3 : 5); });
    check_refuses([&] { open_with_target(text, "3"); }, {"t.csv has no header"});
    check_refuses([&] { open_with_target(text, "price"); }, {"t.csv has no header"});
  }
  const std::string counting =
      rows_of(9, [](int i) { return fmt::format("{},{},{},{}", i, i + 1, i + 2, i + 3); });
  check_refuses([&] { open_with_target(counting, "3"); }, {"no header"});
  check_refuses([] { open_with_target("5.1,3.5,kind\n4.9,3,kind\n7,3.2,other\n", "kind"); }, {"no header"});
}

TEST_CASE("a row of data is taken neither for a title nor for the header") {
  check_refuses([] { open("1,2,0\n3,4,1\na,b,kind\n5,6,0\n"); }, {"line 1 reads as data", "line 3 names"});
  // A class has the column's name, and its row is fuller than the header.
  const Opened named = open(",a,kind\n0,1.5,kind\n1,2.5,other\n");
  CHECK(named.metadata.features == Strings{"a"});
  CHECK(inputs_of(named.all()) == Floats{1.5, 2.5});
}

TEST_CASE("headers may hold numbers") {
  const Opened numbered = open_with_target(",0,1,2\n0,7,2,9\n1,2,5,4\n", "2");
  CHECK(inputs_of(numbered.all()) == Floats{7, 2, 2, 5});
  CHECK(targets_of(numbered.all()) == Floats{9, 4});
  CHECK(targets_of(open_with_target("1990,2000,2005\n7,2,9\n2,5,4\n", "2005").all()) == Floats{9, 4});
  CHECK(targets_of(open_with_target("4,0,2\n1,0.5,1.5\n0,2.5,3.5\n1,4.5,5.5\n", "4").all()) ==
        Floats{1, 0, 1});
  const Folder folder;
  folder.write("new.csv", "400,402\n1,2\n");
  data::DatasetMetadata metadata{.features = {"402", "400"}};
  const data::SourcePointer unlabelled =
      data::open_unlabelled_table(folder / "new.csv", std::nullopt, std::nullopt,
                                  {.metadata = metadata, .usage = {{{data::default_input}}}});
  unlabelled->load(metadata, nullptr);
  CHECK(unlabelled->read_input(0, 0).image().values == Floats{2, 1});
  CHECK(open("900.5,902.25,kind\n1,2,a\n3,4,b\n").metadata.features == Strings{"900.5", "902.25"});
}

TEST_CASE("the row numbers that data-frame libraries write are left out") {
  const auto features = [](const std::string& name, int step) {
    return open(name + ",a,kind\n" +
                rows_of(12, [&](int i) { return fmt::format("{},2.5,0", i * step % 13); }))
        .metadata.features;
  };
  for (const char* name :
       {"", "Unnamed: 0", "Unnamed: 0.1", "__index_level_0__", "index", "level_0", "...1"}) {
    CAPTURE(name);
    CHECK(features(name, 1) == Strings{"a"});
    CHECK(features(name, 5) == Strings{"a"});
  }
  CHECK(features("X", 1) == Strings{"a"});
  CHECK(features("X", 5) == Strings{"X", "a"});
  CHECK(features("index", 0) == Strings{"index", "a"});
  CHECK(features("day", 1) == Strings{"day", "a"});
}

TEST_CASE("one error names every column that has bad cells") {
  check_refuses(
      [] { open("name,city,sex,age,cabin,\"port, first\",kind\nAnn,Oslo,f,3,C1,S,0\nBo,Rome,m,,C2,Q,NA\n"); },
      {"7 columns", "line 2, column name: \"Ann\" is not a number (2 of 2",
       "line 3, column age: the cell is empty", "line 3, column kind: the value is missing: NA",
       "ignore: [name, city, sex, cabin, \"port, first\"]"});
  check_refuses([] { open("a,kind\n1,0\n", ", ignore: [b, c]"); }, {"no column b, c"});
}

TEST_CASE("standardize keeps the differences between times in milliseconds") {
  const Folder folder;
  folder.write("t.csv", "time,y\n1700000000000,0\n1700000001000,0\n1700000002000,0\n");
  folder.write("x.npy", npy({1, 1}, {1700000003000}, "<f8"));
  folder.write("y.npy", npy({1}, {0}));
  const std::string config =
      "train: {type: csv, path: t.csv, target: y, standardize: true}\n"
      "val: {type: npy, inputs: x.npy, targets: y.npy}";
  const Opened first(config, folder, regression);
  const auto unit = static_cast<float>(std::sqrt(1.5));
  CHECK(first.metadata.means == Numbers{1700000001000});
  CHECK(inputs_of(first.all()) == Floats{-unit, 0, unit});
  CHECK(inputs_of(first.all("val")) == Floats{2 * unit});
  CHECK(inputs_of(Opened(config, folder, regression, 0, first.metadata).all()) == inputs_of(first.all()));
}

TEST_CASE("wide tables and many classes in another letter case are read") {
  constexpr int count = 30'000;
  Strings names;
  for (int i = 0; i < count; ++i) names.push_back(fmt::format("Name{:05}", i));
  const std::string ones = join(Strings(count, "1"), ",");
  CHECK(open(join(names, ",") + ",kind\n" + ones + ",0\n").metadata.features == names);

  const Folder folder;
  const std::string rows = "a,kind\n1," + join(names, "\n1,");
  folder.write("t.csv", rows);
  folder.write("v.csv", lowercase(rows));
  const Opened opened(
      "train: {type: csv, path: t.csv, target: kind}\nval: {type: csv, path: v.csv, target: kind}", folder);
  CHECK(opened.classes() == names);
  CHECK(targets_of(opened.all("val")) == targets_of(opened.all()));
}

TEST_CASE("a table past its limits is refused") {
  check_refuses([] { open("a,kind\n" + std::string(1 << 20, ',')); }, {"line 2", "limit of 1048576 columns"});
  check_refuses([] { open("a,kind\n1,\"" + std::string(150 << 20, 'x')); }, {"line 2", "limit of 64.0 MiB"});
}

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
    CHECK(opened.metadata.features == Strings{"size", "mass"});
    CHECK(opened.classes() == Strings{"caf\u00E9", "th\u00E9"});
    CHECK(inputs_of(opened.all()) == Floats{1.5, 1200.25, -2, 0.5});
    CHECK(targets_of(opened.all()) == Floats{1, 0});
  }
}

TEST_CASE("bytes that only look like UTF-8 are read as Windows-1252") {
  CHECK(open("size,kind\n1,\xF5\x80\x80\x80\n").classes() == Strings{"\u00F5\u20AC\u20AC\u20AC"});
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
  check_refuses([] { open("a,kind\n1,high\n", "", regression); }, {"line 2", "\"high\" is not a number"});
  CHECK(inputs_of(open("a;kind\n1,234;0\n", ", decimal: comma").all()) == Floats{1.234F});
  CHECK(inputs_of(open("a;kind\n1,234;0\n", ", decimal: point").all()) == Floats{1234});
  CHECK(inputs_of(open("a,kind\n1.234,0\n").all()) == Floats{1.234F});
  CHECK(inputs_of(open("id,a,kind\n\"x\n\"\"y\",TRUE,0\n", ", ignore: ID").all()) == Floats{1});
}

TEST_CASE("standardize takes its statistics from the rows that train keeps") {
  const Folder folder;
  folder.write("t.csv", "a,b,y,z\n1,7,0,1\n3,7,2,3\n100,8,4,5\n");
  folder.write("v.csv", "z,extra,B,y,a\n9,text,9,8,6\n");
  const Opened opened(R"(
train: {type: csv, path: t.csv, target: [y, z], standardize: true, range: [0, 2]}
val: {type: csv, path: v.csv, target: [y, z]})",
                      folder, regression);
  CHECK(inputs_of(opened.all()) == Floats{-1, 0, 1, 0});
  CHECK(targets_of(opened.all()) == Floats{0, 1, 2, 3});
  CHECK(inputs_of(opened.all("val")) == Floats{4, 2});
  CHECK(targets_of(opened.all("val")) == Floats{8, 9});

  const Opened held("train: {type: csv, path: t.csv, target: y, standardize: true}\nval: {holdout: 0.34}",
                    folder);
  CHECK(held.metadata.means[0] == doctest::Approx(50.5));
}

TEST_CASE("the cells that we write stay text") {
  CHECK(formats::csv_cell("plain name") == "plain name");
  CHECK(formats::csv_cell("a,\"b\"\n") == "\"a,\"\"b\"\"\n\"");
  for (const std::string formula : {"=1+1", "+A1", "-A1", "@SUM(A1)", " =1"})
    CHECK(formats::csv_cell(formula) == "'" + formula);
  CHECK(formats::csv_cell("-1") == "-1");
}

}  // namespace trainer::test
