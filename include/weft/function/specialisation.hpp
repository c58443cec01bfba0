// One function for one set of argument types: the entry points that every kind of call ends in.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/results.hpp"

namespace weft::detail {

/// A variable's elements, for writing. Its own interface is read-only, so that every write is an assignment.
template <class T, Index... Extents>
View<T, Extents...> memory_of(const Variable<T, Extents...>& variable) {
  return {const_cast<T*>(variable.data()), dims_of(variable)};  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

/// The memory of each variable in a tree, in the order of their slots.
template <class X>
WEFT_DETAIL_INLINE auto variables_in(const X& x) {
  if constexpr (tree::Node<X>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple_cat(detail::variables_in(tree::child<I>(x))...);
    }(tree::Positions<X>{});
  } else if constexpr (is_variable<X>) {
    return std::tuple{memory_of(x)};
  } else {
    return std::tuple<>{};
  }
}

/// The trace took each variable for a different one, so a second copy would miss the assignments to the first.
template <class Memory, class... All>
WEFT_DETAIL_INLINE void expect_passed_once(const Memory& memory, const std::tuple<All...>& all, const char* operation) {
  const void* const address = memory.data();
  const int copies = std::apply([&](const All&... each) { return (int{each.data() == address} + ...); }, all);
  if (copies > 1 && memory.size() > 0)
    fail(std::string(operation) + ": a Variable that the function assigns to is passed more than once");
}

inline namespace WEFT_DETAIL_ARCH {

/// Which `Assigned` of its `All` variables a function assigns to. Unless that is all of them, only a trace can tell.
template <class Source, std::size_t Assigned, std::size_t All>
inline constexpr std::array<std::size_t, Assigned> assigned_slots = [] {
  Builder builder;
  const Vector<int> traced = Assigned < All ? Source::trace(builder) : Vector<int>();
  std::array<std::size_t, Assigned> slots{};
  for (std::size_t k = 0; k < Assigned; ++k)
    slots[k] = Assigned < All ? static_cast<std::size_t>(traced[static_cast<int>(k)]) : k;
  return slots;
}();

struct NoScratchUse {
  constexpr explicit NoScratchUse(bool /*is_expression*/) {}
};

/// A small static function never touches its thread's scratch memory, and does not look at it either.
template <class Source>
using ScratchUse = std::conditional_t<is_all_on_stack(plan_of<Source>), NoScratchUse, ThreadScratch::Use>;

/// `F` for arguments of the given forms.
template <class F, class... Forms>
struct Specialisation {
  using Plain = Source<F, 0, Forms...>;
  using Result = typename Plain::Result;

  template <class... A>
  static Result call(Scratch scratch, const A&... arguments) {
    Result result = blank<Result>();
    if constexpr (is_planned<Plain>())
      run<Plain>(scratch, "call", true, tree::leaves(result), arguments...);
    else
      expect_earlier_error();
    return result;
  }

  /// With `Plainly`, it runs the plan that `workspace` sizes, even for strided targets.
  template <bool Plainly = false, class Targets, class... A>
  static void into(Scratch scratch, const char* operation, Targets& targets, const A&... arguments) {
    if constexpr (std::is_const_v<Targets> && is_tensor<Targets>) {
      refuse<DestinationDoesNotFit<Targets, Result>>();
    } else if constexpr (!tree::all_leaves<Receives, Targets, Result>()) {
      refuse<DestinationDoesNotFit<Targets, Result>>();
    } else {
      const auto leaves = tree::leaves(targets);
      expect_distinct(leaves);
      constexpr std::uint64_t strided = strided_leaves(std::type_identity<std::remove_const_t<decltype(leaves)>>{});
      using S = Source<F, Plainly ? 0 : strided, Forms...>;
      if constexpr (is_planned<S>())
        run<S>(scratch, operation, false, leaves, arguments...);
      else
        expect_earlier_error();
    }
  }

  template <class... A>
  static Workspace workspace(const A&... arguments) {
    Workspace workspace;
    Call<Plain> call({workspace, true});
    call.template bind<Forms...>(arguments...);
    call.enter();
    call.executor.reserve();
    call.executor.reserve_for_blocks();
    [&]<int... K>(std::integer_sequence<int, K...>) {
      ((Executor<Plain>::template is_late<K> || stack_staging_bytes<Plain, K> != dyn
            ? nullptr
            : reserve_staging<K>(call.executor)),
       ...);
    }(Upto<plan_of<Plain>.outputs.size()>{});
    return workspace;
  }

 private:
  template <class Tree>
  WEFT_DETAIL_INLINE static Tree blank() {
    if constexpr (tree::Node<Tree>) {
      return []<std::size_t... I>(std::index_sequence<I...>) {
        return Tree{blank<tree::Child<I, Tree>>()...};
      }(tree::Positions<Tree>{});
    } else if constexpr (Tree::shape_type::is_static) {
      return uninitialized<Tree>("call", dims_in<Tree>);
    } else {
      return Tree();
    }
  }

  template <class S, class Targets, class... A>
  WEFT_DETAIL_INLINE static void run(Scratch scratch, const char* operation, bool are_new, const Targets& targets,
                                     const A&... arguments) {
    constexpr int results = std::tuple_size_v<Targets>;
    const bool was_held = !are_new && prepare_writes(targets, std::make_index_sequence<results>{});
    const TargetFacts facts{operation, are_new ? results : 0, was_held || scratch.writes_variable ? 0 : results};
    const ReadLocks locks(arguments...);
    [[maybe_unused]] const ScratchUse<S> use(S::is_expression);
    Call<S> call(scratch);
    call.template bind<Forms...>(arguments...);
    call.enter();
    constexpr int assigned = plan_of<S>.outputs.size() - results;
    if constexpr (assigned == 0) {
      run_from<0>(call, targets, facts, NothingLate{});
    } else {
      auto variables = std::tuple_cat(variables_in(arguments)...);
      [&]<std::size_t... K>(std::index_sequence<K...>) {
        constexpr auto& slots = assigned_slots<S, assigned, std::tuple_size_v<decltype(variables)>>;
        (expect_passed_once(std::get<slots[K]>(variables), variables, operation), ...);
        const auto all = std::tuple_cat(targets, std::tie(std::get<slots[K]>(variables)...));
        if (!are_new && results > 0) expect_distinct(all);
        run_from<0>(call, all, facts, NothingLate{});
      }(std::make_index_sequence<std::size_t{assigned}>{});
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
