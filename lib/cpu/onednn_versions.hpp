#pragma once

#include <dnnl.hpp>

/// All that differs between oneDNN 2 and 3.
namespace trainer::cpu {

/// Describes a primitive from its operation's `arguments`. `hint` is the forward pass, for a backward one.
template <class Primitive, class... Arguments, class... Hint>
typename Primitive::primitive_desc describe(const dnnl::engine& engine,
                                            const dnnl::primitive_attr& attributes,
                                            const std::tuple<Arguments...>& arguments, const Hint&... hint) {
  return std::apply(
      [&](const auto&... argument) {
#if DNNL_VERSION_MAJOR >= 3
        return typename Primitive::primitive_desc(engine, argument..., hint..., attributes);
#else
        return typename Primitive::primitive_desc(typename Primitive::desc(argument...), attributes, engine,
                                                  hint...);
#endif
      },
      arguments);
}

/// The arguments that follow an element-wise algorithm, for tensors that all have one layout.
inline auto eltwise_forward_arguments(const dnnl::memory::desc& layout, float alpha) {
#if DNNL_VERSION_MAJOR >= 3
  return std::tuple(layout, layout, alpha, 0.0F);
#else
  return std::tuple(layout, alpha, 0.0F);
#endif
}

inline auto eltwise_backward_arguments(const dnnl::memory::desc& layout, float alpha) {
  return std::tuple_cat(std::tuple(layout), eltwise_forward_arguments(layout, alpha));
}

}  // namespace trainer::cpu
