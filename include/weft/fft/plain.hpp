// Rewrites Fourier transforms for a library that takes only the last axis, and does not scale.
#pragma once

#include <utility>

#include "weft/fft/routine.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail::fourier {

/// The transpositions and the division become nodes of their own, which fuse with their neighbours. A routine that
/// makes no sense stays as it is, for `fits` to refuse.
inline Graph with_plain_transforms(const Graph& graph) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node& node = graph[id];
    if (node.kind != Kind::routine || node.op_id != op_id<prim::Fft>) return rewriter.copy(id);
    const Form form = Form::of(node.setting());
    const Value x = rewriter.value(node.operands[0]);
    const int axis = form.axis(x.rank());
    const int last = x.rank() - 1;
    const bool has_its_types =
        is_complex(x.dtype()) != form.takes_reals() && is_complex(node.dtype) != form.gives_reals();
    if (axis < 0 || node.shape.rank != x.rank() || form.setting() != node.setting() || !has_its_types)
      return rewriter.copy(id);

    const Extents shape = splice_axes(splice_axes(node.shape, axis, 1, {}), last, 0, {node.shape[axis]});
    const Form plain{.is_inverse = form.is_inverse, .is_real = form.is_real};
    const Value y =
        move_axis(routine<prim::Fft>(node.dtype, shape, plain.setting(), move_axis(x, axis, last)), last, axis);
    if (!form.divides) return y;
    const Value length = cast(builder.value_of(form.is_inverse ? node.shape[axis] : x.shape()[axis]), DType::f64);
    const Value scale = cast(1 / length, part_type(node.dtype));
    return is_complex(node.dtype) ? from_parts(real_part(y) * scale, imaginary_part(y) * scale) : y * scale;
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail::fourier
