// Writes a matrix product.
#pragma once

#include <string>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/print/hlo/spelling.hpp"

namespace weft::detail::hlo {

inline Array write_dot(Computation& out, const Array& a, const Array& b, const Dims& dims) {
  const int row = dims.rank - 2;
  const Dims batch = axes_in(all_axes(row));
  const std::string batches = row == 0 ? "" : attribute("lhs_batch_dims", batch) + attribute("rhs_batch_dims", batch);
  return out.add(a.dtype, dims, "dot", {a, b},
                 batches + attribute("lhs_contracting_dims", {row + 1}) + attribute("rhs_contracting_dims", {row}) +
                     ", operand_precision={highest,highest}");
}

/// HLO's dot leaves no term out. Where it gave NaN although every term that counts is finite, this takes the product
/// again without the elements that are not. A `conditional` spares XLA that work unless there is a NaN.
inline Array skip_zeros(Computation& out, const Array& a, const Array& b, const Array& plain, int skips) {
  Vector<Array> arrays;
  for (const Array& each : {a, b, plain}) arrays.push(each);
  const Dims& dims = plain.dims;
  Computation mend(out.module());
  mend.declare_state(tuple_type(arrays));
  Array parts[3];
  for (int i = 0; i < 3; ++i) parts[i] = mend.element(mend.state(), i, plain.dtype, arrays[i].dims);
  const auto zeros_like = [&](const Array& x) { return mend.constant(x.dtype, 0, x.dims); };
  const auto product = [&](const Array& skipping, const Array& other) {
    return skips == 0 ? write_dot(mend, skipping, other, dims) : write_dot(mend, other, skipping, dims);
  };
  const Array& other = parts[1 - skips];
  const Array is_finite = mend.add(DType::boolean, other.dims, "is-finite", {other});
  const Array counts = mend.convert(mend.compare(parts[skips], "NE", zeros_like(parts[skips])), plain.dtype);
  const Array hits =
      product(counts, mend.convert(mend.add(DType::boolean, other.dims, "not", {is_finite}), plain.dtype));
  const Array clean = product(parts[skips], mend.select(is_finite, other, zeros_like(other)));
  const Array mended = mend.select(mend.compare(hits, "EQ", zeros_like(hits)), clean, parts[2]);

  Computation keep(out.module());
  const Array kept = keep.parameter(0, plain.dtype, dims);
  const std::string how = attribute("dimensions", axes_in(all_axes(dims.rank))) +
                          combiner(out.module(), &op_info<prim::Add, 2>, plain.dtype);
  const Array total = out.add(plain.dtype, {}, "reduce", {plain, out.constant(plain.dtype, 0)}, how);
  const std::string number = std::to_string(out.module().serial++);
  std::string branches = ", true_computation=" + mend.finish("%mend." + number, mended.name);
  branches += ", false_computation=" + keep.finish("%keep." + number, kept.name);
  const Array state{out.tuple(arrays), plain.dtype, dims};
  return out.add(plain.dtype, dims, "conditional", {out.compare(total, "NE", total), state, plain}, branches);
}

}  // namespace weft::detail::hlo
