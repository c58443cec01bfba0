// Runs the passes inside the C++ compiler, one constant evaluation for each stage.
#pragma once

#include <type_traits>

#include "weft/base/freeze.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/simd/target.hpp"
#include "weft/transform/differentiate/errors.hpp"
#include "weft/transform/scalarise.hpp"
#include "weft/transform/unroll.hpp"
#include "weft/unrolled/emitter.hpp"

namespace weft::detail {

// A `Source` has `static constexpr void trace(Builder&)`, which adds parameters, nodes and outputs.

template <class Source>
struct Tracing {
  using Result = Graph;
  static constexpr int guess = 256;
  static constexpr Graph compute() {
    Builder builder;
    Source::trace(builder);
    return std::move(builder.graph);
  }
};

template <class Source>
struct Simplifying {
  using Result = Graph;
  static constexpr int guess = 2 * frozen<Tracing<Source>>.nodes.size();
  static constexpr Graph compute() {
    constexpr Obstacle obstacle = frozen<Tracing<Source>>.obstacle;
    report_obstacle<obstacle.cause, obstacle.op_id>();
    return simplify(frozen<Tracing<Source>>);
  }
};

/// The nodes that a graph may grow to, by unrolling and scalarising, and still be planned within the compiler's limit.
#if defined(__clang__)
inline constexpr int most_written_out = 600;
#else
inline constexpr int most_written_out = 2400;
#endif

template <class Before>
struct SimplifyingAgain {
  using Result = Graph;
  static constexpr int guess = frozen<Before>.nodes.size();

  static constexpr Graph compute() { return simplify(frozen<Before>); }
};

template <class Before, Graph (*Pass)(const Graph&, int)>
struct WritingOut {
  using Result = Graph;
  static constexpr int guess = 8 * frozen<Before>.nodes.size();

  static constexpr Graph compute() { return Pass(frozen<Before>, most_written_out); }
};

// Most graphs skip these stages.
template <class Before>
using Unrolled = std::conditional_t<has_short_loop(frozen<Before>, most_written_out),
                                    SimplifyingAgain<WritingOut<Before, unroll>>, Before>;
template <class Before>
using Scalarised = std::conditional_t<ScalarGroups(frozen<Before>, most_written_out).any(),
                                      SimplifyingAgain<WritingOut<Before, scalarise>>, Before>;

inline namespace WEFT_DETAIL_ARCH {

template <class Source>
struct Fusing {
  using Result = Plan;
  using Before = Scalarised<Unrolled<Simplifying<Source>>>;
  static constexpr int guess = 4 * frozen<Before>.nodes.size();
  static constexpr Plan compute() {
    return fuse(frozen<Before>, {simd::register_bytes<simd::Native>, simd::register_count<simd::Native>});
  }
};

template <class Source>
struct Planning {
  using Result = Plan;
  static constexpr int guess = Fusing<Source>::guess;
  static constexpr Plan compute() {
    Plan plan = lay_out(frozen<Fusing<Source>>);
    find_replaceable_arguments(plan);
    return plan;
  }
};

template <class Source>
inline constexpr const Plan& plan_of = frozen<Planning<Source>>;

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
