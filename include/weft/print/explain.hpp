// Tells a person what a plan does: what was fused into which loop, and what goes to memory.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "weft/graph/text.hpp"
#include "weft/plan/plan.hpp"
#include "weft/unrolled/program.hpp"

namespace weft::detail {

class Explainer {
 public:
  Explainer(const Plan& plan, std::span<const Program* const> programs)
      : plan_(plan), graph_(plan.graph), programs_(programs) {}

  std::string run() && {
    int on_stack = 0;
    for (const Allocation& allocation : plan_.allocations) on_stack += allocation.place == Allocation::stack ? 1 : 0;
    text_ = counted(plan_.fused_kernels, "kernel") + ", " + counted(plan_.heap_blocks + on_stack, "scratch buffer");
    if (on_stack > 0) text_ += " (" + std::to_string(on_stack) + " on the stack)";
    text_ += '\n';
    for (const Step& step : plan_.steps) describe(step);
    for (const PlanOutput& output : plan_.outputs)
      if (plan_.allocations[plan_.allocation_of[output.node]].place != Allocation::output)
        line("copy " + allocation_name(output.node) + " to output " + std::to_string(graph_[output.node].number()));
    return std::move(text_);
  }

 private:
  static std::string counted(int count, const char* noun) {
    return (count == 0 ? "no" : std::to_string(count)) + " " + noun + (count == 1 ? "" : "s");
  }
  [[nodiscard]] std::string size(Size of) const { return size_text(graph_.sizes, of); }
  void line(const std::string& text) { text_.append(2 * indent_, ' ').append(text).push_back('\n'); }

  [[nodiscard]] std::string allocation_name(int node) const {
    const int position = plan_.allocation_of[node];
    const Allocation& allocation = plan_.allocations[position];
    if (allocation.place < Allocation::stack)
      return (allocation.place == Allocation::argument ? "argument "
              : allocation.place == Allocation::output ? "output "
                                                       : "table ") +
             std::to_string(allocation.index);
    int number = 0;
    for (int earlier = 0; earlier < position; ++earlier)
      number += plan_.allocations[earlier].place >= Allocation::stack ? 1 : 0;
    return "scratch " + std::to_string(number);
  }
  [[nodiscard]] std::string buffer(int node) const {
    return allocation_name(node) + " " + type_text(graph_.sizes, graph_[node].dtype, graph_[node].shape);
  }

  void describe(const Step& step) {
    const Node& node = graph_[step.node];
    switch (step.kind) {
      case StepKind::measure: return line("read " + size(step.index) + " from " + allocation_name(step.node));
      case StepKind::check: return line("check " + check_text(graph_.sizes, graph_.check_of(node)));
      case StepKind::allocate: return;
      case StepKind::kernel: return describe_kernel(step.index);
      case StepKind::routine: {
        std::string operands;
        for (int which = 0; which < node.arity(); ++which) list_item(operands, allocation_name(node.operands[which]));
        std::string results;
        for_each_result(graph_, step.node, [&](int result) { list_item(results, buffer(result)); });
        return line(std::string(node.op->name) + " of " + operands + " into " + results);
      }
      case StepKind::copy: return line("copy " + allocation_name(step.source) + " to " + buffer(step.node));
      case StepKind::swap: return line("swap " + allocation_name(step.source) + " and " + allocation_name(step.node));
      case StepKind::open: {
        const int go_on = graph_[plan_.steps[step.index].node].operands[1];
        const std::string head = node.kind == Kind::branch ? "if "
                                 : step.source == none     ? "repeat "
                                                           : "for " + size(step.source) + " < ";
        line(head + size(node.size()) + (go_on == none ? ":" : ", while " + allocation_name(go_on) + ":"));
        ++indent_;
        return;
      }
      case StepKind::close: --indent_;
    }
  }

  void describe_kernel(int number) {
    std::string reads;
    std::string writes;
    const auto note = [&](std::string& list, int node) {
      if (const std::string name = buffer(node); list.find(name) == std::string::npos) list_item(list, name);
    };
    for (int id = plan_.kernels[number].first_term; id < plan_.kernels[number].end_term; ++id) {
      const Term& term = plan_.terms[id];
      if (term.kind == TermKind::load) note(reads, term.node);
      if (term.kind == TermKind::store) note(writes, term.node);
      if (term.kind == TermKind::product)
        product_of(plan_, term).for_each_operand([&](const PanelProduct::Operand& x) { note(reads, x.node); });
    }
    line("kernel " + std::to_string(++kernels_) + ":");
    ++indent_;
    if (!reads.empty()) line("reads " + reads);
    line("writes " + writes);
    const Program& program = *programs_[static_cast<std::size_t>(number)];
    describe_code(program, 0, program.instructions.size());
    for (int id = plan_.kernels[number].variant; id != none; id = plan_.kernels[id].variant) {
      std::string loops;
      for (const Instruction& loop : programs_[static_cast<std::size_t>(id)]->instructions)
        if (const std::string name = "i" + std::to_string(loop.opcode.depth);
            loop.opcode.code == Code::loop && loop.opcode.copies > 0 && loops.find(name) == std::string::npos)
          list_item(loops, name);
      const bool is_flat = has_period(plan_.kernels[id]);
      line("or, if " + condition_text(plan_.kernels[id].condition) + ", with " +
           (is_flat ? "flattened rows and " : "") + (loops.empty() ? "nothing" : loops) + " in SIMD lanes");
    }
    --indent_;
  }

  [[nodiscard]] bool has_period(const Kernel& kernel) const {
    for (int id = kernel.first_term; id < kernel.end_term; ++id)
      if (plan_.terms[id].period != Sizes::zero) return true;
    return false;
  }

  /// A product of comparisons.
  [[nodiscard]] std::string condition_text(Size condition) const {
    const SizeExpr& expr = graph_.sizes[condition];
    if (expr.kind == SizeKind::multiply) return condition_text(expr.left) + " and " + condition_text(expr.right);
    return expr.kind == SizeKind::less ? size(expr.left) + " < " + size(expr.right) : size(condition);
  }

  void describe_code(const Program& program, int first, int end) {
    while (first < end) {
      if (const std::string ops = straight_run(program, first, end); !ops.empty()) line(ops);
      if (first == end) return;
      const Instruction& loop = program.instructions[first++];
      // Parts and chunks are details of threading and accurate summation, so only the loop within them shows.
      if (loop.opcode.code != Code::loop) continue;
      std::string head = "for i" + std::to_string(loop.opcode.depth) + " < " + size(loop.opcode.offset);
      if (loop.opcode.copies > 0) head += " in " + std::to_string(program.lanes) + " SIMD lanes";
      if (std::none_of(&loop + 1, program.instructions.begin() + loop.end,
                       [](const Instruction& inner) { return is_loop(inner.opcode.code); })) {
        line(head + ": " + straight_run(program, first, loop.end));
      } else {
        line(head + ":");
        ++indent_;
        describe_code(program, first, loop.end);
        --indent_;
      }
      first = loop.end;
    }
  }

  /// Names the instructions up to the next loop, and moves `first` past them.
  std::string straight_run(const Program& program, int& first, int end) const {
    std::string list;
    std::string last;
    int repeats = 0;
    const auto flush = [&] {
      if (repeats > 0) list_item(list, repeats == 1 ? last : last + " x" + std::to_string(repeats));
      repeats = 0;
    };
    for (; first < end && !is_loop(program.instructions[first].opcode.code); ++first) {
      const std::string name = name_of_work(program, first);
      if (name.empty()) continue;
      if (name != last) flush();
      last = name;
      ++repeats;
    }
    flush();
    return list;
  }

  /// Empty for bookkeeping: constants, plain loads, and the folding of partial results.
  [[nodiscard]] std::string name_of_work(const Program& program, int position) const {
    const Instruction& instruction = program.instructions[position];
    const Opcode& opcode = instruction.opcode;
    const Term& term = plan_.terms[instruction.term];
    if (is_pure(opcode.code) && (term.kind == TermKind::accumulate || term.kind == TermKind::total)) {
      if (opcode.code != Code::elementwise || !is_directly_in(program, position, plan_.loops[term.loop].depth))
        return {};
      return std::string("reduce by ") + (opcode.arity == 3 ? "multiply-add" : term.op->name);
    }
    const bool is_tile = opcode.area != none && program.areas[opcode.area].iterations > 0;
    const bool strided = opcode.varying && opcode.stride != Sizes::one && opcode.stride != Sizes::zero;
    switch (opcode.code) {
      case Code::elementwise: return instruction.op->name;
      case Code::select: return "where";
      case Code::cast: return std::string("cast to ") + name_of(opcode.dtype);
      case Code::load: return opcode.arity > 0 ? "gather" : strided ? "strided load" : "";
      case Code::store: return opcode.arity > 1 ? "scatter" : strided ? "strided store" : "store";
      case Code::store_channels: return "store " + std::to_string(opcode.arity) + " channels";
      case Code::product: return "matrix product, " + std::to_string(PanelProduct::panel_rows) + " rows at a time";
      case Code::fetch_tile: return "transpose rows into a tile";
      case Code::flush_tile: return "transpose a tile into rows";
      case Code::repeat_row: return "repeat a row of " + size(opcode.period);
      case Code::spill: return is_tile ? "store" : "spill row " + std::to_string(opcode.area) + " in cache";
      case Code::reload: return is_tile ? "" : "reuse row " + std::to_string(opcode.area);
      default: return {};
    }
  }

  /// Whether the innermost loop around an instruction has `depth`.
  static bool is_directly_in(const Program& program, int position, int depth) {
    for (int start = position - 1; start >= 0; --start)
      if (const Instruction& loop = program.instructions[start]; loop.opcode.code == Code::loop && loop.end > position)
        return loop.opcode.depth == depth;
    return depth == 0;
  }

  const Plan& plan_;
  const Graph& graph_;
  std::span<const Program* const> programs_;
  std::string text_;
  std::size_t indent_ = 0;
  int kernels_ = 0;
};

/// `programs` holds the schedule of each kernel, by its position in `Plan::kernels`. The text numbers kernels in the
/// order in which they run.
inline std::string explain(const Plan& plan, std::span<const Program* const> programs) {
  return Explainer(plan, programs).run();
}

inline std::string explain(const Plan& plan, const Vector<Program>& programs) {
  Vector<const Program*> pointers;
  for (const Program& program : programs) pointers.push(&program);
  return explain(plan, std::span<const Program* const>(pointers.begin(), pointers.end()));
}

}  // namespace weft::detail
