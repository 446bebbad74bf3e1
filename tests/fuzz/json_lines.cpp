// Any bytes, as JSON Lines or a JSON list, are either refused or give samples within max_length.
#include "data/text/encoder.hpp"
#include "formats/json_rows.hpp"
#include "input_file.hpp"
#include "support/chat_properties.hpp"

using namespace trainer;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto tokenizer = test::tokenizer_with(
      "{{ tools | tojson }}{% for m in messages %}{{ m.role }} {{ m.content }}</s>{% endfor %}"
      "{{ 'assistant ' if add_generation_prompt }}");
  constexpr int64_t max_length = 24;
  const Path path = as_file(data, size);
  read_or_refuse([&] {
    formats::JsonRows rows(TextDecoder::open_file(path), path);
    while (const auto row = rows.next()) {
      for (const bool classifies : {false, true}) {
        read_or_refuse([&] {
          const data::TextEncoder encoder{tokenizer, {}, max_length, classifies};
          if (std::ssize(encoder.encode({.text = row->text}).tokens) > max_length)
            throw std::logic_error("a sample is too long");
        });
      }
    }
  });
  return 0;
}
