// Generates text with SmolLM2-135M-Instruct, whose code is in smollm.hpp. chat.py makes a chat of it.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "smollm.hpp"

namespace {

using weft::Index;

constexpr const char* usage = R"(Usage: generate FOLDER [float | bfloat16 | 8 | 4] [THREADS] [TOKENS]
Reads lines of token ids. Each goes on from those before, and is answered with a line of the likeliest ids that follow,
up to the end of the turn or TOKENS of them. The defaults are bfloat16, 1 thread and 256 tokens.
FOLDER holds the model.safetensors of https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct
)";

void converse(auto model, weft::ThreadPool& pool, Index most) {
  using Clock = std::chrono::steady_clock;
  const auto milliseconds = [](Clock::duration time) {
    return std::chrono::duration<double, std::milli>(time).count();
  };
  std::vector<Index> unread;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    unread.insert(unread.end(), std::istream_iterator<Index>(words), {});
    if (!words.eof()) throw weft::Error("this is not a list of token ids: " + line);
    if (unread.empty()) continue;
    auto prompt = smollm::Tokens::zeros(std::ssize(unread));
    std::ranges::copy(unread, prompt.data());

    const auto start = Clock::now();
    Index token = model.next(prompt, pool);
    const auto first = Clock::now();
    Index count = 1;
    for (; std::cout << token << ' ' << std::flush, token != smollm::end_of_turn && count < most; ++count)
      token = model.next(smollm::Tokens{token}, pool);
    std::cout << '\n' << std::flush;
    std::clog << prompt.size() << " tokens read in " << milliseconds(first - start) << " ms, and " << count - 1
              << " more generated in " << milliseconds(Clock::now() - first) << " ms\n";
    unread = {token};
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words{"", "bfloat16", "1", "256"};
  if (argc < 2 || argc > 5) {
    std::cerr << usage;
    return 2;
  }
  std::copy(argv + 1, argv + argc, words.begin());
  weft::ThreadPool pool(std::stoi(words[2]));
  smollm::with_model(words[0], words[1], [&](auto model) { converse(std::move(model), pool, std::stoi(words[3])); });
} catch (const std::exception& error) {
  std::cerr << "generate: " << error.what() << '\n';
  return 1;
}
