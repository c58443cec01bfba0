// Gives a kernel's loops their roles in a grid of thread blocks, from the extents and strides of one run.
//
// The bits of a thread's number in its block are dealt out to the loops from the outside in. The loop along which
// memory is contiguous takes the lowest, so that a warp's accesses coalesce, and an innermost loop takes all that are
// left. Each thread also takes several iterations at once, to have enough loads in flight. The iterations that one
// block does not cover go to other blocks, or are taken one tile after another.
//
// Nothing here depends on the card or on an address, so the order of every reduction depends on the shapes alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "weft/plan/loop_tree.hpp"

namespace weft::detail {

struct Role {
  int shift = 0, bits = 0;  // which bits of a thread's number tell its iterations
  int width = 1;            // adjacent iterations of one thread, which one access may move together
  int items = 1;            // all the iterations of one thread in one tile: a multiple of `width`
  int free_threads = 0;     // a mask of the bits that neither it nor a loop around it has
  bool is_whole = false;    // one tile covers it, so that a value for each iteration can stay in registers
  bool is_exact = false;    // its last tile is full
  bool is_idle = false;     // no iteration of it would do anything, however many there are
  bool spreads = false;     // the loops directly in it are spread over blocks, so each sweep is a launch

  [[nodiscard]] int threads() const { return ((1 << bits) - 1) << shift; }
  [[nodiscard]] int tile() const { return items << bits; }

  auto operator<=>(const Role&) const = default;
};

/// All that the text of a kernel depends on, of a run's sizes.
struct Roles {
  int threads = 0;  // in a block
  std::vector<Role> loops{};
  std::vector<int> packed_along{};  // for each term, the loop whose `width` iterations it moves as one, or `none`

  [[nodiscard]] const Role& operator[](int loop) const { return loops[static_cast<std::size_t>(loop)]; }
  auto operator<=>(const Roles&) const = default;
};

class RoleChooser {
 public:
  /// `value` may not know a size, and the roles then suit any value of it.
  RoleChooser(const Plan& plan, const LoopTree& tree, std::function<std::optional<Index>(Size)> value)
      : plan_(plan), grid_(plan.target.grid), tree_(tree), value_(std::move(value)), weights_(tree.loops.size()) {
    roles_.loops.resize(tree.loops.size());
    roles_.packed_along.resize(tree.terms.size(), none);
  }

  Roles run() && {
    int bits = grid_.block_bits;
    find_idle(0);
    for (int loop = 1; loop < std::ssize(tree_.loops); ++loop) {
      for (const int id : tree_[loop].accesses)
        if (std::abs(value_(tree_.step(id, loop)).value_or(0)) == 1) weight(loop) += traffic(id);
      if (tree_[loop].is_revisited && iterations(loop) > Index{grid_.most_resident} << grid_.block_bits)
        bits = grid_.block_bits + 1;
    }
    roles_.threads = 1 << bits;
    role(0).free_threads = roles_.threads - 1;
    for (const int loop : tree_[0].children) {
      choose_width(loop, 1);
      deal_bits(loop, 0, bits);
      choose_items(loop, 1);
    }
    choose_spreads(0, 1);
    return std::move(roles_);
  }

 private:
  static constexpr int widest_access = 16;  // bytes

  Role& role(int loop) { return roles_.loops[static_cast<std::size_t>(loop)]; }
  /// The bytes that it walks through one by one.
  double& weight(int loop) { return weights_[static_cast<std::size_t>(loop)]; }

  static int bits_for(Index count) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1))); }
  static Index ceiling(Index a, Index b) { return (a - 1) / b + 1; }

  /// The other extents of an empty array can be enormous.
  bool find_idle(int loop) {
    bool has_work = tree_[loop].has_effects || tree_[loop].checks_indices;
    for (const int child : tree_[loop].children) has_work = !find_idle(child) || has_work;
    return role(loop).is_idle = !has_work || value_(tree_[loop].extent).value_or(1) <= 0;
  }

  [[nodiscard]] Index iterations(int loop) const {
    if (roles_[loop].is_idle) return 1;
    return std::max<Index>(value_(tree_[loop].extent).value_or(tree_[loop].parent == 0 ? 1 << 20 : 1024), 1);
  }
  Index packs(int loop) { return iterations(loop) / role(loop).width; }
  Index tiles(int loop) { return ceiling(iterations(loop), role(loop).tile()); }

  /// How often the body of a loop runs, if it counts only the loops in `depths`.
  [[nodiscard]] double runs(int loop, std::uint32_t depths = ~0U) const {
    double count = 1;
    for (const int outer : tree_[loop].path)
      if ((depths >> tree_[outer].depth & 1U) != 0) count *= static_cast<double>(iterations(outer));
    return count;
  }

  [[nodiscard]] double traffic(int id) const {
    return runs(tree_.term(id).loop, tree_.term(id).depths) * bytes_of(plan_.terms[id].dtype);
  }

  /// The greatest weight of another loop in this one or around it.
  double rival_weight(int loop) {
    double most = 0;
    for (int other = 1; other < std::ssize(tree_.loops); ++other)
      if (other != loop && (encloses(loop, other) || encloses(other, loop))) most = std::max(most, weight(other));
    return most;
  }
  [[nodiscard]] bool encloses(int outer, int inner) const { return std::ranges::count(tree_[inner].path, outer) > 0; }

  /// Whether neighbouring threads should take neighbouring iterations of it. A tie goes to the innermost loop.
  bool is_contiguous(int loop) {
    return tree_[loop].children.empty() ? weight(loop) >= rival_weight(loop) : weight(loop) > rival_weight(loop);
  }

  /// The threads along it that use up a cache line, or two where no transposition needs the rest of the warp.
  int coalescing_bits(int loop) { return role(loop).width > 1 ? 3 : is_transposed(loop) ? 4 : 5; }
  bool is_transposed(int loop) { return rival_weight(loop) > 0 && 4 * rival_weight(loop) >= weight(loop); }

  /// Whether each run of `width` iterations of an access lies in one aligned piece of its buffer.
  [[nodiscard]] bool can_pack(int id, int loop, int width) const {
    const auto is_aligned = [&](Size size) { return value_(size).value_or(1) % width == 0; };
    const LoopTree::Leaf& access = tree_.term(id);
    bool fits = value_(tree_.step(id, loop)) == 1 && width * bytes_of(plan_.terms[id].dtype) <= widest_access &&
                is_aligned(access.offset.start) && is_aligned(plan_.terms[id].scale) &&
                (access.index == none || !tree_.varies(access.index, loop));
    for (const int other : tree_[access.loop].path) fits = fits && (other == loop || is_aligned(tree_.step(id, other)));
    return fits;
  }

  void choose_width(int loop, int around) {
    const int most = std::min(affordable_items(loop) / around, is_transposed(loop) ? 4 : widest_access);
    const bool matters = weight(loop) > 0 && 4 * weight(loop) >= rival_weight(loop) && value_(tree_[loop].extent);
    for (int width = widest_access; matters && width > 1 && role(loop).width == 1; width /= 2) {
      std::vector<int> packed = tree_[loop].accesses;
      std::erase_if(packed, [&](int id) { return !can_pack(id, loop, width); });
      double moved = 0;
      for (const int id : packed) moved += traffic(id);
      if (width > most || iterations(loop) % width != 0 || moved < 0.75 * weight(loop)) continue;
      role(loop).width = width;
      for (const int id : packed) roles_.packed_along[static_cast<std::size_t>(id - tree_.first_term)] = loop;
    }
    for (const int child : tree_[loop].children) choose_width(child, around * role(loop).width);
  }

  /// The items that keep the code small enough to compile quickly and to stay in the instruction cache.
  [[nodiscard]] int affordable_items(int loop) const {
    constexpr int most_instructions = 2048;
    int items = std::clamp(most_instructions / (tree_[loop].cost + 1), 1, grid_.most_resident);
    for (const int child : tree_[loop].children) items = std::min(items, affordable_items(child));
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(items)));
  }

  /// The items that keep enough bytes on their way from memory. More would only take registers from other threads.
  int wanted_items(int loop) {
    double bytes = 0;
    for (const int id : tree_[loop].accesses)
      if (plan_.terms[id].kind == TermKind::load) bytes += traffic(id) / runs(tree_.term(id).loop);
    const auto items = static_cast<unsigned>(std::lround(grid_.bytes_in_flight / std::max(bytes, 1.0)));
    const int most = std::min(affordable_items(loop), role(loop).width > 4 ? grid_.most_resident : grid_.most_items);
    return std::min(static_cast<int>(std::bit_floor(std::max(items, 4U))), most);
  }

  /// The bits that a loop and those in it have a good use for.
  int wanted_bits(int loop) {
    const int all = bits_for(packs(loop));
    const int least = std::min(all, coalescing_bits(loop));
    if (!tree_[loop].children.empty()) {
      const bool has_threads = runs(tree_[loop].parent) >= grid_.enough_threads;
      return inner_bits(loop) + (is_contiguous(loop) ? least : has_threads ? 0 : all);
    }
    if (is_contiguous(loop)) {
      // Within one warp, a reduction needs no barrier.
      if (tree_[loop].is_revisited && iterations(loop) <= 32 * grid_.most_resident) return std::min(all, 5);
      return is_transposed(loop) ? least : std::max(least, bits_for(ceiling(iterations(loop), wanted_items(loop))));
    }
    return tree_[loop].reduces && runs(tree_[loop].parent) >= 4 * grid_.enough_threads
               ? 0
               : bits_for(ceiling(iterations(loop), 4));
  }
  int inner_bits(int loop) {
    int most = 0;
    for (const int child : tree_[loop].children) most = std::max(most, wanted_bits(child));
    return most;
  }

  /// Gives a loop some of the bits from `low` up to `high`.
  void deal_bits(int loop, int low, int high) {
    Role& own = role(loop);
    const int spare = std::max(high - low - inner_bits(loop), 0);
    const bool takes_lowest = is_contiguous(loop);
    const int wanted = !takes_lowest ? spare : std::max(spare, is_transposed(loop) ? coalescing_bits(loop) : 5);
    own.bits = tree_[loop].children.empty() ? high - low : std::min({wanted, bits_for(packs(loop)), high - low});
    own.shift = takes_lowest ? low : high - own.bits;
    own.free_threads = role(tree_[loop].parent).free_threads & ~own.threads();
    for (const int child : tree_[loop].children)
      takes_lowest ? deal_bits(child, low + own.bits, high) : deal_bits(child, low, high - own.bits);
  }

  /// Inner loops choose first. `around` is the product of the widths outside. Returns that of the items from here in.
  int choose_items(int loop, int around) {
    Role& own = role(loop);
    int inside = 1;
    double work = runs(loop);
    for (const int child : tree_[loop].children) {
      inside = std::max(inside, choose_items(child, around * own.width));
      work = std::max(work, runs(child));
    }
    const int taken = around * own.width * inside;
    const Index needed = ceiling(packs(loop), Index{1} << own.bits);
    const bool is_known = value_(tree_[loop].extent).has_value();
    Index room = wanted_items(loop) / taken;
    if (!tree_[loop].reduces)
      room = std::min(room, static_cast<Index>(std::min(work / taken / grid_.enough_threads, 64.0)));
    if (is_known && tree_[loop].is_revisited && needed <= affordable_items(loop) / taken) room = needed;
    own.items = own.width * static_cast<int>(ceiling(needed, ceiling(needed, std::max<Index>(room, 1))));
    own.is_whole = is_known && tiles(loop) == 1;
    own.is_exact = is_known && iterations(loop) % own.tile() == 0;
    return own.items * inside;
  }

  /// The tiles that one block would take in turn, for one tile of `loop`.
  double serial_tiles(int loop) {
    double count = 0;
    for (const int child : tree_[loop].children)
      count += (role(child).is_whole ? 1 : std::max(static_cast<double>(tiles(child)), 2.0)) * serial_tiles(child);
    return std::max(count, 1.0);
  }

  /// Spreading costs nothing in an iteration that only sweeps one loop. Any other iteration then takes several
  /// launches.
  void choose_spreads(int loop, double blocks) {
    const bool is_free = tree_[loop].children.size() == 1 && !tree_[loop].has_effects;
    role(loop).spreads = is_free ? serial_tiles(loop) > 1
                                 : blocks < grid_.enough_blocks / 4.0 && serial_tiles(loop) >= grid_.tiles_per_launch;
    if (!role(loop).spreads) return;
    for (const int child : tree_[loop].children) {
      role(child).is_whole = false;
      choose_spreads(child, blocks * static_cast<double>(tiles(child)));
    }
  }

  const Plan& plan_;
  const BlockGrid& grid_;
  const LoopTree& tree_;
  std::function<std::optional<Index>(Size)> value_;
  std::vector<double> weights_;
  Roles roles_;
};

}  // namespace weft::detail
