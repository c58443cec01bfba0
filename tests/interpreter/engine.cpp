// What random graphs are too small or too tame to show of the interpreter.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "interpreter/results.hpp"
#include "session/support.hpp"
#include "support/allocations.hpp"
#include "weft/eigen.hpp"

namespace weft::test {
namespace {

using namespace detail;

TEST_CASE("every op that graph/ defines is built in") {
  const std::string marker = "static constexpr const char* name = \"";
  const auto folder = std::filesystem::path(__FILE__).parent_path() / "../../include/weft/graph";
  std::size_t found = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().filename() == "formulas.hpp") continue;  // names compositions, which are no ops
    std::ifstream file(entry.path());
    for (std::string line; entry.is_regular_file() && std::getline(file, line);) {
      if (line.find(marker) == std::string::npos) continue;
      const std::size_t start = line.find(marker) + marker.size();
      const std::string name = line.substr(start, line.find('"', start) - start);
      INFO(name);
      CHECK(builtin_ops<simd::Native>().find(name) != nullptr);
      ++found;
    }
  }
  CHECK(found == builtin_ops<simd::Native>().ops.detail_codes.size());
}

TEST_CASE("the manual lists the name and the operands of every op that a file may hold") {
  std::ifstream file(std::filesystem::path(__FILE__).parent_path() / "../../docs/files.md");
  std::vector<std::string> rows(max_operands + 1);
  for (std::string line; std::getline(file, line);)
    if (line.size() > 4 && line[2] >= '1' && line[2] <= '4' && line.substr(3, 2) == " |")
      rows.at(std::stoul(line.substr(2))) = line;
  std::ptrdiff_t ticks = 0;
  for (const std::string& row : rows) ticks += std::ranges::count(row, '`');
  for (const OpCode* code : builtin_ops<simd::Native>().ops.detail_codes) {
    if (code->fits != nullptr) continue;
    INFO(code->info->name);
    CHECK(rows.at(static_cast<std::size_t>(code->info->arity)).find('`' + std::string(code->info->name) + '`') !=
          std::string::npos);
    ticks -= 2;
  }
  CHECK(ticks == 0);
}

TEST_CASE("two ops in one pass give the same bits as in two") {
  const Registry& paired = builtin_ops<simd::Native>();
  CoreCode core = *paired.core;
  core.pairs = {};
  const Registry apart{&core, paired.ops};
  using Step = Value (*)(Value x, Value y);
  const Step steps[]{[](Value x, Value y) { return x + y; },
                     [](Value x, Value y) { return y + x; },
                     [](Value x, Value y) { return x - y; },
                     [](Value x, Value y) { return y - x; },
                     [](Value x, Value y) { return x * y; },
                     [](Value x, Value y) { return x / y; },
                     [](Value x, Value y) { return y / x; },
                     [](Value x, Value y) { return y * x + 0.3; },
                     [](Value x, Value y) { return y * 0.3 + x; },
                     [](Value x, Value /*y*/) { return sqrt(x); },
                     [](Value x, Value /*y*/) { return reduce_sum(x, 1); },
                     [](Value x, Value /*y*/) { return reduce_sum(x * x, 1); }};
  for (const Step first : std::span(steps).first(std::size(steps) - 2)) {
    for (const Step second : steps) {
      Builder b;
      const Value x = b.parameter(DType::f32, {dyn});
      b.output(second(first(x, exp(x / 4)), tanh(x)));
      const Runnable ours(b.graph, paired);
      const Runnable theirs(b.graph, apart);
      for (const Index length : {5, 96, 1077}) {
        Floats given = Floats::zeros(length);
        for (Index i = 0; i < length; ++i) given(i) = 2.1F + std::sin(static_cast<float>(i)) / 4;
        const std::vector arguments{ArrayRef{DType::f32, {length}, given.data()}};
        const AnyTensor result = results_of(ours, arguments)[0];
        INFO(graph_text(b.graph));
        REQUIRE(std::memcmp(result.data(), results_of(theirs, arguments)[0].data(),
                            4 * static_cast<std::size_t>(result.size())) == 0);
      }
    }
  }
}

TEST_CASE("long sums stay accurate along any axis") {
  const Scope root;
  const auto x = root.placeholder<float, dyn, dyn>();
  Session session(root);
  const Index rows = 100'000;
  const Tensor<float, dyn, dyn> tenths = Tensor<float, dyn, dyn>::zeros(rows, 40) + 0.1F;
  const Results sums =
      fetch(session, {{x, tenths}}, {sum(x), sum<0>(x), sum<0>(x * x), sum(cast<std::uint8_t>(x + 255))});
  const double tenth = 0.1F;
  CHECK(sums[0][0] == Approx(tenth * rows * 40).epsilon(1e-6));
  CHECK(sums[1][39] == Approx(tenth * rows).epsilon(1e-6));
  CHECK(sums[2][0] == Approx(tenth * tenth * rows).epsilon(1e-6));
  CHECK(sums[3][0] == 255 * rows * 40);
}

TEST_CASE("rows, columns and products around the edges of tiles and panels") {
  const Scope root;
  const auto x = root.placeholder<double, dyn, dyn>();
  const auto w = root.placeholder<double, dyn, dyn>();
  Session session(root);
  CallableHandle handle = -1;
  REQUIRE(session.make_callable({.feeds = {x, w}, .fetches = {softmax<1>(x), softmax<0>(x), matmul(x, w) + 1}}, &handle)
              .ok());
  std::vector<AnyTensor> out;
  for (const Index columns : {1, 31, 32, 257, 1024, 1025, 2100}) {
    INFO(columns);
    const Index rows = 150;
    const auto a = small_numbers<double>(1, rows, columns);
    const auto b = small_numbers<double>(2, columns, 3);
    const std::vector<AnyTensor> inputs{a, b};
    REQUIRE(session.run_callable(handle, inputs, &out).ok());
    CHECK(allocations_in([&] { static_cast<void>(session.run_callable(handle, inputs, &out)); }).count == 0);
    std::vector<double> by_row(rows);
    std::vector<double> by_column(static_cast<std::size_t>(columns));
    auto product = Tensor<double, dyn, dyn>::zeros(rows, 3);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        by_row[static_cast<std::size_t>(i)] += std::exp(a(i, j));
        by_column[static_cast<std::size_t>(j)] += std::exp(a(i, j));
        for (Index k = 0; k < 3; ++k) product(i, k) += a(i, j) * b(j, k) + (j == 0 ? 1 : 0);
      }
    }
    double worst = 0;
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        worst += std::abs(
            out[0].view<double, dyn, dyn>()(i, j) * by_row[static_cast<std::size_t>(i)] / std::exp(a(i, j)) - 1);
        worst += std::abs(
            out[1].view<double, dyn, dyn>()(i, j) * by_column[static_cast<std::size_t>(j)] / std::exp(a(i, j)) - 1);
      }
    }
    CHECK(worst < 1e-8);
    CHECK(identical(out[2].as<double, dyn, dyn>(), product));
  }
}

TEST_CASE("a view with gaps is transposed, around the edges of blocks") {
  const Scope root;
  const auto x = root.placeholder<float, dyn, dyn>();
  const auto y = transpose(slice(x, whole, every<3>()));
  Session session(root);
  for (const auto& [rows, columns] : {std::pair<Index, Index>{8, 8}, {33, 65}, {70, 39}, {200, 9}}) {
    const auto a = small_numbers<float>(1, rows, 3 * columns - 2);
    std::vector<AnyTensor> out;
    REQUIRE(session.run({{x, a}}, {y}, &out).ok());
    auto wanted = Tensor<float, dyn, dyn>::zeros(columns, rows);
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < columns; ++j) wanted(j, i) = a(i, 3 * j);
    CHECK(identical(out[0].as<float, dyn, dyn>(), wanted));
  }
}

TEST_CASE("routines, random numbers and NaN") {
  const Scope root;
  const auto x = root.constant(Floats{3, 1, 2});
  const auto matrix = root.constant(Tensor<double, 2, 2>{{4, 0}, {0, 16}});
  const auto with_nan = root.constant(Floats{1, 2, 3, 4, 5, NAN, 7});
  const auto key = rng::key(7);
  Session session(root, {.ops = OpSet().add<EigenOps>()});
  CHECK(fetch(session, {},
              {sort<0>(x), cumsum<0>(x), det(matrix), cholesky(matrix), inverse(matrix), isnan(max(with_nan)),
               argmax<0>(with_nan)}) ==
        Results{{1, 2, 3}, {3, 4, 6}, {64}, {2, 0, 0, 4}, {0.25, 0, 0, 0.0625}, {1}, {5}});
  CHECK(fetch(session, {}, {rng::normal<float, 300>(root.constant(key))})[0] == elements(rng::normal<float, 300>(key)));
}

TEST_CASE("a routine whose operands are not what it assumes is refused") {
  const AnyTensor given = Floats{3, 1, 2};
  const auto run = [&](const auto& build) {
    Builder b;
    b.output(build(b, b.parameter(DType::f32, {dyn})));
    return results_of(Runnable(b.graph, builtin_ops<simd::Native>()), {ref_to(given)});
  };
  const auto cumsum = [&](DType type, Index length, Bits setting) {
    return run([=](Builder& b, Value x) { return routine<prim::Cumsum>(type, b.inputs({length}), setting, x); });
  };
  CHECK(numbers(cumsum(DType::f32, 3, 0)) == Results{{3, 4, 6}});
  CHECK_ERROR(cumsum(DType::f32, 4, 0), "cumsum", "malformed");
  CHECK_ERROR(cumsum(DType::u8, 3, 0), "cumsum", "malformed");
  CHECK_ERROR(cumsum(DType::f32, 3, 2), "cumsum", "malformed");
  const auto top = [&](Index kept, Index room) {
    return run([=](Builder& b, Value x) {
      const Value positions = routine<prim::ArgTopK>(DType::i64, b.inputs({kept}), 0, x);
      b.graph.nodes[positions.node().operands[1]].shape = b.inputs({room, 4});
      return positions;
    });
  };
  CHECK(numbers(top(2, 2)) == Results{{0, 2}});
  CHECK_ERROR(top(2, 1), "top_k", "malformed");
  CHECK_ERROR(top(4, 4), "top_k", "malformed");
}

}  // namespace
}  // namespace weft::test
