// Finds twins: kernels that do the same to other memory, in one function or in several. All use the code of the first.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/unrolled/cache_lines.hpp"
#include "weft/unrolled/stages.hpp"

namespace weft::detail {

/// What a kernel and its variants use of a plan. Twins have equal fingerprints, and their lists correspond.
struct KernelUse {
  std::uint64_t low = 0, high = 0;  // of the fingerprint
  Vector<int> slots, allocations;   // in the order of their first use

  template <class Self, class F>
  static constexpr auto arrays(Self& self, F f) {
    return f(self.slots, self.allocations);
  }
};

/// It must see all that the scheduler and the kernel's code do. So it names every member in a structured binding, which
/// stops compiling when one is added.
class Fingerprinter {
 public:
  constexpr explicit Fingerprinter(const Plan& plan) : plan_(plan), sizes_(plan.graph.sizes.exprs.begin()) {}

  constexpr KernelUse run(int number) && {
    for (; number != none; number = plan_.kernels[number].variant) add_kernel(number);
    use_.low = low_;
    use_.high = high_;
    return std::move(use_);
  }

 private:
  /// A position in the plan, counted from one of the kernel's own.
  static constexpr int from(int origin, int position) { return position == none ? -(1 << 30) : position - origin; }

  /// The position of `item` in `list`, which it joins if it is new.
  static constexpr int rank_in(Vector<int>& list, int item) {
    const int* const items = list.begin();
    for (int i = 0, count = list.size(); i < count; ++i)
      if (items[i] == item) return i;
    return list.push(item);
  }

  constexpr void add(std::uint64_t word) {
    low_ = (low_ ^ word) * 0x9E3779B97F4A7C15U;
    low_ ^= low_ >> 32U;
    high_ = (high_ ^ low_) * 0xD6E8FEB86659FD93U;
    high_ ^= high_ >> 29U;
  }
  constexpr void add(auto first, auto second) {
    add(std::uint64_t{static_cast<std::uint32_t>(first)} << 32U | static_cast<std::uint32_t>(second));
  }

  constexpr void add_size(Size size) {
    const SizeExpr& expr = sizes_[size];
    add(expr.kind, (expr.late ? 1 : 0) + (size == plan_.graph.sizes.alone ? 2 : 0));
    if (expr.kind == SizeKind::input || expr.kind == SizeKind::measured) {
      add(rank_in(use_.slots, static_cast<int>(expr.value)), expr.axis);
    } else if (is_leaf(expr.kind)) {
      add(static_cast<std::uint64_t>(expr.value));
    } else {
      add_size(expr.left);
      add_size(expr.right);
    }
  }
  constexpr void add_sizes(const Extents& sizes) {
    add(sizes.rank, 0);
    for (const Size size : sizes) add_size(size);
  }

  constexpr void add_buffer(int node) {
    add(rank_in(nodes_, node), rank_in(use_.allocations, plan_.allocation_of[node]));
  }

  constexpr void add_kernel(int number) {
    const auto& [root, first_term, end_term, lanes, divisible, work, variant, condition] = plan_.kernels[number];
    root_ = root;
    first_term_ = first_term;
    add(end_term - first_term, lanes);
    add(divisible, variant == none);
    add_sizes({work, condition});
    add_loop(root);
    for (int id = first_term; id < end_term; ++id) add_term(plan_.terms[id]);
    const auto [allocation, values] = streamed_store(plan_, number);
    if (allocation == none) return add(none, none);
    add(rank_in(use_.allocations, allocation), plan_.graph[values].dtype);
    add_sizes(plan_.graph[values].shape);
  }

  constexpr void add_loop(int id) {
    const auto& [parent, depth, extent, counter, first_child, next_sibling, vector, copies, chains, longest, reach] =
        plan_.loops[id];
    add(from(root_, id), depth);
    add(from(root_, first_child), from(root_, next_sibling));
    add(from(root_, parent), from(root_, vector));
    add(copies, chains);
    add(static_cast<std::uint64_t>(longest));
    add_sizes({extent, counter, reach});
    for (int child = first_child; child != none; child = plan_.loops[child].next_sibling) add_loop(child);
  }

  constexpr void add_term(const Term& term) {
    const auto& [kind, dtype, operands, loop, node, op, op_id, bits, offset, scale, stride, pace, period] = term;
    const bool has_sizes = (offset | scale | stride | pace | period) != Sizes::zero;
    add(static_cast<int>(kind) << 16 | static_cast<int>(dtype) << 1 | (has_sizes ? 1 : 0), from(root_, loop));
    for (int i = 0; i < max_operands; i += 2) {
      add(from(first_term_, operands[i]), from(first_term_, operands[i + 1]));
      if (operands[i + 1] == none) break;
    }
    add(op_id);
    if (has_sizes) add_sizes({offset, scale, stride, pace, period});
    if (kind == TermKind::load || kind == TermKind::store) add_buffer(node);
    if (kind == TermKind::product)
      add_product(product_of(plan_, term));
    else
      add(bits);
  }

  constexpr void add_product(const PanelProduct& product) {
    const auto& [form, left, right, scales, rows, columns, depth, row, column, skips, bare_store, window_map,
                 window_shape] = product;
    for (const unsigned char byte : std::bit_cast<std::array<unsigned char, sizeof form>>(form)) add(byte);
    product.for_each_operand([this](const PanelProduct::Operand& operand) {
      const auto& [node, offset, extents, strides] = operand;
      add_buffer(node);
      add(plan_.graph[node].dtype, 0);
      add_size(offset);
      add_sizes(extents);
      add_sizes(strides);
    });
    add_sizes({rows, columns, depth, row, column});
    add(skips, from(first_term_, bare_store));
    for (const int axis : window_map.axis) add(axis, 0);
    add_sizes(window_map.step);
    add_sizes(window_map.start);
    add_sizes(window_shape);
  }

  const Plan& plan_;
  const SizeExpr* sizes_;
  KernelUse use_;
  Vector<int> nodes_;
  std::uint64_t low_ = 1, high_ = 1;
  int root_ = 0, first_term_ = 0;
};

inline namespace WEFT_DETAIL_ARCH {

template <class Source, int Number>
struct Fingerprinting {
  using Result = KernelUse;
  static constexpr int guess = 64;
  static constexpr KernelUse compute() { return Fingerprinter(plan_of<Source>).run(Number); }
};

/// `Head` is the number of a kernel that a step names.
template <class Source, int Head>
inline constexpr const KernelUse& use_of = frozen<Fingerprinting<Source, Head>>;

template <const KernelUse& Use, Vector<int> KernelUse::* List, int... I>
auto as_sequence(std::integer_sequence<int, I...>) -> std::integer_sequence<int, (Use.*List)[I]...>;

template <class Source, int Head>
using UsedSlots = decltype(as_sequence<use_of<Source, Head>, &KernelUse::slots>(
    std::make_integer_sequence<int, use_of<Source, Head>.slots.size()>{}));
template <class Source, int Head>
using UsedAllocations = decltype(as_sequence<use_of<Source, Head>, &KernelUse::allocations>(
    std::make_integer_sequence<int, use_of<Source, Head>.allocations.size()>{}));

// As with `OpKey`, the first kernel with a fingerprint defines a friend, whose return type tells the later ones of it.
template <std::uint64_t Low, std::uint64_t High>
struct KernelKey {
#if !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
  friend auto first_with_this_key(KernelKey);
#if !defined(__clang__)
#pragma GCC diagnostic pop
#endif
};
template <class Key, class Kernel>
struct KernelEntry : Key {
  friend auto first_with_this_key(Key) { return static_cast<Kernel*>(nullptr); }
};

/// `Kernel`, unless the compiler has already met a twin of it in this file.
template <class Key, class Kernel>
auto first_twin(Key key = {}) {
  if constexpr (!requires { first_with_this_key(key); }) static_cast<void>(KernelEntry<Key, Kernel>{});
  return first_with_this_key(key);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
