#include "compiler/arena.hpp"

#include <random>

#include "support/checks.hpp"

namespace trainer::test {

TEST_CASE("allocations that are in use together never overlap in the arena") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<compiler::Allocation> all;
    for (size_t time = 0; all.size() < 60; time += random() % 2)
      all.push_back({size_t{random() % 50} << (trial % 2 == 0 ? 8 : 20), time, time + random() % 12});
    const compiler::Arena arena = compiler::lay_out_arena(all);
    bool is_sound = true;
    for (size_t a = 0; a < all.size(); ++a) {
      const size_t end = arena.offsets[a] + all[a].bytes;
      is_sound &= end <= arena.bytes;
      for (size_t b = a + 1; b < all.size() && all[b].first <= all[a].last; ++b)
        is_sound &=
            std::min(end, arena.offsets[b] + all[b].bytes) <= std::max(arena.offsets[a], arena.offsets[b]);
    }
    CHECK_MESSAGE(is_sound, "trial ", trial);
  }
}

TEST_CASE("a small tensor does not split the room that a large one needs later") {
  constexpr size_t large = 100 << 20;
  constexpr size_t small = 1 << 20;
  // Taken in order, the third lands in the first one's room, and the last must go after the second.
  CHECK(compiler::lay_out_arena({{large, 0, 0}, {large, 0, 2}, {small, 1, 2}, {large, 2, 2}}).bytes ==
        2 * large + small);
}

}  // namespace trainer::test
