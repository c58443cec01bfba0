// Checkpoints: their checksums, their memory, and those that PyTorch and Hugging Face write.
#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "io/scratch.hpp"
#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/io.hpp"

namespace weft::test {
namespace {

using Floats = Tensor<float, dyn>;
using Matrix = Tensor<float, dyn, dyn>;
using Kernel = Tensor<float, dyn, dyn, dyn, dyn>;

template <class Weights>
struct Layer {
  Weights kernel;
  WEFT_EXTENSION_TYPE(Layer, "example.Layer", kernel);
};

/// 0, 1, 2 and so on.
template <class X>
X counting(auto... extents) {
  X x = X::zeros(extents...);
  std::iota(x.begin(), x.end(), 0.0F);
  return x;
}

TEST_CASE("every loader refuses a damaged checkpoint, and changes nothing") {
  const Folder folder;
  const std::pair saved{Floats{1, 2}, Floats{3, 4}};
  save_weights(folder / "weights", saved);
  save(folder / "model", saved);
  for (const char* name : {"weights", "model"}) {
    std::string bytes = contents(folder / name);
    bytes.back() ^= 1;
    std::pair module{Floats{7, 7}, Floats{7}};
    CHECK_ERROR(load_weights(folder.with(bytes), module), "checksum");
    CHECK_ERROR(load_safetensors(folder.with(bytes)), "checksum");
    CHECK(identical(module, std::pair{Floats{7, 7}, Floats{7}}));

    // Metadata that are passed on get the checksum of the new tensors.
    const Safetensors file = load_safetensors(folder / name);
    save_safetensors(folder / "edited", {{"0", file.at("1")}, {"1", Floats{5}}}, file.metadata());
    load_weights(folder / "edited", module);
    CHECK(identical(module, std::pair{Floats{3, 4}, Floats{5}}));
  }
}

TEST_CASE("a checkpoint that is rewritten while it loads is loaded whole or not at all") {
  const Folder folder;
  constexpr Index size = 1'000'000;
  save_safetensors(folder / "ones", {{"module", Floats::full(1, size)}});
  const std::string ones = contents(folder / "ones");
  const auto path = folder.with(ones);
  if (!detail::io::InputFile(path, detail::io::Use::brief).is_held()) return;  // The file system has no leases.
  for (int delay = 0; delay < 2000; delay += 100) {
    Floats x = Floats::zeros(size);
    static_cast<void>(folder.with(ones));
    std::thread writer([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(delay));
      std::filesystem::resize_file(path, 1000);
    });
    const bool is_refused = error_mismatch([&] { load_weights(path, x); }, {}).empty();
    writer.join();
    CHECK((x(0) == (is_refused ? 0 : 1) && x(size - 1) == x(0)));
  }
}

TEST_CASE("saving and loading allocate little beside the model") {
  const Folder folder;
  const auto path = folder / "file";
  Matrix x = Matrix::zeros(2048, 1024);
  const auto share = [&](const auto& work) { return static_cast<double>(allocations_in(work).bytes) / (4 << 21); };
  const StridedView<const float, dyn, dyn> columns(x.data(), {1024, 2048}, {1, 1024});
  CHECK(share([&] { save_npy(path, columns); }) < 0.25);
  CHECK(share([&] { static_cast<void>(load_npy(path)); }) < 1.25);
  CHECK(share([&] { save_safetensors(path, {{"module", x}}); }) < 0.25);
  CHECK(share([&] { save_weights(path, x); }) < 0.25);
  CHECK(share([&] { load_weights(path, x); }) < 0.25);
  CHECK(share([&] { save(path, x); }) < 0.25);
  CHECK(share([&] { restore(path, x); }) < 0.25);
  CHECK(share([&] { load(path).restore(x); }) < 1.25);
  CHECK(share([&] { load_weights(path, x, {.transposed = {"module"}}); }) < 1.25);  // for the other shape
}

TEST_CASE("a tensor that a module holds twice takes only values that agree") {
  const Folder folder;
  const Variable<float, 2> tied;
  std::pair module{tied, tied};
  save_weights(folder / "file", std::pair{Floats{1, 2}, Floats{1, 3}});
  CHECK_ERROR(load_weights(folder / "file", module), "'0' and '1'", "differ");
  save_weights(folder / "file", std::pair{Floats{1, 2}, Floats{1, 2}});
  load_weights(folder / "file", module);
  CHECK(elements(tied) == Elements{1, 2});
}

TEST_CASE("load_weights widens floats, and converts nothing else") {
  const Folder folder;
  const auto path = folder / "file";
  save_weights(path, std::tuple{Tensor<bfloat16, 2>{1.5F, -0x1p100F}, Tensor<half, 2>{65504.0F, 0x1p-24F}, 0.1F});
  std::tuple<Floats, Variable<double, 2>, double> wide;
  load_weights(path, wide);
  CHECK(elements(std::get<0>(wide)) == Elements{1.5, -0x1p100});
  CHECK(elements(std::get<1>(wide)) == Elements{65504, 0x1p-24});
  CHECK(std::get<2>(wide) == double{0.1F});

  std::tuple<Tensor<half, 2>, Floats, float> lossy;
  CHECK_ERROR(load_weights(path, lossy), "bfloat16[2]", "float16[2]");
}

TEST_CASE("load_weights permutes PyTorch's kernels where it is told to, and never guesses") {
  const Folder folder;
  const auto path = folder / "file";
  const std::vector<std::pair<std::string, std::string>> rename{{"kernel", "weight"}};
  // The larger ones cross the pieces in which a file is read, within a row.
  for (const auto& [outputs, inputs, height, width] :
       {std::array<Index, 4>{3, 3, 3, 3}, {5, 2, 1, 4}, {67, 41, 7, 9}}) {
    const auto theirs = counting<Kernel>(outputs, inputs, height, width);
    save_safetensors(path, {{"weight", theirs}});
    Layer<Kernel> layer;
    CHECK_ERROR(load_weights(path, layer, {.rename = rename}), "either layout");
    load_weights(path, layer, {.rename = rename, .untransposed = {"kernel"}});
    CHECK(identical(layer.kernel, theirs));
    load_weights(path, layer, {.rename = rename, .transposed = {"kernel"}});
    const StridedView<const float, dyn, dyn, dyn, dyn> ours(theirs.data(), {height, width, inputs, outputs},
                                                            {width, 1, height * width, inputs * height * width});
    CHECK(identical(layer.kernel, Kernel(ours)));
  }

  save_safetensors(path, {{"kernel", counting<Tensor<float, 2, 1, 3>>()}});
  Layer<Tensor<float, 3, 1, 2>> taps;
  CHECK_ERROR(load_weights(path, taps), "float32[2, 1, 3]", "list the path in transposed");
  load_weights(path, taps, {.transposed = {"kernel"}});
  CHECK(elements(taps.kernel) == Elements{0, 3, 1, 4, 2, 5});

  Layer<Tensor<float, 2, 2>> square;
  save_safetensors(path, {{"kernel", square.kernel}}, {{"format", "pt"}});
  CHECK_ERROR(load_weights(path, square), "either layout");
}

TEST_CASE("a matrix that takes a flattened image gets its rows in weft's order") {
  const Folder folder;
  const auto path = folder / "file";
  save_weights(path, std::pair{Kernel::zeros(2, 1, 1, 1), counting<Matrix>(1, 6)});
  std::pair<Kernel, Matrix> net;
  const auto rows_with = [&](const std::vector<std::pair<std::string, Index>>& flattened) {
    load_weights(path, net, {.transposed = {""}, .flattened = flattened});
    return elements(net.second);
  };
  CHECK_ERROR(rows_with({}), R"(.flattened = {{"1", 2}})");
  CHECK(rows_with({{"1", 2}}) == Elements{0, 3, 1, 4, 2, 5});
  CHECK(rows_with({{"1", 1}}) == Elements{0, 1, 2, 3, 4, 5});
  CHECK_ERROR(rows_with({{"1", 4}}), "6 rows", "4 channels");
  CHECK_ERROR(rows_with({{"0", 2}}), "no transposed matrix");
}

TEST_CASE("load_weights follows an index to its shards, within its folder") {
  const Folder folder;
  std::filesystem::create_directory(folder / "model");
  save_safetensors(folder / "model/a", {{"0", Floats{1}}, {"1", Floats{9}}});
  save_safetensors(folder / "blob", {{"1", Floats{2}}}, {{"weft.crc32", ""}});
  std::filesystem::create_symlink("../blob", folder / "model/b");  // as in Hugging Face's cache
  const auto index = folder / "model/model.safetensors.index.json";
  std::pair<Floats, Floats> module;
  CHECK_ERROR(load_weights(folder / "model", module), "neither");
  const auto load_with = [&](const std::string& second, const WeightOptions& options = {}) {
    std::ofstream(index) << R"({"metadata": {"total_size": 8}, "weight_map": {"0": "a", "1": )" << second << "}}";
    load_weights(index, module, options);
  };
  for (const std::string& outside : {std::string("../blob"), std::string("a/../../blob"), (folder / "blob").string()})
    CHECK_ERROR(load_with('"' + outside + '"'), "does not lie within");
  CHECK_ERROR(load_with(R"("c")"), "shard 'c'", "No such file");
  CHECK_ERROR(load_with("7"), "'1' must be a string");
  CHECK_ERROR(load_with(R"("b", "2": "c")"), "no place for '2'");
  CHECK(module.first.size() == 0);
  load_with(R"("b", "2": "c")", {.unused = {"2"}});
  CHECK(identical(module, std::pair{Floats{1}, Floats{2}}));

  module.first(0) = 5;
  std::fstream(folder / "blob", std::ios::in | std::ios::out).seekp(-1, std::ios::end).put('x');
  CHECK_ERROR(load_weights(folder / "model", module, {.unused = {"2"}}), "shard 'b'", "checksum");
  CHECK(module.first(0) == 5);
}

}  // namespace
}  // namespace weft::test
