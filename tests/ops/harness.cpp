// Reads the fixtures, and holds everything of the comparison that does not depend on a row's types.
#include "ops/harness.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string_view>

#include "support/plan_interpreter.hpp"
#include "weft/graph/text.hpp"
#include "weft/plan/pipeline.hpp"

namespace weft::test::numpy {
namespace {

using namespace detail;

struct Case {
  DType type = DType::boolean;
  Arrays inputs, outputs;
  double ulps = 0, floor = 0;
  std::optional<std::string> error;
};
using Cases = std::multimap<std::string, Case>;

template <class T>
T read(std::istream& in) {
  T value{};
  if (!(in >> value)) fail("fixture: a line is cut short");
  return value;
}

DType read_dtype(std::istream& in) {
  const auto name = read<std::string>(in);
  const auto* const found = std::ranges::find(dtype_facts, name, &DTypeFacts::name);
  if (found == std::end(dtype_facts)) fail("fixture: weft has no type " + name);
  return static_cast<DType>(found - std::begin(dtype_facts));
}

std::vector<std::byte> from_base64(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::vector<std::byte> bytes;
  std::size_t pending = 0;
  unsigned count = 0;
  for (const char digit : text) {
    pending = pending << 6U | digits.find(digit);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes.push_back(static_cast<std::byte>(pending >> count));
  }
  return bytes;
}

PlainArray read_array(std::istream& in) {
  const DType type = read_dtype(in);
  Dims dims;
  for (int left = read<int>(in); left > 0; --left) dims.push_back(read<Index>(in));
  const std::vector<std::byte> bytes = from_base64(read<std::string>(in));
  if (std::ssize(bytes) != checked_size("fixture", dims, 1) * bytes_of(type)) fail("fixture: an array is damaged");
  return PlainArray::from_memory(type, dims, bytes.data());
}

void read_file(const std::filesystem::path& path, Cases& cases) {
  Arrays arrays;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream in(line);
    const auto kind = read<std::string>(in);
    if (kind == "array") {
      arrays.push_back(read_array(in));
      continue;
    }
    const auto read_list = [&](Arrays& list) {
      for (int left = read<int>(in); left > 0; --left) list.push_back(arrays.at(read<std::size_t>(in)));
    };
    Case& added = cases.emplace(read<std::string>(in), Case{})->second;
    added.type = read_dtype(in);
    read_list(added.inputs);
    if (kind == "error") {
      std::getline(in >> std::ws, added.error.emplace());
    } else {
      read_list(added.outputs);
      added.ulps = read<double>(in);
      added.floor = read<double>(in);
    }
  }
}

const Cases& all_cases() {
  static const Cases cases = [] {
    Cases found;
    for (const auto& file :
         std::filesystem::directory_iterator(std::filesystem::path(__FILE__).parent_path() / "fixtures"))
      read_file(file.path(), found);
    return found;
  }();
  return cases;
}

bool fit(const Arrays& arrays, const std::vector<Slot>& slots) {
  return std::ranges::equal(arrays, slots, [](const PlainArray& array, const Slot& slot) {
    return array.dtype == slot.dtype && compatible(array.dims, slot.dims);
  });
}

std::string describe(const PlainArray& array) { return name_of(array.dtype) + shape_text(array.dims); }

bool close_enough(const Case& given, DType type, Bits got, Bits wanted) {
  if (got == wanted || !is_floating(type)) return got == wanted;
  const auto a = from_bits<double>(got);
  const auto b = from_bits<double>(wanted);
  if (!std::isfinite(a) || !std::isfinite(b)) return std::isnan(a) && std::isnan(b);
  struct Format {
    double epsilon, least_normal;
  };
  constexpr Format formats[]{{0x1p-10, 0x1p-14}, {0x1p-7, 0x1p-126}, {0x1p-23, 0x1p-126}, {0x1p-52, 0x1p-1022}};
  const Format format = formats[static_cast<int>(type) - static_cast<int>(DType::f16)];
  const double scale = std::max({std::abs(b), given.floor, format.least_normal});
  return given.ulps > 0 && std::abs(a - b) <= given.ulps * format.epsilon * scale;
}

/// Empty if the result is right. Otherwise lists the first few faults.
std::string faults(const Case& given, const PlainArray& got, const PlainArray& wanted) {
  if (got.dtype != wanted.dtype || got.dims != wanted.dims) return " is " + describe(got) + ", not " + describe(wanted);
  std::string text;
  for (std::size_t i = 0; i < wanted.elements.size() && text.size() < 400; ++i) {
    if (close_enough(given, got.dtype, got.elements[i], wanted.elements[i])) continue;
    text += "\n element " + std::to_string(i) + " is " + bits_text(got.dtype, got.elements[i]) + ", not " +
            bits_text(got.dtype, wanted.elements[i]);
    for (const PlainArray& input : given.inputs)
      if (input.dims == got.dims) text += "; input " + bits_text(input.dtype, input.elements[i]);
  }
  return text;
}

std::string faults(const Case& given, const Run& run) {
  if (given.error) return error_mismatch([&] { run(given.inputs); }, {*given.error});
  try {
    const Arrays got = run(given.inputs);
    if (got.size() != given.outputs.size()) return "the number of results is wrong";
    for (std::size_t i = 0; i < got.size(); ++i)
      if (const std::string text = faults(given, got[i], given.outputs[i]); !text.empty())
        return "result " + std::to_string(i) + text;
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// The sizes that an engine reads off the arguments before it starts.
std::vector<Index> slots_for(const Graph& graph, const Arrays& arguments) {
  std::vector<Index> slots(static_cast<std::size_t>(graph.sizes.slots));
  for (const Node& node : graph.nodes)
    for (int axis = 0; node.kind == Kind::parameter && axis < node.shape.rank; ++axis)
      if (const SizeExpr& extent = graph.sizes[node.shape[axis]]; extent.kind == SizeKind::input)
        slots[static_cast<std::size_t>(extent.value)] = arguments[static_cast<std::size_t>(node.number())].dims[axis];
  return slots;
}

}  // namespace

OpTable& op_table() {
#define WEFT_TEST_ADD(function, Tag, arity) .with<prim::Tag>()
  static OpTable table = OpTable::of<prim::Fma, prim::Fms, prim::Fnma>() WEFT_DETAIL_CATALOGUE(WEFT_TEST_ADD);
#undef WEFT_TEST_ADD
  return table;
}

void check_cases(const std::string& name, DType type, const std::vector<Slot>& arguments, const Run& run) {
  int count = 0;
  for (auto [at, end] = all_cases().equal_range(name); at != end; ++at) {
    const Case& given = at->second;
    if (given.type != type || !fit(given.inputs, arguments)) continue;
    ++count;
    std::string title = name + " on";
    for (const PlainArray& input : given.inputs) title += " " + describe(input);
    const std::string problem = faults(given, run);
    INFO(title << ": " << problem);
    CHECK(problem.empty());
  }
  INFO("no case of " << name << " for " << name_of(type) << " fits the row");
  CHECK(count > 0);
}

void check_same(const std::string& name, const Graph& typed, const Graph& untyped) {
  INFO(name << " on untyped symbols");
  CHECK(graph_text(simplify(untyped)) == graph_text(simplify(typed)));
}

void check_graph(const std::string& name, DType type, const std::vector<Slot>& arguments,
                 const std::vector<Slot>& results, const Graph& graph) {
  if (other_engine != nullptr) {
    if (const Run run = other_engine(graph)) check_cases(name, type, arguments, run);
    return;
  }
  {
    INFO("as traced");
    check_cases(name, type, arguments, [&](const Arrays& inputs) {
      Arrays outputs = evaluate_reference(graph, op_table(), inputs);
      if (!fit(outputs, results)) fail("a result does not fit the type of its symbol");
      return outputs;
    });
  }
  INFO("as planned");
  std::optional<Plan> plan;
  check_cases(name, type, arguments, [&](const Arrays& inputs) {
    if (!plan) plan = make_plan(simplify(graph), Target{});
    return PlanInterpreter(*plan, op_table(), inputs, slots_for(graph, inputs)).run();
  });
}

}  // namespace weft::test::numpy
