// Writes a kernel's terms out as instructions on tiles, in the order that the scheduler asks for.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/interpreter/op_set.hpp"
#include "weft/interpreter/pairs.hpp"
#include "weft/interpreter/program.hpp"
#include "weft/interpreter/registers.hpp"
#include "weft/plan/schedule.hpp"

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

class TileEmitter {
 public:
  struct Sweep : detail::Sweep {
    int start = none;  // its instruction
  };

  /// Adds the strides that it needs to the plan's sizes.
  TileEmitter(Plan& plan, const Kernel& kernel, const Registry& registry)
      : plan_(plan),
        sizes_(plan.graph.sizes),
        kernel_(kernel),
        registry_(registry),
        states_(kernel.end_term - kernel.first_term) {
    program_.core = registry.core;
    program_.tile = tile_length(plan, kernel);
    program_.work = use(kernel.work);
    program_.lanes_in_work = kernel.lanes;
  }

  void compute(int id) {
    const Term& term = plan_.terms[id];
    TileInstruction instruction = instruction_for(term);
    const bool reads_operands = term.kind != TermKind::load_panel && term.kind != TermKind::total;
    for (int i = 0; reads_operands && i < max_operands && term.operands[i] != none; ++i)
      program_.add_operand(instruction, state(term.operands[i]).value);
    switch (term.kind) {
      case TermKind::constant: instruction.element = element_of(term.dtype, term.bits); break;
      case TermKind::elementwise:
      case TermKind::select:
      case TermKind::cast:
        instruction.code = TileCode::compute;
        instruction.function = function_for(term);
        instruction.prefetches = tiles_prefetched(cost_of(term) > costliest_quick_op);
        if (term.kind == TermKind::elementwise) instruction.op = term.op_id;
        break;
      case TermKind::index:
        instruction.code = TileCode::index;
        instruction.extent = use(term.offset);
        break;
      case TermKind::accumulate:
        instruction.code = TileCode::accumulate;
        instruction.item = state(id).item;
        instruction.prefetches = 1;
        instruction.op = folding_op(term).id;
        instruction.varying = plan_.loops[term.loop].vector != none;
        break;
      case TermKind::total:
        instruction.code = TileCode::finish;
        instruction.item = state(term.operands[0]).item;
        instruction.varying = program_.reductions[instruction.item].varying;
        instruction.function = cast(program_.reductions[instruction.item].wide, term.dtype);
        break;
      case TermKind::product:
        instruction.code = TileCode::product;
        instruction.item = state(id).item = add_product(term);
        break;
      default: address(term, instruction, state(id).was_accessed);
    }
    state(id).value = append(instruction);
  }

  void park(int id) {
    const Term& term = plan_.terms[id];
    State& own = state(id);
    own.parked_varying = program_.instructions[own.value].varying;
    if (own.parking == none) own.parking = add_parking(term, own.parked_varying);
    TileInstruction instruction = instruction_for(term);
    program_.add_operand(instruction, own.value);
    instruction.code = TileCode::store;
    instruction.access = own.parking;
    aim(instruction);
    append(instruction);
  }

  void unpark(int id) {
    TileInstruction instruction = instruction_for(plan_.terms[id]);
    instruction.code = TileCode::load;
    instruction.access = state(id).parking;
    instruction.varying = state(id).parked_varying;
    instruction.may_alias = true;
    state(id).value = append(instruction);
  }

  void open(Sweep& sweep) {
    const Loop& loop = plan_.loops[sweep.loop];
    const bool is_split = sweep.shortest_part > 0;
    TileInstruction instruction{.code = is_split ? TileCode::parts : TileCode::loop,
                                .varying = loop.vector == sweep.loop,
                                .item = program_.reductions.size(),
                                .extent = use(loop.extent),
                                .depth = loop.depth};
    for (const int id : sweep.begun) {
      state(id).item = add_reduction(id);
      if (!is_split) append({.code = TileCode::begin, .item = state(id).item});
    }
    instruction.last_item = program_.reductions.size();
    instruction.shortest_part = instruction.varying ? std::max<Index>(sweep.shortest_part, program_.tile) : 1;
    if (is_split) ++program_.phases;
    sweep.start = append(instruction);
    open_.push(sweep.start);
  }

  void close(const Sweep& sweep) {
    program_.instructions[sweep.start].end = program_.instructions.size();
    open_.pop();
  }

  TileProgram finish() && {
    program_.sizes = SizeList(sizes_, std::move(used_));
    TilePairing(program_, loop_of_).run();
    assign_prefetches();
    assign_registers(program_);
    return std::move(program_);
  }

 private:
  struct State {
    int value = none, item = none, parking = none;
    bool parked_varying = false, was_accessed = false;
  };
  State& state(int term) { return states_[term - kernel_.first_term]; }

  Size use(Size size) { return used_.emplace_back(size); }

  /// Slow ops leave the memory idle, so they prefetch. Quick ones do only as much as is then left.
  void assign_prefetches() {
    int wanted = program_.streams;
    for (TileInstruction& instruction : program_.instructions) {
      if (!instruction.varying || program_.streams == 0) instruction.prefetches = 0;
      if (instruction.prefetches > 1) wanted -= instruction.prefetches;
    }
    for (int position = program_.instructions.size() - 1; position >= 0; --position)
      if (int& own = program_.instructions[position].prefetches; own == 1 && wanted-- <= 0) own = 0;
  }

  int append(const TileInstruction& instruction) {
    loop_of_.push(open_.empty() ? none : open_[open_.size() - 1]);
    return program_.instructions.push(instruction);
  }

  [[nodiscard]] TileInstruction instruction_for(const Term& term) const {
    return {.dtype = term.dtype, .bytes = bytes_of(term.dtype), .repeat = for_type(registry_.core->repeat, term.dtype)};
  }

  [[nodiscard]] TileFunction cast(DType from, DType to) const {
    return for_type(for_type(registry_.core->cast, from), to);
  }

  [[nodiscard]] TileFunction tile_function(const OpInfo& op, DType type) const {
    const TileFunction function = for_type(registry_.at(op).tile, type);
    if (function == nullptr) fail(std::string(op.name) + ": it is no elementwise op on " + name_of(type));
    return function;
  }

  /// An accumulate term with two operands sums their products.
  static const OpInfo& folding_op(const Term& term) {
    return term.operands[1] != none ? op_info<prim::Fma, 3> : *term.op;
  }

  [[nodiscard]] TileFunction function_for(const Term& term) const {
    const DType source = plan_.terms[term.operands[0]].dtype;
    if (term.kind == TermKind::select) return for_type(registry_.core->select, term.dtype);
    return term.kind == TermKind::cast ? cast(source, term.dtype) : tile_function(*term.op, source);
  }

  Linear linear(Size size, int innermost) {
    Linear result = Linear::of(plan_, use(size), innermost);
    for (const Linear::Part& part : result.parts) use(part.step);
    return result;
  }

  int add_access(int buffer, Size offset, int loop) {
    const int vector = plan_.loops[loop].vector;
    const Size stride = vector == none ? Sizes::zero : sizes_.stride(offset, plan_.loops[vector].depth);
    return program_.accesses.push({.buffer = buffer, .offset = linear(offset, loop), .stride = use(stride)});
  }

  int add_buffer(const TileBuffer& buffer) {
    for (const Size extent : buffer.shape) use(extent);
    return program_.buffers.push(buffer);
  }
  int buffer_of(int node) {
    if (plan_.home_of[node] == none) fail("run: the graph is malformed: a kernel uses a value that is never stored");
    return add_buffer({TileBuffer::node_home, plan_.graph[node].dtype, plan_.graph[node].shape, plan_.home_of[node]});
  }

  /// How many of the kernel's terms of one kind use the same memory as `term`.
  [[nodiscard]] int sharing_home(const Term& term, TermKind kind) const {
    int count = 0;
    for (int id = kernel_.first_term; id < kernel_.end_term; ++id)
      if (plan_.terms[id].kind == kind && plan_.home_of[plan_.terms[id].node] == plan_.home_of[term.node]) ++count;
    return count;
  }

  void address(const Term& term, TileInstruction& instruction, bool& was_accessed) {
    const bool stores = term.kind == TermKind::store;
    instruction.code = stores ? TileCode::store : term.kind == TermKind::position ? TileCode::position : TileCode::load;
    if (term.kind == TermKind::load_panel) {
      const TileProduct& product = program_.products[state(term.operands[0]).item];
      const Size row_start =
          sizes_.multiply(sizes_.remainder(product.plan.row, PanelProduct::panel_rows), product.plan.columns);
      instruction.access = add_access(product.panel, sizes_.subtract(term.offset, row_start), term.loop);
    } else {
      instruction.access =
          add_access(term.kind == TermKind::position ? none : buffer_of(term.node), term.offset, term.loop);
    }
    TileAccess& access = program_.accesses[instruction.access];
    const bool is_indexed = instruction.arity > (stores ? 1 : 0);
    if (is_indexed) {
      access.scale = use(term.scale);
      access.index_extent = use(plan_.terms[term.operands[instruction.arity - 1]].offset);
    }
    const int vector = plan_.loops[term.loop].vector;
    if (vector != none && (stores || access.stride != Sizes::zero)) instruction.varying = true;
    if (term.kind == TermKind::position) return;
    // A later sweep finds its row in the cache, as does each turn of an outer loop that the address ignores.
    if (instruction.varying && !is_indexed && sizes_.value_or(access.stride, 1) == 1 &&
        term.kind != TermKind::load_panel && access.offset.parts.size() == open_.size() &&
        !std::exchange(was_accessed, true))
      access.stream = program_.streams++;
    if (!stores) {
      instruction.may_alias = term.kind == TermKind::load_panel || sharing_home(term, TermKind::store) == 0;
    } else if (term.op_id != 0) {
      instruction.function = tile_function(*term.op, term.dtype);
    } else if (!is_indexed && sharing_home(term, TermKind::store) == 1 && sharing_home(term, TermKind::load) == 0) {
      aim(instruction);
    }
  }

  /// Lets the instruction that makes a value write it where a store is about to put it.
  void aim(TileInstruction& store) {
    TileInstruction& maker = program_.instructions[store.operands[0]];
    store.is_aimed_at = maker.code == TileCode::compute && maker.varying && maker.access == none &&
                        loop_of_[store.operands[0]] == open_[open_.size() - 1];
    if (store.is_aimed_at) maker.access = store.access;
  }

  /// One element for each turn of the term's loop, or under a vector loop, one tile.
  int add_parking(const Term& term, bool varying) {
    const Loop& loop = plan_.loops[term.loop];
    const bool holds_tiles = varying && loop.vector != term.loop;
    const Size pitch =
        holds_tiles ? sizes_.minimum(plan_.loops[loop.vector].extent, sizes_.constant(program_.tile)) : Sizes::one;
    const int buffer = add_buffer({loop.parent == kernel_.root ? TileBuffer::shared_area : TileBuffer::own_area,
                                   term.dtype,
                                   {loop.extent, pitch}});
    const int access = add_access(buffer, sizes_.multiply(loop.counter, pitch), term.loop);
    if (holds_tiles) program_.accesses[access].stride = Sizes::one;
    return access;
  }

  int add_product(const Term& term) {
    const PanelProduct& product = plan_.products[static_cast<int>(term.bits)];
    const auto operand = [&](const PanelProduct::Operand& matrix) {
      use(matrix.row_stride);
      use(matrix.column_stride);
      return add_access(buffer_of(matrix.node), matrix.offset, term.loop);
    };
    use(product.rows);
    use(product.depth);
    return program_.products.push(
        {.plan = product,
         .code = &for_type(registry_.core->product, term.dtype),
         .left = operand(product.left),
         .right = operand(product.right),
         .row = linear(product.row, term.loop),
         .panel = add_buffer({TileBuffer::panel, term.dtype, {product.columns}, program_.products.size()}),
         .outermost_depth = open_.empty() ? 0 : program_.instructions[open_[0]].depth});
  }

  int add_reduction(int id) {
    const Term& term = plan_.terms[id];
    const DType wide = wide_type(plan_, id);
    const bool across_lanes = is_across_lanes(plan_, id);
    const bool multiplies = term.operands[1] != none;
    return program_.reductions.push({.dtype = term.dtype,
                                     .wide = wide,
                                     .across_lanes = across_lanes,
                                     .varying = plan_.loops[total_of(plan_, id).loop].vector != none,
                                     .blocked = loses_bits(plan_, id) && !across_lanes,
                                     .identity = element_of(term.dtype, term.bits),
                                     .wide_identity = element_of(wide, term.bits),
                                     .combine = tile_function(*term.op, term.dtype),
                                     .combine_wide = tile_function(*term.op, wide),
                                     .widen = cast(term.dtype, wide),
                                     .add_product = multiplies ? tile_function(folding_op(term), term.dtype) : nullptr,
                                     .fold = for_type(registry_.at(folding_op(term)).fold, term.dtype)});
  }

  Plan& plan_;
  Sizes& sizes_;
  const Kernel& kernel_;
  const Registry& registry_;
  TileProgram program_;
  Vector<State> states_;
  Vector<int> open_;     // the loop instructions around the next one
  Vector<int> loop_of_;  // for each instruction
  std::vector<Size> used_;
};

inline TileProgram schedule_tiles(Plan& plan, int kernel, const Registry& registry) {
  TileEmitter emitter(plan, plan.kernels[kernel], registry);
  schedule(plan, kernel).follow(emitter);
  return std::move(emitter).finish();
}

}  // namespace weft::detail
