#include "graph/sharding.hpp"

namespace trainer::graph {
namespace {

size_t next_multiple(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

Variable floats_at(BufferId buffer, size_t offset, size_t bytes) {
  return {buffer, offset, {{static_cast<int64_t>(bytes / sizeof(float))}}};
}

}  // namespace

// Variables and parts both start at whole chunks, so each chunk of a variable has one owner. Sums over chunks
// then round in the same way however the model is cut.
void Sharding::arrange(BufferId weights, const std::vector<std::vector<Variable*>>& units) {
  const size_t step = is_on() ? chunk_elements * sizeof(float) : alignment;
  Cut cut;
  size_t end = 0;
  for (const std::vector<Variable*>& unit : units) {
    for (Variable* variable : unit) {
      variable->offset = end;
      end += next_multiple(variable->type.bytes(), step);
    }
    if (is_on()) end = next_multiple(end, step * ranks_);
    if (end > cut.bounds.back()) cut.bounds.push_back(end);
  }
  storage_.resize(weights, end);
  weight_bytes_ += end;
  if (!is_on() || end == 0) return;
  cuts_[weights] = std::move(cut);
  if (shard_ == Shard::parameters) scatter(weights);
}

BufferId Sharding::add_mirror(std::string purpose, BufferId original, size_t end) {
  const BufferId mirror = storage_.add_buffer(std::move(purpose));
  if (!cuts_.contains(original)) {
    storage_.resize(mirror, aligned(std::min(end, storage_.buffers()[original].bytes)));
    return mirror;
  }
  std::vector<size_t>& bounds = cuts_[mirror].bounds = cuts_.at(original).bounds;
  while (bounds.size() > 2 && bounds.end()[-2] >= end) bounds.pop_back();
  scatter(mirror);
  return mirror;
}

void Sharding::scatter(BufferId buffer) {
  Cut& cut = cuts_.at(buffer);
  cut.parts = storage_.add_buffer(storage_.buffers()[buffer].purpose);
  storage_.resize(*cut.parts, cut.bounds.back() / ranks_);
  storage_.resize(buffer, 0);
}

Variable Sharding::held(BufferId buffer) const {
  return storage_.flat(is_scattered(buffer) ? *cuts_.at(buffer).parts : buffer);
}

std::vector<Unit> Sharding::units_of(BufferId buffer) const {
  if (!cuts_.contains(buffer)) return {{storage_.flat(buffer), storage_.flat(buffer)}};
  const std::vector<size_t>& bounds = cuts_.at(buffer).bounds;
  std::vector<Unit> units(bounds.size() - 1);
  for (size_t i = 0; i < units.size(); ++i) units[i] = unit_at(buffer, bounds[i], rank_);
  return units;
}

Unit Sharding::unit_of(const Variable& variable) const {
  return cuts_.contains(variable.buffer) ? unit_at(variable.buffer, variable.offset, rank_)
                                         : units_of(variable.buffer)[0];
}

Unit Sharding::unit_at(BufferId buffer, size_t offset, int rank) const {
  const auto& [bounds, parts] = cuts_.at(buffer);
  const auto end = std::upper_bound(bounds.begin(), bounds.end() - 1, offset);
  const size_t begin = end[-1];
  const size_t part = (*end - begin) / ranks_;
  return {floats_at(buffer, begin, *end - begin),
          parts ? floats_at(*parts, begin / ranks_, part) : floats_at(buffer, begin + rank * part, part)};
}

Piece Sharding::piece_of(const Variable& variable, int rank) const {
  const DType dtype = variable.type.dtype;
  if (!cuts_.contains(variable.buffer))
    return {{variable.buffer, variable.offset, {{variable.type.elements()}, dtype}}};
  const Unit unit = unit_at(variable.buffer, variable.offset, rank);
  const size_t part_begin = unit.whole.offset + rank * unit.own.type.bytes();
  const size_t begin = std::max(variable.offset, part_begin);
  const size_t end = std::min(variable.offset + variable.type.bytes(), part_begin + unit.own.type.bytes());
  if (begin >= end) return {{unit.own.buffer, unit.own.offset, {{0}, dtype}}};
  const auto elements = [dtype](size_t bytes) { return static_cast<int64_t>(bytes / size_of(dtype)); };
  return {{unit.own.buffer, unit.own.offset + begin - part_begin, {{elements(end - begin)}, dtype}},
          elements(begin - variable.offset)};
}

}  // namespace trainer::graph
