#include "exported/traced_tensor.hpp"

#include "exported/functions.hpp"

namespace trainer::exported {

View detached_view() {
  return {graph::detach, [](Value whole, Value part) {
            if (!is_floating(whole.type().dtype)) return part;
            const Value zero = whole - detach(whole);
            // It is NaN where the whole was not finite.
            const Value is_number = cast(binary(Binary::eq, zero, zero), zero.type().dtype);
            return detach(part) + binary(Binary::masked, zero, is_number);
          }};
}

TracedTensor::Pointer TracedTensor::of(Value value, Origin origin) {
  auto tensor = std::make_shared<TracedTensor>();
  tensor->memory_ = std::make_shared<Memory>(Memory{std::move(origin), value.type().elements()});
  tensor->value_ = value;
  return tensor;
}

TracedTensor::Pointer TracedTensor::view_of(const Pointer& whole, View view) {
  constexpr int max_depth = 1000;
  require(whole->depth_ < max_depth, "views of views go past the limit of {}", max_depth);
  auto tensor = std::make_shared<TracedTensor>();
  tensor->memory_ = whole->memory_;
  tensor->whole_ = whole;
  tensor->depth_ = whole->depth_ + 1;
  tensor->value_ = view.read(whole->value());
  tensor->writes_seen_ = whole->memory_->writes;
  tensor->view_ = std::move(view);
  return tensor;
}

Value TracedTensor::value() {
  if (whole_ && std::exchange(writes_seen_, memory_->writes) != memory_->writes)
    value_ = view_.read(whole_->value());
  return value_;
}

void TracedTensor::assign(Value value) {
  require(origin().state.empty(), "it changes {} in place, and only a batch norm's statistics may change",
          origin().state);
  value = expand(cast(value, value_.type().dtype), value_.shape());
  if (whole_) {
    require(view_.write != nullptr, "it writes to a view with steps or repeats, which is not supported");
    whole_->assign(view_.write(whole_->value(), value));
  } else {
    ++memory_->writes;
  }
  value_ = value;
  writes_seen_ = memory_->writes;
}

bool TracedTensor::is_whole_input() {
  return origin().is_input && memory_->writes == 0 && value().type().elements() == memory_->elements;
}

}  // namespace trainer::exported
