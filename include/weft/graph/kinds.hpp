// The kinds of node, and what the passes know of each.
#pragma once

#include <cstdint>

namespace weft::detail {

inline constexpr int max_operands = 4;
/// Of a routine.
inline constexpr int max_results = 4;

/// What a node does. Operands are in parentheses. A name in backquotes is one of `Node`'s accessors, or its `op`.
enum class Kind : std::uint8_t {
  // Leaves.
  parameter,      // dense argument `number`. A strided argument is a view of a rank-1 parameter
  constant,       // `value` everywhere
  table,          // the dense data of its `table`
  uninitialized,  // memory that will be written before it is read
  iota,           // int64: each element's position along `axis`
  size,           // rank-0 int64: the value of its `size`

  // Operands and result have one shape.
  elementwise,  // `op` of up to four operands of one type
  select,       // (mask, yes, no)
  cast,         // (x)
  identity,     // (x) or (x, call): x. Its derivative is zero, or that of the call's result `number`
  guard,        // (x): x, provided that its `check` holds, which may prove it another shape

  // Index maps.
  view,     // (x): result[i] = x[`map`(i)]
  gather,   // (x, indices): as a view, with int64 indices[i] as the position along x's `axis`
  update,   // (base, values): base, with result[`map`(i)] = values[i], or += where `op` is set
  scatter,  // (base, values, indices): as an update with +=, and with indices as in a gather
  reshape,  // (x): the same elements in row-major order

  reduce,  // (x): `op` over the `axes`, which go, starting from its `identity`
  dot,     // (a, b): [batch..., m, k] times [batch..., k, n], less the terms in which operand `skips` is 0

  // Calls, whose `op` says how many results they have.
  routine,   // `op` run on whole dense operands, with a `setting`. Its own value is the first result
  part,      // (routine): result `number`, from 1. Each comes after the routine, in its region, and lives as long
  argument,  // (x) or (x, the argument before): a list of any length
  call,      // (last argument): computes nothing, but has `op` as the derivative of the identities that name it. They
             // and the arguments have `batch_axes` more leading axes than the op knows of

  // Regions. A region's nodes lie between the node that opens it and its end, and may use any outer node.
  loop,    // opens a region that runs `size` times
  carry,   // (initial): loop state. A loop's carries come first in its region
  next,    // (carry, value): the state for the next iteration. They come last in the region
  branch,  // opens a region that runs if its `size` is not 0. Branches come in pairs, of which one runs
  yield,   // (value): a branch's result
  end,     // (opener) or (opener, carry): closes a region. A loop stops before an iteration in which the bool carry is
           // false
  result,  // (end, carry) or (second end, first yield, second yield): a region's value, outside it

  // Roots.
  check,   // raises an error unless its `check` holds
  output,  // (value): result `number`. A strided one has rank 1, and a `map` as an update does
};

/// Kinds that most passes treat alike. Each is a bit, so that one test can ask for several.
struct Family {
  enum : std::uint8_t {
    storage = 1,    // elements that lie in memory from the start
    generator = 2,  // elements that follow from their position
    pointwise = 4,  // each element is computed from the same element of the operands
    mark = 8,       // the operand's own elements
    array = 16,     // elements are moved or combined, in a way that a loop nest expresses
    opaque = 32,    // computed whole, by code of its own
    state = 64,     // a value that enters an iteration of a loop, or leaves a region
    control = 128,  // no value
  };
};

/// What a node points at, besides its operands and its shape.
enum class Reference : std::uint8_t { nothing, size, map, check, table };

struct KindInfo {
  Kind kind;
  const char* title;  // for users
  unsigned family;
  int fewest_operands, most_operands;
  Reference reference = Reference::nothing;
};

inline constexpr KindInfo kind_table[]{
    {Kind::parameter, "argument", Family::storage, 0, 0},
    {Kind::constant, "constant", Family::generator, 0, 0},
    {Kind::table, "table", Family::storage, 0, 0, Reference::table},
    {Kind::uninitialized, "working memory", Family::storage, 0, 0},
    {Kind::iota, "iota", Family::generator, 0, 0},
    {Kind::size, "size", Family::generator, 0, 0, Reference::size},
    {Kind::elementwise, "elementwise", Family::pointwise, 1, max_operands},
    {Kind::select, "where", Family::pointwise, 3, 3},
    {Kind::cast, "cast", Family::pointwise, 1, 1},
    {Kind::identity, "identity", Family::mark, 1, 2},
    {Kind::guard, "guard", Family::mark, 1, 1, Reference::check},
    {Kind::view, "view", Family::array, 1, 1, Reference::map},
    {Kind::gather, "gather", Family::array, 2, 2, Reference::map},
    {Kind::update, "update", Family::array, 2, 2, Reference::map},
    {Kind::scatter, "scatter", Family::array, 3, 3, Reference::map},
    {Kind::reshape, "reshape", Family::array, 1, 1},
    {Kind::reduce, "reduce", Family::array, 1, 1},
    {Kind::dot, "matrix product", Family::array, 2, 2},
    {Kind::routine, "routine", Family::opaque, 1, max_operands},
    {Kind::part, "result of a routine", Family::opaque, 1, 1},
    {Kind::argument, "argument", Family::control, 1, 2},
    {Kind::call, "call", Family::control, 1, 1},
    {Kind::loop, "loop", Family::control, 0, 0, Reference::size},
    {Kind::carry, "loop state", Family::state, 1, 1},
    {Kind::next, "loop state", Family::control, 2, 2},
    {Kind::branch, "branch", Family::control, 0, 0, Reference::size},
    {Kind::yield, "value of a branch", Family::control, 1, 1},
    {Kind::end, "end", Family::control, 1, 2},
    {Kind::result, "final state", Family::state, 2, 3},
    {Kind::check, "check", Family::control, 0, 0, Reference::check},
    {Kind::output, "result", Family::control, 1, 1, Reference::map},
};

inline constexpr int kind_count = sizeof kind_table / sizeof(KindInfo);

static_assert(
    [] {
      for (int row = 0; row < kind_count; ++row)
        if (kind_table[row].kind != static_cast<Kind>(row)) return false;
      return true;
    }(),
    "the table needs a row for each kind, in the order of the enumeration");

constexpr const KindInfo& info_of(Kind kind) { return kind_table[static_cast<int>(kind)]; }

// These go to the table themselves, since each call costs the constant evaluator steps.
constexpr bool is_in(Kind kind, unsigned families) {
  return (kind_table[static_cast<int>(kind)].family & families) != 0;
}
constexpr bool is_pointwise(Kind kind) { return kind_table[static_cast<int>(kind)].family == Family::pointwise; }
/// Whether its value follows from its operands alone.
constexpr bool is_computed(Kind kind) {
  return (kind_table[static_cast<int>(kind)].family & (Family::storage | Family::state | Family::control)) == 0;
}
/// Whether a kernel can compute or load it.
constexpr bool is_fusible(Kind kind) {
  return (kind_table[static_cast<int>(kind)].family & (Family::opaque | Family::state | Family::control)) == 0;
}

}  // namespace weft::detail
