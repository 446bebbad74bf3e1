#pragma once

#include <map>
#include <optional>

#include "graph/storage.hpp"

namespace trainer::graph {

/// The values of `distributed.shard`.
enum class Shard { none, optimizer, parameters };

/// Neighbouring variables that are gathered or reduce-scattered as one, like FSDP's flat parameter. Each rank
/// owns an equal part of it. Both variables are flat floats, whatever the unit holds.
struct Unit {
  Variable whole;
  Variable own;
};

/// The elements of a variable that a rank owns, from `first` on in the order of memory. There may be none.
struct Piece {
  Variable variable;  ///< Flat.
  int64_t first = 0;

  int64_t count() const { return variable.type.elements(); }
};

/// Which part of each buffer this rank owns. A buffer that is cut is a row of units. If it is also scattered,
/// it takes no memory: its variables only name places, and the rank keeps its parts in another buffer.
/// Any other buffer counts as one unit, which every rank owns.
class Sharding {
 public:
  /// A unit of several matrices holds no more than this share of the weights.
  static constexpr size_t unit_share = 16;

  Sharding(Storage& storage, Shard shard, int rank, int ranks)
      : storage_(storage), shard_(shard), rank_(rank), ranks_(ranks) {}

  Storage& storage() const { return storage_; }
  Shard shard() const { return shard_; }
  bool is_on() const { return shard_ != Shard::none; }
  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  size_t usual_unit_bytes() const { return weight_bytes_ / unit_share; }

  /// Gives all the variables of a buffer of weights new offsets, unit by unit, and cuts it if sharding is on.
  void arrange(BufferId weights, const std::vector<std::vector<Variable*>>& units);
  /// A buffer with the layout of `original`, as far as the unit that holds its byte `end` - 1. It is
  /// scattered if the original is cut.
  BufferId add_mirror(std::string purpose, BufferId original, size_t end = SIZE_MAX);

  bool is_scattered(BufferId buffer) const { return cuts_.contains(buffer) && cuts_.at(buffer).parts; }
  /// All that this rank keeps of a buffer, as flat floats. Pieces lie within it.
  Variable held(BufferId buffer) const;
  std::vector<Unit> units_of(BufferId buffer) const;
  Unit unit_of(const Variable& variable) const;
  Piece piece_of(const Variable& variable) const { return piece_of(variable, rank_); }
  Piece piece_of(const Variable& variable, int rank) const;

 private:
  struct Cut {
    std::vector<size_t> bounds{0};  ///< Where each unit begins, and where the last one ends.
    std::optional<BufferId> parts;
  };

  void scatter(BufferId buffer);
  Unit unit_at(BufferId buffer, size_t offset, int rank) const;

  Storage& storage_;
  Shard shard_;
  int rank_;
  int ranks_;
  size_t weight_bytes_ = 0;
  std::map<BufferId, Cut> cuts_;
};

}  // namespace trainer::graph
