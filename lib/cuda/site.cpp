#include "cuda/site.hpp"

#include "cuda/context.hpp"

namespace trainer::cuda {

unsigned Operand::elements() const {
  if (type.elements() > INT32_MAX)
    refuse("a tensor of {} has 2^31 values or more, which is too many for a GPU; use a smaller batch_size",
           graph::shown(type));
  return static_cast<unsigned>(type.elements());
}

Site::Site(Context& shared, Lowered& lowered, const graph::Node& node, std::vector<Operand> inputs,
           std::vector<Operand> outputs)
    : context(shared),
      in(std::move(inputs)),
      out(std::move(outputs)),
      lowered_(lowered),
      name_(node.name().data()) {}

Operand Site::operand(const graph::Variable& variable) const {
  return {context.address(variable), variable.type};
}

std::byte* Site::take_scratch(size_t bytes) {
  std::byte* address = context.scratch.at(scratch_bytes_);
  scratch_bytes_ += graph::aligned(bytes);
  context.scratch.reserve(scratch_bytes_);
  return address;
}

std::byte* Site::add_constant(std::span<const std::byte> bytes) {
  std::vector<std::byte>& constants = lowered_.constants;
  const size_t offset = graph::aligned(constants.size());
  constants.resize(offset);
  constants.insert(constants.end(), bytes.begin(), bytes.end());
  lowered_.constant_memory.reserve(constants.size());
  return lowered_.constant_memory.at(offset);
}

}  // namespace trainer::cuda
