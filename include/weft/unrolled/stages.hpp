// Runs the passes inside the C++ compiler, one constant evaluation for each stage.
#pragma once

#include <type_traits>

#include "weft/base/freeze.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/simd/target.hpp"
#include "weft/transform/blocking/block_bulges.hpp"
#include "weft/transform/blocking/block_loops.hpp"
#include "weft/transform/blocking/share_matrix.hpp"
#include "weft/transform/blocking/skew_loops.hpp"
#include "weft/transform/blocking/stream_rows.hpp"
#include "weft/transform/differentiate/errors.hpp"
#include "weft/transform/growth.hpp"
#include "weft/transform/lower_complex.hpp"
#include "weft/transform/peel.hpp"
#include "weft/transform/products/operands.hpp"
#include "weft/transform/scalarise.hpp"
#include "weft/transform/trim_fills.hpp"
#include "weft/transform/unroll.hpp"
#include "weft/unrolled/emitter.hpp"

namespace weft::detail {

// A `Source` has `static constexpr void trace(Builder&)`, which adds parameters, nodes and outputs.

template <class Source>
struct Tracing {
  using Result = Graph;
  static constexpr int guess = spare_room_is_free ? 16384 : 256;
  static constexpr Graph compute() {
    Builder builder;
    Source::trace(builder);
    return std::move(builder.graph);
  }
};

template <class Source>
struct LoweringComplex {
  using Input = Tracing<Source>;
  using Result = Graph;
  static constexpr int guess = 16 * frozen<Tracing<Source>>.nodes.size();
  static constexpr Graph compute() { return lower_complex(frozen<Tracing<Source>>); }
};

/// The graph as it was traced, in real numbers.
template <class Source>
using RealGraph = std::conditional_t<has_complex(frozen<Tracing<Source>>), LoweringComplex<Source>, Tracing<Source>>;
template <class Source>
inline constexpr const Graph& real_graph_of = frozen<RealGraph<Source>>;

/// A graph without its spare room, for use at run time.
template <const Graph& Roomy>
struct Compacting {
  using Result = Graph;
  static constexpr int guess = Roomy.nodes.size();
  static constexpr Graph compute() { return Roomy; }
};

template <class Source, bool TakesShortcuts = true>
struct Simplifying {
  using Input = RealGraph<Source>;
  using Result = Graph;
  static constexpr int guess = 2 * real_graph_of<Source>.nodes.size();
  static constexpr Graph compute() {
    constexpr Obstacle obstacle = frozen<Tracing<Source>>.obstacle;
    report_obstacle<obstacle.cause, obstacle.op_id>();
    return simplify(real_graph_of<Source>, {.takes_shortcuts = TakesShortcuts, .multiplies_bytes = true});
  }
};

template <class Before>
struct SimplifyingAgain {
  using Input = Before;
  using Result = Graph;
  static constexpr int guess = frozen<Before>.nodes.size();

  static constexpr Graph compute() {
    return simplify(frozen<Before>, {.keeps_products = true, .multiplies_bytes = true});
  }
};

template <class Before, Graph (*Pass)(const Graph&, int)>
struct Rewriting {
  using Input = Before;
  using Result = Graph;
  static constexpr int guess = 8 * frozen<Before>.nodes.size();

  static constexpr Graph compute() { return Pass(frozen<Before>, most_written_out()); }
};

template <class Before, bool (*Applies)(const Graph&)>
constexpr bool applies_after() {
  if constexpr (has_succeeded<Before>())
    return Applies(frozen<Before>);
  else
    return false;
}

/// Most graphs skip these stages. It is a struct because nested aliases that each name `Before` twice would have GCC
/// test the innermost condition exponentially often.
template <class Before, bool (*Applies)(const Graph&), Graph (*Pass)(const Graph&, int)>
struct Rewritten {
  using Stage = std::conditional_t<applies_after<Before, Applies>(), SimplifyingAgain<Rewriting<Before, Pass>>, Before>;
};

constexpr bool has_loop_to_unroll(const Graph& graph) { return has_short_loop(graph, most_written_out()); }
constexpr bool has_scalar_group(const Graph& graph) { return ScalarGroups(graph, most_written_out()).any(); }
constexpr bool has_routine_to_stream(const Graph& graph) { return routine_to_stream(graph) != none; }
constexpr bool has_join_to_peel(const Graph& graph) { return Joins(graph).any_root(); }

template <class Before>
using Unrolled = typename Rewritten<Before, has_loop_to_unroll, unroll>::Stage;
template <class Before>
using Scalarised = typename Rewritten<Before, has_scalar_group, scalarise>::Stage;
template <class Before>
using Slimmed = typename Rewritten<Before, has_bulge, block_bulges>::Stage;
template <class Before>
using Blocked = typename Rewritten<Before, has_chain, block_loops>::Stage;
template <class Before>
using Skewed = typename Rewritten<Before, has_stencil, skew_loops>::Stage;
template <class Before>
using Shared = typename Rewritten<Before, shares_matrix, share_matrix>::Stage;
template <class Before>
using Streamed = typename Rewritten<Before, has_routine_to_stream, stream_rows>::Stage;
template <class Before>
using Peeled = typename Rewritten<Before, has_join_to_peel, peel>::Stage;
template <class Before>
using Trimmed = typename Rewritten<Before, has_fill_to_trim, trim_fills>::Stage;

template <class Before>
struct ReadingOperands {
  using Input = Before;
  using Result = Graph;
  static constexpr int guess = 2 * frozen<Before>.nodes.size();

  static constexpr Graph compute() { return read_operands_in_place(frozen<Before>); }
};

template <class Before>
struct ReadInPlace {
  using Stage = std::conditional_t<applies_after<Before, may_read_in_place>(), ReadingOperands<Before>, Before>;
};

constexpr bool has_shortcut(const Graph& graph) {
  for (const Node& node : graph.nodes)
    if (node.kind == Kind::routine && node.op->is_shortcut) return true;
  return false;
}

inline namespace WEFT_DETAIL_ARCH {

template <class Before>
struct Fusing {
  using Input = Before;
  using Result = Plan;
  static constexpr int guess = 4 * frozen<Before>.nodes.size();

  static constexpr Plan compute() {
    return fuse(frozen<Before>, {simd::register_bytes<simd::Native>, simd::register_count<simd::Native>});
  }
};

template <class Before>
struct Planning {
  using Input = Fusing<Before>;
  using Result = Plan;
  static constexpr int guess = Fusing<Before>::guess;

  static constexpr Plan compute() {
    Plan plan = lay_out(frozen<Fusing<Before>>);
    find_replaceable_arguments(plan);
    return plan;
  }
};

template <class Source>
struct Stages {
  using Last = Planning<typename ReadInPlace<
      Trimmed<Peeled<Streamed<Shared<Skewed<Blocked<Slimmed<Scalarised<Unrolled<Simplifying<Source>>>>>>>>>>>::Stage>;
};

template <class Source>
inline constexpr const Plan& plan_of = frozen<typename Stages<Source>::Last>;

/// False once a stage has given an error, such as that of the compiler's limit on a constant evaluation.
template <class Source>
constexpr bool is_planned() {
  if constexpr (is_constant_expression<Tracing<Source>>)
    return has_succeeded<typename Stages<Source>::Last>();
  else
    return false;
}

/// The same without what HLO cannot spell: shortcuts, operands read in place, and pieces whose shapes change from one
/// iteration to the next.
template <class Source>
inline constexpr const Plan& plan_for_hlo =
    frozen<Planning<Scalarised<Unrolled<Simplifying<Source, !has_shortcut(frozen<Simplifying<Source>>)>>>>>;

template <class Source, int Number>
struct Scheduling {
  using Result = Program;
  static constexpr int guess =
      2 * (plan_of<Source>.kernels[Number].end_term - plan_of<Source>.kernels[Number].first_term) + 16;
  static constexpr Program compute() { return emit(plan_of<Source>, Number); }
};

template <class Source, int Number>
inline constexpr const Program& program_of = frozen<Scheduling<Source, Number>>;

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
