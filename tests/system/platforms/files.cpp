// Sessions, saved models, ONNX, and each way in which a save can replace a file.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>
#include <vector>

#include "expect.hpp"
#include "weft/io.hpp"
#include "weft/onnx.hpp"
#include "weft/session.hpp"

namespace platforms {
namespace {

namespace fs = std::filesystem;
using Ints = weft::Tensor<int, weft::dyn>;

template <class Step>
struct Counter {
  Step step;
  WEFT_EXTENSION_TYPE(Counter, "platforms.Counter", step);
};
constexpr auto advance = [](auto self, auto x) { return x + self.step; };

void replacing(const fs::path& folder) {
  const fs::path path = folder / u8"gr\u00F6\u00DFe \u6570.npy";
  const auto saved = [](const fs::path& from) { return weft::load_npy(from).as<int, weft::dyn>(); };
  const auto identity = [&] {
    return weft::detail::os::status_of(path).value_or(weft::detail::os::FileStatus{}).identity;
  };

  weft::save_npy(path, Ints{1, 2, 3});
  const auto first = identity();
  weft::save_npy(path, Ints{10, 13, 26});  // the bytes that a text file would mangle
  expect_text(saved(path), "[10 13 26]");
  expect(identity() != first, "a save did not rename its draft");

  fs::create_hard_link(path, folder / "twin");
  weft::save_npy(path, Ints{4});
  expect_text(saved(folder / "twin"), "[4]");
  {
    std::thread other([&] { weft::save_npy(folder / "twin", Ints{5, 5, 5}); });
    weft::save_npy(folder / "twin", Ints{6});
    other.join();
    const Ints last = saved(folder / "twin");
    expect(last(0) == (last.size() == 3 ? 5 : 6), "two saves at once");
  }

  const fs::path table = folder / "table.safetensors";
  weft::save_safetensors(table, {{"x", Ints{1, 2}}});
  const weft::Safetensors open = weft::load_safetensors(table);
  weft::save_safetensors(table, {{"copy", open.at("x")}});
  const weft::Safetensors reopened = weft::load_safetensors(table);
  expect_text(reopened.at("copy"), "[1 2]");
  std::ofstream(table, std::ios::app) << "more";
  expect_error([&] { static_cast<void>(reopened.at("copy")); }, "rewritten");

  expect_error([&] { saved(folder / "absent"); }, "No such file");
  expect_error([&] { saved(folder); }, "not a regular file");
  expect_error([&] { weft::save_npy(folder / "absent/file", Ints{1}); }, "No such file");
  expect(std::distance(fs::directory_iterator(folder), {}) == 3, "a draft was left behind");
}

}  // namespace

void files() {
  const fs::path folder = "files";
  fs::remove_all(folder);
  fs::create_directory(folder);
  replacing(folder);

  weft::Scope root;
  const auto x = root.placeholder<int, weft::dyn>("x");
  std::vector<weft::AnyTensor> out;
  expect(weft::Session(root).run({{x, Ints{1}}}, {x + 41}, &out).ok(), "a session");
  expect_text(out[0], "[42]");

  weft::save(folder / "counter.weft", Counter{weft::Tensor<int>(5)},
             weft::signature<"advance", advance, weft::Spec<int, weft::dyn>>);
  expect_text(weft::load(folder / "counter.weft").call<Ints>("advance", Ints{1, 2}), "[6 7]");

  // What Python's onnx writes for y = Neg(x), on two integers.
  constexpr char negate[] =
      "\x08\x08\x3a\x32\x0a\x0b\x0a\x01\x78\x12\x01\x79\x22\x03\x4e\x65\x67\x12\x01\x67\x5a\x0f\x0a\x01\x78\x12\x0a"
      "\x0a\x08\x08\x06\x12\x04\x0a\x02\x08\x02\x62\x0f\x0a\x01\x79\x12\x0a\x0a\x08\x08\x06\x12\x04\x0a\x02\x08\x02"
      "\x42\x04\x0a\x00\x10\x0d";
  std::ofstream(folder / "negate.onnx", std::ios::binary).write(negate, sizeof negate - 1);
  expect_text(weft::load_onnx(folder / "negate.onnx").call<Ints>("main", Ints{1, -2}), "[-1  2]");
}

}  // namespace platforms
