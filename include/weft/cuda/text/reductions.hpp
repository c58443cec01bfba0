// Writes reductions: within a thread, among the threads of a block, and through memory among blocks.
//
// Each function takes an accumulate term, whose total is the next term.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "weft/cuda/text/terms.hpp"

namespace weft::detail::gpu {

/// The loops whose iterations feed a total.
inline std::vector<int> loops_crossed(const LoopTree& tree, int id) {
  const std::vector<int>& path = tree[tree.term(id).loop].path;
  return {path.begin() + std::ssize(tree[tree.term(id + 1).loop].path), path.end()};
}

/// Those of them that blocks share. Each combination of their parts has a partial result in memory.
inline std::vector<int> loops_in_parts(const LoopTree& tree, const Roles& roles, int id) {
  std::vector<int> loops = loops_crossed(tree, id);
  std::erase_if(loops, [&](int loop) { return !roles[tree[loop].parent].spreads; });
  return loops;
}

class ReductionWriter {
 public:
  ReductionWriter(TermWriter& out, const Plan& plan, const LoopTree& tree, const Roles& roles)
      : out_(out), plan_(plan), tree_(tree), roles_(roles) {}

  void begin(int id) { begin(id, running_type(id)); }

  /// One tile's items meet in their own type. They are few enough for that to lose next to nothing.
  void accumulate(int id) {
    const Term& term = plan_.terms[id];
    const std::string x = out_.item(term.operands[0]);
    const std::string next = term.operands[1] != none ? fill("fma($0, $1, tile)", {x, out_.item(term.operands[1])})
                                                      : combined(id, term.dtype, "tile", x);
    const std::vector<int> crossed = loops_crossed(tree_, id);
    out_.line(fill("$0{ $1 tile = $2; $3if ($4) tile = $5; $6 = $7; }",
                   {each_total(id), type_name(term.dtype), literal(term.dtype, term.bits), out_.each(crossed),
                    out_.inside(crossed), next, share(id), combined(id, running_type(id), share(id), "tile")}));
  }

  /// Gives every thread the total of its block.
  void finish(int id) {
    int threads = 0;
    for (const int loop : loops_crossed(tree_, id)) threads |= roles_[loop].threads();
    fold(id, threads);
  }

  /// Follows `finish`, where that was one part of the total.
  void store_part(int id) {
    std::string part = "0";
    for (const int loop : loops_in_parts(tree_, roles_, id))
      part = fill("($0) * $1 + part$2", {part, out_.parts(loop), loop});
    store(id, "1 + " + part);
  }

  /// Makes the total of all parts, and keeps it for later launches.
  void combine_parts(int id) {
    const DType type = wide_type(plan_, id);
    const int threads = roles_[tree_.term(id + 1).loop].free_threads;
    std::string count;
    for (const int loop : loops_in_parts(tree_, roles_, id)) append(count, " * ", out_.parts(loop));
    begin(id, type);
    out_.line("#pragma unroll 8");
    out_.line(fill("for (Int part = $0; part < $1; part += $2) { $3$4 = $5; }",
                   {TileWriter::thread_in(threads), count, 1 << std::popcount(static_cast<unsigned>(threads)),
                    each_total(id), share(id), combined(id, type, share(id), in_memory(id, "1 + part"))}));
    fold(id, threads);
    store(id, "0");
  }

  /// Reads what `combine_parts` kept.
  void load(int id) { out_.define(id + 1, in_memory(id, "0")); }

 private:
  [[nodiscard]] DType running_type(int id) const {
    const auto is_whole = [&](int loop) { return roles_[loop].is_whole; };
    return std::ranges::all_of(loops_crossed(tree_, id), is_whole) ? total_of(plan_, id).dtype : wide_type(plan_, id);
  }

  [[nodiscard]] std::string each_total(int id) const { return out_.each(out_.loops_of(id + 1)); }
  [[nodiscard]] std::string share(int id) const { return out_.name(id) + out_.subscripts(out_.loops_of(id + 1)); }

  void begin(int id, DType type) {
    out_.line(fill("$0 $1$2; $3$4 = $5;", {type_name(type), out_.name(id), out_.dimensions(out_.loops_of(id + 1)),
                                           each_total(id), share(id), literal(type, plan_.terms[id].bits)}));
  }

  /// Only a sum is ever kept in another type than its total's.
  std::string combined(int id, DType type, const std::string& a, const std::string& b) {
    if (type != total_of(plan_, id).dtype) return a + " + " + b;
    return fill("$0($1, $2)", {combiner(id), a, b});
  }

  [[nodiscard]] bool is_extremum(int id, DType type) const {
    const Term& term = plan_.terms[id];
    return term.dtype == type && (term.op_id == op_id<prim::Maximum> || term.op_id == op_id<prim::Minimum>);
  }

  /// A reduction may give either of two zeros, and so can take the card's own instruction for an extremum.
  std::string combiner(int id) {
    const Term& term = plan_.terms[id];
    if (is_extremum(id, DType::f32)) return term.op_id == op_id<prim::Maximum> ? "nan_max" : "nan_min";
    return out_.function(*term.op, total_of(plan_, id).dtype);
  }

  void fold(int id, int threads) {
    const DType type = total_of(plan_, id).dtype;
    out_.define(id + 1, fill("fold<$0, $1, $2, $3>($4)", {threads, combiner(id), type_name(type),
                                                          is_extremum(id, DType::f64) ? "false" : "true", share(id)}));
  }

  std::string in_memory(int id, const std::string& row) {
    const std::string type = stored_name(total_of(plan_, id).dtype) + std::string("*");
    return fill("$0[$1]",
                {out_.signature.name({KernelParameter::totals, id}, type), out_.position(out_.loops_of(id + 1), row)});
  }

  void store(int id, const std::string& row) {
    out_.line(fill("$0if ($1) $2 = $3;",
                   {each_total(id), out_.is_owner(out_.loops_of(id + 1)), in_memory(id, row), out_.item(id + 1)}));
  }

  TermWriter& out_;
  const Plan& plan_;
  const LoopTree& tree_;
  const Roles& roles_;
};

}  // namespace weft::detail::gpu
