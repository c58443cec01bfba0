// Writes a kernel's terms out as instructions on tiles, in the order that the schedule asks for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/interpreter/op_set.hpp"
#include "weft/interpreter/pairs.hpp"
#include "weft/interpreter/program.hpp"
#include "weft/interpreter/registers.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/runtime/team.hpp"

namespace weft::detail {

/// A value of `type`, in the first bytes of a word.
inline std::uint64_t element_of(DType type, Bits bits) {
  return visit_dtype(type, [bits]<class T>(std::type_identity<T>) {
    const T value = from_bits<T>(bits);
    std::uint64_t word = 0;
    std::memcpy(&word, &value, sizeof value);
    return word;
  });
}

/// A term's value is a place. A load only names one, and is moved where a user needs another layout.
class TileEmitter {
 public:
  struct Sweep : detail::Sweep {
    int parts = none, start = none;  // instructions
    int copies = 0;                  // that were known before it
  };

  /// Adds the strides that it needs to the plan's sizes.
  TileEmitter(Plan& plan, int kernel, const Registry& registry)
      : plan_(plan),
        sizes_(plan.graph.sizes),
        kernel_(plan.kernels[kernel]),
        registry_(registry),
        states_(kernel_.end_term - kernel_.first_term),
        program_{.tiling = Tiling(plan, kernel_),
                 .work = kernel_.work,
                 .least_shared_work = Team::least_work * kernel_.lanes},
        used_{kernel_.work} {
    constant(DType::i64, 0);  // the index of a move that has none
    for_each_store(plan, kernel, [&](const Term& store) {
      state(store.operands[0]).is_stored = true;
      written_.insert(plan.allocation_of[store.node]);
    });
  }

  void compute(int id) {
    const Term& term = plan_.terms[id];
    int& value = state(id).value;
    switch (term.kind) {
      case TermKind::constant: value = constant(term.dtype, term.bits); break;
      case TermKind::position:
        value = make(addressed(TilePlace::positions, term, term.offset), {.plane = registry_.core->positions});
        break;
      case TermKind::index: value = make(operand(term, 0), {.plane = &check_indices, .scale = use(term.offset)}); break;
      case TermKind::load: value = load(id); break;
      case TermKind::store: store(term); break;
      case TermKind::product: value = product(id); break;
      case TermKind::load_panel: value = operand(term, 0); break;
      case TermKind::accumulate: accumulate(id); break;
      case TermKind::total: value = total(term); break;
      default: value = elementwise(term);
    }
  }

  void spill(int id) {
    const Term& term = plan_.terms[id];
    State& own = state(id);
    const int axis = program_.tiling.axis_of(term.loop);
    Vector<int> axes = place(own.value).axes;
    axes.push(axis);
    if (own.spilling == none)
      own.spilling = program_.places.push({.role = TilePlace::spilled,
                                           .dtype = term.dtype,
                                           .axes = in_order(axes),
                                           .number = axis,
                                           .is_shared = plan_.loops[term.loop].parent == kernel_.root});
    move(own.spilling, own.value, {.purpose = TileInstruction::to_store});
    if (place(own.value).role != TilePlace::dense) reload(id);  // It is laid out there already.
  }
  void reload(int id) { state(id).value = state(id).spilling; }

  void open(Sweep& sweep) {
    const int axis = program_.tiling.axis_of(sweep.loop);
    if (const int first = program_.totals.size(); sweep.shortest_part > 0)
      sweep.parts = append(
          {.code = TileCode::parts, .item = axis, .first_total = first, .end_total = first + sweep.begun.size()});
    for (const int id : sweep.begun) {
      const DType wide = wide_type(plan_, id);
      // Its axes are not known until its terms are.
      state(id).total = move(dense(wide, {}), constant(wide, plan_.terms[id].bits), {.reduced = needless_within(id)});
      if (sweep.parts != none) program_.totals.push({state(id).total, tile_function(*plan_.terms[id].op, wide)});
    }
    use(plan_.loops[sweep.loop].extent);
    program_.depths = std::max(program_.depths, plan_.loops[sweep.loop].depth + 1);
    loop_ = sweep.start = append({.code = TileCode::loop, .item = axis, .shortest_part = sweep.shortest_part});
    sweep.copies = copies_.size();
  }

  void close(const Sweep& sweep) {
    for (const int opener : {sweep.parts, sweep.start})
      if (opener != none) program_.instructions[opener].end = program_.instructions.size();
    loop_ = program_.instructions[sweep.start].loop;
    copies_.shrink(sweep.copies);
  }

  TileProgram finish() && {
    program_.sizes = SizeList(sizes_, std::move(used_));
    program_.starts = SizeList(sizes_, std::move(starts_));
    program_.condition = SizeList(sizes_, {kernel_.condition});
    join_pairs(program_, registry_.core->pairs);
    RegisterAssigner(program_).run();
    return std::move(program_);
  }

 private:
  struct State {
    int value = none, spilling = none, total = none;
    bool is_stored = false;
  };
  State& state(int term) { return states_[term - kernel_.first_term]; }
  int operand(const Term& term, int which) {
    return term.operands[which] == none ? none : state(term.operands[which]).value;
  }
  TilePlace& place(int number) { return program_.places[number]; }
  Size use(Size size) { return used_.emplace_back(size); }

  int append(TileInstruction instruction) {
    instruction.loop = loop_;
    return program_.instructions.push(instruction);
  }

  /// Each of these axes once, as the tile around the next instruction has them.
  [[nodiscard]] Vector<int> in_order(const Vector<int>& axes) const {
    Vector<int> ordered;
    if (loop_ == none) return ordered;
    for (const int axis : program_.tiling.axes[program_.instructions[loop_].item].around)
      if (std::ranges::count(axes, axis) > 0) ordered.push(axis);
    return ordered;
  }
  Vector<int> axes_of(std::initializer_list<int> values, Vector<int> axes = {}) {
    for (const int value : values)
      for (int i = 0; value != none && i < place(value).axes.size(); ++i) axes.push(place(value).axes[i]);
    return in_order(axes);
  }

  int dense(DType type, const Vector<int>& axes) { return program_.places.push({.dtype = type, .axes = axes}); }
  int constant(DType type, Bits bits) {
    return program_.places.push(
        {.role = TilePlace::constant, .dtype = type, .number = program_.constants.push(element_of(type, bits))});
  }

  /// Memory, or mere positions, at an offset within the loops around a term.
  int addressed(TilePlace::Role role, const Term& term, Size offset, int node = none) {
    TilePlace own{.role = role, .dtype = term.dtype, .start = starts_.emplace_back(at_start(sizes_, offset, ~0U))};
    if (role == TilePlace::allocation) {
      if (plan_.allocation_of[node] == none)
        fail("run: the graph is malformed: a kernel uses a value that is never stored");
      own.number = plan_.allocation_of[node];
      own.shape = plan_.graph[node].shape;
      for (const Size extent : own.shape) use(extent);
    }
    for (int i = 0; term.loop != kernel_.root && i < around(term.loop).size(); ++i) {
      const int axis = around(term.loop)[i];
      const Size stride = sizes_.stride(offset, program_.tiling.axes[axis].depth);
      if (stride != Sizes::zero) own.steps.push({axis, use(stride), use(program_.tiling.axes[axis].extent)});
      if (stride != Sizes::zero || term.kind == TermKind::store) own.axes.push(axis);
    }
    return program_.places.push(own);
  }
  [[nodiscard]] const Vector<int>& around(int loop) const {
    return program_.tiling.axes[program_.tiling.axis_of(loop)].around;
  }

  /// The place of a load or a store, whose operand `which` may be an index.
  int access(const Term& term, int which) {
    const int memory = addressed(TilePlace::allocation, term, term.offset, term.node);
    if (term.operands[which] != none)
      place(memory).steps.push({none, use(term.scale), use(plan_.terms[term.operands[which]].offset)});
    return memory;
  }

  /// `how` may have an index as its second operand.
  int move(int to, int from, TileInstruction how) {
    how.code = TileCode::move;
    how.result = to;
    how.operands[0] = from;
    if (how.plane == nullptr) how.plane = for_type(registry_.core->copy, place(to).dtype);
    append(how);
    return to;
  }
  /// The same into a new register.
  int make(int from, TileInstruction how) {
    how.varies_as = dense(place(from).dtype, axes_of({from, how.operands[1]}));
    return move(how.varies_as, from, how);
  }

  /// A value along these axes, in the layout that an op or a fold reads.
  int laid_out(int value, const Vector<int>& axes, TileInstruction::Purpose purpose, int reduced = none) {
    const auto has_axes = [&](int other) { return std::ranges::equal(place(other).axes, axes); };
    if (value == none || (place(value).role == TilePlace::dense && has_axes(value))) return value;
    for (const int position : copies_)
      if (const TileInstruction& copy = program_.instructions[position];
          copy.operands[0] == value && copy.purpose == purpose && copy.item == reduced && has_axes(copy.result))
        return copy.result;
    const int copy = dense(place(value).dtype, axes);
    place(copy).source = value;
    copies_.push(program_.instructions.size());
    return move(copy, value, {.purpose = purpose, .varies_as = value, .item = reduced});
  }

  /// Stores come last, so only another store could find the memory of a load overwritten.
  int load(int id) {
    const Term& term = plan_.terms[id];
    const int memory = access(term, 0);
    if (term.operands[0] == none && !(state(id).is_stored && written_.contains(place(memory).number))) return memory;
    return make(memory, {.operands = {none, operand(term, 0), none, none}, .scale = term.scale});
  }

  void store(const Term& term) {
    if (is_bare_) return;
    move(access(term, 1), operand(term, 0),
         {.purpose = term.op_id == 0 ? TileInstruction::to_store : TileInstruction::always,
          .operands = {none, operand(term, 1), none, none},
          .plane = term.op_id == 0 ? nullptr : for_type(registry_.core->add, term.dtype),
          .scale = term.scale});
  }

  int apply(TileInstruction instruction, DType type, bool keeps_total = false) {
    const auto [a, b, c, d] = instruction.operands;
    const Vector<int> axes = axes_of({a, b, c, d});
    for (int& value : instruction.operands) value = laid_out(value, axes, TileInstruction::for_op);
    instruction.result = dense(type, axes);
    if (!keeps_total) instruction.varies_as = instruction.result;
    append(instruction);
    return instruction.result;
  }

  int elementwise(const Term& term) {
    const DType source = plan_.terms[term.operands[0]].dtype;
    return apply({.operands = {operand(term, 0), operand(term, 1), operand(term, 2), operand(term, 3)},
                  .function = term.kind == TermKind::select ? for_type(registry_.core->select, term.dtype)
                              : term.kind == TermKind::cast ? cast(source, term.dtype)
                                                            : tile_function(*term.op, source),
                  .op = term.op_id},
                 term.dtype);
  }

  [[nodiscard]] TileFunction cast(DType from, DType to) const {
    return for_type(for_type(registry_.core->cast, from), to);
  }
  [[nodiscard]] TileFunction tile_function(const OpInfo& op, DType type) const {
    const TileFunction function = for_type(registry_.at(op).tile, type);
    if (function == nullptr) fail(std::string(op.name) + ": it is no elementwise op on " + name_of(type));
    return function;
  }

  [[nodiscard]] Vector<int> reduced_by(int id) const {
    Vector<int> axes;
    for (int loop = plan_.terms[id].loop; loop != total_of(plan_, id).loop; loop = plan_.loops[loop].parent)
      axes.push(program_.tiling.axis_of(loop));
    return axes;
  }
  /// Narrow integers need their total even for one tile, to widen it.
  [[nodiscard]] Vector<int> needless_within(int id) const {
    return plan_.terms[id].dtype == total_of(plan_, id).dtype ? reduced_by(id) : Vector<int>();
  }

  /// Takes the reduced axes of a tile away one by one, and combines what is left into the total.
  void accumulate(int id) {
    const Term& term = plan_.terms[id];
    int value = operand(term, 0);
    int factor = operand(term, 1);
    if (factor != none && place(factor).axes.size() > place(value).axes.size()) std::swap(value, factor);
    Vector<int> axes = axes_of({value, factor}, reduced_by(id));
    const Vector<int> reduced = needless_within(id);
    bool is_chunked = reduced.size() == 1;
    for (const int axis : in_order(reduced_by(id))) {
      const OpInfo& op = factor == none ? *term.op : op_info<prim::Fma, 3>;
      TileInstruction fold{.code = TileCode::fold,
                           .function = tile_function(op, term.dtype),
                           .plane = for_type(registry_.at(op).fold, term.dtype)};
      if (fold.plane != nullptr) {
        fold.operands[0] = laid_out(value, axes, TileInstruction::for_fold);
        fold.operands[1] = laid_out(factor, axes, TileInstruction::for_fold, factor == value ? none : axis);
        factor = none;
      }
      int* const position = std::ranges::find(axes, axis);
      std::rotate(position, position + 1, axes.end());
      if (fold.plane == nullptr) {
        fold.code = TileCode::halve;
        fold.operands[0] = fold.operands[1] = move(dense(term.dtype, axes), value, {});
      }
      axes.pop();
      value = fold.result = dense(term.dtype, axes);
      if (fold.plane == nullptr) place(value).source = fold.operands[0];
      is_chunked = fold.is_chunked = is_chunked && fold.plane != nullptr;
      append(fold);
    }
    const int total = state(id).total;
    const DType wide = place(total).dtype;
    place(total).axes = axes;
    if (!reduced.empty()) place(total).source = value;
    TileInstruction flush{.operands = {value, none, none, none},
                          .function = cast(term.dtype, wide),
                          .reduced = reduced,
                          .is_chunked = is_chunked};
    flush.operands[1] = wide == term.dtype ? value : apply(flush, wide, true);
    flush.result = flush.operands[0] = total;
    flush.function = tile_function(*term.op, wide);
    append(flush);
  }

  int total(const Term& term) {
    const int kept = state(term.operands[0]).total;
    const int result = apply({.operands = {kept, none, none, none},
                              .function = cast(place(kept).dtype, term.dtype),
                              .reduced = needless_within(term.operands[0])},
                             term.dtype, true);
    place(result).source = place(kept).source;
    return result;
  }

  /// Its value is that of the load from its panel, which follows it. A bare product is made where it is stored.
  int product(int id) {
    const Term& term = plan_.terms[id];
    const PanelProduct& shape = product_of(plan_, term);
    const auto array = [&](const PanelProduct::Operand& of) {
      Term read = term;
      read.dtype = plan_.graph[of.node].dtype;
      const int memory = addressed(TilePlace::allocation, read, of.offset, of.node);
      for (int axis = 0; axis < of.extents.rank; ++axis)
        place(memory).steps.push({none, use(of.strides[axis]), use(of.extents[axis])});
      return memory;
    };
    const int left = array(shape.left);
    const int right = array(shape.right);
    const int scales = shape.form.has_scales() ? array(shape.scales) : none;
    for (const Size size : {shape.rows, shape.columns, shape.depth}) use(size);
    for (const Extents& sizes : {shape.window_shape, shape.window_map.step, shape.window_map.start})
      for (const Size size : sizes) use(size);
    const int row = addressed(TilePlace::positions, term, shape.row);
    place(row).shape = {shape.rows};
    const int number = program_.products.push({shape, registry_.core->product(shape.form), axes_of({left, right})});
    is_bare_ = shape.bare_store != none;
    const int result = is_bare_ ? access(plan_.terms[shape.bare_store], 1)
                                : addressed(TilePlace::panel, plan_.terms[id + 1], shape.column);
    if (!is_bare_) {
      place(result).number = number;
      place(result).shape = {shape.columns};
      for (const int axis : axes_of({left, right, row}))
        if (std::ranges::count(place(result).axes, axis) == 0) place(result).axes.push(axis);
    }
    append({.code = TileCode::product, .result = result, .operands = {left, right, row, scales}, .item = number});
    return result;
  }

  Plan& plan_;
  Sizes& sizes_;
  const Kernel& kernel_;
  const Registry& registry_;
  Vector<State> states_;
  TileProgram program_;
  int loop_ = none;     // the instruction of the one around the next
  Vector<int> copies_;  // the moves of `laid_out` whose results still stand
  std::vector<Size> used_, starts_;
  std::set<int> written_;  // allocations
  bool is_bare_ = false;
};

inline TileProgram schedule_tiles(Plan& plan, int kernel, const Registry& registry) {
  TileEmitter emitter(plan, kernel, registry);
  schedule(plan, kernel).follow(emitter);
  return std::move(emitter).finish();
}

}  // namespace weft::detail
