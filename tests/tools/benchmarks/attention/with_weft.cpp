// The `attention` section: 9 heads of depth 64, beside PyTorch.
#include "tools/benchmarks/support/with_weft.hpp"

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace weft::bench {
namespace {

constexpr Index heads = 9, depth = 64;
using Sequence = Typed<float, dyn, heads, depth>;
using ByHead = Typed<float, heads, dyn, depth>;

constexpr auto causal = compile([](auto q, auto k, auto v) { return attention<{.causal = true}>(q, k, v); });
constexpr auto formula =
    compile([](auto q, auto k, auto v) { return matmul(softmax(matmul(q, transpose<0, 2, 1>(k)) / 8), v); });
constexpr auto gradient = compile([](auto q, auto k, auto v) {
  const auto length = [](auto x) { return norm(attention<{.causal = true}>(get<0>(x), get<1>(x), get<2>(x))); };
  return grad(length)(std::tuple{q, k, v});
});

struct Case {
  std::string kind;
  Index tokens;

  [[nodiscard]] std::string name() const { return kind + "_" + std::to_string(tokens); }
};

std::vector<Case> cases() {
  return {{"causal", 128},   {"causal", 1024},  {"causal", 4096},  {"formula", 128},
          {"formula", 4096}, {"gradient", 128}, {"gradient", 4096}};
}

Solution solution_of(const Case& c) {
  constexpr Takes<Sequence, Sequence, Sequence> sequences;
  if (c.kind == "causal") return {c.name(), solving_by(causal, sequences, Gives<Sequence>{})};
  if (c.kind == "formula") return {c.name(), solving_by(formula, Takes<ByHead, ByHead, ByHead>{}, Gives<ByHead>{})};
  return {c.name(), solving_by(gradient, sequences, Gives<Sequence, Sequence, Sequence>{})};
}

Problem problem_of(const Case& c) {
  Array array{{c.tokens, heads, depth}, "float32", nullptr};
  if (c.kind == "formula") array.shape = {heads, c.tokens, depth};
  Problem problem{c.name(), Arrays(3, array), Arrays(c.kind == "gradient" ? 3 : 1, array)};
  for (Arrays* arrays : {&problem.inputs, &problem.outputs})
    for (Array& each : *arrays) each.memory = normal_numbers<float>(each.size());
  return problem;
}

/// What one call needs. An empty workspace grows to that, since the function has blocks.
double scratch_megabytes(const Problem& problem) {
  const Array& x = problem.inputs[0];
  const auto bytes_for = [](const auto& function, const auto& y) {
    Workspace scratch;
    static_cast<void>(function.with(scratch)(y, y, y));
    return scratch.bytes();
  };
  const Index bytes = problem.name.starts_with("causal")    ? bytes_for(causal, Sequence::input(x))
                      : problem.name.starts_with("formula") ? bytes_for(formula, ByHead::input(x))
                                                            : bytes_for(gradient, Sequence::input(x));
  return static_cast<double>(bytes) / 1e6;
}

}  // namespace

std::vector<Problem> problems() {
  std::vector<Problem> all;
  for (const Case& c : cases())
    if (is_selected(c.name())) all.push_back(problem_of(c));
  return all;
}

void run_section() {
  for (const Case& c : cases()) enter("weft", {solution_of(c)});
  const std::vector<Problem> selected = problems();
  const Grid<double> times = hold_contest(selected, {.count = 4});
  std::vector<Row> rows{{"Kind and tokens", "weft, µs", "PyTorch", "weft / PyTorch", "Scratch, MB"}};
  for (const Problem& problem : selected) {
    const auto& time = times.at(problem.name);
    const bool has_peer = time.contains("PyTorch");
    rows.push_back({problem.name, figure(time.at("weft")), has_peer ? figure(time.at("PyTorch")) : "",
                    has_peer ? fixed(time.at("weft") / time.at("PyTorch")) : "", fixed(scratch_megabytes(problem))});
  }
  print_table("attention", rows);
}

}  // namespace weft::bench
