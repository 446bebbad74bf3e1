#include "harness/project.hpp"

namespace trainer::test {
namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

}  // namespace

TEST_CASE("a config as Windows saves it gives the same run") {
  const std::string clean = replaced(small_config, "sgd, lr: 0.05, momentum: 0.9", "adamw, lr: 0.05");
  Project project(clean);
  const Run expected = project.train();
  const std::string crlf = replaced(clean, "\n", "\r\n");
  for (const std::string& bytes :
       {"\xEF\xBB\xBF" + clean, crlf, utf16(crlf), replaced(clean, "adamw", "AdamW")}) {
    project.write("config.yaml", bytes);
    check_identical(project.train(), expected);
  }
}

TEST_CASE("a comma-decimal locale gives the same run") {
  Project project;
  REQUIRE(project.execute({"localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8"}).status == 0);
  const Strings german{"LOCPATH=" + project.path().string(), "LC_ALL=de_DE.UTF-8"};
  REQUIRE(project.execute(german + Strings{"locale", "decimal_point"}).out == ",\n");
  const Result result = project.execute(german + Strings{trainer_binary(), "--config", "config.yaml"});
  check_identical({project / "runs/config", result}, project.train());
}

TEST_CASE("the resolved config repeats the run from elsewhere and on other ranks") {
  Project project;
  const Run run = project.train({"train.gradient_accumulation=2"}, 2);
  check_contains(read_file(run.directory / "config.yaml"), {"global_batch_size: 16"});
  const Result again = project.trainer({"--config", run.directory / "config.yaml", "output_dir=again"});
  check_equal({project / "again", again}, run);
}

TEST_CASE("print-config shows overrides and defaults and reads back as itself") {
  const Project project;
  project.write("more.yaml", "seed: 3\noutput_dir: runs/lr-${optimizer.lr}\n");
  const Result result = project.trainer(
      {"--config", "config.yaml", "--config", "more.yaml", "optimizer.lr=0.25", "--print-config"}, 2);
  check_contains(result.out,
                 {"seed: 3\n", "output_dir: runs/lr-0.25\n", "  lr: 0.25\n", "  nesterov: false\n"});
  project.write("printed.yaml", result.out);
  CHECK(project.trainer({"--config", "printed.yaml", "--print-config"}).out == result.out);
  CHECK_FALSE(exists(project / "runs"));
}

TEST_CASE("input paths are relative to the file that names them") {
  const Project project;
  project.write("sets/my data/x.npy", npy({2}, {1, 2}));
  project.write("sets/data.yaml", "data: {val: {type: npy, inputs: my data/x.npy, targets: y.npy}}");
  check_contains(
      project
          .trainer({"-c", "config.yaml", "-c", "sets/data.yaml", "data.val.targets=y.npy", "--print-config"})
          .out,
      {(project / "sets/my data/x.npy").string(), (project / "y.npy").string()});
}

TEST_CASE("a type on the command line keeps the keys that still apply") {
  const Result result = Project().trainer({"-c", "config.yaml", "optimizer.type=adam", "--print-config"});
  check_contains(result.out, {"type: adam", "lr: 0.05"});
  check_contains(result.err, {"warning: config.yaml:17: optimizer.momentum: dropped"});
}

TEST_CASE("a dry run shows the plan and writes nothing") {
  const Project project;
  const Result result =
      project.trainer({"-c", "config.yaml", "--dry-run", "--ranks", "2", "optimizer.weight_decay=0.5",
                       "optimizer.param_groups=[{name: plain, kind: bias, lr_mult: 2, weight_decay: 0}]"});
  CHECK(result.status == 0);
  std::string text = result.out;
  while (text.find("  ") != std::string::npos) text = replaced(text, "  ", " ");
  check_contains(text, {"conv conv2d 4x4x4x4\n", "head.weight 3x64 - 0.05 0.5\n", "head.bias 3 plain 0.1 0\n",
                        "4 samples x 2 micro-batches = 8 per update, on 2 ranks", "memory: "});
  CHECK_FALSE(exists(project / "runs"));
}

TEST_CASE("a dry run warns of a directory that the run itself would refuse") {
  Project project;
  const auto dry_run = [&](const std::string& last) {
    const Result result = project.trainer({"-c", "config.yaml", "--dry-run", "output_dir=taken", last});
    CHECK(result.status == 0);
    return result.err;
  };
  REQUIRE(project.trainer({"-c", "config.yaml", "output_dir=taken"}).status == 0);
  check_contains(dry_run("seed=1"), {"warning: taken already holds a run"});
  CHECK(dry_run("--overwrite").find("already holds") == std::string::npos);
}

TEST_CASE("the ResNets have torchvision's parameter counts") {
  const Project project;
  const std::map<std::string, std::string> counts{
      {"18", "11689512"}, {"34", "21797672"}, {"50", "25557032"}, {"101", "44549160"}};
  for (const auto& [depth, count] : counts) {
    const Result result =
        project.trainer({"-c", "config.yaml", "--dry-run", "model={type: resnet" + depth + "}",
                         "data.train.shape=[3,6,6]", "data.val=null"});
    check_contains(result.out + result.err,
                   {count + " parameters", "layer2.0.downsample.1.weight", "fc.bias"});
  }
}

}  // namespace trainer::test
