#include "formats/safetensors.hpp"
#include "harness/project.hpp"

namespace trainer::test {
namespace {

const Strings sharded{"distributed.shard=optimizer", "distributed.shard=parameters"};
const Strings reproducible{"train.reproducible=true", "threads=1"};
const std::string recomputing = "train.gradient_checkpointing=true";

/// Residual blocks with dropout and batch norm. Its matrices are large enough to be cut between ranks.
const char* const residual_config = R"(model:
  layers:
    - {type: conv2d, name: stem, out_channels: 32, kernel_size: 3, padding: 1}
    - name: blocks
      repeat: 3
      layers:
        - {type: conv2d, out_channels: 32, kernel_size: 3, padding: 1, bias: false}
        - {type: batch_norm}
        - {type: relu}
        - {type: dropout, p: 0.2}
        - {type: conv2d, out_channels: 32, kernel_size: 3, padding: 1}
        - {type: gelu}
    - {type: flatten}
    - {type: linear, name: hidden, out_features: 40}
    - {type: linear, name: head, out_features: 2}
data:
  train: {type: synthetic, shape: [2, 4, 4], size: 22, classes: 2}
  val: {type: synthetic, shape: [2, 4, 4], size: 7, classes: 2}
optimizer: {type: adamw, lr: 0.002, eps: 1e-3}
train: {epochs: 2, batch_size: 2, global_batch_size: 8, clip_grad_norm: 0.5}
checkpoint: {every_steps: 2, keep: all}
log: {every_steps: 1}
)";

/// Tied embeddings, attention with dropout, and documents of many lengths.
const char* const language_config = R"(tokenizer: bytes
model: {type: gpt2, n_layer: 3, n_head: 2, n_embd: 48, n_positions: 64}
data:
  train: {type: text, path: texts.jsonl, packing: false}
  val: {holdout: 0.3}
optimizer: {type: adamw, lr: 0.002, eps: 1e-3}
train: {steps: 4, batch_size: 2, global_batch_size: 8, clip_grad_norm: 0.5}
checkpoint: {every_steps: 2, keep: all}
log: {every_steps: 1, samples: [ab], sample_tokens: 4}
)";

void write_texts(const Project& project) {
  std::string lines;
  for (int i = 0; i < 30; ++i)
    lines += Json{{"text", "ab" + std::string(1 + i * i % 53, static_cast<char>('a' + i % 7))}}.dump() + "\n";
  project.write("texts.jsonl", lines);
}

/// Every way to shard and recompute gives the bits of one plain rank, which it returns.
Run check_same_bits(Project& project, const Strings& settings) {
  Run alone = project.train(reproducible + settings);
  check_identical(project.train(reproducible + settings + Strings{recomputing}), alone);
  check_identical(project.train(reproducible + settings + Strings{sharded[0]}, 2), alone);
  check_identical(project.train(reproducible + settings + Strings{sharded[1], recomputing}, 3), alone);
  return alone;
}

}  // namespace

TEST_CASE("every shard setting and rank count and recomputation setting gives the same bits") {
  Project project(residual_config);
  const Run alone = project.train(reproducible);
  for (const std::string& shard : sharded + Strings{"distributed.shard=none"}) {
    for (const int ranks : {1, 2, 3, 4}) {
      for (const bool recomputes : {false, true}) {
        INFO(shard, " on ", ranks, " ranks, recomputing: ", recomputes);
        check_identical(
            project.train(
                reproducible + Strings{shard, fmt::format("train.gradient_checkpointing={}", recomputes)},
                ranks),
            alone);
      }
    }
  }
}

TEST_CASE("a sharded run follows one rank to within rounding when it is not reproducible") {
  Project project(residual_config);
  const Run alone = project.train();
  for (const std::string& shard : sharded) {
    for (const int ranks : {2, 3}) check_equal(project.train({shard}, ranks), alone);
    check_equal(project.train({shard, "train.optimize=false"}, 2), alone);
    check_equal(project.train({shard, "train.sync_batch_norm=true"}, 3),
                project.train({"train.sync_batch_norm=true"}, 3));
  }
}

TEST_CASE("recomputation repeats dropout's masks and moves running statistics once") {
  Project project(residual_config);
  const Strings plain_steps{"optimizer={type: sgd, lr: 0.1}", "train.steps=2"};
  const Run recomputed = project.train(plain_steps + Strings{recomputing, "--profile"});
  check_identical(recomputed, project.train(plain_steps));
  CHECK(recomputed.state().at("model.blocks.0.1.num_batches_tracked") == Numbers{8});
  const Json trace = Json::parse(read_file(recomputed.directory / "profile.json"));
  CHECK(std::ranges::any_of(trace.at("traceEvents"), [](const Json& event) {
    return event.value("cat", "") == "backward" && event.value("name", "") == "conv";
  }));
}

TEST_CASE("shards with norms 3 and 4 give a norm of 5 and a scale of 0.2") {
  Project project(R"(model: {type: linear, out_features: 1, bias: false, weights: zeros.safetensors}
data: {train: {type: npy, inputs: x.npy, targets: y.npy}}
loss: {type: mse}
optimizer: {type: sgd, lr: 1}
train: {steps: 1, batch_size: 1, global_batch_size: 2, clip_grad_norm: 1}
)");
  // The first weight is the first rank's, and the last is the second rank's.
  constexpr int64_t width = 8192;
  formats::write_safetensors(project / "zeros.safetensors",
                             {{"weight", float_tensor({1, width}, Numbers(width))}}, {});
  Numbers inputs(2 * width);
  inputs.front() = 3;
  inputs.back() = 4;
  project.write("x.npy", npy({2, width}, inputs));
  project.write("y.npy", npy({2}, {-1, -1}));
  for (const std::string& shard : sharded) {
    for (const Strings& scaling : {Strings{}, Strings{"train.precision=fp16", "train.loss_scale=1024"}}) {
      const Run run = project.train(scaling + Strings{shard}, 2);
      check_close(run.series("grad_norm"), {5}, 1e-6);
      const Numbers weights = run.state().at("model.weight");
      check_close({weights.front(), weights.back()}, {-3 * 0.2, -4 * 0.2}, 1e-6);
    }
  }
}

TEST_CASE("a run saved sharded on 3 ranks resumes on 2 and whole on 1") {
  Project project(residual_config);
  const Strings settings = reproducible + Strings{"train.ema_decay=0.5"};
  const Run unbroken = project.train(settings);
  for (size_t first = 0; first < 2; ++first) {
    const Run run = project.train(settings + Strings{sharded[first]}, 3);
    project.resume(run.checkpoint("step-00000002"), {sharded[1 - first], recomputing}, 2);
    check_identical(run, unbroken);
    project.resume(run.checkpoint("step-00000004"),
                   {"distributed.shard=none", "train.gradient_checkpointing=false"});
    check_identical(run, unbroken);
  }
}

TEST_CASE("a bias of 2 values trains and saves and resumes on more ranks than micro-batches") {
  Project project(residual_config);
  const Strings settings =
      reproducible + Strings{"model={type: linear, out_features: 2}", "data.train.shape=[3]",
                             "data.val.shape=[3]", "train.global_batch_size=4", "train.epochs=1"};
  const Run alone = project.train(settings);
  for (const std::string& shard : sharded) {
    const Run run = project.train(settings + Strings{shard}, 3);
    check_identical(run, alone);
    check_identical(project.resume(run.checkpoint("step-00000002"), {}, 3), alone);
  }
}

TEST_CASE("Muon gives the whole matrix's update when the matrix is cut across ranks") {
  Project project(residual_config);
  const Run alone = check_same_bits(project, {"optimizer={type: muon, lr: 0.01}"});
  CHECK(alone.state().at("optimizer.hidden.weight.momentum_buffer").size() == 40 * 512);
}

TEST_CASE("sharding composes with param groups and a moving average and other optimizers") {
  Project project(residual_config);
  check_same_bits(project,
                  {"train.ema_decay=0.5", "optimizer.amsgrad=true", "train.clip_grad_value=0.01",
                   "optimizer.param_groups=[{name: late, match: 'blocks.1.*', frozen_epochs: 1}, {name: "
                   "fixed, match: 'stem.*', frozen: true}, {name: slow, kind: bias, lr_mult: 0.1}]"});
  check_same_bits(project,
                  {"optimizer={type: sgd, lr: 0.01, momentum: 0.9}", "train.clip_local_grad_value=0.05"});
}

TEST_CASE("sharding composes with reduced precision and skipped updates") {
  Project project(residual_config);
  check_same_bits(project, {"train.precision=bf16"});
  const Strings overflowing =
      reproducible + Strings{"train.precision=fp16", "loss.loss_weight=16", "train.epochs=4"};
  const Run run = project.train(overflowing);
  for (const std::string& shard : sharded) {
    const Run shared = project.train(overflowing + Strings{shard}, 2);
    CHECK(shared.series("loss_scale") == run.series("loss_scale"));
    CHECK(shared.state() == run.state());
  }
  CHECK(run.rows().front().value("skipped", false));
  CHECK_FALSE(run.rows().back().value("skipped", false));
}

TEST_CASE("a sharded language model with tied weights gives the same bits and samples") {
  Project project(language_config);
  write_texts(project);
  for (const char* model : {"model.n_layer=3",
                            "model={type: llama, num_hidden_layers: 3, hidden_size: 48, intermediate_size: "
                            "96, num_attention_heads: 2, max_position_embeddings: 64}"}) {
    const Strings settings{model, "train.ema_decay=0.5"};
    const Run alone = check_same_bits(project, settings);
    const Run run = project.train(reproducible + settings + Strings{sharded[1]}, 2);
    CHECK(read_file(run.directory / "samples.jsonl") == read_file(alone.directory / "samples.jsonl"));
  }
}

TEST_CASE("sharded LoRA gives the same bits and resumes") {
  Project project(language_config);
  write_texts(project);
  const Result exported = project.trainer({"export", project.train().directory, "--output", "base/"});
  REQUIRE_MESSAGE(exported.status == 0, exported.err);
  for (const char* dtype : {"fp32", "bf16"}) {
    const Strings lora{
        fmt::format("model={{type: pretrained, path: base, dtype: {}, lora: {{r: 4}}}}", dtype),
        "tokenizer=bytes"};
    const Run alone = check_same_bits(project, lora);
    check_identical(
        project.resume(project.train(reproducible + lora).checkpoint("step-00000002"), {sharded[1]}, 2),
        alone);
  }
}

TEST_CASE("a sharded run's checkpoint is evaluated like any other") {
  Project project(residual_config);
  const Run run = project.train({sharded[1]}, 2);
  for (const int ranks : {1, 2}) {
    const Result scored = project.trainer({"eval", run.directory}, ranks);
    check_close({Json::parse(scored.out).at("loss")}, {run.series("loss", "val").back()}, 1e-5);
  }
}

TEST_CASE("a sharded run that diverges or reads a bad file ends as a plain one does") {
  Project project(residual_config);
  const Run run =
      project.train({sharded[1], "optimizer={type: sgd, lr: 1e30}", "train.clip_grad_norm=null"}, 2, 3);
  check_contains(run.result.err, {"diverged"});
  formats::write_safetensors(
      project / "bad.safetensors",
      {{"weight", float_tensor({2, 40}, Numbers(80, NAN))}, {"bias", float_tensor({2}, {0, 0})}}, {});
  project.check_refused({sharded[1], "model.layers.head.weights=bad.safetensors"}, {"holds NaN"}, 2);
}

}  // namespace trainer::test
