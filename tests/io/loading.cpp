// Runs the version 1 fixture, which another program saved. This file knows none of that model's source.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <sstream>
#include <string>
#include <tuple>

#include "io/damage.hpp"
#include "io/scratch.hpp"
#include "support/seeds.hpp"
#include "support/test.hpp"
#include "weft/io.hpp"

namespace weft::test {
namespace {

using detail::io::Json;

std::filesystem::path fixture() { return detail::damage::fixture_path(); }

template <class Values, class Mask>
struct Lookalike {
  Values values;
  Mask mask;
  WEFT_EXTENSION_TYPE(Lookalike, "other.Masked", values, mask);
};

AnyStruct masked(const AnyTensor& values, const AnyTensor& mask) {
  return {"example.Masked", {{"values", values}, {"mask", mask}}};
}

TEST_CASE("a type that the program lacks comes back as an AnyStruct") {
  const Model model = load(fixture());
  const Tensor<float, 3> values{1, 2, 3};
  const Tensor<bool, 3> mask{false, true, false};
  const AnyStruct grown = model.call("grow", masked(values, mask));
  CHECK(printed(grown) == "example.Masked(values=[100. 200. 300.], mask=[False  True False])");
  CHECK(model.call("grow", grown)["values"].as<float, 3>()(2) == 30'000);
  CHECK(printed(model.call("grow", masked(2.0F, true))["values"]) == "200.0");
  CHECK(model.call("grow", masked(Tensor<float, 1, 2, 1, 2, 3>(), Tensor<bool, 1, 2, 1, 2, 3>()))[0].tensor().rank() ==
        5);

  const AnyTensor& kept = model.call("grow", grown)["values"];
  CHECK(printed(kept) == "[10000. 20000. 30000.]");

  CHECK_ERROR(grown["value"], "no field 'value'");
  CHECK_ERROR(grown.tensor(), "not one tensor");
  CHECK_ERROR((grown.as<Lookalike<Tensor<float, 3>, Tensor<bool, 3>>>()), "example.Masked", "other.Masked");
  CHECK_ERROR(model.call("grow", masked(Tensor<int, 3>(), mask)), "values=int32[3]", "values=float32[dyn]");
  CHECK_ERROR((model.call("grow", Lookalike<AnyTensor, AnyTensor>{values, mask})), "other.Masked");
  CHECK_ERROR((model.call("grow", AnyStruct("example.Masked", {{"mask", mask}, {"values", values}}))), "fit nothing");
  CHECK_ERROR(model.call("shrink"), "'shrink'", "grow(");
}

TEST_CASE("a signature takes flat named tensors, and its outputs keep their order") {
  const Model model = load(fixture());
  const auto mean = [&](const AnyTensor& values, const AnyTensor& mask) {
    return model.call_flat("var_weighted_mean", {{"mask", mask}, {"values", values}})["output"].as<float>().item();
  };
  const Tensor<float, 4> values{1, 2, 3, 4};
  CHECK(mean(values, Tensor<bool, 4>{false, true, false, true}) == 12);
  CHECK(std::isnan(mean(values, Tensor<bool, 4>())));
  CHECK_ERROR(mean(Tensor<float, 2>(), Tensor<bool, 2>()), "multiply", "(2)", "(4)");
  CHECK_ERROR((model.call_flat("grow", {{"values", values}})), "'mask' is missing");
  CHECK_ERROR((model.call_flat("three", {{"x", 3}})), "'x' is unknown", "names are 'input'");

  CHECK(printed(model.call_flat("three", {{"input", 3}})) == "(z=4, a=6, m=9)");
  CHECK(printed(model.call("three", std::int64_t{3})) == "example.Three(z=4, a=6, m=9)");
  CHECK_ERROR(model.call("three", 1LL << 40), "range of int32");
  CHECK_ERROR(model.call("three", 0.5), "fit nothing");
}

TEST_CASE("control flow, products, routines and gradients survive in a file") {
  const Model model = load(fixture());
  CHECK(model.call<double>("root", 2) == Approx(std::sqrt(2.0)));
  CHECK(model.call<double>("root", -4) == -1);
  CHECK(printed(model.call("arrays", Tensor<float, 2, 2>{{1, 2}, {3, 4}}, Tensor<int, 2>{1, 1})) ==
        "([[10. 14.]\n [14. 20.]], [ 1.  3.  4.  6.  9. 13. 16. 20.], [0. 3.], [[0. 0.]\n [2. 2.]], [2. 4.])");
}

TEST_CASE("loaded variables are read, assigned, and left alone by a call that fails") {
  const Model model = load(fixture());
  CHECK(model.call<std::int64_t>("add_primes", Tensor<int, 2>{0, 3}) == 9);
  CHECK_ERROR((model.call("add_primes", Tensor<int, 2>{0, 4})), "'add_primes'", "out of range");
  CHECK(model.call<std::int64_t>("add_primes", Tensor<int, 1>{1}) == 12);
  CHECK(printed(model.variable("total")) == "12");

  model.assign("scale", 2.0F);
  CHECK(printed(model.call("grow", masked(4.0F, true))["values"]) == "8.0");
  CHECK(printed(load(fixture()).variable("scale")) == "100.0");
  CHECK_ERROR((model.assign("weights", Tensor<float, 3>())), "'weights'", "float32[4]", "float32[3]");
  CHECK_ERROR(model.variable("bias"), "no variable 'bias'", "are scale, weights, total");

  const Folder folder;
  model.save(folder / "again");
  CHECK(load(folder / "again").call<std::int64_t>("add_primes", Tensor<int, 1>{0}) == 14);
  CHECK_ERROR(model.save(folder / std::string("a\0b", 3)), "NUL");
}

TEST_CASE("a truncated, corrupt or newer file is refused") {
  const Folder folder;
  const std::string whole = contents(fixture());
  const auto replaced = [&](const std::string& from, const std::string& to) {
    return folder.with(std::string(whole).replace(whole.find(from), from.size(), to));
  };
  for (const std::size_t size : {std::size_t{5}, whole.size() / 2, whole.size() - 1})
    CHECK_ERROR(load(folder.with(whole.substr(0, size))), "load: ", "truncated");
  CHECK_ERROR(load(folder.with(whole.substr(0, whole.size() - 1) + '!')), "checksum");
  CHECK_ERROR(load(replaced("multiply", "subtract")), "checksum");
  CHECK_ERROR(load(replaced("\"F32\"", "\"I32\"")), "checksum");
  CHECK_ERROR(load(replaced(R"("weft.version":"1")", R"("weft.version":"2")")), "version is 2", "newer");
  std::tuple<> nothing;
  CHECK_ERROR(restore(replaced(R"("weft.version":"1")", R"("weft.version":"2")"), nothing), "version is 2", "newer");
  CHECK_ERROR(load(replaced("weft.version", "some.version")), "no saved model", "load_weights");
  CHECK(detail::io::crc32("123456789") == 0xCBF43926);
}

TEST_CASE("every op and every kind of format 1 is still known by its name") {
  const auto each_word = [](const char* words, const auto& check) {
    std::istringstream in(words);
    for (std::string word; in >> word;) {
      INFO(word);
      check(word);
    }
  };
  const auto ops_of = [&](int operands, const char* names) {
    each_word(names, [&](const std::string& name) {
      const detail::OpCode* const code = detail::builtin_ops<detail::simd::Native>().find(name);
      CHECK((code != nullptr && code->info->arity - int{code->info->has_scratch} == operands));
    });
  };
  ops_of(1,
         "negative abs square sqrt rsqrt isnan isinf isfinite signbit invert logical_not relu sigmoid softplus "
         "log_sigmoid elu selu exp exp2 expm1 log log2 log10 log1p tanh sinh cosh arcsinh arccosh arctanh cbrt floor "
         "ceil trunc rint sign erf erfc ndtr lgamma sin cos tan arcsin arccos arctan digamma trigamma tetragamma "
         "normal_from_uniform cumsum argsort top_k");
  ops_of(2,
         "add subtract multiply divide maximum minimum equal not_equal less less_equal greater greater_equal "
         "bitwise_and bitwise_or bitwise_xor left_shift right_shift logical_and logical_or logical_xor xlogy xlog1py "
         "pow hypot floor_div mod fmod copysign nextafter arctan2 segment_extremum");
  ops_of(3, "fma fms fnma reduce_runs repeat_runs");
  ops_of(4, "threefry_first threefry_second threefry_mixed");

  // The fixture has the other kinds.
  using namespace detail::io;
  each_word("iota size identity check part",
            [](const std::string& name) { CHECK_NOTHROW(meaning_of(node_kinds, name, "")); });
  each_word("add minimum maximum less divide remainder",
            [](const std::string& name) { CHECK_NOTHROW(meaning_of(size_kinds, name, "")); });
}

TEST_CASE("a wrong graph behind a right checksum is refused") {
  const Folder folder;
  const detail::io::ModelFile& file = detail::damage::fixture();
  const auto damaged = [&](const char* pointer, const Json& value) {
    Json description = file.description;
    description["signatures"][1][Json::json_pointer(pointer)] = value;
    detail::io::write_model(folder / "damaged", description.dump(), file.tensors);
    return folder / "damaged";
  };
  Json squares = Json::array({{{"kind", "extent"}}});
  for (int i = 0; i < 40; ++i) squares.push_back({{"kind", "multiply"}, {"operands", {i, i}}});
  const Json long_name{{"kind", "tuple"}, {"name", std::string(1025, 'x')}, {"fields", Json::array()}};
  const Json loop{{"kind", "loop"}, {"turns", 0}, {"conditional", false}};
  const std::tuple<const char*, Json, const char*> cases[]{
      {"/graph/nodes/0/kind", "spline", "node 0: unknown kind 'spline'"},
      {"/graph/nodes/0/kind", "else", "must follow the end of an if"},
      {"/graph/nodes/1/operands", Json::array({7}), "'operands' must be below 1"},
      {"/graph/nodes/1/operands", Json::array({0}), "wrong number of operands"},
      {"/graph/nodes/0/shape", Json(9, 0), "limit of 8"},
      {"/graph/nodes", Json(100'001, 0), "limit of 100000"},
      {"/graph/nodes", Json(17, loop), "limit of 16"},
      {"/graph/sizes", squares, "limit of 64 factors"},
      {"/result/fields/0/dtype", "int8", "float32[dyn] in place of int8[dyn]"},
      {"/result/fields/0", long_name, "limit of 1024 bytes"},
      {"/assigns", Json::array({"scale"}), "wrong number of parameters or outputs"},
  };
  for (const auto& bad : cases)
    CHECK_ERROR(load(damaged(std::get<0>(bad), std::get<1>(bad))), "signature 'grow'", std::get<2>(bad));
}

/// A model of one signature `f`, which takes nothing and gives the last of `nodes`: floats, whose extent is the first
/// size.
Model forged(const Json& sizes, Json nodes) {
  nodes.push_back(
      {{"kind", "output"}, {"number", 0}, {"operands", {nodes.size() - 1}}, {"dtype", "float32"}, {"shape", {0}}});
  Json description = Json::parse(R"({"variables": [], "signatures": [{"name": "f", "assigns": [],
      "arguments": {"kind": "tuple", "fields": []}, "result": {"kind": "tensor", "dtype": "float32", "shape": [null]}}]})");
  description["signatures"][0]["graph"] = {{"sizes", sizes}, {"nodes", nodes}};
  const Folder folder;
  detail::io::write_model(folder / "forged", description.dump(), {});
  return load(folder / "forged");
}

TEST_CASE("a forged graph finds only zeros in memory that it has not written") {
  const Json blank{{"kind", "uninitialized"}, {"dtype", "float32"}, {"shape", {0}}};
  const Json sevens{{"kind", "constant"}, {"dtype", "float32"}, {"shape", {0}}, {"value", 7}};
  const Json running{{"kind", "routine"}, {"op", "cumsum"},     {"setting", 0},
                     {"operands", {0}},   {"dtype", "float32"}, {"shape", {0}}};
  const Json absolute{{"kind", "elementwise"}, {"op", "abs"}, {"operands", {0}}, {"dtype", "float32"}, {"shape", {0}}};
  for (const int length : {8, 100'000}) {  // on the stack and on the heap
    const Json sizes = Json::array({{{"kind", "constant"}, {"value", length}}});
    for (const Json& nodes : {Json::array({blank}), Json::array({blank, absolute})}) {
      Tensor<float, dyn> result;
      forged(sizes, Json::array({sevens, running})).call_into("f", result);
      REQUIRE(result(1) == 14);
      forged(sizes, nodes).call_into("f", result);
      CHECK(std::ranges::count(result, 0.0F) == length);
    }
  }
}

TEST_CASE("a product with hugely negative extents is empty") {
  const Json sizes = Json::array({{{"kind", "constant"}, {"value", 1}}, {{"kind", "constant"}, {"value", INT64_MIN}}});
  const Json nodes = Json::parse(R"([{"kind": "uninitialized", "dtype": "float32", "shape": [1, 1]},
      {"kind": "dot", "operands": [0, 0], "dtype": "float32", "shape": [1, 1]},
      {"kind": "reduce", "operands": [1], "op": "add", "axes": [0, 1], "identity": 0, "dtype": "float32", "shape": []},
      {"kind": "view", "operands": [2], "map": {"start": [], "axes": [null], "steps": [0]},
       "dtype": "float32", "shape": [0]}])");
  CHECK(printed(forged(sizes, nodes).call("f")) == "[0.]");
}

TEST_CASE("sizes that the passes would blow up are refused") {
  detail::Builder b;
  detail::Sizes& sizes = b.graph.sizes;
  const detail::Size n = sizes.input();
  const auto repeat = [&](detail::SizeKind kind) {
    for (detail::Size size = n;;) size = sizes.apply(kind, size, n);
  };
  CHECK_ERROR(repeat(detail::SizeKind::multiply), "limit of 64 factors");
  CHECK_ERROR(repeat(detail::SizeKind::add), "limit of 5000");
}

// A stray access shows here only under AddressSanitizer. WEFT_SEEDS sets how many are tried.
TEST_CASE("a signature with random damage is refused or runs, and never crashes") {
  const auto seeds = weft::test::seed_count(300);
  std::uint32_t loaded = 0;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
    INFO("seed " << seed);
    std::minstd_rand random(seed);
    Json signature;
    for (std::uint32_t changes = 0; changes <= seed % 3; ++changes)
      signature = detail::damage::mutated(signature, random);
    loaded += detail::damage::loads(signature.dump()) ? 1U : 0U;
  }
  CHECK((loaded > seeds / 10 && loaded < seeds - seeds / 10));
}

}  // namespace
}  // namespace weft::test
