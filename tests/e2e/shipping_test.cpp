#include <fmt/format.h>

#include "formats/array.hpp"
#include "formats/safetensors.hpp"
#include "harness/stand_ins.hpp"

namespace trainer::test {
namespace {

std::vector<Strings> predict(const Project& project, const Strings& arguments, int ranks = 1) {
  const Result result =
      project.trainer(Strings{"predict", "run0", "--output", "out/p.csv"} + arguments, ranks);
  REQUIRE_MESSAGE(result.status == 0, result.err);
  std::vector<Strings> rows;
  for (const std::string& line : split(trim(read_file(project / "out/p.csv")), '\n'))
    rows.push_back(split(line, ','));
  return rows;
}

const char* const tabular = R"(
model: {type: linear, out_features: 1}
data:
  train: {type: csv, path: t.csv, target: y, ignore: note, standardize: true}
loss: {type: mse}
optimizer: {type: sgd, lr: 0.4}
train: {epochs: 40, batch_size: 4}
checkpoint: {every_epochs: 0})";

}  // namespace

TEST_CASE("predict keeps the order of its inputs on any ranks and agrees with eval") {
  Project project(R"(
model: {layers: [{type: global_avg_pool}, {type: flatten}, {type: linear, out_features: 2}]}
data:
  train: {type: image_folder, path: photos, transforms: [{type: resize, size: [4, 4]}]}
  val: {type: image_folder, path: photos, transforms: [{type: normalize, mean: 0.4, std: 0.1}]}
optimizer: {type: sgd, lr: 0.1}
train: {epochs: 1, batch_size: 3, ema_decay: 0.5})");
  write_image_folder(project, "photos", {"=1+1", "dog"}, 5);
  const Json val = project.train().summary().at("val");

  const auto rows = predict(project, {"photos/dog/03.jpg", "photos"});
  REQUIRE(rows.size() == 12);
  CHECK(rows[0] == Strings{"input", "prediction", "'=1+1", "dog"});
  CHECK(rows[1][0] == "photos/dog/03.jpg");
  CHECK(rows[2][0] == "photos/=1+1/00.jpg");
  CHECK(rows[11][0] == "photos/dog/04.jpg");
  double loss = 0;
  for (size_t i = 2; i < rows.size(); ++i) {
    loss -= std::log(std::stod(rows[i][i < 7 ? 2 : 3])) / 10;
    CHECK(rows[i][1] == rows[0][std::stod(rows[i][2]) > 0.5 ? 2 : 3]);
  }
  check_close({loss}, {val.at("loss")}, 1e-5);
  for (const int ranks : {3, 5}) CHECK(predict(project, {"photos/dog/03.jpg", "photos"}, ranks) == rows);
  CHECK(predict(project, {"photos/dog/03.jpg", "--no-ema"})[1] != rows[1]);
  CHECK(predict(project, {"photos/dog/03.jpg", "data.val.transforms=[]"})[1] != rows[1]);

  project.write("list.csv", "path\nphotos/dog/03.jpg\n");
  CHECK(predict(project, {"list.csv"})[1][3] == rows[1][3]);

  project.write("photos/dog/04.jpg", "junk");
  const std::string earlier = read_file(project / "out/p.csv");
  check_bad_input(project.trainer({"predict", "run0", "photos", "--output", "out/p.csv"}, 2), {"dog/04.jpg"});
  CHECK(read_file(project / "out/p.csv") == earlier);
  CHECK(predict(project, {"photos/dog/04.jpg", "photos/dog/03.jpg", "data.val.skip_unreadable=true"}, 2) ==
        std::vector{rows[0], rows[1]});
  check_bad_input(project.trainer({"predict", "run0", "none.jpg", "--output", "p.csv"}), {"none.jpg"});
  check_bad_input(project.trainer({"predict", "run0", "list.csv", "--output", "p.txt"}), {".csv or .npy"});
}

TEST_CASE("predict reads a table by the names and statistics in the checkpoint") {
  Project project(tabular);
  // y = a / 100 - b
  project.write("t.csv", "a,note,b,y\n100,x,1,0\n300,x,1,2\n100,x,5,-4\n300,x,5,-2\n");
  project.train();
  project.write("wide.npy", npy({1, 3}, {1, 2, 3}));
  check_bad_input(project.trainer({"predict", "run0", "wide.npy", "--output", "t.csv"}),
                  {"the run's own inputs"});
  check_bad_input(project.trainer({"predict", "run0", "wide.npy", "--output", "p.csv"}),
                  {"wide.npy[0] is 3", "takes 2"});
  remove(project / "t.csv");

  project.write("new.csv", "B;A;other\n0,5;1000;x\n2;0;y\n");
  const auto rows = predict(project, {"new.csv"}, 2);
  CHECK(rows.at(0) == Strings{"input", "prediction"});
  CHECK(rows.at(2)[0] == "new.csv[1]");
  check_close({std::stod(rows[1][1]), std::stod(rows[2][1])}, {9.5, -2}, 1e-5);

  project.write("new.npy", npy({1, 2}, {1000, 0.5}));
  REQUIRE(project.trainer({"predict", "run0", "new.npy", "new.csv", "--output", "raw.npy"}).status == 0);
  const formats::Array raw = formats::read_npy(project / "raw.npy");
  CHECK(raw.shape == Shape{3, 1});
  float first = 0;
  raw.read_row(0, &first);
  check_close({first}, {9.5}, 1e-5);

  check_bad_input(project.trainer({"predict", "run0", "new.csv", "--output", "./new.csv"}),
                  {"one of the inputs"});
  project.write("new.csv", "a;b\n1,000;2\n");
  check_bad_input(project.trainer({"predict", "run0", "new.csv", "--output", "p.csv"}), {"set decimal"});
  check_close({std::stod(predict(project, {"new.csv", "--decimal", "point"})[1][1])}, {8}, 1e-5);
}

TEST_CASE("predict names the two classes of a single logit") {
  Project project(tabular);
  project.write("t.csv", "a,note,y\n1,x,no\n2,x,no\n8,x,yes\n9,x,yes\n");
  project.train({"loss.type=bce_with_logits"});
  const auto rows = predict(project, {"t.csv"});
  CHECK(rows.at(0) == Strings{"input", "prediction", "no", "yes"});
  CHECK(rows.at(1)[1] == "no");
  CHECK(rows.at(4)[1] == "yes");
  check_close({std::stod(rows[4][2]) + std::stod(rows[4][3])}, {1}, 1e-6);
  project.write("t.csv", "a,note,y\n1,x,no\n2,x,maybe\n8,x,yes\n");
  project.check_refused({"loss.type=bce_with_logits"}, {"two classes", "maybe, no, yes"});
}

TEST_CASE("a table that would mislead gets a warning") {
  Project project(tabular);
  const std::string rows = "a,note,,y\n1,x,,1\n2,x,7,2\n3,x,,3\n4,x,,4\n";
  project.write("t.csv", rows + "10,Total,,10\n");
  const Run run = project.train({"data.val.holdout=0.4", "train.epochs=1"});
  check_contains(run.result.err, {"line 6 looks like a row of totals", "such as column 3"});
  CHECK(count_occurrences(project.trainer({"eval", "run0"}).err, "has changed") == 0);
  project.write("t.csv", rows);
  check_contains(project.trainer({"eval", "run0"}).err, {"has changed since the run began", "trained on"});
}

TEST_CASE("labels that are no class are refused with their file and row") {
  Project project(tabular);
  for (const std::string label : {"10", "-1", "2.5"}) {
    project.write("t.csv", fmt::format("a,note,y\n1,x,9\n2,x,{}\n", label));
    project.check_refused({"loss.type=cross_entropy", "model.out_features=10"},
                          {"t.csv, line 3", "label " + label}, 2);
  }
}

TEST_CASE("export writes the bare state dict and never replaces a checkpoint") {
  Project project;
  const Run run = project.train({"train.ema_decay=0.5"});
  const State state = run.state();
  for (const std::string prefix : {"ema.", "model."}) {
    const Strings flags = prefix == "ema." ? Strings{} : Strings{"--no-ema"};
    REQUIRE(project.trainer(Strings{"export", "run0", "--output", "m.safetensors"} + flags).status == 0);
    const formats::SafetensorsFile file(project / "m.safetensors");
    CHECK(file.entries().size() == 8);
    CHECK(file.entries().at("norm.num_batches_tracked").dtype == "I64");
    for (const auto& entry : file.entries())
      CHECK(numbers_of(file.read(entry.first)) == state.at(prefix + entry.first));
  }
  REQUIRE(project.trainer({"export", "run0", "--output", "m.onnx"}).status == 0);
  check_contains(read_file(project / "m.onnx"), {"BatchNormalization", "head.weight"});
  REQUIRE(project.trainer({"export", "run0", "data.val=null", "--output", "m.safetensors"}).status == 0);
  const Json steps =
      Json::parse(formats::SafetensorsFile(project / "m.safetensors").metadata().at("transforms"));
  CHECK(steps.size() == 1);
  CHECK(steps.at(0).at("central") == true);
  project.train({"model.weights=m.safetensors"});
  check_bad_input(project.trainer({"export", "run1", "--output", "m.safetensors"}), {"the run's own inputs"});

  check_bad_input(project.trainer({"export", "run0", "--output", run.checkpoint().string()}),
                  {"is a checkpoint"});
  check_bad_input(project.trainer({"export", "run0", "--output", "m.pt"}), {".safetensors or .onnx"});
  check_bad_input(project.trainer({"export", "run0", "--output", "m.onnx", "--size", "9"}),
                  {"head.weight", "this size"});
}

}  // namespace trainer::test
