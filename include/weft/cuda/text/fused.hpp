// Writes a fused kernel by following its schedule, in as many launches as its roles call for.
//
// Blocks cannot wait for each other. So where an iteration spreads its loops over blocks, each of its sweeps is a
// launch. After one that feeds totals, another launch combines the parts. The last also does the iteration's own
// stores.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/cuda/text/reductions.hpp"
#include "weft/interpreter/run_plan.hpp"

namespace weft::detail::gpu {

struct FusedLaunch {
  std::shared_ptr<const KernelText> text;
  std::vector<KernelParameter> parameters;
  int loop = 0;  // its grid has a block for each combination of the parts of this loop and of those around it
};

/// What one launch does of a schedule.
struct FusedStage {
  std::vector<int> sweeps{};  // the actions that lead to its iteration
  // If that iteration spreads its loops:
  int combines = none;    // the action whose totals it completes
  bool finishes = false;  // it does the iteration's stores and accumulates
};

class StageWriter {
 public:
  StageWriter(const KernelSources& sources, const LoopTree& tree, const Variant& variant, const Schedule& schedule,
              const FusedStage& stage)
      : plan_(sources.plan),
        tree_(tree),
        variant_(variant),
        schedule_(schedule),
        stage_(stage),
        out_(sources, tree, variant),
        reductions_(out_, plan_, tree, variant.roles) {}

  FusedLaunch run() && {
    const int target = stage_.sweeps.empty() ? 0 : loop_of(stage_.sweeps.back());
    out_.line(variant_.is_narrow ? "using Int = i32;" : "using Int = i64;");
    std::string block = "blockIdx.x";
    for (int loop = target; loop != 0; loop = tree_[loop].parent) {
      const std::string parts = fill("u32($0)", {out_.parts(loop)});
      out_.line(fill(tree_[loop].parent == 0 ? "const Int part$0 = $1;" : "const Int part$0 = $1 % $2;",
                     {loop, block, parts}));
      block += " / " + parts;
    }
    iteration(0, 0, schedule_.actions.size());
    const std::string rest = fill("($0) {\n$1}\n", {out_.signature.text, out_.text});
    return {std::make_shared<KernelText>("fused " + ops_in_kernel(plan_, tree_.kernel), variant_.roles.threads, rest,
                                         std::move(out_.helpers)),
            std::move(out_.signature.parameters), target};
  }

 private:
  using Action = Schedule::Action;

  /// More loads than this at once would take too many registers.
  static constexpr int most_early_loads = 8;

  [[nodiscard]] const Sweep& sweep_at(int position) const { return schedule_.sweeps[schedule_.actions[position].item]; }
  [[nodiscard]] int loop_of(int position) const { return tree_.number_of(sweep_at(position).loop); }

  void iteration(int loop, int position, int end) {
    const bool spreads = variant_.roles[loop].spreads;
    const std::size_t level = tree_[loop].path.size();
    const bool has_effects = !spreads || (level == stage_.sweeps.size() && stage_.finishes);
    for (std::vector<int> early = load_early(position, end); position < end; ++position) {
      const Action& action = schedule_.actions[position];
      if (action.kind != Action::sweep) {
        if (std::ranges::count(early, position) == 0) act(action, has_effects);
        continue;
      }
      if (spreads && level < stage_.sweeps.size() && position == stage_.sweeps[level]) return sweep(position, true);
      if (!spreads) {
        sweep(position, false);
      } else {
        for (const int id : sweep_at(position).begun)
          position == stage_.combines ? reductions_.combine_parts(id) : reductions_.load(id);
        if (position == stage_.combines && !stage_.finishes) return;
      }
      position = action.end - 1;
      early = load_early(action.end, end);
    }
  }

  /// The compiler would not move a load above a branch, such as that of a division. Returns the actions that it did.
  std::vector<int> load_early(int position, int end) {
    std::vector<int> early;
    for (; position < end && schedule_.actions[position].kind != Action::sweep; ++position) {
      const Action& action = schedule_.actions[position];
      const Term& term = plan_.terms[action.item];
      if (action.kind != Action::compute || term.kind != TermKind::load || term.operands[0] != none) continue;
      if (early.size() == most_early_loads) break;
      out_.compute(action.item);
      early.push_back(position);
    }
    return early;
  }

  void act(const Action& action, bool has_effects) {
    const int id = action.item;
    const TermKind kind = plan_.terms[id].kind;
    if (action.kind == Action::spill) {
      const std::vector<int> loops = out_.loops_of(id);
      out_.line(fill("$0$1$2 = $3;", {out_.each(loops), out_.name(id, "kept"), out_.subscripts(loops), out_.item(id)}));
    } else if (action.kind == Action::reload) {
      out_.line(fill("auto& $0 = $1;", {out_.name(id), out_.name(id, "kept")}));
    } else if (kind == TermKind::accumulate) {
      if (has_effects) reductions_.accumulate(id);
    } else if (kind != TermKind::total && (has_effects || kind != TermKind::store)) {
      out_.compute(id);
    }
  }

  void sweep(int position, bool is_spread) {
    const int loop = loop_of(position);
    const int end = schedule_.actions[position].end;
    for (int inner = position + 1; inner < end; ++inner)
      if (const Action& action = schedule_.actions[inner];
          action.kind == Action::spill && tree_.term(action.item).loop == loop)
        out_.declare(action.item, "kept");
    std::vector<int> begun(sweep_at(position).begun.begin(), sweep_at(position).begun.end());
    if (is_spread) std::erase_if(begun, [&](int id) { return !is_fed_here(id); });

    for (const int id : begun) reductions_.begin(id);
    out_.open(loop, is_spread);
    iteration(loop, position + 1, end);
    out_.close();
    for (const int id : begun) {
      reductions_.finish(id);
      if (is_spread) reductions_.store_part(id);
    }
  }

  /// Whether this launch is the one that runs an accumulate term.
  [[nodiscard]] bool is_fed_here(int id) const {
    const int target = stage_.sweeps.back();
    if (variant_.roles[loop_of(target)].spreads) return stage_.finishes && tree_.term(id).loop == loop_of(target);
    return std::any_of(schedule_.actions.begin() + target, schedule_.actions.begin() + schedule_.actions[target].end,
                       [&](const Action& action) { return action.kind == Action::compute && action.item == id; });
  }

  const Plan& plan_;
  const LoopTree& tree_;
  const Variant& variant_;
  const Schedule& schedule_;
  const FusedStage& stage_;
  TermWriter out_;
  ReductionWriter reductions_;
};

/// Adds the stages for the iteration that `sweeps` lead to.
inline void find_stages(const Plan& plan, const LoopTree& tree, const Roles& roles, const Schedule& schedule,
                        const std::vector<int>& sweeps, std::vector<FusedStage>& stages) {
  using Action = Schedule::Action;
  const Action outer = sweeps.empty() ? Action{.end = schedule.actions.size()} : schedule.actions[sweeps.back()];
  if (!roles[sweeps.empty() ? 0 : tree.number_of(schedule.sweeps[outer.item].loop)].spreads)
    return stages.push_back({sweeps});
  bool has_effects = false;
  for (int position = sweeps.empty() ? 0 : sweeps.back() + 1; position < outer.end;) {
    const Action& action = schedule.actions[position++];
    if (action.kind == Action::compute) {
      const TermKind kind = plan.terms[action.item].kind;
      has_effects = has_effects || kind == TermKind::store || kind == TermKind::accumulate;
    }
    if (action.kind != Action::sweep) continue;
    std::vector<int> inner = sweeps;
    inner.push_back(position - 1);
    find_stages(plan, tree, roles, schedule, inner, stages);
    if (!schedule.sweeps[action.item].begun.empty()) stages.push_back({sweeps, position - 1});
    position = action.end;
  }
  if (!has_effects) return;
  if (stages.back().sweeps != sweeps) stages.push_back({sweeps});
  stages.back().finishes = true;
}

inline std::vector<FusedLaunch> write_fused(const KernelSources& sources, const LoopTree& tree,
                                            const Variant& variant) {
  Vector<bool> resident;
  for (const LoopTree::Leaf& term : tree.terms) resident.push(variant.roles[term.loop].is_whole);
  const Schedule schedule = Scheduler(sources.plan, tree.kernel, resident.begin()).run();
  std::vector<FusedStage> stages;
  find_stages(sources.plan, tree, variant.roles, schedule, {}, stages);
  std::vector<FusedLaunch> launches;
  launches.reserve(stages.size());
  for (const FusedStage& stage : stages) launches.push_back(StageWriter(sources, tree, variant, schedule, stage).run());
  return launches;
}

}  // namespace weft::detail::gpu
