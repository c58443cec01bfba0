// `save`: traces a module's signatures at run time, and writes them with its variables.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dynamic/any_struct.hpp"
#include "weft/function/signature.hpp"
#include "weft/function/variable.hpp"
#include "weft/io/graph_writer.hpp"
#include "weft/io/model_file.hpp"
#include "weft/io/outline_json.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft {
namespace detail::io {

/// Gathers the parts of a file.
class ModelWriter {
 public:
  ModelWriter(std::vector<std::string> variables, RawTensors tensors)
      : variables_(std::move(variables)), tensors_(std::move(tensors)) {}

  /// The graph takes the variables and then the arguments. It gives the result, and then the variables in `assigned`.
  template <class = void>
  void add(std::string_view name, const Outline& arguments, const Outline& result, Graph graph,
           const std::vector<std::size_t>& assigned = {});

  /// Whether any signature assigns to a variable.
  [[nodiscard]] bool assigns() const {
    return std::ranges::any_of(signatures_, [](const Json& signature) { return !signature["assigns"].empty(); });
  }

  template <class = void>
  void write(const std::filesystem::path& path) const;

 private:
  /// Reads the graph back, so that a file that no program could load is never written.
  void expect_within_limits(const Json& json, const Graph& graph) const {
    static constexpr OpInfo any_op{};
    GraphSupplies supplies{{}, {}, [](const std::string& /*name*/, Kind /*user*/) -> const OpInfo& { return any_op; }};
    for (const auto& [name, x] : tensors_)
      if (!graph.tables.empty() && name.starts_with(table_prefix)) supplies.tables.emplace(name, read_tensor(x));
    static_cast<void>(GraphReader({json, "graph"}, supplies).run());
  }

  std::vector<std::string> variables_;
  RawTensors tensors_;
  Json signatures_ = Json::array();
};

template <class>
void ModelWriter::add(std::string_view name, const Outline& arguments, const Outline& result, Graph graph,
                      const std::vector<std::size_t>& assigned) {
  within("signature " + in_quotes(name), [&] {
    std::set<std::string> seen;
    for (const std::string& input : input_names(arguments))
      if (!seen.insert(input).second) fail("two inputs are named " + in_quotes(input));
    Json assigns = Json::array();
    for (const std::size_t position : assigned) assigns.push_back(variables_[position]);
    graph = without_dead_code(graph);
    Json json = GraphWriter(graph, tensors_).run();
    expect_within_limits(json, graph);
    signatures_.push_back({{"name", name},
                           {"arguments", write_outline(arguments)},
                           {"result", write_outline(result)},
                           {"assigns", std::move(assigns)},
                           {"graph", std::move(json)}});
  });
}

template <class>
void ModelWriter::write(const std::filesystem::path& path) const {
  static_cast<void>(JsonField(signatures_, "signatures").list(most_signatures));
  const std::string description = json_text({{"variables", variables_}, {"signatures", signatures_}});
  JsonSurvey survey;
  Json::sax_parse(description, &survey);
  write_model(path, description, tensors_);
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template void ModelWriter::add(std::string_view name, const Outline& arguments,
                                                     const Outline& result, Graph graph,
                                                     const std::vector<std::size_t>& assigned);
WEFT_DETAIL_EXTERN_IO template void ModelWriter::write(const std::filesystem::path& path) const;
#endif

/// The form that a leaf is traced with. Whatever a module or a caller holds, a saved graph gets it dense.
template <class X, int Rank, bool KeepsVariables>
struct SavedFormImpl {
  static constexpr Dims dims = dims_at_rank<X, Rank>();
  using type =
      std::conditional_t<KeepsVariables && is_variable<X>, WithDims<VariableSpec, typename X::value_type, dims>,
                         WithDims<Spec, typename X::value_type, dims>>;
};
template <Scalar X, int Rank, bool KeepsVariables>
struct SavedFormImpl<X, Rank, KeepsVariables> {
  using type = NumberType<X>;
};
template <class X>
using ModuleForm = typename SavedFormImpl<X, 0, true>::type;
template <int Rank>
struct AtRank {
  template <class X>
  using Form = typename SavedFormImpl<X, Rank, false>::type;
};

/// `F` on a module of the form `Module`, and arguments of the given forms.
template <class F, class Module, class... Forms>
void trace_into(ModelWriter& writer, std::string_view name, const std::vector<std::string_view>& parameters,
                const std::vector<std::size_t>& slots) {
  using Traced = Source<F, 0, Module, Forms...>;
  Builder builder;
  std::vector<std::size_t> assigned;
  for (const int slot : Traced::trace(builder)) assigned.push_back(slots[static_cast<std::size_t>(slot)]);
  Outline arguments{.children = {outline_of_type<Forms>()...}};
  for (std::size_t i = 0; i < parameters.size(); ++i) arguments.children[i].field = parameters[i];
  writer.add(name, arguments, outline_of_type<typename Traced::Result>(), std::move(builder.graph), assigned);
}

template <FixedString Name, class F, int Lowest, int Highest, class... Specs>
struct SavedSignature {
  /// The same signature, with its `AnyRank` specs saved for each rank from `Low` to `High`.
  template <int Low, int High>
    requires(0 <= Low && Low <= High && High <= max_rank)
  [[nodiscard]] static constexpr SavedSignature<Name, F, Low, High, Specs...> ranks() {
    return {};
  }

  /// `slots` has the position of each `Variable` among the module's tensors.
  template <class Module, int Rank = Lowest>
  static void detail_add_to(ModelWriter& writer, const std::vector<std::size_t>& slots) {
    trace_into<F, tree::Map<ModuleForm, Module>, tree::Map<AtRank<Rank>::template Form, Specs>...>(
        writer, Name.view(), {name_in<Specs>...}, slots);
    if constexpr (!ranks_are_known<Specs...> && Rank < Highest) detail_add_to<Module, Rank + 1>(writer, slots);
  }
};

template <class X>
concept IsSavedSignature = requires { X::template ranks<0, 0>(); };

}  // namespace detail::io

/// A function to save under `Name`. It is called as `F(module, arguments...)`, with arguments that fit `Specs`. With
/// `AnyRank` among them it is saved for each rank from 0 to 5, or those that `.ranks<Low, High>()` gives.
template <detail::FixedString Name, auto F, detail::HasSpec... Specs>
inline constexpr detail::io::SavedSignature<Name, std::remove_const_t<decltype(F)>, 0, 5, Specs...> signature{};

/// Writes a module's tensors and its signatures to one file. A save that fails loses nothing.
template <detail::Data Module, detail::io::IsSavedSignature... Signatures>
void save(const std::filesystem::path& path, const Module& module, Signatures... /*signatures*/) {
  using namespace detail;
  io::within("save: " + path.string(), [&] {
    detail::validate(module);
    io::ModelWriter writer(io::paths_in<Module>(), io::raw_tensors(module));
    std::vector<std::size_t> slots;
    std::set<const void*> seen;
    bool shares = false;
    std::size_t position = 0;
    const auto note = [&]<class Leaf>([[maybe_unused]] const Leaf& leaf) {
      if constexpr (is_variable<Leaf>) {
        slots.push_back(position);
        if (leaf.size() > 0 && !seen.insert(leaf.data()).second) shares = true;
      }
      ++position;
    };
    tree::for_each(note, module);
    (Signatures::template detail_add_to<Module>(writer, slots), ...);
    if (shares && writer.assigns()) fail("a signature assigns to variables, but the module holds one Variable twice");
    writer.write(path);
  });
}

}  // namespace weft
