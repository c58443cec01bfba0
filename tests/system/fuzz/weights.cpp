// Any bytes are weights, an index of shards or an error. Those that load are widened, permuted and reordered.
#include "weft/io/weights.hpp"

#include "reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using weft::dyn, weft::Tensor, weft::test::fuzzed_folder;
  using Module = std::pair<Tensor<float, dyn, dyn, dyn>, Tensor<double, dyn, dyn>>;
  static const std::filesystem::path index = [] {
    weft::save_weights(fuzzed_folder / "shard", Module{});
    std::filesystem::create_symlink("given", fuzzed_folder / "index.json");
    return fuzzed_folder / "index.json";
  }();
  return weft::test::read_or_refuse(data, size, [&](const std::filesystem::path& path) {
    Module module;
    weft::load_weights(size > 0 && data[0] == '{' ? index : path, module,
                       {.transposed = {""}, .unused = {""}, .flattened = {{"1", 2}}});
  });
}
