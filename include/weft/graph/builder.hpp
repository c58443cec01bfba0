// Appends nodes to a graph, and hands out untyped handles to them.
#pragma once

#include "weft/graph/graph.hpp"
#include "weft/graph/renaming.hpp"

namespace weft::detail {

struct Builder;

constexpr unsigned generation_of(const Builder* builder);

/// A node of a graph that is being built.
struct Value {
  Builder* builder = nullptr;
  int id = none;
  unsigned generation = __builtin_is_constant_evaluated() ? 0 : generation_of(builder);  // no call, to save steps

  [[nodiscard]] constexpr Node node() const;
  [[nodiscard]] constexpr DType dtype() const;
  [[nodiscard]] constexpr Extents shape() const;
  [[nodiscard]] constexpr int rank() const { return shape().rank; }
  [[nodiscard]] constexpr Sizes& sizes() const;
};

class Rewriter;

/// Is told what a trace does that its nodes do not show. Only a graph that is built at run time can have one.
class Observer {
 public:
  /// A variable changes outside every region. Returns a number for this change, and may point `after` at another node.
  virtual int assigned(int slot, int before, int& after) = 0;
  /// A node's value went into a size without being measured.
  virtual void folded_into_size(int node) = 0;
  /// Copies take the place of the nodes from `begin` on.
  virtual void replaced(int begin, const Rewriter& copies) = 0;
  /// The nodes from `begin` on compute a gradient.
  virtual void differentiated(int begin) = 0;
  /// Whether a node from `begin` on only stands in for work that waits for a run's ranks. No pass can see into that.
  [[nodiscard]] virtual bool defers(int begin) const = 0;
  /// Stand-ins for the derivatives of `y` by the inputs, which `derive` builds once those nodes are there.
  using Derive = Vector<Value> (*)(const Vector<Value>& inputs, Value y);
  virtual Vector<Value> defer(Derive derive, int begin, const Vector<Value>& inputs, Value y) = 0;

 protected:
  ~Observer() = default;
};

/// How a graph's builder treats a mistake.
enum class Checking : std::uint8_t {
  untyped,    // It raises an `Error`.
  inferring,  // It notes the fault and goes on, for the graph is only built to find a type.
  typed,      // The types have passed. Extents that they hid are left to the run, which may never need them.
};

struct Builder {
  Graph graph{.sizes = Sizes::make(), .nodes = {}, .maps = {}, .checks = {}, .tables = {}};
  int region = none;      // where new nodes go
  Vector<int> variables;  // the node that each variable holds at this point of the program
  bool has_assigned = false;
  bool is_probe = false;    // traces only to find out which graph some captured symbols belong to
  Vector<Builder*> met;     // by a probe
  unsigned generation = 0;  // how many scopes have lived at this address before
  Renaming sizes_of;        // the nodes that have been turned into sizes
  Index written_out = 0;    // the nodes that tracing has added by writing small tensors out
  Observer* observer = nullptr;

  // Under GCC's sanitizer, comparing pointers is no constant expression.
  [[nodiscard]] constexpr bool is_observed() const { return !__builtin_is_constant_evaluated() && observer != nullptr; }
  /// Whether the nodes from `begin` on use a value whose rank only a run knows, so that their derivative must wait.
  [[nodiscard]] constexpr bool defers(int begin) const { return is_observed() && observer->defers(begin); }

  Checking checking = Checking::untyped;
  Fault fault;  // while inferring

  constexpr void note(const Fault& found) {
    if (found.mistake->about < fault.mistake->about) fault = found;
  }

  constexpr Value add(Node node) {
    node.region = region;
    return {this, graph.nodes.push(node)};
  }

  /// A node of its own with the value of `node`.
  constexpr Value twin(int node) {
    const Extents shape = graph[node].shape;
    return add(view_node(graph, node, IndexMap::identity(shape.rank), shape));
  }

  /// Makes a variable that held the node `before` hold `after`. Returns the observer's number for that, or `none`.
  constexpr int assign(int slot, int before, int after) {
    variables[slot] = after;
    return is_observed() && region == none ? observer->assigned(slot, before, variables[slot]) : none;
  }

  constexpr Value constant(DType dtype, Bits bits, const Extents& shape = {}) {
    return add({.kind = Kind::constant, .dtype = dtype, .shape = shape, .bits = bits});
  }
  constexpr Value table(DType dtype, const void* data, const Extents& shape) {
    return add({.kind = Kind::table, .dtype = dtype, .shape = shape, .attribute = graph.tables.push(data)});
  }
  constexpr Value uninitialized(DType dtype, const Extents& shape) {
    return add({.kind = Kind::uninitialized, .dtype = dtype, .shape = shape});
  }
  constexpr Value iota(const Extents& shape, int axis) {
    return add({.kind = Kind::iota, .dtype = DType::i64, .shape = shape, .attribute = axis});
  }
  constexpr Value value_of(Size size) { return add({.kind = Kind::size, .dtype = DType::i64, .attribute = size}); }
  /// Unlike a guard, it does not go with any value: it lives as long as its region does.
  constexpr void check(const Check& check) { add(check_node(graph.checks.push(check))); }

  /// The next argument. It takes one input slot for each `dyn` extent and then, if strided, one for each stride.
  constexpr Value parameter(DType dtype, const Dims& dims, bool strided = false) {
    const Extents shape = inputs(dims);
    if (!strided) return parameter_of(dtype, shape);
    const Value memory = parameter_of(dtype, {unbounded()});
    return add(view_node(graph, memory.id, strides(dims.rank), shape));
  }
  constexpr Value parameter_of(DType dtype, const Extents& shape) {
    return add({.kind = Kind::parameter, .dtype = dtype, .shape = shape, .attribute = graph.parameters++});
  }

  /// The next result. A strided one takes one input slot for each stride.
  constexpr void output(Value value, bool strided = false) {
    add({.kind = Kind::output,
         .dtype = value.dtype(),
         .shape = strided ? Extents{unbounded()} : value.shape(),
         .operands = {value.id, none, none, none},
         .attribute = strided ? graph.maps.push(strides(value.rank())) : none,
         .bits = static_cast<Bits>(graph.outputs++)});
  }

  /// Sizes for a shape: a constant for each static extent, and a new input for each `dyn` one.
  constexpr Extents inputs(const Dims& dims) {
    Extents shape;
    for (const Index extent : dims) shape.push_back(extent == dyn ? graph.sizes.input() : graph.sizes.constant(extent));
    return shape;
  }

 private:
  // The memory behind a strided array has no extent of its own: the caller vouches for the strides.
  constexpr Size unbounded() { return graph.sizes.constant(dyn); }

  constexpr IndexMap strides(int rank) {
    IndexMap map = IndexMap::into(1);
    for (int axis = 0; axis < rank; ++axis)
      map.walk(0, graph.sizes.input(rank == 1          ? StrideAxis::only
                                    : axis == 0        ? StrideAxis::first
                                    : axis == rank - 1 ? StrideAxis::last
                                                       : StrideAxis::middle));
    return map;
  }
};

constexpr unsigned generation_of(const Builder* builder) { return builder == nullptr ? 0 : builder->generation; }

/// The graph of a handle that a user has kept. A scope's memory is reused and never freed, so this can always be asked.
template <class Handle>
constexpr Builder& living_builder(const Handle& handle) {
  if (handle.generation != handle.builder->generation)
    fail(
        "Scope: a symbol is used after its scope is gone. Keep the Scope, or a Session on it, for as long as its "
        "symbols");
  return *handle.builder;
}

constexpr Node Value::node() const { return builder->graph.nodes[id]; }
constexpr DType Value::dtype() const { return builder->graph.nodes[id].dtype; }
constexpr Extents Value::shape() const { return builder->graph.nodes[id].shape; }
constexpr Sizes& Value::sizes() const { return builder->graph.sizes; }

/// A node of `kind` over `x` and more operands, with `x`'s type and shape until the caller says otherwise.
constexpr Node over(Kind kind, Value x, int second = none, int third = none, int fourth = none) {
  const Node& operand = x.builder->graph.nodes[x.id];
  return {.kind = kind, .dtype = operand.dtype, .shape = operand.shape, .operands = {x.id, second, third, fourth}};
}

/// `x`, with a derivative of zero.
constexpr Value detach(Value x) { return x.builder->add(over(Kind::identity, x)); }

/// A number with `x`'s type and shape.
template <class N>
constexpr Value constant_like(Value x, N number) {
  return x.builder->constant(x.dtype(), number_as(x.dtype(), number), x.shape());
}

}  // namespace weft::detail
