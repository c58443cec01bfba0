// Writes a kernel's terms out as instructions on registers, in the order that the scheduler asks for.
#pragma once

#include "weft/graph/ops/arithmetic.hpp"
#include "weft/passes/plan.hpp"
#include "weft/passes/program.hpp"

namespace weft::detail {

/// A reduction keeps a partial result for each copy of its innermost loop, and folds them into its total when that loop
/// ends. A long sum also does so after every chunk, into a wider total, which keeps its error from growing with length.
class Emitter {
 public:
  constexpr Emitter(const Plan& plan, const Kernel& kernel)
      : plan_(plan), terms_(plan.terms.begin()), first_(kernel.first_term), states_(kernel.end_term - first_) {
    program_.lanes = kernel.lanes;
  }

  constexpr void compute(int id) {
    const Term& term = terms_[id];
    if (term.kind == TermKind::accumulate) return accumulate(id);
    if (term.kind == TermKind::total) {
      const int total = state(term.operands[0]).total;
      state(id).value = converted(total, total_type(term.operands[0]), term.dtype, id);
      return;
    }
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
    state(id).value = define(instruction);
  }

  constexpr void park(int id) {
    const Term& term = terms_[id];
    const Loop& loop = plan_.loops[term.loop];
    const Index pitch =
        loop.vector == none || loop.vector == term.loop ? 1 : program_.lanes * plan_.loops[loop.vector].copies;
    if (state(id).area == none)
      state(id).area = program_.areas.push({.dtype = term.dtype, .extent = loop.reach, .pitch = pitch});
    Instruction instruction = parked(Code::park, id);
    instruction.opcode.arity = 1;
    instruction.operands[0].slot = state(id).value;
    define(instruction);
  }
  constexpr void unpark(int id) { state(id).value = define(parked(Code::unpark, id)); }

  /// Comes before the outermost loop of a reduction.
  constexpr void begin_total(int accumulate) {
    if (!is_direct(accumulate)) state(accumulate).total = identity(accumulate, total_type(accumulate));
  }

  struct OpenLoop {
    int loop = none;
    int chunks = none, start = none;  // instructions
  };

  /// `accumulates` are the ones directly in `loop`.
  constexpr OpenLoop open(int id, const Vector<int>& accumulates) {
    const Loop& loop = plan_.loops[id];
    const bool is_vector = loop.vector == id;
    OpenLoop open{.loop = id};
    Opcode opcode{.code = Code::chunks, .offset = loop.extent, .depth = loop.depth};
    for (const int accumulate : accumulates) opcode.chunked = opcode.chunked || is_chunked(accumulate);
    if (opcode.chunked) {
      opcode.bits = static_cast<Bits>(chunk_length(id));
      open.chunks = begin_loop(opcode);
    }
    for (const int accumulate : accumulates) {
      const int partial = state(accumulate).partial = identity(accumulate, terms_[accumulate].dtype);
      if (!is_vector) continue;
      // It is set out here, for each copy in turn.
      Instruction reset = program_.instructions[program_.instructions.size() - 1];
      for (reset.result.copy = 1; reset.result.copy < loop.copies; ++reset.result.copy)
        program_.instructions.push(reset);
      program_.instructions[program_.instructions.size() - loop.copies].result.copy = 0;
      values_[partial].varying = values_[partial].lasting = true;
    }
    opcode.code = Code::loop;
    opcode.copies = is_vector ? loop.copies : 0;
    opcode.innermost = loop.first_child == none;
    open.start = begin_loop(opcode);
    varying_ = loop.vector != none;
    if (loop.copies > program_.copies) program_.copies = loop.copies;
    if (loop.depth >= program_.depths) program_.depths = loop.depth + 1;
    return open;
  }

  constexpr void close(const OpenLoop& open, const Vector<int>& accumulates) {
    const Loop& loop = plan_.loops[open.loop];
    end_loop(open.start);
    varying_ = loop.vector != none && loop.vector != open.loop;
    for (const int accumulate : accumulates) flush(accumulate, loop.vector == open.loop ? loop.copies : 0);
    if (open.chunks != none) end_loop(open.chunks);
  }

  /// Gives each value its slot. Those that stay within one stretch of instructions reuse a few local ones.
  constexpr Program finish() && {
    Vector<int> free_slots;
    int local_slots = 0;
    int slots = 0;
    for (int position = 0; position < program_.instructions.size(); ++position) {
      Instruction& instruction = program_.instructions[position];
      if (is_loop(instruction.opcode.code)) continue;
      const auto place = [&](Register& target) {
        Virtual& value = values_[target.slot];
        if (value.slot == none) {
          value.slot = value.lasting ? slots++ : free_slots.empty() ? local_slots++ : free_slots[free_slots.size() - 1];
          if (!value.lasting && !free_slots.empty()) free_slots.shrink(free_slots.size() - 1);
        }
        if (!value.lasting && value.last_use == position) {
          free_slots.push(value.slot);
          value.last_use = none;
        }
        target = {value.slot, !value.lasting     ? Register::local
                              : target.copy >= 0 ? target.copy
                              : value.varying    ? Register::current
                                                 : 0};
      };
      place(instruction.result);
      for (int i = 0; i < instruction.opcode.arity; ++i) place(instruction.operands[i]);
    }
    program_.local_slots = local_slots + 1;
    program_.slots = slots + 1;
    return std::move(program_);
  }

 private:
  /// Additions to one partial sum between flushes. 32 keeps even a sum of equal terms within 1e-6.
  static constexpr Index chunk_turns = 32;

  struct State {
    int value = none, partial = none, total = none, area = none;
  };
  /// A register before it has a slot. Until `finish`, `Register::slot` holds positions of these.
  struct Virtual {
    int stretch = 0;
    int last_use = 0;
    int slot = none;
    bool varying = false, lasting = false;
  };

  constexpr State& state(int term) { return states_[term - first_]; }

  /// Appends an instruction whose result register is already chosen.
  constexpr void append(const Instruction& instruction) {
    const int position = program_.instructions.push(instruction);
    for (int i = -1; i < instruction.opcode.arity; ++i) {
      Virtual& value = values_[i < 0 ? instruction.result.slot : instruction.operands[i].slot];
      value.last_use = position;
      if (value.stretch != stretch_) value.lasting = true;
    }
  }
  constexpr int define(Instruction instruction) {
    instruction.result.slot = values_.push({.stretch = stretch_, .varying = varying_});
    append(instruction);
    return instruction.result.slot;
  }

  constexpr int begin_loop(const Opcode& opcode) {
    ++stretch_;
    return program_.instructions.push({.opcode = opcode});
  }
  constexpr void end_loop(int start) {
    ++stretch_;
    program_.instructions[start].end = program_.instructions.size();
  }

  constexpr void address(int id, Opcode& opcode) {
    const Term& term = terms_[id];
    opcode.offset = term.offset;
    opcode.stride = term.stride;
    opcode.scale = term.scale;
    opcode.varying = varying_;
    if (term.kind == TermKind::position || term.kind == TermKind::index) {
      opcode.code = term.kind == TermKind::index ? Code::index : Code::position;
    } else if (term.kind == TermKind::product) {
      opcode.code = Code::product;
      if (state(id).area == none)
        state(id).area = program_.areas.push({.dtype = term.dtype, .product = static_cast<int>(term.bits)});
      opcode.area = state(id).area;
    } else if (term.kind == TermKind::load_panel) {
      opcode.code = Code::load_panel;
      opcode.area = state(term.operands[0]).area;
    } else {
      opcode.code = term.kind == TermKind::load ? Code::load : Code::store;
      opcode.home = plan_.home_of[term.node];
      opcode.op_id = term.op_id;
      const int index = term.operands[term.kind == TermKind::load ? 0 : 1];
      opcode.varying_index = index != none && values_[state(index).value].varying;
    }
  }

  constexpr Instruction parked(Code code, int id) {
    const int area = state(id).area;
    return {.opcode = {.code = code,
                       .dtype = terms_[id].dtype,
                       .area = area,
                       .depth = plan_.loops[terms_[id].loop].depth,
                       .pitch = program_.areas[area].pitch,
                       .varying = varying_},
            .term = id};
  }

  [[nodiscard]] constexpr Index chunk_length(int id) const {
    const Loop& loop = plan_.loops[id];
    return loop.vector == id ? chunk_turns * loop.copies * program_.lanes : chunk_turns;
  }
  /// A total always follows its accumulate.
  [[nodiscard]] constexpr const Term& total_of(int accumulate) const { return terms_[accumulate + 1]; }
  [[nodiscard]] constexpr bool loses_bits(int accumulate) const {
    const Term& term = terms_[accumulate];
    return term.op_id == op_id<prim::Add> && (is_floating(term.dtype) || term.dtype != total_of(accumulate).dtype);
  }
  [[nodiscard]] constexpr bool is_chunked(int accumulate) const {
    const int loop = terms_[accumulate].loop;
    const Index extent = plan_.graph.sizes.value_or(plan_.loops[loop].extent, dyn);
    return loses_bits(accumulate) && (extent == dyn || extent > 2 * chunk_length(loop));
  }
  /// Whether it is flushed exactly once, so that it needs no total of its own.
  [[nodiscard]] constexpr bool is_direct(int accumulate) const {
    const Loop& loop = plan_.loops[terms_[accumulate].loop];
    return loop.parent == total_of(accumulate).loop && plan_.graph.sizes.is_constant(loop.extent) &&
           plan_.graph.sizes[loop.extent].value <= 2 * chunk_length(terms_[accumulate].loop);
  }
  [[nodiscard]] constexpr DType total_type(int accumulate) const {
    const DType type = total_of(accumulate).dtype;
    return type == DType::f32 && loses_bits(accumulate) && !is_direct(accumulate) ? DType::f64 : type;
  }
  /// Whether the lanes hold parts of one total, rather than a total each.
  [[nodiscard]] constexpr bool is_across_lanes(int accumulate) const {
    return plan_.loops[terms_[accumulate].loop].vector > total_of(accumulate).loop;
  }

  constexpr int identity(int accumulate, DType type) {
    return define({.opcode = {.dtype = type, .bits = terms_[accumulate].bits}, .term = accumulate});
  }
  constexpr int converted(int value, DType from, DType to, int term) {
    if (from == to) return value;
    return define(
        {.opcode = {.code = Code::cast, .dtype = to, .source = from, .arity = 1}, .operands = {{value}}, .term = term});
  }
  [[nodiscard]] constexpr Instruction combine(int accumulate, DType type, Register a, Register b) const {
    const Term& term = terms_[accumulate];
    return {.opcode = {.code = Code::elementwise, .dtype = type, .source = type, .arity = 2, .op_id = term.op_id},
            .result = a,
            .operands = {a, b},
            .op = term.op,
            .term = accumulate};
  }

  constexpr void accumulate(int id) {
    const Term& term = terms_[id];
    const Register partial{state(id).partial};
    Instruction step = combine(id, term.dtype, partial, {state(term.operands[0]).value});
    if (term.operands[1] != none) {
      step.op = &op_info<prim::Fma, 3>;
      step.opcode.op_id = step.op->id;
      step.opcode.arity = 3;
      step.operands[0] = {state(term.operands[1]).value};
      step.operands[2] = partial;
    }
    if (!is_across_lanes(id)) return append(step);
    const int next = define(step);
    append({.opcode = {.code = Code::keep, .dtype = term.dtype, .arity = 2},
            .result = partial,
            .operands = {{next}, partial},
            .term = id});
  }

  /// `copies` is that of the loop that has just ended, if it was the vector loop.
  constexpr void flush(int id, int copies) {
    const DType type = terms_[id].dtype;
    Register part{state(id).partial, copies > 0 ? 0 : Register::local};
    for (int step = 1; step < copies; step *= 2)
      for (int copy = 0; copy + step < copies; copy += 2 * step)
        append(combine(id, type, {part.slot, copy}, {part.slot, copy + step}));
    if (is_across_lanes(id)) {
      Instruction fold = combine(id, type, part, {});
      fold.opcode.code = Code::fold_lanes;
      fold.opcode.arity = 1;
      fold.result = {};
      part = {define(fold)};
    }
    const int wide = converted(part.slot, type, total_type(id), id);
    if (is_direct(id)) {
      state(id).total = wide;
    } else {
      append(combine(id, total_type(id), {state(id).total}, {wide}));
    }
  }

  const Plan& plan_;
  const Term* terms_;
  int first_;
  Vector<State> states_;
  Vector<Virtual> values_;
  Program program_;
  int stretch_ = 0;  // counts the starts and ends of loops
  bool varying_ = false;
};

}  // namespace weft::detail
