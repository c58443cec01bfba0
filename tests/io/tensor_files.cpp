// AnyTensor, and .npy and safetensors files that are spelled out byte by byte.
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "io/scratch.hpp"
#include "support/test.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/weft.hpp"

namespace weft::test {
namespace {

using namespace std::string_literals;
using detail::io::unsigned_bytes;

std::string npy(const std::string& header, const std::string& data = "", char version = 1) {
  return "\x93NUMPY"s + version + '\0' + unsigned_bytes(header.size(), version == 1 ? 2 : 4) + header + data;
}
std::string header(const std::string& type, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

std::string safetensors(const std::string& entries, const std::string& data = "") {
  return unsigned_bytes(entries.size() + 2, 8) + "{" + entries + "}" + data;
}
std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
}

TEST_CASE("an AnyTensor owns a copy, and checks the type that is asked of it") {
  Tensor<int, dyn, 2> x{{1, 2}, {3, 4}};
  const AnyTensor any = x;
  x(0, 0) = 9;
  CHECK(printed(any) == "[[1 2]\n [3 4]]");
  CHECK((any.dtype() == "int32" && any.rank() == 2 && any.size() == 4 && any.extent(-1) == 2));
  CHECK(any.as<int, 2, dyn>()(1, 0) == 3);
  CHECK(printed(AnyTensor(2.5)) == "2.5");
  CHECK(printed(AnyTensor()) == "[]");
  CHECK_ERROR((any.as<float, 2, 2>()), "int32", "float32");
  CHECK_ERROR((any.as<int, 4>()), "(2, 2)", "(4)");
}

TEST_CASE("load_npy reads every format, order and endianness") {
  const Folder folder;
  const auto loaded = [&](const std::string& bytes) { return printed(load_npy(folder.with(bytes))); };
  for (const char version : {'\1', '\2', '\3'})
    for (const std::string& padding : {""s, std::string(300, ' ')})
      CHECK(loaded(npy(header("'<i2'", "(3,)") + padding, "\1\0\2\0\3\0"s, version)) == "[1 2 3]");
  CHECK(loaded(npy(header("'|u1'", "(2, 3)", "True"), "\1\4\2\5\3\6")) == "[[1 2 3]\n [4 5 6]]");
  CHECK(loaded(npy(header("'>f4'", "()"), "\x3F\x80\0\0"s)) == "1.0");
  CHECK(loaded(npy(R"({"shape":(2L,),"fortran_order":False,"descr":"|i1"})", "\xFF\2")) == "[-1  2]");
  CHECK(*static_cast<char*>(load_npy(folder.with(npy(header("'|b1'", "()"), "\7"))).data()) == 1);
}

TEST_CASE("load_npy takes each spelling that np.dtype does") {
  const Folder folder;
  const std::pair<const char*, const char*> cases[]{
      {"'?'", "bool"},        {"'|b'", "int8"},        {"'=H'", "uint16"},           {"'<q'", "int64"},
      {"'e'", "float16"},     {"'>d'", "float64"},     {"'uint32'", "uint32"},       {"'float'", "float64"},
      {"'intc'", "int32"},    {"'<f04'", "float32"},   {"u'<i2'", "int16"},          {"'(1,)<u8'", "uint64"},
      {"'<()f4'", "float32"}, {"('u1', ())", "uint8"}, {"('<f8', (1,))", "float64"},
  };
  for (const auto& [type, name] : cases)
    CHECK(load_npy(folder.with(npy(header(type, "(1,)"), "12345678"))).dtype() == name);
  for (const char* type : {"'g'", "'<f16'", "'<V2'", "'<U1'", "''", "'b2'", "'b byte'", "'(2,)f4'", "'12f4'", "'f0'"})
    CHECK_ERROR(load_npy(folder.with(npy(header(type, "(1,)"), "12345678"))), "not supported");
}

TEST_CASE("load_npy names what is wrong with a file") {
  const Folder folder;
  const std::pair<std::string, const char*> cases[]{
      {"", "empty"},
      {"1,2,3\n", "not a .npy file"},
      {"PK\3\4", ".npz"},
      {npy("", "", 4), "version 4.0"},
      {"\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "limit"},
      {npy(header("'<c32'", "()")), "'<c32' is not supported"},
      {npy(header("[('a', '<f4')]", "()")), "structured"},
      {npy(header("'<f4'", "(-1,)")), "negative"},
      {npy(header("'<f4'", "(4294967296, 4294967296)")), "too large"},
      {npy(header("'<f4'", "(1000000000000,)")), "truncated"},
      {npy(header("'<f4'", "(1,1,1,1,1,1,1,1,1)")), "at most 8 axes"},
      {npy("{'descr': '<f4'}"), "'shape'"},
  };
  for (const auto& bad : cases) CHECK_ERROR(load_npy(folder.with(bad.first)), "load_npy: ", "given", bad.second);
  const std::string whole = npy(header("'|u1'", "(2,)"), "\1\2");
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_ERROR(load_npy(folder.with(whole.substr(0, size))), "truncated");
  CHECK_ERROR(load_npy(folder / "absent"), "absent", "No such file");
}

TEST_CASE("saving writes the logical values of views and expressions") {
  const Folder folder;
  const Tensor<std::uint8_t, 3> row{1, 2, 3};
  save_npy(folder / "x", row);
  std::string expected = "{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }";
  expected.resize(117, ' ');
  CHECK(contents(folder / "x") == npy(expected + '\n', "\1\2\3"));

  const int elements[]{1, 2, 3, 4, 5, 6};
  save_npy(folder / "x", view<3, 2>(&elements[0], {3, 2}, {1, 3}));
  CHECK(printed(load_npy(folder / "x")) == "[[1 4]\n [2 5]\n [3 6]]");
  save_safetensors(folder / "y", {{"wide", broadcast_to<2, 3>(row)}, {"a \"b\"\n", 0.5}}, {{"by", "me"}});
  const Safetensors file = load_safetensors(folder / "y");
  CHECK(printed(file.at("wide")) == "[[1 2 3]\n [1 2 3]]");
  CHECK(file.at("a \"b\"\n").as<double>().item() == 0.5);
  CHECK(file.metadata().at("by") == "me");

  CHECK_ERROR(save_npy(folder / "x", Tensor<bfloat16>()), "save_npy", "bfloat16");
  CHECK_ERROR(save_npy(folder / "absent/x", row), "No such file");
  CHECK_ERROR((save_safetensors(folder / "y", {{"a", row}, {"a", row}})), "two tensors are named 'a'");
  CHECK_ERROR((save_safetensors(folder / "y", {{"\xFF", row}})), "UTF-8");
}

TEST_CASE("safetensors gives 16-bit floats from unaligned data, beside a type that weft lacks") {
  const Folder folder;
  const Safetensors file = load_safetensors(
      folder.with(safetensors(entry("odd", "F8_E4M3", "[1]", "[0,1]") + "," + entry("b", "BF16", "[2]", "[1,5]") + "," +
                                  entry("h", "F16", "[3]", "[5,11]"),
                              "\0\x80\x3F\x20\xC0\0\x3C\xFF\x7B\1\0"s)));
  const auto b = file.at("b").as<bfloat16, 2>();
  const auto h = file.at("h").as<half, 3>();
  CHECK((float{b(0)} == 1 && float{b(1)} == -2.5F));
  CHECK((float{h(0)} == 1 && float{h(1)} == 65504 && float{h(2)} == 0x1p-24F));
  CHECK_ERROR(file.at("odd"), "'odd'", "'F8_E4M3' is not supported");
  CHECK_ERROR(file.at("absent"), "no tensor 'absent'", "are b, h, odd");
}

TEST_CASE("an open file gives its old values or an error, whatever happens to it") {
  namespace fs = std::filesystem;
  const Folder folder;
  const auto path = folder / "given";
  const auto holding = [](const char* data) { return safetensors(entry("a", "U8", "[2]", "[0,2]"), data); };
  const std::string old = holding("\1\2");
  for (const std::string& other : {holding("\3\4"), old + "longer", old.substr(0, 10), ""s}) {
    const Safetensors file = load_safetensors(folder.with(old));
    const auto time = fs::last_write_time(path);
    fs::last_write_time(folder.with(other), time);  // as `cp -p` does
    CHECK_ERROR(file.at("a"), "after it was opened");
  }
  const Safetensors file = load_safetensors(folder.with(old));
  fs::permissions(path, fs::perms::owner_all);
  CHECK(printed(file.at("a")) == "[1 2]");
  fs::rename(path, folder / "moved");
  save_safetensors(folder / "moved", {{"a", 7}});
  CHECK(printed(file.at("a")) == "[1 2]");
}

TEST_CASE("load_safetensors names what is wrong with a file") {
  const Folder folder;
  const std::string a = entry("a", "U8", "[2]", "[0,2]");
  const std::pair<std::string, const char*> cases[]{
      {"abc", "truncated"},
      {"version https://git-lfs", "not a safetensors file"},
      {unsigned_bytes(1ULL << 40U, 8) + "{", "limit"},
      {safetensors(a).substr(0, 20), "truncated"},
      {safetensors(a, "x"), "truncated"},
      {safetensors(a, "xyz"), "belong to no tensor"},
      {safetensors(a + "," + a, "xy"), "'a' appears twice"},
      {safetensors(a + "," + entry("b", "U8", "[1]", "[1,2]"), "xy"), "overlap"},
      {safetensors(entry("a", "U16", "[2]", "[0,2]"), "xy"), "needs 4 bytes"},
      {safetensors(entry("a", "U8", "[-2]", "[0,2]"), "xy"), "'shape'"},
      {safetensors(R"("__metadata__":{"n":1})"), "'n' must be a string"},
      {safetensors(R"("a":)" + std::string(100'000, '[')), "nests deeper"},
      {safetensors("oops"), "not valid JSON"},
  };
  for (const auto& bad : cases)
    CHECK_ERROR(load_safetensors(folder.with(bad.first)).at("a"), "load_safetensors: ", bad.second);
}

}  // namespace
}  // namespace weft::test
