// Writes a kernel's terms out as instructions on registers, in the order that the scheduler asks for.
#pragma once

#include <utility>

#include "weft/plan/flat_rows.hpp"
#include "weft/unrolled/accumulators.hpp"
#include "weft/unrolled/channels.hpp"

namespace weft::detail {

class Emitter {
 public:
  using Sweep = Accumulators::Sweep;

  constexpr Emitter(const Plan& plan, const Kernel& kernel)
      : plan_(plan),
        kernel_(kernel),
        terms_(plan.terms.begin()),
        first_(kernel.first_term),
        states_(kernel.end_term - first_),
        accumulators_(plan, kernel, code_) {
    code_.program.lanes = kernel.lanes;
  }

  constexpr void compute(int id) {
    const Term& term = terms_[id];
    if (term.kind == TermKind::accumulate)
      return accumulators_.accumulate(id, state(term.operands[0]).value,
                                      term.operands[1] == none ? none : state(term.operands[1]).value);
    if (term.kind == TermKind::total) {
      state(id).value = accumulators_.result(term.operands[0]);
      return;
    }
    if (term.pace != Sizes::zero) return use_tile(id);
    if (term.period != Sizes::zero) {
      state(id).value = code_.define(repeated(Code::load_repeated, id));
      return;
    }
    if (term.kind == TermKind::store && code_.varying && store_channel(id)) return;
    Instruction instruction{.opcode = {.dtype = term.dtype}, .op = term.op, .term = id};
    Opcode& opcode = instruction.opcode;
    for (; opcode.arity < max_operands && term.operands[opcode.arity] != none && term.kind != TermKind::load_panel;
         ++opcode.arity)
      instruction.operands[opcode.arity].slot = state(term.operands[opcode.arity]).value;
    switch (term.kind) {
      case TermKind::constant: opcode.bits = term.bits; break;
      case TermKind::select: opcode.code = Code::select; break;
      case TermKind::cast:
      case TermKind::elementwise:
        opcode.code = term.kind == TermKind::cast ? Code::cast : Code::elementwise;
        opcode.source = terms_[term.operands[0]].dtype;
        opcode.op_id = term.op_id;
        break;
      default: address(id, opcode);
    }
    state(id).value = code_.define(instruction);
  }

  constexpr void spill(int id) {
    const Loop& loop = plan_.loops[terms_[id].loop];
    if (state(id).tile != none && !state(id).tile_in_chunk) {  // the tile already holds the whole row
      state(id).area = state(id).tile;
      return;
    }
    if (state(id).area == none)
      state(id).area = code_.program.areas.push({.dtype = terms_[id].dtype,
                                                 .extent = loop.reach,
                                                 .pitch = pitch_in(terms_[id].loop),
                                                 .shared = plan_.loops[loop.parent].parent == none});
    put(spilled(Code::spill, id, state(id).area), state(id).value);
  }
  constexpr void reload(int id) { state(id).value = code_.define(spilled(Code::reload, id, state(id).area)); }

  constexpr void open(Accumulators::Sweep& sweep) {
    for (const int id : sweep.repeated) repeat_row(id);
    accumulators_.open(sweep, [&] {
      for (const int id : sweep.tiled) open_tile(id, sweep.chunks != none);
    });
  }
  constexpr void close(const Accumulators::Sweep& sweep) {
    accumulators_.close(sweep, [&] {
      for (const int id : sweep.tiled)
        if (terms_[id].kind == TermKind::store) move_tile(Code::flush_tile, id);
    });
  }
  constexpr Program finish() && { return std::move(code_).finish(); }

 private:
  struct State {
    int value = none, area = none, tile = none, row = none;
    bool tile_in_chunk = false;
  };
  constexpr State& state(int term) { return states_[term - first_]; }

  constexpr void address(int id, Opcode& opcode) {
    const Term& term = terms_[id];
    opcode.offset = term.offset;
    opcode.stride = term.stride;
    opcode.scale = term.scale;
    opcode.varying = code_.varying;
    if (term.kind == TermKind::position || term.kind == TermKind::index) {
      opcode.code = term.kind == TermKind::index ? Code::index : Code::position;
    } else if (term.kind == TermKind::product) {
      opcode.code = Code::product;
      int outermost = term.loop;
      while (plan_.loops[plan_.loops[outermost].parent].parent != none) outermost = plan_.loops[outermost].parent;
      opcode.depth = plan_.loops[outermost].depth;
      if (state(id).area == none)
        state(id).area = code_.program.areas.push({.dtype = term.dtype, .product = static_cast<int>(term.bits)});
      opcode.area = state(id).area;
    } else if (term.kind == TermKind::load_panel) {
      opcode.code = Code::load_panel;
      opcode.area = state(term.operands[0]).area;
    } else {
      opcode.code = term.kind == TermKind::load ? Code::load : Code::store;
      opcode.allocation = plan_.allocation_of[term.node];
      opcode.op_id = term.op_id;
      const int index = term.operands[term.kind == TermKind::load ? 0 : 1];
      opcode.varying_index = index != none && code_.is_varying(state(index).value);
    }
  }

  /// Reports whether a store is one of several that fill interleaved channels. If so, the last does the work of all.
  constexpr bool store_channel(int id) {
    const Channels channels(plan_, kernel_, id);
    if (channels.count == 0) return false;
    if (id != channels.last) return true;
    Instruction store{.opcode = {.dtype = terms_[id].dtype}, .term = id};
    address(channels.stores[0], store.opcode);
    store.opcode.code = Code::store_channels;
    store.opcode.arity = channels.count;
    for (int channel = 0; channel < channels.count; ++channel)
      store.operands[channel].slot = state(terms_[channels.stores[channel]].operands[0]).value;
    code_.define(store);
    return true;
  }

  /// Elements from one iteration of a loop to the next in a spilled row.
  [[nodiscard]] constexpr Index pitch_in(int loop) const {
    const int vector = plan_.loops[loop].vector;
    return vector == none || vector == loop ? 1 : code_.program.lanes * plan_.loops[vector].copies;
  }

  constexpr Instruction spilled(Code code, int id, int area) {
    return {.opcode = {.code = code,
                       .dtype = terms_[id].dtype,
                       .area = area,
                       .depth = plan_.loops[terms_[id].loop].depth,
                       .pitch = code_.program.areas[area].pitch,
                       .in_chunk = area == state(id).tile && state(id).tile_in_chunk,
                       .varying = code_.varying},
            .term = id};
  }
  constexpr void put(Instruction spill, int value) {
    spill.opcode.arity = 1;
    spill.operands[0].slot = value;
    code_.define(spill);
  }

  constexpr void open_tile(int id, bool in_chunk) {
    const Term& term = terms_[id];
    State& own = state(id);
    if (own.tile == none)
      own.tile = code_.program.areas.push({.dtype = term.dtype,
                                           .iterations = TransposedTile::iterations_in(plan_.loops[term.loop]),
                                           .pitch = pitch_in(term.loop)});
    own.tile_in_chunk = in_chunk;
    if (term.kind == TermKind::load) move_tile(Code::fetch_tile, id);
  }
  constexpr void move_tile(Code code, int id) {
    const Term& term = terms_[id];
    Instruction move = spilled(code, id, state(id).tile);
    move.opcode.bits = static_cast<Bits>(plan_.loops[term.loop].extent);
    move.opcode.offset = term.offset;
    move.opcode.stride = term.stride;
    move.opcode.scale = term.pace;
    move.opcode.allocation = plan_.allocation_of[term.node];
    code_.define(move);
  }
  constexpr void use_tile(int id) {
    if (terms_[id].kind == TermKind::store)
      put(spilled(Code::spill, id, state(id).tile), state(terms_[id].operands[0]).value);
    else
      state(id).value = code_.define(spilled(Code::reload, id, state(id).tile));
  }

  /// The row goes on for one iteration of its loop past its end, so that an iteration can begin anywhere in it.
  constexpr void repeat_row(int id) {
    const Term& term = terms_[id];
    if (state(id).row != none) return;
    const Index iterations = plan_.graph.sizes.value_or(term.period, FlatRows::longest) +
                             code_.program.lanes * plan_.loops[term.loop].copies;
    state(id).row = code_.program.areas.push({.dtype = term.dtype, .iterations = iterations, .pitch = 1});
    Instruction fill = repeated(Code::repeat_row, id);
    fill.opcode.offset = term.offset;
    fill.opcode.scale = plan_.loops[term.loop].extent;
    fill.opcode.allocation = plan_.allocation_of[term.node];
    code_.define(fill);
  }
  constexpr Instruction repeated(Code code, int id) {
    const Term& term = terms_[id];
    return {.opcode = {.code = code,
                       .dtype = term.dtype,
                       .period = term.period,
                       .area = state(id).row,
                       .depth = plan_.loops[term.loop].depth,
                       .varying = code_.varying},
            .term = id};
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const Term* terms_;
  int first_;
  Vector<State> states_;
  Assembler code_;
  Accumulators accumulators_;
};

constexpr Program emit(const Plan& plan, int kernel) {
  Emitter emitter(plan, plan.kernels[kernel]);
  schedule(plan, kernel).follow(emitter);
  return std::move(emitter).finish();
}

}  // namespace weft::detail
