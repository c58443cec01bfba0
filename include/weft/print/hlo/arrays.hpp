// Writes the HLO instructions over whole arrays that routines are spelled with.
#pragma once

#include <string>

#include "weft/print/hlo/module.hpp"

namespace weft::detail::hlo {

/// ", to_apply=%name" for a new computation that applies `opcode` to two numbers.
inline std::string applying(Module& module, const std::string& opcode, DType dtype) {
  Computation body(module);
  const Array a = body.parameter(0, dtype, {});
  return body.finish_to_apply(body.binary(opcode, a, body.parameter(1, dtype, {})));
}

/// Each element folded with all before it along `axis`.
inline Array running_fold(Computation& out, const std::string& opcode, const Array& x, const Array& identity,
                          int axis) {
  if (count_of(x.dims) == 0) return x;
  std::string size;
  std::string pad;
  for (int other = 0; other < x.dims.rank; ++other) {
    const Index length = other == axis ? x.dims[axis] : 1;
    size += (other == 0 ? "" : "x") + std::to_string(length);
    pad += (other == 0 ? "" : "x") + std::to_string(length - 1) + "_0";
  }
  return out.add(x.dtype, x.dims, "reduce-window", {x, identity},
                 ", window={size=" + size + " pad=" + pad + '}' + applying(out.module(), opcode, x.dtype));
}

/// The positions that sort `keys` along `axis`, as many as `dims` holds. Equal keys keep their order.
inline Array sorted_positions(Computation& out, const std::string& direction, const Array& keys, int axis,
                              const Dims& dims) {
  Computation order(out.module());
  const Array a = order.parameter(0, keys.dtype, {});
  const Array b = order.parameter(1, keys.dtype, {});
  for (int number = 2; number < 4; ++number) order.parameter(number, DType::i64, {});
  Vector<Array> columns;
  columns.push(keys);
  columns.push(out.iota(keys.dims, axis));
  const std::string sorted = out.instruction(
      tuple_type(columns), "sort", names(columns),
      attribute("dimensions", {axis}) + ", is_stable=true" + order.finish_to_apply(order.compare(a, direction, b)));
  Array positions = out.element(sorted, 1, DType::i64, keys.dims);
  if (dims == keys.dims) return positions;
  std::string ranges;
  for (const Index extent : dims) list_item(ranges, "[0:" + std::to_string(extent) + ']');
  return out.add(DType::i64, dims, "slice", {positions}, ", slice={" + ranges + '}');
}

/// `base` with each of `rows` folded into the row that its entry in `ids` names.
inline Array scatter_rows(Computation& out, const std::string& opcode, const Array& base, const Array& ids,
                          const Array& rows) {
  if (count_of(base.dims) == 0) return base;
  return out.add(base.dtype, base.dims, "scatter", {base, ids, rows},
                 attribute("update_window_dims", axes_in(all_axes(rows.dims.rank) - 1)) +
                     ", inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1" +
                     applying(out.module(), opcode, base.dtype));
}

/// HLO leaves it open what lies above the diagonal, so that is cleared.
inline Array lower_factors(Computation& out, const Array& x) {
  const Array factors = out.add(x.dtype, x.dims, "cholesky", {x}, ", lower=true");
  const Array rows = out.iota(x.dims, x.dims.rank - 2);
  const Array above = out.compare(rows, "LT", out.iota(x.dims, x.dims.rank - 1));
  return out.select(above, out.constant(x.dtype, 0, x.dims), factors);
}

}  // namespace weft::detail::hlo
