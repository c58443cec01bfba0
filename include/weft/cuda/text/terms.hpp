// Writes the statement for each kind of term.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/cuda/text/tiles.hpp"
#include "weft/graph/primitives/order.hpp"

namespace weft::detail::gpu {

/// What the text of every kernel of a plan is made from.
struct KernelSources {
  const Plan& plan;
  const OpTexts& ops;
  const std::vector<bool>& by_value;  // for each argument
};

class TermWriter : public TileWriter {
 public:
  std::vector<Helper> helpers;

  TermWriter(const KernelSources& sources, const LoopTree& tree, const Variant& variant)
      : TileWriter(sources.plan.graph.sizes, tree, variant.roles),
        sources_(sources),
        plan_(sources.plan),
        tree_(tree),
        variant_(variant) {}

  /// The variable of a term. That of an accumulate term holds this thread's share of the total.
  [[nodiscard]] std::string name(int id, const char* stem = "t") const {
    return stem + std::to_string(id - tree_.first_term);
  }
  [[nodiscard]] std::string item(int id, int packed = none) const {
    return name(id) + subscripts(loops_of(id), packed);
  }

  void declare(int id, const char* stem = "t") {
    line(fill("$0 $1$2;", {type_name(plan_.terms[id].dtype), name(id, stem), dimensions(loops_of(id))}));
  }
  void define(int id, const std::string& value) {
    line(fill("$0 $1$2; $3$4 = $5;", {type_name(plan_.terms[id].dtype), name(id), dimensions(loops_of(id)),
                                      each(loops_of(id)), item(id), value}));
  }

  std::string function(const OpInfo& op, DType type) {
    const Helper helper = sources_.ops.function(op, type);
    if (std::ranges::count(helpers, helper) == 0) helpers.push_back(helper);
    return helper.name;
  }

  /// Any term but those of reductions.
  void compute(int id) {
    const Term& term = plan_.terms[id];
    std::string operands;
    for (int i = 0; i < max_operands && term.operands[i] != none; ++i) append(operands, ", ", item(term.operands[i]));
    switch (term.kind) {
      case TermKind::constant: return define(id, literal(term.dtype, term.bits));
      case TermKind::position: return define(id, offset(id, "i64"));
      case TermKind::cast: return define(id, fill("convert<$0>($1)", {type_name(term.dtype), operands}));
      case TermKind::select:
        return define(id,
                      fill("$0 ? $1 : $2", {item(term.operands[0]), item(term.operands[1]), item(term.operands[2])}));
      case TermKind::elementwise:
        return define(id, fill("$0($1)", {function(*term.op, plan_.terms[term.operands[0]].dtype), operands}));
      case TermKind::index: return check(id);
      case TermKind::load: return load(id);
      default: return store(id);
    }
  }

 private:
  [[nodiscard]] int packed_along(int id) const {
    return variant_.roles.packed_along[static_cast<std::size_t>(id - tree_.first_term)];
  }

  std::string buffer(const Term& term) {
    return signature.name({KernelParameter::buffer, term.node}, stored_name(term.dtype) + std::string("*"));
  }

  std::string indexed_offset(int id) {
    const int index = tree_.term(id).index;
    return offset(id) + (index == none ? "" : fill(" + Int($0) * $1", {item(index), size(plan_.terms[id].scale)}));
  }

  [[nodiscard]] std::string pack_type(int id, int loop) const {
    return fill("Pack<$0, $1>", {stored_name(plan_.terms[id].dtype), variant_.roles[loop].width});
  }

  /// Whether an index is a position that a sort has found along an axis of the same length. The host need not wait for
  /// a report of those.
  [[nodiscard]] bool is_from_sort(const Term& index) const {
    const Term& load = plan_.terms[index.operands[0]];
    if (load.kind != TermKind::load) return false;
    const Node& sort = plan_.graph[load.node];
    return (sort.op_id == op_id<prim::Argsort> || sort.op_id == op_id<prim::ArgTopK>) && sort.kind == Kind::routine &&
           plan_.graph[sort.operands[0]].shape[static_cast<int>(sort.setting())] == index.offset;
  }

  void check(int id) {
    const Term& term = plan_.terms[id];
    const std::string report = variant_.task == Variant::only_stores || is_from_sort(term)
                                   ? "false, nullptr"
                                   : inside(loops_of(id)) + ", " + signature.name({KernelParameter::fault}, "Fault*");
    define(id, fill("checked($0, $1, $2)", {item(term.operands[0]), size(term.offset, "i64"), report}));
  }

  void load(int id) {
    const Term& term = plan_.terms[id];
    if (const Node& node = plan_.graph[term.node];
        node.kind == Kind::parameter && sources_.by_value[static_cast<std::size_t>(node.number())])
      return define(id, fill("from_word<$0>($1)",
                             {stored_name(term.dtype), signature.name({KernelParameter::number, term.node}, "u64")}));
    const int packed = packed_along(id);
    const std::string type = packed == none ? stored_name(term.dtype) : pack_type(id, packed);
    std::string value = fill(packed == none ? "$0[$1]" : "*($2*)($0 + ($1))", {buffer(term), indexed_offset(id), type});
    if (const int index = tree_.term(id).index; index != none)
      value = fill("$0 < 0 ? $1{} : $2", {item(index), type, value});
    if (packed == none) return define(id, value);
    declare(id);
    line(fill("$0{ const auto pack = $1; EACH(lane, $2) $3 = pack.at[lane]; }",
              {each(loops_of(id), packed), value, variant_.roles[packed].width, item(id, packed)}));
  }

  void store(int id) {
    const Term& term = plan_.terms[id];
    if (variant_.task == Variant::only_checks) return;
    const bool collides = id == variant_.colliding_store;
    if (collides && variant_.way != Variant::atomic) return list(id);
    if (variant_.roles[tree_.term(id).loop].free_threads != 0 && may_be_in_place(term)) line("__syncthreads();");
    const int index = tree_.term(id).index;
    const std::string condition = is_owner(loops_of(id)) + (index == none ? "" : " && " + item(index) + " >= 0");
    const std::string address = fill("$0 + ($1)", {buffer(term), indexed_offset(id)});
    if (!collides) return write(id, packed_along(id), condition, address, term.op);
    line(fill(
        "$0if ($1 && $2 != 0) atomicAdd(($3*)($4), $3($2));",
        {each(loops_of(id)), condition, item(term.operands[0]), bytes_of(term.dtype) == 8 ? "u64" : "u32", address}));
  }

  /// Whether the other threads of an iteration may have yet to read what a store will overwrite.
  [[nodiscard]] bool may_be_in_place(const Term& store) const {
    return std::ranges::any_of(tree_[0].accesses, [&](int id) {
      const Term& load = plan_.terms[id];
      return load.kind == TermKind::load && load.offset == store.offset &&
             (plan_.graph[load.node].kind == Kind::parameter ||
              plan_.allocation_of[load.node] == plan_.allocation_of[store.node]);
    });
  }

  /// Writes a store's value to `address`, or combines it by `op` with what is there.
  void write(int id, int packed, const std::string& condition, const std::string& address, const OpInfo* op) {
    const Term& term = plan_.terms[id];
    const Loops path = loops_of(id);
    const std::string target = packed == none ? "*to" : "pack.at[lane]";
    std::string value = item(term.operands[0], packed);
    if (op != nullptr) value = fill("$0($1, $2)", {function(*op, term.dtype), target, value});
    const std::string head = fill("$0if ($1)", {each(path, packed), condition});
    if (packed == none) return line(fill("$0 { auto* to = $1; *to = $2; }", {head, address, value}));
    line(fill("$0 { auto* to = ($1*)($2); $1 pack$3; EACH(lane, $4) $5 = $6; *to = pack; }",
              {head, pack_type(id, packed), address, op != nullptr ? " = *to" : "", variant_.roles[packed].width,
               target, value}));
  }

  /// An index that is out of range gives the offset -1.
  void list(int id) {
    const Term& term = plan_.terms[id];
    const Loops path = loops_of(id);
    const std::string values = signature.name({KernelParameter::values}, stored_name(term.dtype) + std::string("*"));
    const int packed = !path.empty() && packed_along(id) == path.back() ? path.back() : none;
    write(id, packed, is_owner(path), fill("$0 + ($1)", {values, position(path)}), nullptr);

    const bool lists_rows = variant_.way == Variant::listed_rows;
    const Loops entries(path.begin(), path.end() - (lists_rows ? 1 : 0));
    const int index = tree_.term(id).index;
    line(fill("$0if ($1$2) $3[$4] = $5$6;",
              {each(path), is_owner(path), lists_rows ? " && " + iteration(path.back()) + " == 0" : "",
               signature.name({KernelParameter::offsets}, variant_.is_narrow ? "i32*" : "i64*"), position(entries),
               index == none ? "" : item(index) + " < 0 ? -1 : ", indexed_offset(id)}));
  }

  const KernelSources& sources_;
  const Plan& plan_;
  const LoopTree& tree_;
  const Variant& variant_;
};

}  // namespace weft::detail::gpu
