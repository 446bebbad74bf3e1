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

}  // namespace trainer::cpu
