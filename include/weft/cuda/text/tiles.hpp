// Writes loops, and statements on the iterations of them that one thread holds at once.
//
// In loop 2, k2 goes over a thread's items. Each has an iteration i2[k2], and in2[k2] says whether that is
// inside the loop. Padding repeats the last iterations, so it can load and compute like any other, and every thread of
// a block reaches every barrier. A value is an array, with an axis for each loop that it varies along and that has
// several items.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/cuda/text/signature.hpp"

namespace weft::detail::gpu {

class TileWriter {
 public:
  using Loops = std::vector<int>;

  KernelSignature signature;
  std::string text;

  TileWriter(const Sizes& sizes, const LoopTree& tree, const Roles& roles)
      : sizes_(sizes), tree_(tree), roles_(roles) {}

  void line(const std::string& statement) { text.append(2 * indent_, ' ').append(statement) += '\n'; }

  /// Opens one iteration of a loop over tiles. Blocks share a loop that is spread.
  void open(int loop, bool is_spread) {
    const Role& role = roles_[loop];
    const std::string extent = size(tree_[loop].extent);
    if (role.is_whole || role.is_idle) {
      line(fill("if (constexpr Int at$0 = 0; $1) {", {loop, role.is_idle ? "false" : "true"}));
    } else if (is_spread) {
      line(
          fill("for (Int at$0 = part$0 * $2; at$0 < $1; at$0 += $3 * $2) {", {loop, extent, role.tile(), parts(loop)}));
    } else {
      line(fill("for (Int at$0 = 0; at$0 < $1; at$0 += $2) {", {loop, extent, role.tile()}));
    }
    ++indent_;
    const int packs = role.items / role.width;
    std::string first = thread_in(role.threads());
    if (packs > 1)
      first = fill(role.width > 1 ? "k$0 / $1 * $2 + $3" : "k$0 * $2 + $3", {loop, role.width, 1 << role.bits, first});
    if (role.width > 1) first = fill("($0) * $1", {first, role.width});
    line(fill("Int i$0$1; bool in$0$1;", {loop, dimensions({loop})}));
    line(fill(role.is_exact ? "$0{ $3 = true; $5 = at$1 + $2$7; }"
                            : "$0{ const Int first = at$1 + $2; $3 = first < $4; $5 = lesser<Int>(first, $4 - $6)$7; }",
              {each({loop}), loop, first, inside({loop}), extent, iteration(loop), role.width,
               role.width > 1 ? fill(" + k$0 % $1", {loop, role.width}) : ""}));
  }
  void close() {
    --indent_;
    line("}");
  }

  std::string size(Size value, const char* type = "Int") {
    if (sizes_.is_constant(value))
      return fill(std::string_view(type) == "Int" ? "$1" : "$0($1)", {type, sizes_[value].value});
    return fill("$0($1)", {type, signature.name({KernelParameter::size, value}, "i64")});
  }
  std::string parts(int loop) { return fill("Int($0)", {signature.name({KernelParameter::parts, loop}, "i64")}); }

  /// This thread's number among those that differ only in the adjacent bits of `mask`.
  static std::string thread_in(int mask) {
    if (mask == 0) return "0";
    return fill("int((threadIdx.x & $0) >> $1)", {mask, std::countr_zero(static_cast<unsigned>(mask))});
  }

  /// The loops that a term varies along.
  [[nodiscard]] Loops loops_of(int id) const {
    Loops loops = tree_[tree_.term(id).loop].path;
    std::erase_if(loops, [&](int loop) { return !tree_.varies(id, loop); });
    return loops;
  }

  /// Goes over the items of some loops. Along `packed`, it steps over all those that one access moves.
  [[nodiscard]] std::string each(const Loops& loops, int packed = none) const {
    return for_items(loops, [&](int loop) {
      return fill(loop == packed ? "STEP(k$0, $1, $2) " : "EACH(k$0, $1) ",
                  {loop, roles_[loop].items, roles_[loop].width});
    });
  }
  [[nodiscard]] std::string dimensions(const Loops& loops) const {
    return for_items(loops, [&](int loop) { return fill("[$0]", {roles_[loop].items}); });
  }
  /// Picks the current item. Along `packed`, that is `lane` further on.
  [[nodiscard]] std::string subscripts(const Loops& loops, int packed = none) const {
    return for_items(loops, [&](int loop) { return fill(loop == packed ? "[k$0 + lane]" : "[k$0]", {loop}); });
  }

  [[nodiscard]] std::string iteration(int loop) const { return fill("i$0$1", {loop, subscripts({loop})}); }

  /// Whether the current item is no padding along any of the loops.
  [[nodiscard]] std::string inside(const Loops& loops) const {
    std::string all;
    for (const int loop : loops) append(all, " && ", fill("in$0$1", {loop, subscripts({loop})}));
    return all.empty() ? "true" : all;
  }

  /// The same, in just one of the threads that hold an iteration of the innermost of them. `path` begins at the root.
  [[nodiscard]] std::string is_owner(const Loops& path) const {
    const int others = roles_[path.empty() ? 0 : path.back()].free_threads;
    return inside(path) + (others == 0 ? "" : fill(" && (threadIdx.x & $0) == 0", {others}));
  }

  /// The offset of a term for the current item, without its index.
  std::string offset(int id, const char* type = "Int") {
    const LoopTree::Leaf& term = tree_.term(id);
    std::string sum = term.offset.start == Sizes::zero ? "" : size(term.offset.start, type);
    for (const int loop : tree_[term.loop].path)
      if (const Size step = tree_.step(id, loop); step != Sizes::zero)
        append(sum, " + ", iteration(loop) + (step == Sizes::one ? "" : " * " + size(step, type)));
    return sum.empty() ? "0" : sum;
  }

  /// The row-major position of the current item among all the iterations of some loops, after `outermost` such arrays.
  std::string position(const Loops& loops, std::string outermost = "0") {
    for (const int loop : loops)
      outermost = fill("($0) * $1 + $2", {outermost, size(tree_[loop].extent), iteration(loop)});
    return outermost;
  }

 private:
  [[nodiscard]] std::string for_items(const Loops& loops, const auto& spell) const {
    std::string all;
    for (const int loop : loops)
      if (roles_[loop].items > 1) all += spell(loop);
    return all;
  }

  const Sizes& sizes_;
  const LoopTree& tree_;
  const Roles& roles_;
  std::size_t indent_ = 1;
};

}  // namespace weft::detail::gpu
