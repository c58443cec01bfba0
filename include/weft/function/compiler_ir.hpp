// Shows what the compiler made of a function.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "weft/function/arguments.hpp"
#include "weft/print/explain.hpp"
#include "weft/print/fused_hlo.hpp"
#include "weft/print/hlo.hpp"
#include "weft/print/picture.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft {

/// What `get_compiler_ir` can show.
enum class Stage : std::uint8_t {
  hlo,                ///< The graph as it was traced, as text that XLA runs.
  optimized_hlo,      ///< The simplified graph with one computation for each kernel, which XLA also runs.
  optimized_hlo_dot,  ///< A Graphviz picture with one cluster for each kernel.
  plan,               ///< For a person: what was fused, and what goes to memory.
};

namespace detail {
inline namespace WEFT_DETAIL_ARCH {

/// HLO has no strides, so it is exported from the specialisation for dense arguments.
template <class Form>
struct WithoutStrides {
  using type = Form;
};
template <class Form>
using DenseForm = typename WithoutStrides<Form>::type;
template <class T, Index... Extents>
struct WithoutStrides<StridedSpec<T, Extents...>> {
  using type = Spec<T, Extents...>;
};
template <class Op, class... Forms>
struct WithoutStrides<Expr<Op, Forms...>> {
  using type = Expr<Op, DenseForm<Forms>...>;
};
template <class F, std::uint64_t Strided, class... Forms>
struct WithoutStrides<Source<F, Strided, Forms...>> {
  using type = Source<F, 0, tree::Map<DenseForm, Forms>...>;
};

/// What `get_compiler_ir` returns: call it with a `Stage`. It keeps only the arguments' extents, so may outlive them.
template <class Source>
class CompilerIr {
 public:
  explicit CompilerIr(const Call<Source>& call) {
    int extent = 0;
    for (const SizeExpr& size : plan_of<Source>.graph.sizes.exprs)
      if (size.kind == SizeKind::input && !size.is_stride())
        slots_[inputs.at[extent++]] = call.executor.slots[size.value];
  }

  [[nodiscard]] std::string operator()(Stage stage = Stage::hlo) const {
    switch (stage) {
      case Stage::hlo: return hlo_text(without_dead_code(frozen<Compacting<real_graph_of<DenseSource>>>), slots_);
      case Stage::optimized_hlo: return fused_hlo_text(plan_for_hlo<DenseSource>, slots_);
      case Stage::optimized_hlo_dot: return picture_text(plan_for_hlo<DenseSource>, slots_);
      case Stage::plan: return explanation(Upto<plan_of<Source>.kernels.size()>{});
    }
    fail("get_compiler_ir: there is no stage " + std::to_string(static_cast<int>(stage)));
  }

 private:
  using DenseSource = DenseForm<Source>;
  static constexpr const auto& sizes = plan_of<DenseSource>.graph.sizes;
  static constexpr InputSlots<sizes.slots> inputs{sizes};

  template <int... K>
  static std::string explanation(std::integer_sequence<int, K...> /*kernels*/) {
    const Program* const programs[]{&program_of<Source, K>..., nullptr};
    return explain(plan_of<Source>, {programs, sizeof...(K)});
  }

  Index slots_[sizes.slots + 1U]{};
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail
}  // namespace weft
