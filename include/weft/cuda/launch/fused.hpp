// Launches a fused kernel: picks the variant for a run's sizes, and gives it its grid and its arguments.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "weft/cuda/launch/segments.hpp"
#include "weft/cuda/text/fused.hpp"

namespace weft::detail::gpu {

/// The texts that have been written for one kernel. They are few, since a variant holds no extent. Any thread may ask.
class Variants {
 public:
  const std::vector<FusedLaunch>& find_or_write(const KernelSources& sources, const LoopTree& tree,
                                                const Variant& variant) {
    const std::scoped_lock lock(mutex_);
    const auto found = texts_.find(variant);
    return (found != texts_.end() ? found : texts_.emplace(variant, write_fused(sources, tree, variant)).first)->second;
  }

 private:
  std::mutex mutex_;
  std::map<Variant, std::vector<FusedLaunch>> texts_;
};

class FusedKernel {
 public:
  FusedKernel(Launcher& launcher, const KernelSources& sources, const LoopTree& tree)
      : launcher_(launcher), sources_(sources), plan_(sources.plan), tree_(tree), parts_(tree.loops.size(), 1) {}

  void launch(Variants& variants) && {
    choose_variant();
    if (variant_.roles[0].is_idle) return;
    divide(0, 1);
    if (variant_.way == Variant::listed || variant_.way == Variant::listed_rows) return launch_listed(variants);
    if (must_check_first()) {
      variant_.task = Variant::only_checks;
      launch_stages(variants);
      launcher_.indices_are_checked();
      variant_.task = Variant::only_stores;
    }
    launch_stages(variants);
  }

 private:
  void launch_stages(Variants& variants) {
    for (const FusedLaunch& launch : variants.find_or_write(sources_, tree_, variant_)) {
      std::vector<Word> arguments;
      arguments.reserve(launch.parameters.size());
      for (const KernelParameter& parameter : launch.parameters) arguments.push_back(argument(parameter));
      launcher_.launch(launch.text, parts(tree_[launch.loop].path), std::move(arguments));
    }
  }

  void launch_listed(Variants& variants) {
    const Term& store = plan_.terms[variant_.colliding_store];
    std::vector<int> path = path_of(variant_.colliding_store);
    const Amount width = variant_.way == Variant::listed_rows ? iterations({path.back()}) : 1;
    if (variant_.way == Variant::listed_rows) path.pop_back();
    const ListedRows& listed =
        listed_.emplace(launcher_, store.dtype, variant_.is_narrow ? DType::i32 : DType::i64, iterations(path), width);
    launch_stages(variants);
    listed.combine_into(launcher_, launcher_.buffer(store.node), sources_.ops.function(*store.op, store.dtype));
  }

  [[nodiscard]] bool must_check_first() const {
    return std::ranges::any_of(plan_.saves, [&](const Save& save) {
      return save.only_checks && plan_.steps[save.step].index == tree_.kernel;
    });
  }

  std::optional<Index> known(Size size) { return launcher_.size(size).known(); }
  [[nodiscard]] const std::vector<int>& path_of(int id) const { return tree_[tree_.term(id).loop].path; }

  Amount iterations(const std::vector<int>& loops) {
    Amount count = 1;
    for (const int loop : loops)
      count = count * (variant_.roles[loop].is_idle ? 0 : launcher_.extent(tree_[loop].extent));
    return count;
  }
  [[nodiscard]] Amount parts(const std::vector<int>& loops) const {
    Amount count = 1;
    for (const int loop : loops) count = count * parts_[static_cast<std::size_t>(loop)];
    return count;
  }

  void choose_variant() {
    variant_.roles = RoleChooser(plan_, tree_, [&](Size size) { return known(size); }).run();
    // A loop's counter may pass its extent by as much again.
    variant_.is_narrow = std::ranges::all_of(
        tree_.loops, [&](const LoopTree::Branch& loop) { return known(loop.extent).value_or(INT32_MAX) < 1 << 29; });
    for (const int id : tree_[0].accesses) {
      const Term& term = plan_.terms[id];
      if (!launcher_.is_aligned(term.node))
        variant_.roles.packed_along[static_cast<std::size_t>(id - tree_.first_term)] = none;
      variant_.is_narrow = variant_.is_narrow && reach(id) <= INT32_MAX;
      if (term.op_id == 0 || !may_collide(id)) continue;
      variant_.colliding_store = id;
      variant_.way = Variant::atomic;
      if (term.op_id == op_id<prim::Add> && is_integer(term.dtype) && bytes_of(term.dtype) >= 4) continue;
      variant_.way = has_separate_rows(id) ? Variant::listed_rows : Variant::listed;
      variant_.is_narrow = variant_.is_narrow && iterations(path_of(id)).value() <= INT32_MAX;
    }
  }

  /// A bound on every partial sum of an access's offset.
  double reach(int id) {
    const auto magnitude = [&](Size size) { return std::abs(static_cast<double>(known(size).value_or(INT64_MAX))); };
    const LoopTree::Leaf& access = tree_.term(id);
    double sum = magnitude(access.offset.start);
    for (const Linear::Part& part : access.offset.parts) sum += magnitude(part.step) * magnitude(part.extent);
    if (access.index != none) sum += magnitude(plan_.terms[id].scale) * magnitude(plan_.terms[access.index].offset);
    return sum;
  }

  /// Whether two iterations of a store may write to one element. An index counts as one more loop.
  bool may_collide(int id) {
    std::vector<std::pair<Size, Size>> loops;
    for (const int loop : path_of(id)) loops.emplace_back(tree_.step(id, loop), tree_[loop].extent);
    if (const int index = tree_.term(id).index; index != none)
      loops.emplace_back(plan_.terms[id].scale, plan_.terms[index].offset);
    std::vector<std::pair<Index, Index>> walks;
    for (const auto& [step_size, extent_size] : loops) {
      const std::optional<Index> step = known(step_size);
      const std::optional<Index> extent = known(extent_size);
      if (!step || !extent) return may_always_collide(plan_.graph.map_of(plan_.graph[plan_.terms[id].node]));
      if (*extent <= 0) return false;
      if (*extent > 1) walks.emplace_back(std::abs(*step), *extent);
    }
    std::ranges::sort(walks);
    Index covered = 0;
    for (const auto& [step, extent] : walks) {
      if (step <= covered) return true;
      covered += step * (extent - 1);
    }
    return false;
  }
  bool may_always_collide(const IndexMap& map) {
    return slides(map) || std::ranges::count(map.axis, none) > 0 ||
           std::ranges::any_of(map.step, [&](Size step) { return plan_.graph.sizes.value_or(step, 0) == 0; });
  }

  /// Whether a store's own loop runs along rows, of which any two are the same or share no element.
  bool has_separate_rows(int id) {
    const LoopTree::Leaf& store = tree_.term(id);
    if (store.loop == 0 || known(tree_.step(id, store.loop)) != 1) return false;
    if (store.index != none && tree_.varies(store.index, store.loop)) return false;
    std::vector<Size> steps{plan_.terms[id].scale};
    for (const int loop : tree_[tree_[store.loop].parent].path) steps.push_back(tree_.step(id, loop));
    std::erase(steps, tree_[store.loop].extent);
    const std::optional<Index> length = known(tree_[store.loop].extent);
    Index period = 0;
    for (const Size step : steps) period = std::gcd(period, known(step).value_or(1));
    if (steps.size() < path_of(id).size()) return period == 0 || (length && *length > 0 && period % *length == 0);
    return period == 0 || (length && period >= *length);
  }

  /// Shares the loops in `loop` among blocks. A reduction has few parts, since each goes through memory.
  void divide(int loop, const Amount& blocks) {
    if (!variant_.roles[loop].spreads) return;
    for (const int child : tree_[loop].children) {
      const Amount room = (tree_[child].reduces ? plan_.target.grid.enough_blocks : Launcher::most_blocks) / blocks;
      const Amount own = most(least(iterations({child}).pieces(variant_.roles[child].tile()), room), 1);
      parts_[static_cast<std::size_t>(child)] = own;
      divide(child, blocks * own);
    }
  }

  Word argument(const KernelParameter& parameter) {
    switch (parameter.kind) {
      case KernelParameter::size: return launcher_.size(parameter.item);
      case KernelParameter::parts: return parts({parameter.item});
      case KernelParameter::totals: return totals(parameter.item);
      case KernelParameter::offsets: return listed_->offsets;  // NOLINT(*-unchecked-optional-access)
      case KernelParameter::values: return listed_->rows;      // NOLINT(*-unchecked-optional-access)
      case KernelParameter::fault: return launcher_.fault();
      default: return launcher_.buffer(parameter.item);
    }
  }

  Word totals(int id) {
    const auto [place, is_new] = totals_.try_emplace(id);
    if (is_new)
      place->second = launcher_.temporary((parts(loops_in_parts(tree_, variant_.roles, id)) + 1) *
                                          iterations(path_of(id + 1)) * bytes_of(total_of(plan_, id).dtype));
    return place->second;
  }

  Launcher& launcher_;
  const KernelSources& sources_;
  const Plan& plan_;
  const LoopTree& tree_;
  Variant variant_;
  std::vector<Amount> parts_;  // for each loop
  std::map<int, Word> totals_;
  std::optional<ListedRows> listed_;
};

}  // namespace weft::detail::gpu
