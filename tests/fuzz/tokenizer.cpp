// Any bytes, as a tokenizer.json, are either refused or give ids of its vocabulary.
#include "input_file.hpp"
#include "support/json_mutation.hpp"
#include "support/tokenizer_properties.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// Most changes of bytes would only break the JSON.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::mt19937 random(seed);
  auto json = nlohmann::json::parse(data, data + size, nullptr, false);
  if (json.is_discarded() || random() % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  trainer::test::mutate(json, random);
  return json.dump().copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  read_or_refuse([&] { trainer::test::check_tokenizer({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
