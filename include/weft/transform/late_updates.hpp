// Moves updates behind the reads of their old values, so that they can happen in place.
#pragma once

#include <utility>

#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// For each node, the last one that reads it, or 0.
constexpr Vector<int> last_readers(const Graph& graph) {
  Vector<int> last(graph.nodes.size());
  int id = 0;
  for (const Node& node : graph.nodes) {
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) last[node.operands[i]] = id;
    ++id;
  }
  return last;
}

/// An update whose base has a later reader waits until something needs it, or until its region ends. Those that follow
/// it wait too, since its values may read their bases.
class UpdateDelayer {
 public:
  constexpr explicit UpdateDelayer(const Graph& source) : source_(source) {}

  [[nodiscard]] constexpr bool has_work() const {
    for (int id = 0; id < source_.nodes.size(); ++id)
      if (is_partial_write(source_[id]) && is_early(id)) return true;
    return false;
  }

  [[nodiscard]] constexpr Graph run() const {
    Builder builder;
    Rewriter rewriter = Rewriter::anew(source_, builder);
    copy_region(rewriter, 0, source_.nodes.size());
    return std::move(builder.graph);
  }

 private:
  [[nodiscard]] constexpr bool is_early(int update) const { return last_reader_[source_[update].operands[0]] > update; }

  constexpr void copy_region(Rewriter& rewriter, int begin, int end) const {
    Vector<int> waiting;
    int released = 0;
    int needed_until = none;  // the last reader of a waiting update's base
    const auto release = [&](int last) {
      for (; released < waiting.size() && waiting[released] <= last; ++released)
        rewriter.walk(waiting[released], waiting[released] + 1);
    };
    for (int id = begin; id < end; ++id) {
      const Node& node = source_[id];
      // One of rank 0 may be measured, which no operand shows.
      if (is_partial_write(node) && node.shape.rank > 0 && (released < waiting.size() || is_early(id))) {
        waiting.push(id);
        if (const int last = last_reader_[node.operands[0]]; last > needed_until) needed_until = last;
        continue;
      }
      int last = opens_region(node) ? source_.end_of(id) : id;
      const int own_end = last;
      if (node.kind == Kind::branch && !is_alternative(node)) last = source_.end_of(last + 1);
      if (opens_region(node) ? needed_until < id && !is_alternative(node)
                             : !has_value(node) && node.kind != Kind::check)
        release(id);
      for (int user = id; user <= last && released < waiting.size(); ++user)
        for (const int operand : source_[user].operands)
          if (operand != none && operand < id && rewriter[operand] == none) release(operand);
      rewriter.walk(id, id + 1);
      if (own_end == id) continue;
      copy_region(rewriter, id + 1, own_end);
      rewriter.walk(own_end, own_end + 1);
      id = own_end;
    }
    release(end);
  }

  const Graph& source_;
  Vector<int> last_reader_ = last_readers(source_);
};

constexpr Graph with_late_updates(Graph graph) {
  bool has_update = false;
  for (const Node& node : graph.nodes) has_update = has_update || is_partial_write(node);
  if (!has_update) return graph;
  const UpdateDelayer delayer(graph);
  if (!delayer.has_work()) return graph;
  return delayer.run();
}

}  // namespace weft::detail
