// Any text, as a chat template, is either refused or renders a chat in bounded time.
#include "base/encoding.hpp"
#include "input_file.hpp"
#include "support/chat_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  read_or_refuse([&] {
    trainer::test::check_chat_template(
        trainer::decode_text({reinterpret_cast<const char*>(data), size}, "template"));
  });
  return 0;
}
