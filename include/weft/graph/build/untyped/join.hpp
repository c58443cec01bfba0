// `stack` and `concat`.
#pragma once

#include <string>

#include "weft/graph/build/untyped/checker.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(cannot_join, shapes,
                    "stack needs operands of one shape, and concat needs shapes that differ only along its axis (-1 "
                    "is dyn).");

/// How operands are joined: along a new axis, or along one that they have.
struct Joint {
  int axis = 0;
  bool is_new = false;

  [[nodiscard]] constexpr const char* name() const { return is_new ? "stack" : "concat"; }
  /// Whether the operands must agree along an axis of theirs.
  [[nodiscard]] constexpr bool shares(int own) const { return is_new || own != axis; }
  [[noreturn]] void refuse_empty_list() const { fail(std::string(name()) + ": the list is empty"); }
};

/// Writes the parts end to end. The planner computes each straight into its place.
constexpr Value join(Joint joint, Arguments parts) {
  if (parts.count == 0) joint.refuse_empty_list();
  Builder& builder = *parts[0].value.builder;
  Sizes& sizes = builder.graph.sizes;
  const Extents first = parts[0].value.shape();
  Checker check(joint.name(), builder, parts);
  const DType type = check.common_type().dtype;
  const int rank = first.rank + (joint.is_new ? 1 : 0);
  if (check.require(rank <= max_rank, rank_too_high)) joint.axis = check.axis(joint.axis, rank);
  for (const Value part : parts) check.require(part.rank() == first.rank, cannot_join);
  if (check.failed) return cast(parts[0], type);

  Extents common = first;
  Size length = Sizes::zero;
  for (const Value part : parts) {
    const Extents shape = part.shape();
    for (int axis = 0; axis < shape.rank; ++axis)
      if (!sizes.is_constant(common[axis]) && sizes.is_constant(shape[axis])) common[axis] = shape[axis];
    length = sizes.add(length, joint.is_new ? Sizes::one : shape[joint.axis]);
  }
  const Extents whole = splice_axes(common, joint.axis, joint.is_new ? 0 : 1, {length});
  Value result = builder.uninitialized(type, whole);
  Size start = Sizes::zero;
  for (const Argument& given : parts) {
    Value part = given.as(type);
    const Extents shape = part.shape();
    const Check complaint{.operation = joint.name(),
                          .problem = joint.is_new ? "shapes {} and {} differ"
                                                  : "shapes {} and {} differ along an axis that is not joined",
                          .shown = {joint.is_new ? common : with_extent(common, joint.axis, first[joint.axis]), shape},
                          .mistake = &cannot_join};
    for (int axis = 0; axis < shape.rank; ++axis)
      if (joint.shares(axis)) part = expect_extent(part, axis, common[axis], complaint);
    if (joint.is_new) part = with_unit_axis(part, joint.axis);
    result = update(result, offset_along(whole.rank, joint.axis, start), part);
    start = sizes.add(start, part.shape()[joint.axis]);
  }
  return result;
}

namespace untyped {

constexpr Value stack(Arguments parts, int axis) { return join({axis, true}, parts); }
constexpr Value concat(Arguments parts, int axis) { return join({axis, false}, parts); }

}  // namespace untyped
}  // namespace weft::detail
