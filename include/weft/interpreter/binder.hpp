// Binds a kernel's program to the sizes of a run: lays out its registers, and drops each move that has nothing to do.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "weft/interpreter/binding.hpp"

namespace weft::detail {

/// It keeps its memory from one kernel to the next, as a `Binding` does.
class Binder {
 public:
  /// The program's sizes have been evaluated.
  void bind(Binding& binding, const TileProgram& program, const Index* sizes) {
    bound_ = &binding;
    program_ = &program;
    sizes_ = sizes;
    const int places = program.places.size();
    empty(binding.instructions, program.instructions.size());
    empty(binding.addresses, places + 1);
    empty(binding.steps, places * program.depths);
    empty(steps_, places * program.depths);
    empty(binding.bounds, places);
    reset(binding.loops, program.tiling.axes.size(), {});
    reset(binding.products, program.products.size(), {});
    empty(binding.totals, program.totals.size());
    reset(address_of_, places, none);
    reset(strides_, places * program.depths, {});
    reset(registers_, program.registers, Index{none});
    reset(spans_, program.tiling.axes.size(), {});
    binding.scratch_bytes = 0;
    binding.phases = 0;
    binding.addresses.push({.base = Address::constants});
    program.tiling.measure(sizes, spans_.begin());
    for (const TileInstruction& instruction : program.instructions)
      if (instruction.code == TileCode::loop) bind_loop(instruction);
    bind_block(0, program.instructions.size());
    binding.rows_ahead = 0;
    if (std::ranges::all_of(binding.products, &BoundProduct::suits_ahead))
      for (const BoundProduct& product : binding.products)
        binding.rows_ahead = std::max(binding.rows_ahead, product.call.rows);
    for (int total = 0; total < program.totals.size() && binding.phases > 0; ++total)
      binding.totals.push(address_of_[program.totals[total].place]);
    for (int axis = 0; axis < binding.loops.size(); ++axis) {
      binding.loops[axis].first_step = binding.steps.size();
      for (const AddressStep& step : steps_)
        if (step.axis == axis) binding.steps.push(step);
      binding.loops[axis].end_step = binding.steps.size();
    }
  }

 private:
  static constexpr int always = std::numeric_limits<int>::max();
  /// Lanes that threads share gain nothing from being fewer.
  static constexpr Index shortest_strip = 256;

  /// Makes room for any sizes at once, so that a later run with others allocates nothing.
  template <class T>
  static void empty(Vector<T>& vector, int room) {
    vector.reserve(room);
    vector.shrink(0);
  }
  template <class T>
  static void reset(Vector<T>& vector, int count, const T& value) {
    empty(vector, count);
    while (vector.size() < count) vector.push(value);
  }

  [[nodiscard]] const TilePlace& place(int number) const { return program_->places[number]; }
  [[nodiscard]] const BoundLoop& loop(int axis) const { return bound_->loops[axis]; }
  Index& stride(int number, int axis) { return strides_[number * program_->depths + loop(axis).depth]; }
  Address& address(int number) { return bound_->addresses[address_of_[number]]; }

  /// Parts with totals are whole tiles, so that no sum depends on the threads.
  void bind_loop(const TileInstruction& instruction) {
    const Tiling::Axis& axis = program_->tiling.axes[instruction.item];
    BoundLoop& own = bound_->loops[instruction.item];
    const Index span = spans_[instruction.item];
    own = {axis.depth, axis.around.size(), sizes_[axis.extent], span, axis.tiles_in_chunk(span)};
    const Index shortest = axis.is_reduced ? own.span : axis.is_vector ? shortest_strip : 1;
    if (instruction.shortest_part == 0 || sizes_[program_->work] < program_->least_shared_work) return;
    own.part_step = axis.is_vector ? granule : 1;
    own.shortest_part = std::max(shortest, instruction.shortest_part);
    own.parts = Parts(own.extent, own.part_step, own.shortest_part).count;
  }

  /// A loop that is one tile needs no instruction.
  void bind_block(int position, int end) {
    while (position < end) {
      const TileInstruction& own = program_->instructions[position++];
      const auto is_one_tile = [&](int axis) { return loop(axis).is_whole() && loop(axis).extent > 0; };
      BoundInstruction bound{.own = &own, .code = own.code, .level = level_of(own), .scale = sizes_[own.scale]};
      if (own.code == TileCode::loop && loop(own.item).extent <= 0) {
        position = own.end;
      } else if (own.code == TileCode::loop || own.code == TileCode::parts) {
        if (own.code == TileCode::loop ? is_one_tile(own.item) : loop(own.item).shortest_part == 0) continue;
        bound_->phases += own.code == TileCode::parts ? 1 : 0;
        const int opener = bound_->instructions.push(bound);
        bind_block(std::exchange(position, own.end), own.end);
        bound_->instructions[opener].end = bound_->instructions.size();
        // The other extents of an empty array can be enormous.
        if (own.code == TileCode::loop && bound_->instructions.size() == opener + 1)
          bound_->instructions.shrink(opener);
      } else if (!own.reduced.empty() && std::ranges::all_of(own.reduced, is_one_tile)) {
        if (place(own.result).source != none) serve_as(own.result, place(own.result).source);
      } else if (own.code != TileCode::nothing && bind_work(own, bound)) {
        if (own.is_chunked && !is_one_tile(program_->instructions[own.loop].item)) {
          bound.scale = 1;
          bound.ends_chunk = own.code != TileCode::fold;
        }
        bound_->instructions.push(bound);
      }
    }
  }

  [[nodiscard]] int level_of(const TileInstruction& own) const {
    if (own.varies_as == none) return always;
    int level = 0;
    for (const int axis : place(own.varies_as).axes)
      if (loop(axis).span < loop(axis).extent) level = std::max(level, loop(axis).level);
    return level;
  }

  /// Reports whether there is anything to do.
  bool bind_work(const TileInstruction& own, BoundInstruction& bound) {
    for (int i = 0; i < max_operands && own.operands[i] != none; ++i) bound.operands[i] = locate(own.operands[i]);
    const int from = own.operands[0];
    const Vector<int>& axes = place(own.code == TileCode::fold || own.code == TileCode::halve ? from : own.result).axes;
    if (own.purpose == TileInstruction::to_store && bound.operands[0] == address_of_[own.result]) return false;
    if (own.purpose == TileInstruction::for_op && is_uniform(from, axes)) return repeat(own.result, bound);
    if ((own.purpose == TileInstruction::for_op && is_dense(from, axes)) ||
        (own.purpose == TileInstruction::for_fold && has_rows(from, axes, own.item))) {
      serve_as(own.result, from);
      return false;
    }
    if (own.code == TileCode::halve) serve_as(own.result, from);
    if (const int to = place(own.result).destination; to != none) {
      locate(to);
      if (is_dense(to, axes)) serve_as(own.result, to);
    }
    bound.result = locate(own.result);
    if (own.code == TileCode::product) return bind_product(own, bound);
    bound.walk = walk(axes, own.result, from, own.code == TileCode::compute ? none : own.operands[1]);
    if (own.code == TileCode::move) face_longest(bound.walk);
    if (own.code == TileCode::fold || own.code == TileCode::halve) face_reduced(bound.walk);
    bound.is_padded = address(own.result).is_padded;
    for (int i = 0; i < max_operands && own.operands[i] != none; ++i) {
      bound.is_padded = bound.is_padded && address(own.operands[i]).is_padded;
      bound.varying |= is_uniform(own.operands[i], axes) ? 0U : 1U << static_cast<unsigned>(i);
    }
    return true;
  }

  bool is_uniform(int value, const Vector<int>& axes) {
    return std::ranges::all_of(axes, [&](int axis) { return loop(axis).span == 1 || stride(value, axis) == 0; });
  }
  /// The factor of a fold along `reduced` may instead be one number for each row.
  bool has_rows(int value, const Vector<int>& axes, int reduced) {
    const int* const first = std::ranges::find_if(axes, [&](int axis) { return loop(axis).span > 1; });
    return first == axes.end() || stride(value, *first) == 1 ||
           (stride(value, *first) == 0 && reduced != none && reduced != *first);
  }
  /// Whether it lies as a register would, and no tile of it has gaps that are not its own.
  bool is_dense(int value, const Vector<int>& axes) {
    Index count = 1;
    for (bool has_gaps = false; const int axis : axes) {
      if (loop(axis).span == 1) continue;
      if (stride(value, axis) != count || (has_gaps && !address(value).is_padded)) return false;
      count *= loop(axis).span;
      has_gaps = !loop(axis).is_whole();
    }
    return count >= granule || address(value).is_padded;
  }

  void serve_as(int value, int other) {
    address_of_[value] = address_of_[other];
    for (const int axis : place(value).axes) stride(value, axis) = stride(other, axis);
  }

  /// Fills a granule with one value.
  bool repeat(int value, BoundInstruction& bound) {
    const int bytes = bytes_of(place(value).dtype);
    bound.result = address_of_[value] =
        bound_->addresses.push({.is_padded = true, .bytes = bytes, .offset = take(0, bytes)});
    bound.walk = {2, {{.times = granule, .strides = {1, 0, 0}}}};
    return true;
  }

  /// Scratch memory for so many elements and a granule more, in whole cache lines.
  Index take(Index count, Index bytes) {
    const Index wanted = checked(SizeKind::multiply, checked(SizeKind::add, count, granule + 63 / bytes), bytes);
    return std::exchange(bound_->scratch_bytes, checked(SizeKind::add, bound_->scratch_bytes, wanted / 64 * 64));
  }

  /// Gives a place its address and its strides when it is first used, so a loop without iterations needs no memory.
  int locate(int number) {
    if (address_of_[number] != none) return address_of_[number];
    const TilePlace& own = place(number);
    Address found{.bytes = own.role == TilePlace::positions ? 1 : bytes_of(own.dtype)};
    const auto step_along = [&](int axis) {
      if (!loop(axis).is_whole())
        steps_.push({bound_->addresses.size(), axis,
                     static_cast<Location>(stride(number, axis)) * static_cast<Location>(found.bytes)});
    };
    if (own.role == TilePlace::constant) {
      found.base = Address::constants;
      found.offset = own.number * Index{sizeof(std::uint64_t)};
    } else if (own.role == TilePlace::dense || own.role == TilePlace::spilled) {
      const int kept = own.role == TilePlace::spilled ? own.number : none;
      Index count = 1;
      for (const int axis : own.axes) {
        stride(number, axis) = count;
        count = checked(SizeKind::multiply, count, axis == kept ? loop(axis).extent : loop(axis).span);
      }
      if (kept != none) step_along(kept);
      if (kept == none && registers_[own.number] == none) registers_[own.number] = take(count, found.bytes);
      found.offset = kept == none ? registers_[own.number] : take(count, found.bytes);
      found.base = own.is_shared ? Address::shared_scratch : Address::own_scratch;
      found.is_padded = kept == none || loop(kept).is_whole();
    } else if (const Bounds bounds = Bounds::of(own, sizes_); !bounds.reach.is_empty()) {
      bound_->bounds.push(bounds);
      found.start = own.start;
      for (const TilePlace::Step& step : own.steps) {
        if (step.axis == none) continue;
        stride(number, step.axis) = sizes_[step.stride];
        step_along(step.axis);
      }
    }
    if (own.role == TilePlace::allocation) found.base = Address::in_allocation, found.allocation = own.number;
    if (own.role == TilePlace::positions) found.base = Address::nowhere;
    return address_of_[number] = bound_->addresses.push(found);
  }

  /// Axes of one iteration are left out, and two that stand still follow the rest.
  TileWalk walk(const Vector<int>& axes, int result, int first, int second) {
    TileWalk walk;
    Index whole = 0;  // the extent of the last axis so far, if every tile has all of it
    for (const int axis : axes) {
      if (loop(axis).span == 1) continue;
      TileWalk::Axis next{
          loop(axis).depth, 1, {stride(result, axis), stride(first, axis), second == none ? 0 : stride(second, axis)}};
      const auto runs_on = [whole](Index inner, Index outer) {
        return !overflows(SizeKind::multiply, inner, whole, inner) && inner == outer;
      };
      if (whole > 0 && std::ranges::equal(walk.axes[walk.rank - 1].strides, next.strides, runs_on)) {
        next = walk.axes[--walk.rank];
        next.depth = loop(axis).depth;
        next.times = whole;
      }
      whole = loop(axis).is_whole() ? next.times * loop(axis).span : 0;
      most_[walk.rank] = next.times * loop(axis).span;
      if (whole > 0) next.depth = 0, next.times = whole;
      walk.axes[walk.rank++] = next;
    }
    return walk;
  }

  /// A move's columns are where its result is contiguous. Its rows are where its source is, if that makes a plane worth
  /// transposing, and otherwise the longest axis.
  void face_longest(TileWalk& walk) {
    const auto swap = [&](int a, int b) { std::swap(walk.axes[a], walk.axes[b]), std::swap(most_[a], most_[b]); };
    for (int axis = 1; axis < walk.rank; ++axis)
      if (walk.axes[axis].strides[0] == 1 && walk.axes[0].strides[0] != 1) swap(0, axis);
    const auto merit = [&](int axis) {
      const bool transposes = walk.axes[axis].strides[1] == 1 && walk.axes[0].strides[1] > 1;
      return transposes && most_[0] * most_[axis] >= granule ? std::numeric_limits<Index>::max() : most_[axis];
    };
    for (int axis = 2; axis < walk.rank; ++axis)
      if (merit(axis) > merit(1)) swap(1, axis);
  }

  /// The axis along which the result stands still is one of a fold's plane.
  static void face_reduced(TileWalk& walk) {
    const auto stands_still = [](const TileWalk::Axis& axis) { return axis.strides[0] == 0; };
    TileWalk::Axis* const reduced = std::ranges::find_if(walk.axes, stands_still);
    if (reduced == walk.axes + walk.rank) ++walk.rank;
    if (reduced > walk.axes) std::rotate(walk.axes + 1, reduced, reduced + 1);
  }

  /// A panel has the rows of a whole number of tiles, for each matrix of a batch in the tile.
  bool bind_product(const TileInstruction& own, BoundInstruction& bound) {
    const TileProduct& product = program_->products[own.item];
    const PanelProduct& shape = product.plan;
    const Index rows = sizes_[shape.rows];
    const Index columns = sizes_[shape.columns];
    const Index depth = sizes_[shape.depth];
    if (columns < 0 || depth < 0) refuse_access();
    // A broadcast operand can be larger than any memory. This raises the error before `scratch_bytes` overflows.
    checked(SizeKind::multiply, checked(SizeKind::multiply, 64, std::max({rows, columns, Index{1}})),
            checked(SizeKind::add, depth, 64));
    const auto [left, right, row, unused] = own.operands;
    Index in_tile = 1;
    for (const int axis : place(row).axes) {
      if (stride(row, axis) < 0) refuse_access();
      in_tile += (loop(axis).span - 1) * stride(row, axis);
    }
    BoundProduct& made = bound_->products[own.item];
    const ProductCall call{
        shape.form, measured(shape.left), measured(shape.right), measured(shape.scales), rows, columns,
        depth,      shape.skips,          windows_of(shape)};
    if (!product.code.fits(call)) refuse_access();
    made = {.call = call,
            .is_panel = shape.bare_store == none && in_tile < rows,
            .panel_rows = std::min(rows, std::max(in_tile, PanelProduct::panel_rows / in_tile * in_tile)),
            .scratch = take(product.code.scratch_bytes(call), 1),
            .rows = walk(place(row).axes, row, row, none),
            .is_shared = loop(program_->instructions[own.loop].item).parts > 1};
    if (shape.bare_store == none) {
      Index count = checked(SizeKind::multiply, made.panel_rows, columns);
      for (const int axis : place(row).axes) stride(own.result, axis) += stride(row, axis) * columns;
      for (const int axis : product.batch_axes) {
        stride(own.result, axis) += stride(row, axis) = count;  // `row` now serves to walk the matrices
        count = checked(SizeKind::multiply, count, loop(axis).span);
        made.is_panel = made.is_panel && loop(axis).span == 1;
      }
      address(own.result).offset = take(count, address(own.result).bytes);
      address(own.result).is_padded = true;
    }
    bound.walk = walk(product.batch_axes, shape.bare_store == none ? row : own.result, left, right);
    made.suits_ahead = product.batch_axes.empty() && product.code.columns != nullptr &&
                       is_wide_product(columns, depth) && rows > 0 &&
                       rows <= std::min(made.panel_rows, PanelProduct::panel_rows);
    return columns > 0;
  }

  [[nodiscard]] ProductOperand measured(const PanelProduct::Operand& operand) const {
    ProductOperand found;
    for (int axis = 0; axis < operand.extents.rank; ++axis) {
      found.extents[axis] = sizes_[operand.extents[axis]];
      found.strides[axis] = sizes_[operand.strides[axis]];
    }
    return found;
  }

  [[nodiscard]] WindowMap windows_of(const PanelProduct& product) const {
    const IndexMap& map = product.window_map;
    WindowMap found{.rank = map.start.rank};
    for (int axis = 0; axis < found.rank; ++axis) found.starts[axis] = sizes_[map.start[axis]];
    for (int w = 0; w < map.axis.rank; ++w) {
      found.axis[w] = map.axis[w];
      found.extents[w] = sizes_[product.window_shape[w]];
      found.steps[w] = sizes_[map.step[w]];
    }
    return found;
  }

  Binding* bound_ = nullptr;
  const TileProgram* program_ = nullptr;
  const Index* sizes_ = nullptr;
  Vector<int> address_of_;   // for each place
  Vector<Index> strides_;    // for each place and depth
  Vector<Index> registers_;  // the offset of each that is in use
  Vector<AddressStep> steps_;
  Vector<Index> spans_;              // for each axis
  Index most_[Tiling::most_axes]{};  // the extents of the latest walk in a full tile
};

}  // namespace weft::detail
