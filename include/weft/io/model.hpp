// `load` and `Model`: calls a saved model without any of its source.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iosfwd>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/interpreter/builtin_ops.hpp"
#include "weft/io/loaded_model.hpp"
#include "weft/io/restore.hpp"

namespace weft {

class Model;

namespace detail::io {

struct ModelAccess;

/// What a thread keeps between its calls with these types, so that a warm one allocates nothing.
template <class Result, class... A>
struct CallMemory {
  Outline given{.children = std::vector<Outline>(sizeof...(A))};
  Outline result;
  std::vector<const Outline*> leaves;  // of `given`
  Places places;

  static Index tensor_bytes() { return 0; }

  void take([[maybe_unused]] std::list<AnyTensor>& kept, const A&... arguments) {
    [[maybe_unused]] auto next = given.children.begin();
    (detail::renew_outline(*next++, arguments, kept), ...);
    leaves.clear();
    given.for_each_leaf([&](const Outline& leaf) { leaves.push_back(&leaf); });
  }
};

}  // namespace detail::io

/// Reads a file that `save` wrote, checks its checksum, and verifies and plans every graph in it.
template <class Arch = detail::simd::Native>
[[nodiscard]] Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// A loaded model. Copies share its variables, and any number of threads may use it.
class Model {
 public:
  /// Calls a signature on tensors, numbers, structs or `AnyStruct`s. An extension type in `Result` must have the saved
  /// name and the saved fields.
  template <class Result = AnyStruct, detail::AnyData... A>
    requires std::is_same_v<Result, AnyStruct> || detail::Owning<Result>
  Result call(std::string_view name, const A&... arguments) const {  // NOLINT(*-nodiscard): it may only assign
    Result result{};
    call_into(name, result, arguments...);
    return result;
  }

  /// The same, into a result that may also be an argument. If not, a typed one keeps the memory that has the right
  /// shape, so that a warm call on dense tensors allocates nothing, and its elements are unspecified after an error.
  template <class Result, detail::AnyData... A>
    requires std::is_same_v<Result, AnyStruct> || detail::Owning<Result>
  void call_into(std::string_view name, Result& result, const A&... arguments) const {
    using namespace detail;
    io::within("call", name, [&] {
      (detail::validate(arguments), ...);
      [[maybe_unused]] std::list<AnyTensor> kept;
      const ThreadLoan<io::CallMemory<Result, A...>> memory;
      memory->take(kept, arguments...);
      const Outline& given = memory->given;
      const Signature& signature = loaded_->find(
          name, [&](const Signature& saved, bool may_convert) { return saved.arguments.admits(given, may_convert); },
          [&] { return given.text(); });
      if constexpr (std::is_same_v<Result, AnyStruct>) {
        result = AnyStructAccess::assemble(signature.result, loaded_->run(signature, memory->leaves));
      } else {
        static const Outline wanted = outline_of_type<Result>();
        if (!wanted.admits(signature.result)) fail("it gives " + signature.result.text() + ", not " + wanted.text());
        const auto fill = [&](Result& target) {
          memory->places = detail::places_in(target, "result", std::move(memory->places));
          loaded_->run(signature, memory->leaves, memory->places, [&] { detail::validate(target); });
        };
        detail::renew_outline(memory->result, result, kept);
        if (!share_memory(memory->result, given)) return fill(result);
        Result fresh{};
        fill(fresh);
        result = std::move(fresh);
      }
    });
  }

  /// Calls a signature on its tensors by name, in any order. The result has one named field for each of its tensors.
  AnyStruct call_flat(std::string_view name,  // NOLINT(*-nodiscard)
                      const std::vector<std::pair<std::string, AnyTensor>>& feeds) const {
    using namespace detail;
    return io::within("call " + io::in_quotes(name), [&] {
      std::list<AnyTensor> kept;
      Outline given;
      for (const auto& [feed, x] : feeds) given.children.emplace_back(outline_of(x, kept)).field = feed;
      std::vector<const Outline*> ordered;
      const auto fits = [&](const Signature& saved, bool /*may_convert*/) {
        ordered.clear();
        for (const Outline& wanted : flat_inputs(saved).children) {
          const auto found = std::ranges::find(given.children, wanted.field, &Outline::field);
          if (found == given.children.end() || !wanted.admits(*found)) return false;
          ordered.push_back(&*found);
        }
        return ordered.size() == feeds.size();
      };
      const Signature& signature = loaded_->find(name, fits, [&] { return given.text() + misnamed(name, given); });
      return AnyStructAccess::assemble(flat_outputs(signature), loaded_->run(signature, ordered));
    });
  }

  /// In the order in which they were saved.
  [[nodiscard]] std::vector<std::string> signature_names() const {
    std::vector<std::string> names;
    for (const Signature& signature : loaded_->signatures)
      if (std::ranges::count(names, signature.name) == 0) names.push_back(signature.name);
    return names;
  }

  /// The paths of the module's tensors, such as "layers.0.kernel".
  [[nodiscard]] std::vector<std::string> variable_names() const { return loaded_->variable_names(); }

  /// A copy of a variable's present value.
  [[nodiscard]] AnyTensor variable(std::string_view name) const {
    const auto reading = loaded_->lock.to_read();
    return detail::io::within("variable", [&] {
      const detail::io::SavedVariables& variables = loaded_->variables();
      return variables.values[variables.position(name)];
    });
  }

  /// Gives a variable another value of the same type and shape. The file does not change.
  void assign(std::string_view name, AnyTensor value) const {
    const auto assigning = loaded_->lock.to_assign();
    detail::io::within("assign", [&] { loaded_->assign(name, std::move(value)); });
  }

  /// Copies the variables' present values into a module: all of them, or on an error none.
  template <detail::io::Restorable Module>
  void restore(Module& module) const {
    const auto reading = loaded_->lock.to_read();
    using namespace detail::io;
    within("restore", [&] { deliver({match_variables(loaded_->variables().raw(), wanted_by(module)), {}}, module); });
  }

  /// Writes the signatures and the variables' present values, as `weft::save` does.
  void save(const std::filesystem::path& path) const {
    detail::io::within("save: " + path.string(), [&] { loaded_->save(path); });
  }

  /// Lists the variables, and the signatures with their flat names.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Model& model) {
    const auto reading = model.loaded_->lock.to_read();
    const detail::io::SavedVariables& variables = model.loaded_->variables();
    for (std::size_t i = 0; i < variables.names.size(); ++i)
      out << "variable " << variables.names[i] << ": "
          << detail::Outline::of(detail::ref_to(variables.values[i])).text() << '\n';
    for (const Signature& signature : model.loaded_->signatures) {
      out << "signature " << signature.text() << '\n';
      for (const auto& x : flat_inputs(signature).children) out << "  input " << x.field << ": " << x.text() << '\n';
      for (const auto& x : flat_outputs(signature).children) out << "  output " << x.field << ": " << x.text() << '\n';
      for (const std::size_t position : signature.assigned) out << "  assigns " << variables.names[position] << '\n';
    }
    return out;
  }

 private:
  using Signature = detail::io::LoadedSignature;

  friend struct detail::io::ModelAccess;
  explicit Model(std::shared_ptr<detail::io::LoadedModel> loaded) : loaded_(std::move(loaded)) {}

  static detail::Outline flattened(const detail::Outline& tree, const std::vector<std::string>& names) {
    detail::Outline flat;
    auto name = names.begin();
    tree.for_each_leaf([&](const detail::Outline& leaf) { flat.children.emplace_back(leaf).field = *name++; });
    return flat;
  }
  static detail::Outline flat_inputs(const Signature& signature) {
    return flattened(signature.arguments, detail::io::input_names(signature.arguments));
  }
  static detail::Outline flat_outputs(const Signature& signature) {
    const detail::Outline& result = signature.result;
    return flattened(result, result.leaf_names(result.field.empty() ? "output" : result.field));
  }

  /// What is wrong with the names of the feeds, if anything is.
  [[nodiscard]] std::string misnamed(std::string_view name, const detail::Outline& given) const {
    using detail::io::in_quotes;
    const auto inputs =
        detail::io::input_names(std::ranges::find(loaded_->signatures, name, &Signature::name)->arguments);
    std::string known;
    for (const std::string& input : inputs) known += (known.empty() ? "" : ", ") + in_quotes(input);
    for (const detail::Outline& feed : given.children)
      if (std::ranges::count(inputs, feed.field) == 0)
        return ", of which " + in_quotes(feed.field) + " is unknown (the flat names are " + known + "),";
    for (const std::string& input : inputs)
      if (const auto count = std::ranges::count(given.children, input, &detail::Outline::field); count != 1)
        return ", where " + in_quotes(input) + (count == 0 ? " is missing," : " is repeated,");
    return {};
  }

  std::shared_ptr<detail::io::LoadedModel> loaded_;
};

struct detail::io::ModelAccess {
  static Model of(std::shared_ptr<LoadedModel> loaded) { return Model(std::move(loaded)); }
};

template <class Arch>
Model load(const std::filesystem::path& path, const LoadOptions& options) {
  using namespace detail::io;
  return ModelAccess::of(within("load: " + path.string(), [&] {
    return std::make_shared<LoadedModel>(ModelFile::read(path), detail::builtin_ops<Arch>(), options);
  }));
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template Model load(const std::filesystem::path& path, const LoadOptions& options);
#endif

}  // namespace weft
