// perplexity FOLDER WIDTH IDS.npy: prints SmolLM2's perplexity on rows of token ids, and then the bytes of its weights
// and of its cache.
#include <cmath>
#include <exception>
#include <iostream>

#include "../../../examples/smollm.hpp"

namespace {

using weft::dyn, weft::Index;

constexpr auto surprise = weft::compile([](auto table, auto gain, auto states, auto ids) {
  const auto chances = log_softmax(smollm::logits(table, gain, slice(states, weft::upto<-1>())));
  return -sum(take_along_axis(chances, weft::expand_dims<1>(slice(ids, weft::from<1>()))));
});

Index bytes_of(const auto& tree) {
  Index bytes = 0;
  static_cast<void>(weft::tree_map(
      [&]<class X>(const X& x) { return bytes += x.size() * Index{sizeof(typename X::value_type)}; }, tree));
  return bytes;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw weft::Error("it takes a folder, a width and a file of ids");
  const auto rows = weft::load_npy(argv[3]).as<Index, dyn, dyn>();
  smollm::with_model(argv[1], argv[2], [&]<class Model>(Model model) {
    weft::ThreadPool pool;
    double total = 0;
    for (Index row = 0; row < rows.extent(0); ++row) {
      const smollm::Tokens ids = slice(rows, weft::at(row));
      model.length = 0;
      total += surprise.on(pool)(model.table, model.gain, model.read(ids, pool), ids).item();
    }
    constexpr Index cached = 2 * smollm::longest * smollm::key_heads * smollm::depth;
    std::cout << std::exp(total / static_cast<double>(rows.size() - rows.extent(0))) << ' '
              << bytes_of(model.table) + smollm::layer_count * bytes_of(model.layers[0].matrices) << ' '
              << smollm::layer_count * cached * Index{sizeof(typename Model::Cache::value_type)} << '\n';
  });
} catch (const std::exception& error) {
  std::cerr << "perplexity: " << error.what() << '\n';
  return 1;
}
