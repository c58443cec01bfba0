// Concepts for families of operations, so that one handler in a `Dispatch` can serve a whole family.
#pragma once

namespace weft {

/// Each element of the result comes from the same place in the broadcast operands: `exp`, `+`, `clip`, `where`.
template <class Op>
concept ElementwiseOp = (Op::detail_inputs > 0);

/// Folds axes away: `sum`, `max`, `argmax`. The tags are `op::Sum<Keep, Axes...>` and so on.
template <class Op>
concept ReductionOp = requires { Op::keepdims; };

/// Selects or moves the elements of its first operand without reading them: `slice`, `transpose`, `reshape`, `gather`.
/// Any further operands are bounds, extents or indices.
template <class Op>
concept RearrangingOp = Op::detail_is_view || Op::detail_rearranges;

/// Puts all its operands into one: `stack` and `concat`.
template <class Op>
concept JoiningOp = Op::detail_joins;

}  // namespace weft
