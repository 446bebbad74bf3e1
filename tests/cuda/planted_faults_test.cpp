// Each build in planted_faults.cmake must fail the comparison that the real source passes.
#include "harness/project.hpp"

namespace trainer::test {
namespace {

class Suspect : public Project {
 public:
  Result train_with(const std::string& build, const std::string& order, const Strings& overrides = {},
                    int ranks = 1) {
    binary = Path(EMULATION_DIR) / build / "trainer";
    environment = {"EMULATED_ORDER=" + order};
    const Strings command{"-c",      "config.yaml", "--overwrite",
                          "--quiet", "device=cuda", "schedule.type=cosine"};
    return trainer(command + overrides, ranks);
  }

  /// Whether the build fails, or ends with another validation loss than the real source.
  bool is_caught(const std::string& build, const std::string& order, const Strings& overrides = {},
                 int ranks = 1) {
    const Result sound = train_with("emulated", order, overrides, ranks);
    REQUIRE(sound.status == 0);
    const Result faulty = train_with(build, order, overrides, ranks);
    REQUIRE_MESSAGE(faulty.status != 2, faulty.err);
    return faulty.status != 0 || Json::parse(faulty.out).at("val") != Json::parse(sound.out).at("val");
  }
};

}  // namespace

TEST_CASE("a missing event wait is caught") {
  Suspect project;
  CHECK(project.is_caught("batch_not_awaited", "forward"));
  CHECK(project.is_caught("batch_overwritten", "reversed"));
  CHECK(project.is_caught("gradients_not_awaited", "reversed", {}, 2));
}

TEST_CASE("a missing barrier is caught") { CHECK(Suspect().is_caught("missing_barrier", "forward")); }

TEST_CASE("a host read of device memory is caught") {
  const std::string log = Suspect().train_with("host_reads_device", "forward").err;
  // The second is AddressSanitizer's word for it.
  CHECK(count_occurrences(log, "Segmentation fault") + count_occurrences(log, "SEGV") > 0);
}

TEST_CASE("an lr that is frozen into a graph is caught") {
  Suspect project;
  CHECK_FALSE(project.is_caught("frozen_lr", "forward"));
  CHECK(project.is_caught("frozen_lr", "forward", {"train.cuda_graph=true"}));
}

TEST_CASE("a mismatched collective is caught") {
  check_contains(Suspect().train_with("mismatched_collective", "forward", {}, 2).err,
                 {"collectives do not match"});
}

}  // namespace trainer::test
