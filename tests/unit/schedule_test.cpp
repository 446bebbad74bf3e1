#include "optim/schedule.hpp"

#include "support/checks.hpp"
#include "unit/block.hpp"

namespace trainer::test {
namespace {

/// Over a run with two updates an epoch.
void check_factors(const std::string& yaml, const Numbers& expected) {
  INFO(yaml);
  const optim::Schedule schedule(Block(yaml).keys("schedule"), 0.1);
  Numbers factors;
  for (int64_t t = 0; t < std::ssize(expected); ++t)
    factors.push_back(schedule.factor({t, std::ssize(expected), 2}));
  check_close(factors, expected, 1e-6);
}

Numbers plateau_factors(const std::string& yaml, const Numbers& scores) {
  const optim::Plateau plateau(Block(yaml).keys("schedule"), 0.1);
  optim::Plateau::State state;
  Numbers factors;
  for (const double score : scores) {
    plateau.observe(score, state);
    factors.push_back(state.factor);
  }
  return factors;
}

}  // namespace

TEST_CASE("each schedule follows its formula") {
  check_factors("{}", {1, 1});
  check_factors("{type: cosine}", {1, 0.75, 0.25});
  check_factors("{type: cosine, min_factor: 0.2, warmup_epochs: 1}", {0.5, 1, 1, 0.8, 0.4});
  check_factors("{type: linear}", {1, 0.75, 0.5, 0.25});
  check_factors("{type: poly, power: 2}", {1, 0.5625, 0.25, 0.0625});
  check_factors("{type: multistep, gamma: 0.5, milestone_steps: [1, 3]}", {1, 0.5, 0.5, 0.25});
  check_factors("{type: multistep, milestone_epochs: [1]}", {1, 1, 0.1, 0.1});
  check_factors("{type: piecewise, points: [[0, 0], [0.5, 1], [1, 0.5]]}", {0, 0.5, 1, 0.75});
}

TEST_CASE("wsd holds the lr and then decays over the end of the run") {
  check_factors("{type: wsd, decay_fraction: 0.5, warmup_steps: 2}", {0.5, 1, 1, 1, 0.75, 0.25});
  check_factors("{type: wsd, decay_fraction: 0.8, decay_type: linear, min_factor: 0.2}",
                {1, 1, 0.8, 0.6, 0.4});
  check_factors("{type: wsd, decay_fraction: 0.8, decay_type: 1-sqrt}", {1, 1, 0.5, 0.2928932, 0.1339746});
  check_factors("{type: wsd}", {1, 1, 1});
}

TEST_CASE("wsd's decay waits for a warm-up that reaches into it") {
  check_factors("{type: wsd, decay_fraction: 1, decay_type: linear, warmup_steps: 2}", {0.5, 1, 1, 0.5});
}

TEST_CASE("a warm-up keeps its slope in a shorter run") {
  check_factors("{warmup_steps: 10}", {0.1, 0.2, 0.3});
}

TEST_CASE("plateau waits out patience and cooldown and stops at its floor") {
  CHECK(plateau_factors("{type: plateau, patience: 1, factor: 0.5}", {3, 2, 2, 2, 2, 2, 1}) ==
        Numbers{1, 1, 1, 0.5, 0.5, 0.25, 0.25});
  CHECK(plateau_factors("{type: plateau, patience: 0, factor: 0.5, cooldown: 1, min_factor: 0.375}",
                        {1, 1, 1, 1, 1, 1}) == Numbers{1, 0.5, 0.5, 0.375, 0.375, 0.375});
}

TEST_CASE("a watched metric's direction follows from its name or from mode") {
  CHECK(plateau_factors("{type: plateau, monitor: val.accuracy, patience: 0, factor: 0.5}", {1, 2, 1}) ==
        Numbers{1, 1, 0.5});
  CHECK(plateau_factors("{type: plateau, mode: max, patience: 0, factor: 0.5}", {1, 2, 1}) ==
        Numbers{1, 1, 0.5});
}

}  // namespace trainer::test
