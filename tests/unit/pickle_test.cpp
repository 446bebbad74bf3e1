#include "formats/pickle.hpp"

#include "formats/cifar.hpp"
#include "formats/torch_file.hpp"
#include "support/folder.hpp"

namespace trainer::test {
namespace {

using namespace std::string_literals;

void parse(const std::string& bytes) { formats::Pickle(Bytes::own(bytes), "p.pt"); }

std::string repeated(const std::string& piece, size_t count) { return join(Strings(count, piece), ""); }

/// Python 2's short string.
std::string text(const std::string& value) { return "U"s + static_cast<char>(value.size()) + value; }

/// The pickle of `object` in torch.save's old format, with three floats if it wants a storage.
formats::StoredTensors read_legacy(const std::string& object) {
  const std::string floats = npy({3}, {1, 2, 3});
  const std::string storages =
      object.find("storage") == std::string::npos
          ? "]."
          : "]" + text("0") + "a.\3\0\0\0\0\0\0\0"s + floats.substr(floats.size() - 12);
  return formats::read_torch_file(Folder().write(
      "p.pt", "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.N.N." + object + "." + storages));
}

std::string tensor(char offset, char size, char stride) {
  return "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") + "ctorch\nFloatStorage\n" + text("0") +
         "tQK" + offset + 'K' + size + "\x85K" + stride + "\x85tR";
}

}  // namespace

TEST_CASE("a pickled call is written down and never made") {
  const Folder folder;
  const std::string command = "touch " + (folder / "ran").string();
  const std::string call = "cos\nsystem\n" + text(command) + "\x85R";
  const formats::Pickle pickle(Bytes::own(call + "."), "p.pt");
  CHECK(pickle.root().text == "os.system");
  CHECK(pickle.root().arguments->items.at(0)->text == command);
  CHECK(read_legacy("}" + text("hook") + call + "s" + text("w") + tensor(0, 3, 1) + "s").size() == 1);
  check_refuses([&] { read_legacy(call); }, {"no dict of tensors"});
  CHECK_FALSE(exists(folder / "ran"));
}

TEST_CASE("pickles that claim too much are refused") {
  check_refuses([] { parse(repeated("(", 100'000)); }, {"p.pt", "nested deeper than the limit of 64"});
  check_refuses([] { parse(repeated("N", 3'000'000)); }, {"limit of 2000000"});
  for (const std::string& bytes :
       {"\x8E\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F"s, "."s, "h\1."s, "N(\x85."s, "cos"s, ""s})
    check_refuses([&] { parse(bytes); }, {"damaged"});

  check_refuses([] { read_legacy("}q\0"s + text("me") + "h\0s"s); }, {"nested deeper"});
  // Each dict holds the one before it twice.
  const std::string doubling = "0}" + text("a") + "h\0s"s + text("b") + "h\0sq\0"s;
  check_refuses([&] { read_legacy("}q\0"s + repeated(doubling, 40)); }, {"limit of 200000 entries"});
}

TEST_CASE("a tensor is read by its strides and must lie within its storage") {
  const auto read = [](char offset, char size, char stride) {
    return numbers_of(
        read_legacy("}" + text("w") + tensor(offset, size, stride) + "s").at("w").read(DType::f32));
  };
  CHECK(read(0, 2, 2) == Numbers{1, 3});
  CHECK(read(1, 3, 0) == Numbers{2, 2, 2});
  check_refuses([&] { read(1, 3, 1); }, {"w in", "outside the file"});
}

TEST_CASE("CIFAR's Python edition gives its pixels and labels and class names") {
  const Folder folder;
  const std::string array = "cnumpy.core.multiarray\n_reconstruct\n)R(K\1K\2M\0\x0C\x86"s +
                            "cnumpy\ndtype\n" + text("u1") + "\x85R\x89T\0\x18\0\0"s + std::string(3072, 5) +
                            std::string(3072, 6) + "tb";
  folder.write("cifar-100-python/test", "\x80\2}(" + text("coarse_labels") + "](K\1K\1e" +
                                            text("fine_labels") +
                                            "](K\7K\x63"
                                            "e" +
                                            text("data") + array + "u.");
  folder.write("cifar-100-python/meta",
               "}" + text("fine_label_names") + "](" + text("apple") + text("bed") + "es.");
  const formats::Cifar cifar = formats::read_cifar(folder.path(), true);
  CHECK(cifar.class_names == Strings{"apple", "bed"});
  std::vector<float> row(3072);
  cifar.batches.at(0).inputs.read_row(1, row.data());
  CHECK(row == std::vector<float>(3072, 6));
  cifar.batches.at(0).targets.read_row(1, row.data());
  CHECK(row[0] == 99);
}

}  // namespace trainer::test
