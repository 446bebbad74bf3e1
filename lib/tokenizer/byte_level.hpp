#pragma once

#include <optional>
#include <string>

/// GPT-2's alphabet, in which every byte is a printable character.
namespace trainer::tokenizer {

const std::string& letter_of_byte(unsigned char byte);
/// Nothing if the token has a character that is not of that alphabet.
std::optional<std::string> bytes_of_letters(std::string_view token);

}  // namespace trainer::tokenizer
