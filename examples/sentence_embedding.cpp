// Embeds sentences with all-MiniLM-L6-v2, whose code is in minilm.hpp.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "minilm.hpp"

namespace {

using weft::dyn, weft::Index, weft::Tensor;

constexpr const char* usage = R"(Usage:
  sentence_embedding FOLDER                          compare three sentences
  sentence_embedding FOLDER IDS.npy OUT.npy [TIMES]  embed int64 token ids of shape (batch, length), padded with 0
FOLDER holds the model.safetensors of https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2
)";

void compare_sentences(const auto& bert) {
  const Tensor<Index, dyn, dyn> ids{{101, 1037, 2158, 2003, 2652, 1037, 2858, 1012, 102},
                                    {101, 2619, 2358, 6824, 2015, 1037, 8694, 1012, 102},
                                    {101, 1996, 4518, 3006, 3062, 9249, 2651, 1012, 102}};
  const auto vectors = minilm::embed(bert, ids);
  std::cout << "A man is playing a guitar.\nSomeone strums a tune.\nThe stock market fell sharply today.\n\n"
            << "Cosine similarities:\n"
            << matmul(vectors, transpose(vectors)) << '\n';
}

void embed_file(const auto& bert, const std::string& from, const std::string& to, int times) {
  const auto ids = weft::load_npy(from).as<Index, dyn, dyn>();
  if (ids.extent(1) > minilm::longest) throw weft::Error("the model takes at most 512 tokens");
  Tensor<float, dyn, minilm::width> vectors;
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < std::max(times, 1); ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    vectors = minilm::embed(bert, ids);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  weft::save_npy(to, vectors);
  std::cout << ids.extent(0) << " x " << ids.extent(1) << " tokens in " << best.count() << " ms\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 1 && words.size() != 3 && words.size() != 4) {
    std::cerr << usage;
    return 2;
  }
  const auto bert = minilm::load(words[0]);
  if (words.size() == 1)
    compare_sentences(bert);
  else
    embed_file(bert, words[1], words[2], words.size() == 4 ? std::stoi(words[3]) : 1);
} catch (const std::exception& error) {
  std::cerr << "sentence_embedding: " << error.what() << '\n';
  return 1;
}
