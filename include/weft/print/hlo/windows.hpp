// Reads and writes through an index map in HLO: by slicing where the window is a box, and else by gather and scatter.
#pragma once

#include <string>

#include "weft/print/hlo/scope.hpp"
#include "weft/print/hlo/spelling.hpp"

namespace weft::detail::hlo {

/// The window of a `view`, `gather`, `update` or `scatter` node.
class Window {
 public:
  Window(Scope& out, const Node& node, const Dims& shape)
      : out_(&out), node_(&node), map_(&out.graph().map_of(node)), array_(out.value(node.operands[0])), shape_(shape) {}

  Array read() {
    if (is_empty()) return out_->constant(array_.dtype, 0, shape_);
    return find_box() ? read_box() : gather();
  }

  Array write(const Array& values) {
    if (is_empty()) return array_;
    if (!find_box() || box_.span != box_.count || count_of(box_.count) != count_of(shape_)) return scatter(values);
    if (node_->op_id == 0) return write_box(values);
    Vector<Array> pair;
    pair.push(read_box());
    pair.push(values);
    return write_box(spell(*out_, *node_->op, pair, shape_));
  }

 private:
  /// Evenly spaced positions along each axis of the array, which at most one axis of the window walks.
  struct Box {
    Dims count, stride, span;
    Dims back;                     // how far the lowest position lies before the first
    int walking = 0;               // a mask of the window's axes
    int walked = 0, reversed = 0;  // masks of the array's axes
    bool moves = false;            // its start is computed
  };

  /// A window into an empty array is an error in weft, but may lie in a branch that is never taken.
  [[nodiscard]] bool is_empty() const { return count_of(shape_) == 0 || count_of(array_.dims) == 0; }
  [[nodiscard]] bool walks(int w) const {
    return map_->axis[w] != none && shape_[w] > 1 && out_->fixed(map_->step[w]) != 0;
  }

  bool find_box() {
    if (has_indices(*node_)) return false;
    for (int axis = 0; axis < array_.dims.rank; ++axis) {
      box_.count.push_back(1);
      box_.back.push_back(0);
    }
    box_.stride = box_.span = box_.count;
    for (int w = 0; w < shape_.rank; ++w) {
      if (!walks(w)) continue;
      const int axis = map_->axis[w];
      const Index step = out_->fixed(map_->step[w]).value_or(0);
      if (step == 0 || has_axis(box_.walked, axis)) return false;
      box_.walking |= 1 << w;
      box_.walked |= 1 << axis;
      box_.count[axis] = shape_[w];
      box_.stride[axis] = step < 0 ? -step : step;
      box_.span[axis] = checked(SizeKind::multiply, shape_[w] - 1, box_.stride[axis]) + 1;
      if (step > 0) continue;
      box_.reversed |= 1 << axis;
      box_.back[axis] = box_.span[axis] - 1;
    }
    for (int axis = 0; axis < array_.dims.rank; ++axis) {
      const auto start = out_->fixed(map_->start[axis]);
      const Index lowest = start ? *start - box_.back[axis] : 0;
      if (lowest < 0 || lowest > array_.dims[axis] - box_.span[axis]) return false;
      box_.moves = box_.moves || !start;
    }
    return true;
  }

  /// ", %i, %j": the box's lowest position.
  std::string corner() {
    std::string list;
    for (int axis = 0; axis < array_.dims.rank; ++axis) {
      const Size start = map_->start[axis];
      const auto known = out_->fixed(start);
      Array lowest = known ? out_->integer(*known - box_.back[axis]) : out_->size(start);
      if (!known && box_.back[axis] != 0) lowest = out_->binary("subtract", lowest, out_->integer(box_.back[axis]));
      list += ", " + lowest.name;
    }
    return list;
  }

  /// For each walking axis of the window, which of the walked axes of the array it is.
  [[nodiscard]] Dims order() const {
    Dims result;
    for (const Index w : axes_in(box_.walking))
      result.push_back(axes_in(box_.walked & ((1 << map_->axis[static_cast<int>(w)]) - 1)).rank);
    return result;
  }

  Array read_box() {
    Array x = array_;
    if (box_.moves)
      x = {out_->instruction(array_type(x.dtype, box_.span), "dynamic-slice", x.name + corner(),
                             attribute("dynamic_slice_sizes", box_.span)),
           x.dtype, box_.span};
    if (x.dims != box_.count) {
      std::string ranges;
      for (int axis = 0; axis < x.dims.rank; ++axis) {
        const Index lowest = box_.moves ? 0 : out_->fixed(map_->start[axis]).value_or(0) - box_.back[axis];
        list_item(ranges, '[' + std::to_string(lowest) + ':' + std::to_string(lowest + box_.span[axis]) +
                              (box_.stride[axis] == 1 ? "" : ':' + std::to_string(box_.stride[axis])) + ']');
      }
      x = out_->add(x.dtype, box_.count, "slice", {x}, ", slice={" + ranges + '}');
    }
    x = out_->reverse(x, box_.reversed);
    if (order() != axes_in(all_axes(order().rank)))
      x = out_->transpose(out_->reshape(x, pick_axes(box_.count, box_.walked)), order());
    if (count_of(x.dims) == count_of(shape_)) return out_->reshape(x, shape_);
    return out_->broadcast(out_->reshape(x, pick_axes(shape_, box_.walking)), shape_, box_.walking);
  }

  Array write_box(Array values) {
    const Dims forward = order();
    Dims inverse = forward;
    for (int axis = 0; axis < forward.rank; ++axis) inverse[static_cast<int>(forward[axis])] = axis;
    if (forward != axes_in(all_axes(forward.rank)))
      values = out_->transpose(out_->reshape(values, pick_axes(shape_, box_.walking)), inverse);
    values = out_->reverse(out_->reshape(values, box_.count), box_.reversed);
    if (values.dims == array_.dims) return values;
    return {out_->instruction(array_type(array_.dtype, array_.dims), "dynamic-update-slice",
                              array_.name + ", " + values.name + corner()),
            array_.dtype, array_.dims};
  }

  /// The position along one axis of the array, for each element of the window.
  Array positions_along(int axis) {
    if (has_indices(*node_) && node_->axis() == axis) {
      const Array given = out_->value(node_->operands[node_->arity() - 1]);
      const Array negative = out_->compare(given, "LT", out_->integer(0, shape_));
      return out_->select(negative, out_->binary("add", given, out_->integer(array_.dims[axis], shape_)), given);
    }
    Array sum;
    const auto add = [&](const Array& term) { sum = sum.name.empty() ? term : out_->binary("add", sum, term); };
    const auto spread = [&](Size size) { return out_->broadcast(out_->size(size), shape_); };
    for (int w = 0; w < shape_.rank; ++w) {
      if (map_->axis[w] != axis || !walks(w)) continue;
      const Array counter = out_->iota(shape_, w);
      add(map_->step[w] == Sizes::one ? counter : out_->binary("multiply", counter, spread(map_->step[w])));
    }
    if (sum.name.empty() || map_->start[axis] != Sizes::zero) add(spread(map_->start[axis]));
    return sum;
  }

  /// The offset in the flattened array of each element of the window.
  Array offsets() {
    Array offset = array_.dims.rank == 0 ? out_->integer(0, shape_) : positions_along(0);
    for (int axis = 1; axis < array_.dims.rank; ++axis) {
      const Array row = out_->binary("multiply", offset, out_->integer(array_.dims[axis], shape_));
      offset = out_->binary("add", row, positions_along(axis));
    }
    return offset;
  }

  Array flat(const Array& x) { return out_->reshape(x, {count_of(x.dims)}); }

  [[nodiscard]] std::string one_offset_each() const { return ", index_vector_dim=" + std::to_string(shape_.rank); }

  Array gather() {
    return out_->add(
        array_.dtype, shape_, "gather", {flat(array_), offsets()},
        ", offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, slice_sizes={1}" + one_offset_each());
  }

  Array scatter(const Array& values) {
    const std::string attributes =
        ", update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}" + one_offset_each() +
        combiner(out_->module(), node_->op, array_.dtype);
    const Array base = flat(array_);
    return out_->reshape(out_->add(base.dtype, base.dims, "scatter", {base, offsets(), values}, attributes),
                         array_.dims);
  }

  Scope* out_;
  const Node* node_;
  const IndexMap* map_;
  Array array_;
  Dims shape_;
  Box box_;
};

}  // namespace weft::detail::hlo
