// All that a scope and its sub-scopes have recorded.
#pragma once

#include <algorithm>
#include <deque>
#include <exception>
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

#include "weft/dynamic/any_tensor.hpp"
#include "weft/dynamic/listing.hpp"
#include "weft/function/variable_symbol.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/interpreter/run_context.hpp"
#include "weft/session/scope_names.hpp"

namespace weft::detail {

/// Code that was built by the C++ compiler, between nodes of a graph that is planned at run time.
struct ScopeCall {
  using Function =
      std::function<void(std::span<const ArrayRef> arguments, std::span<AnyTensor> results, const RunContext&)>;

  std::vector<int> arguments, results;  // nodes
  int first_node = 0;                   // the nodes and the sizes from these on were made by the call or after it
  Size first_size = 0;
  Function function;
};

struct ScopeGraph;  // NOLINT(*-virtual-class-destructor): it is final

/// Work whose nodes can be built only once a run has fed the ranks. Until then its results are `uninitialized` nodes.
struct Deferred {
  using Build = std::function<Vector<Value>(ScopeGraph& ranked, Arguments operands)>;

  int first_node = 0;  // it reads the nodes from this one on, as well as its operands
  Size first_size = 0;
  Vector<Argument> operands;
  Build build;
  std::vector<int> results{};
};

class MissingFeed : public Error {
 public:
  using Error::Error;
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
  std::map<int, Deferred> deferred;  // by the node of the first result

  // In the copy that session/ranks.hpp makes of a scope.
  ScopeGraph* origin = this;
  std::vector<int> starts;                     // where the nodes for each of the origin's begin
  std::map<int, std::exception_ptr> problems;  // of the parameters that stand for what could not be built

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
  [[nodiscard]] bool defers(int begin) const override { return deferred.lower_bound(begin) != deferred.end(); }

  Vector<Value> defer(Derive derive, int begin, const Vector<Value>& inputs, Value y) override {
    // A pullback copies what follows a loop, and a run could not leave the copy of an assignment out.
    for (int id = begin; !effects.empty() && id < effects[effects.size() - 1].after; ++id)
      if (graph[id].kind == Kind::loop)
        fail("grad: a function that uses a value of unknown rank cannot assign to a variable after a loop");
    Vector<Argument> operands;
    for (const Value x : inputs) operands.push(x);
    operands.push(y);
    Deferred& work = defer("grad", operands, [derive](ScopeGraph& /*ranked*/, Arguments given) {
      Vector<Value> by;
      for (const Value x : given) by.push(x);
      const Value of = by.pop();
      return derive(by, of);
    });
    work.first_node = begin;
    Vector<Value> slopes;
    for (const Value x : inputs)
      slopes.push(open_ranks.contains(x.id)
                      ? add_result(work, "grad", x.dtype())
                      : add_result(work, "grad", x.dtype(), splice_axes(x.shape(), 0, 0, y.shape())));
    return slopes;
  }

  /// The next nodes must be the results.
  Deferred& defer(const char* operation, Arguments operands, Deferred::Build build) {
    if (region != none)
      refuse_in_region(std::string(operation) + ": a value of unknown rank cannot be used inside a loop or a branch");
    Vector<Argument> kept;
    for (const Argument& x : operands) kept.push(x);
    return deferred[graph.nodes.size()] = {graph.nodes.size(), graph.sizes.exprs.size(), kept, std::move(build)};
  }

  /// Without a shape, its rank is not known.
  Value add_result(Deferred& work, const char* name, DType dtype, const std::optional<Extents>& shape = {}) {
    const Value result = uninitialized(dtype, shape.value_or(Extents{}));
    if (!shape) open_ranks.insert(result.id);
    names.stand_ins[work.results.emplace_back(result.id)] = name;
    return result;
  }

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

  Value add_open_placeholder(DType dtype) {
    const Value value = add_parameter("placeholder", dtype, {});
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

  /// The node of the origin that this one was built for.
  [[nodiscard]] int original(int node) const {
    return origin == this ? node : static_cast<int>(std::ranges::upper_bound(starts, node) - starts.begin()) - 1;
  }
  [[nodiscard]] std::string name_of_node(int node) const { return origin->names.of({Referent::value, original(node)}); }

  [[nodiscard]] MissingFeed missing(const std::string& operation, int node) const {
    return MissingFeed{operation + ": the placeholder '" + name_of_node(node) + "' is needed, but was not fed"};
  }

  /// For messages.
  [[nodiscard]] std::string placeholder_list() const {
    std::vector<std::string> all;
    for (int id = 0; id < graph.nodes.size(); ++id)
      if (graph[id].kind == Kind::parameter && !variable_at.contains(id)) all.push_back(name_of_node(id));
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
