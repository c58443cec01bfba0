// All that a scope and its sub-scopes have recorded.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/dynamic/listing.hpp"
#include "weft/function/variable_symbol.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/interpreter/runnable.hpp"
#include "weft/session/scope_names.hpp"

namespace weft::detail {

/// Code that was built by the C++ compiler, between nodes of a graph that is planned at run time.
struct ScopeCall {
  using Function =
      std::function<void(std::span<const ArrayRef> arguments, std::span<AnyTensor> results, const RunContext&)>;

  std::vector<int> arguments, results;  // nodes
  Size first_size = 0;                  // the sizes from this one on were made by the call or after it
  Function function;
};

/// A node or a variable as a user names it. Its scope may be gone, so the pointer is only ever compared.
struct Mention {
  const Builder* scope = nullptr;
  unsigned generation = 0;
  int node = none;
  int slot = none;  // of a variable
};

/// Placeholders and variables are its `parameter` nodes. Deques keep their items in place as they grow.
struct ScopeGraph final : Builder, Observer {
  struct Variable {
    int slot = none;
    std::optional<AnyTensor> initial;
  };

  Vector<Effect> effects;
  std::set<int> sized;                         // the nodes whose values went into sizes without being measured
  std::vector<std::pair<int, int>> gradients;  // where the nodes of each begin and end
  ScopeNames names{graph, effects};
  std::map<int, Variable> variable_at;  // by node
  std::map<int, int> node_of_slot;
  std::set<int> open_ranks;  // nodes that only stand in for values whose rank is not known
  std::deque<AnyTensor> constants;
  std::deque<ScopeCall> calls;

  ScopeGraph() { observer = this; }

  int assigned(int slot, int before, int& after) override {
    return effects.push({slot, before, after = twin(after).id});
  }
  void folded_into_size(int node) override { sized.insert(node); }
  void replaced(int begin, const Rewriter& copies) override {
    for (int last = effects.size() - 1; last >= 0 && effects[last].after >= begin; --last)
      effects[last] = {effects[last].slot, copies[effects[last].before], copies[effects[last].after]};
  }
  void differentiated(int begin) override { gradients.emplace_back(begin, graph.nodes.size()); }

  /// Symbols do not keep their graph alive. So an unused one is emptied and kept for the next scope, where a symbol
  /// that has outlived it finds another generation, and not freed memory.
  static std::shared_ptr<ScopeGraph> make() {
    struct Unused {
      std::mutex mutex;
      ScopeGraph* first = nullptr;
    };
    static Unused& unused = *new Unused;  // outlives any scope in a global
    const auto retire = [](ScopeGraph* graph) {
      const unsigned next_generation = graph->generation + 1;
      std::destroy_at(graph);
      std::construct_at(graph)->generation = next_generation;
      const std::scoped_lock lock(unused.mutex);
      graph->next_unused_ = std::exchange(unused.first, graph);
    };
    std::unique_lock lock(unused.mutex);
    ScopeGraph* const graph =
        unused.first == nullptr ? new ScopeGraph : std::exchange(unused.first, unused.first->next_unused_);
    lock.unlock();
    return {graph, retire};
  }

  Value add_parameter(const char* operation, DType dtype, const Dims& dims) {
    if (region != none) refuse_in_region(std::string(operation) + ": it cannot be made inside a loop or a branch");
    for (const Index extent : dims)
      if (extent < dyn) refuse_shape(operation, dims, "has a negative extent");
    return parameter(dtype, dims);
  }

  Value add_open_rank(const char* operation, DType dtype) {
    const Value value = add_parameter(operation, dtype, {});
    open_ranks.insert(value.id);
    return value;
  }

  Value add_constant(const AnyTensor& x) {
    const ArrayRef kept = ref_to(constants.emplace_back(x));
    return table(kept.dtype, kept.data, inputs(kept.dims));
  }

  [[nodiscard]] Referent referent_of(const Mention& mention) const {
    if (mention.scope != this || mention.generation != generation || mention.node >= graph.nodes.size() ||
        (mention.slot != none && !node_of_slot.contains(mention.slot)))
      fail("Scope: a symbol belongs to another graph");
    if (mention.slot != none) return {Referent::variable, node_of_slot.at(mention.slot)};
    if (graph[mention.node].region != none)
      refuse_in_region("Scope: a symbol that lies in a loop or a branch cannot be named, fed or fetched");
    return {Referent::value, mention.node};
  }

  [[nodiscard]] Referent referent_of(const Operation& operation) const {
    if (operation.detail_scope == nullptr)
      refuse_in_region(
          "Scope: an operation was not made directly in a scope. Put the code that assigns in Scope::operation");
    if (operation.detail_scope != this || operation.detail_generation != generation ||
        operation.detail_end > effects.size())
      fail("Scope: an operation belongs to another graph");
    return {Referent::operation, operation.detail_first, operation.detail_end};
  }

  [[nodiscard]] std::string name_of_node(int node) { return names.of({Referent::value, node}); }

  /// For messages.
  [[nodiscard]] std::string placeholder_list() {
    std::set<int> results;
    for (const ScopeCall& call : calls) results.insert(call.results.begin(), call.results.end());
    std::vector<std::string> all;
    for (int id = 0; id < graph.nodes.size(); ++id)
      if (graph[id].kind == Kind::parameter && !variable_at.contains(id) && !results.contains(id))
        all.push_back(name_of_node(id));
    return listing("placeholders", all);
  }

 private:
  /// A body that throws leaves its region open, so all later nodes lie in it.
  [[noreturn]] void refuse_in_region(const std::string& problem) const {
    fail(problem + (region == none ? "" : ". A loop or a branch is still open. If its body threw, start a new scope"));
  }

  ScopeGraph* next_unused_ = nullptr;
};

}  // namespace weft::detail
