// Emits a kernel's loops, with the bookkeeping of the reductions that run in them.
//
// A reduction keeps a partial result in each copy of its innermost loop, and adds them to its total after every chunk
// of that loop. A float sum has a double total, which keeps its error from growing with its length. Lanes are folded
// together only once, at the very end.
#pragma once

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/schedule.hpp"
#include "weft/unrolled/assembler.hpp"

namespace weft::detail {

class Accumulators {
 public:
  constexpr Accumulators(const Plan& plan, const Kernel& kernel, Assembler& code)
      : plan_(plan),
        kernel_(kernel),
        terms_(plan.terms.begin()),
        code_(code),
        states_(kernel.end_term - kernel.first_term) {}

  struct Sweep : detail::Sweep {
    int parts = none, chunks = none, start = none;  // instructions
  };

  /// `before_loop` is called before each run of the loop's iterations.
  constexpr void open(Sweep& sweep, const auto& before_loop) {
    const Loop& loop = plan_.loops[sweep.loop];
    const bool is_vector = loop.vector == sweep.loop;
    Opcode opcode{.offset = loop.extent, .depth = loop.depth, .pitch = is_vector ? loop.copies * kernel_.lanes : 1};
    if (sweep.shortest_part > 0) {
      for (const int id : sweep.begun) state(id).grand_total = identity(id, wide_type(plan_, id));
      opcode.code = Code::parts;
      opcode.bits = static_cast<Bits>(sweep.shortest_part);
      sweep.parts = code_.begin_loop(opcode, sweep.loop);
      opcode.in_part = true;
    }
    for (const int id : sweep.begun)
      if (sweep.chunk > 0 || terms_[id].loop != sweep.loop)
        set_total(id, identity(id, wide_type(plan_, id)), wide_type(plan_, id));
    if (sweep.chunk > 0) {
      opcode.code = Code::chunks;
      opcode.bits = static_cast<Bits>(sweep.chunk);
      opcode.whole_steps = is_vector && loop.first_child == none;
      sweep.chunks = code_.begin_loop(opcode, sweep.loop);
      opcode.in_chunk = true;
    }
    before_loop();
    for (const int id : sweep.inside) {
      state(id).partial = is_vector ? code_.declare_copies() : identity(id, terms_[id].dtype);
      for (int copy = 0; is_vector && copy < loop.copies; ++copy) reset(id, copy);
      for (int chain = 1; chain < loop.chains; ++chain) state(id).waiting[chain - 1] = identity(id, terms_[id].dtype);
    }
    opcode.code = Code::loop;
    opcode.copies = is_vector ? loop.copies : 0;
    opcode.innermost = loop.first_child == none;
    opcode.is_one_step = is_vector && opcode.innermost && sweep.chunk == 0 && !opcode.in_part &&
                         !plan_.graph.sizes.is_constant(loop.extent) && loop.longest != dyn &&
                         loop.longest <= kernel_.lanes;
    sweep.start = code_.begin_loop(opcode, sweep.loop);
    code_.varying = loop.vector != none;
  }

  constexpr void close(const Sweep& sweep, const auto& after_loop) {
    const Loop& loop = plan_.loops[sweep.loop];
    const bool is_vector = loop.vector == sweep.loop;
    code_.end_loop(sweep.start);
    code_.varying = loop.vector != none && !is_vector;
    after_loop();
    for (const int id : sweep.inside) {
      for (int step = 1, partial = state(id).partial; is_vector && step < loop.copies; step *= 2)
        for (int copy = 0; copy + step < loop.copies; copy += 2 * step)
          code_.append(combine(id, terms_[id].dtype, {partial, copy}, {partial, copy + step}));
      for (int chain = 1; chain < loop.chains; ++chain)
        code_.append(combine(id, terms_[id].dtype, {state(id).partial}, {state(id).waiting[chain - 1]}));
      flush(id, sweep.chunks == none);
    }
    if (sweep.chunks != none) code_.end_loop(sweep.chunks);
    if (code_.program.instructions[sweep.start].opcode.whole_steps) run_rest(sweep);
    if (sweep.parts == none) return;
    code_.end_stretch();
    for (const int id : sweep.begun) {
      code_.append(combine(id, wide_type(plan_, id), {state(id).grand_total}, {state(id).total}));
      state(id).total = state(id).grand_total;
    }
    code_.program.instructions[sweep.parts].opcode.arity = sweep.begun.size();
    code_.end_loop(sweep.parts);
  }

  /// `second`, if given, is multiplied with `first`.
  constexpr void accumulate(int id, int first, int second) {
    const Register partial{state(id).partial};
    Instruction step = combine(id, terms_[id].dtype, partial, {first});
    if (second != none) {
      step.op = &op_info<prim::Fma, 3>;
      step.opcode.op_id = step.op->id;
      step.opcode.arity = 3;
      step.operands[0] = {second};
      step.operands[2] = partial;
    }
    const int chains = plan_.loops[terms_[id].loop].chains;
    if (chains == 1 && !is_across_lanes(plan_, id)) return code_.append(step);
    int next = code_.define(step);
    if (is_across_lanes(plan_, id)) {
      const Instruction keep{.opcode = {.code = Code::keep, .dtype = terms_[id].dtype, .arity = 2},
                             .result = partial,
                             .operands = {{next}, partial},
                             .term = id};
      if (chains == 1) return code_.append(keep);
      next = code_.define(keep);
    }
    // The result goes to the back of the queue. Processors rename such moves away, so the loop need not be unrolled.
    Register place = partial;
    for (int chain = 1; chain < chains; ++chain) {
      move(id, place, state(id).waiting[chain - 1]);
      place = {state(id).waiting[chain - 1]};
    }
    move(id, place, next);
  }

  /// The register with the finished result of an accumulate term.
  constexpr int result(int id) {
    const State own = state(id);
    int total = own.total;
    if (is_across_lanes(plan_, id)) {
      Instruction fold = combine(id, own.type, {total}, {});
      fold.opcode.code = Code::fold_lanes;
      fold.opcode.arity = 1;
      total = code_.define(fold);
    }
    return converted(id, total, own.type, total_of(plan_, id).dtype);
  }

 private:
  struct State {
    int partial = none, total = none, grand_total = none;
    int waiting[3]{};             // the partial results of the other chains
    DType type = DType::boolean;  // of `total`
  };
  constexpr State& state(int id) { return states_[id - kernel_.first_term]; }
  constexpr void set_total(int id, int total, DType type) {
    state(id).total = total;
    state(id).type = type;
  }

  [[nodiscard]] constexpr Instruction constant(int id, DType type) const {
    return {.opcode = {.dtype = type, .bits = terms_[id].bits}, .term = id};
  }
  static constexpr Instruction cast(int id, int value, DType from, DType to) {
    return {.opcode = {.code = Code::cast, .dtype = to, .source = from, .arity = 1}, .operands = {{value}}, .term = id};
  }
  [[nodiscard]] constexpr Instruction combine(int id, DType type, Register a, Register b) const {
    return {.opcode = {.code = Code::elementwise, .dtype = type, .source = type, .arity = 2, .op_id = terms_[id].op_id},
            .result = a,
            .operands = {a, b},
            .op = terms_[id].op,
            .term = id};
  }
  constexpr int identity(int id, DType type) { return code_.define(constant(id, type)); }
  constexpr int converted(int id, int value, DType from, DType to) {
    return from == to ? value : code_.define(cast(id, value, from, to));
  }
  constexpr void move(int id, Register to, int from) {
    Instruction instruction = cast(id, from, terms_[id].dtype, terms_[id].dtype);
    instruction.result = to;
    code_.append(instruction);
  }
  constexpr void reset(int id, int copy) { set_partial(id, copy, constant(id, terms_[id].dtype)); }
  constexpr void set_partial(int id, int copy, Instruction instruction) {
    instruction.result = {state(id).partial, copy};
    code_.append(instruction);
  }

  constexpr void flush(int id, bool is_everything) {
    const State own = state(id);
    if (is_everything) return set_total(id, own.partial, terms_[id].dtype);
    code_.append(combine(id, own.type, {own.total}, {converted(id, own.partial, terms_[id].dtype, own.type)}));
  }

  /// The tail of a row goes on from the total so far, so a short row touches neither the chunks nor the wide type.
  constexpr void run_rest(const Sweep& sweep) {
    const auto resumes = [&](int id) {
      return has_one_loop(plan_, kernel_, id) && terms_[id].dtype == total_of(plan_, id).dtype;
    };
    for (const int id : sweep.inside) {
      if (resumes(id)) {
        set_partial(id, 0, cast(id, state(id).total, state(id).type, terms_[id].dtype));
      } else {
        reset(id, 0);
      }
    }
    Opcode rest = code_.program.instructions[sweep.start].opcode;
    rest.code = Code::rest;
    rest.bits = static_cast<Bits>(sweep.start);
    rest.in_chunk = false;
    code_.end_loop(code_.begin_loop(rest, sweep.loop));
    for (const int id : sweep.inside) flush(id, resumes(id));
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const Term* terms_;
  Assembler& code_;
  Vector<State> states_;
};

}  // namespace weft::detail
