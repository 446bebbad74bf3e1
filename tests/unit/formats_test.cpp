#include <cmath>
#include "base/error.hpp"
#include "formats/cifar.hpp"
#include "formats/safetensors.hpp"
#include "support/folder.hpp"

namespace trainer::test {
namespace {

using namespace std::string_literals;

Numbers row_of(const formats::Array& array, int64_t row) {
  HostTensor values({array.row_shape()});
  array.read_row(row, values.as<float>().data());
  return numbers_of(values);
}

std::string safetensors(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

}  // namespace

TEST_CASE("npy gives the same samples in any type and order") {
  const Folder folder;
  const Numbers second{6, 7, 8, 9, 10, 11};
  for (const char* type : {"<f4", ">f4", "<f8", "|u1", "<i8", ">i2"}) {
    const std::string plain = npy({2, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, type);
    const std::string fortran = npy({2, 2, 3}, {0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}, type, true);
    CHECK(row_of(formats::read_npy(folder.write("a.npy", plain)), 1) == second);
    CHECK(row_of(formats::read_npy(folder.write("b.npy", fortran)), 1) == second);
  }
}

TEST_CASE("a bad npy file is refused with the cause") {
  const Folder folder;
  const auto reading = [&](const std::string& bytes) {
    return [file = folder.write("a.npy", bytes)] { formats::read_npy(file); };
  };
  const std::string whole = npy({2}, {1, 2});
  for (size_t size = 0; size < whole.size(); ++size) check_refuses(reading(whole.substr(0, size)), {"a.npy"});
  check_refuses(reading(npy({1LL << 40, 1LL << 40}, {1})), {"cut short"});
  check_refuses(reading(npy({0}, {})), {"no samples"});
  check_refuses(reading(npy({1}, {1}, "<U8")), {"not plain numbers"});
  check_refuses(reading("PK\3\4"), {"cut short", "zip archive"});
}

TEST_CASE("idx files are read and checked against their header") {
  const Folder folder;
  const std::string whole = "\0\0\x08\2\0\0\0\2\0\0\0\2\1\2\3\xFF"s;
  CHECK(row_of(formats::read_idx(folder.write("a", whole)), 1) == Numbers{3, 255});
  for (size_t size = 0; size < whole.size(); ++size) {
    check_refuses([&] { formats::read_idx(folder.write("cut", whole.substr(0, size))); }, {"cut"});
  }
}

TEST_CASE("an empty axis makes a shape empty however large the others are") {
  Shape shape(40, INT32_MAX);
  shape.push_back(0);
  CHECK(formats::claimed_bytes(shape, {}) == 0);
  CHECK(element_count(shape) == 0);
}

TEST_CASE("CIFAR-10 has five batches and CIFAR-100 its fine labels") {
  const Folder folder;
  for (char batch = 1; batch <= 5; ++batch) {
    folder.write("ten/cifar-10-batches-bin/data_batch_" + std::to_string(batch) + ".bin",
                 '\0' + std::string(3072, 9) + batch + std::string(3072, 7));
  }
  const auto ten = formats::read_cifar(folder / "ten", false).batches;
  REQUIRE(ten.size() == 5);
  CHECK(row_of(ten[3].targets, 1) == Numbers{4});
  CHECK(row_of(ten[3].inputs, 1) == Numbers(3072, 7));
  check_refuses([&] { formats::read_cifar(folder / "ten", true); }, {"test_batch.bin"});

  folder.write("hundred/test.bin", "\3\x63" + std::string(3072, 1));
  CHECK(row_of(formats::read_cifar(folder / "hundred", true).batches[0].targets, 0) == Numbers{99});
}

TEST_CASE("safetensors in half precision are widened") {
  const Folder folder;
  for (const auto& [type, data] :
       {std::pair("F16"s, "\0\x3E\0\xC0"s), std::pair("BF16"s, "\xC0\x3F\0\xC0"s)}) {
    const std::string header = R"({"a":{"dtype":")" + type + R"(","shape":[2],"data_offsets":[0,4]}})";
    CHECK(numbers_of(formats::SafetensorsFile(folder.write("a", safetensors(header, data))).read("a")) ==
          Numbers{1.5, -2});
  }
}

TEST_CASE("a count that is stored as a float beyond any integer reads as zero") {
  const Folder folder;
  formats::write_safetensors(folder / "a", {{"n", float_tensor({3}, {7, -1e30, NAN})}}, {});
  const HostTensor counts = formats::SafetensorsFile(folder / "a").read("n", DType::i64);
  CHECK(std::vector(counts.as<int64_t>().begin(), counts.as<int64_t>().end()) ==
        std::vector<int64_t>{7, 0, 0});
}

TEST_CASE("no flipped bit in a safetensors file goes unnoticed") {
  const Folder folder;
  formats::write_safetensors(folder / "a", {{"w", float_tensor({2}, {1, 2})}}, {{"note", "text"}});
  CHECK(formats::SafetensorsFile(folder / "a").checksum_matches());
  const std::string bytes = read_file(folder / "a");
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    CAPTURE(bit);
    const auto verify = [&] {
      if (!formats::SafetensorsFile(folder.write("b", damaged)).checksum_matches()) refuse("checksum");
    };
    CHECK_THROWS_AS(verify(), InputError);
  }
}

}  // namespace trainer::test
