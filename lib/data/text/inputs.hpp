#pragma once

#include <array>
#include <string_view>

/// The inputs that the sources of text can give, under Transformers' names. Each has an i64 for every token.
namespace trainer::data {

inline constexpr std::string_view input_ids = "input_ids";
/// 0 for padding, and otherwise the number of the token's sample within its row, from 1.
inline constexpr std::string_view attention_mask = "attention_mask";
inline constexpr std::string_view position_ids = "position_ids";
inline constexpr std::string_view token_type_ids = "token_type_ids";

inline constexpr std::array text_inputs{input_ids, attention_mask, position_ids, token_type_ids};

}  // namespace trainer::data
