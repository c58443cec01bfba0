// Decides whether a product is one for cuBLASLt, and lays it out as the library wants.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "weft/cuda/driver/cublas.hpp"
#include "weft/cuda/run/recording.hpp"

namespace weft::detail::gpu {

/// The library has column-major matrices, so it makes the result's transpose, from the operands in the other order. It
/// takes one batch axis, and each position along the others is a call.
class LibraryProducts {
 public:
  explicit LibraryProducts(const Products& products) : products_(products) {
    Index out = products.rows.value() * products.columns.value();
    // NOLINTNEXTLINE(modernize-loop-convert): <ranges> is slow to parse
    for (auto batch = products.batches.rbegin(); batch != products.batches.rend(); ++batch) {
      const Axis axis{batch->count.value(), {batch->right_stride.value(), batch->left_stride.value(), out}};
      const auto continues = [&](int which) {
        return axis.strides[which] == axes_.back().strides[which] * axes_.back().count;
      };
      if (!axes_.empty() && continues(0) && continues(1)) {
        axes_.back().count *= axis.count;
      } else if (axis.count != 1) {
        axes_.push_back(axis);
      }
      out *= axis.count;
    }
    results_ = out;
    if (axes_.empty()) axes_.emplace_back();
    std::ranges::sort(axes_, std::greater(), &Axis::count);
  }

  /// None if weft's own kernel must take it. `is_aligned` says that of a word's slot.
  std::vector<Command> commands(Launcher& launcher, const Context& context,
                                const std::function<bool(int)>& is_aligned) const {
    constexpr Index most_calls = 256;
    const Index rows = products_.rows.value();
    const Index columns = products_.columns.value();
    const Index depth = products_.depth.value();
    const Axis& batch = axes_.front();
    const Index calls = results_ / (rows * columns * batch.count);
    if (calls > most_calls || std::max({rows, columns, depth, batch.count}) > INT32_MAX) return {};

    const Word starts[]{products_.right.data, products_.left.data, products_.result};
    std::optional<BlasProduct::Matrix> matrices[]{
        matrix(columns, depth, products_.right.column_stride.value(), products_.right.row_stride.value()),
        matrix(depth, rows, products_.left.column_stride.value(), products_.left.row_stride.value()),
        matrix(columns, rows, 1, columns)};
    BlasProduct::Matrix laid_out[3];
    for (int which = 0; which < 3; ++which) {
      const std::optional<BlasProduct::Matrix>& found = matrices[which];
      if (!found || batch.strides[which] < 0) return {};
      laid_out[which] = *found;
      laid_out[which].batch_stride = batch.strides[which];
      Index bits = (is_aligned(starts[which].slot) ? 16 : element(which)) | starts[which].amount.value() |
                   laid_out[which].leading * element(which);
      for (const Axis& axis : axes_) bits |= axis.strides[which] * element(which);
      laid_out[which].alignment = static_cast<std::uint32_t>(bits & -bits);
    }
    const auto product = std::make_shared<const BlasProduct>(context, products_.operand_type, products_.type,
                                                             batch.count, laid_out[0], laid_out[1], laid_out[2]);
    if (!product->is_possible()) return {};

    const Word workspace = launcher.temporary(product->workspace_bytes());
    std::vector<Command> all;
    for (Index call = 0; call < calls; ++call) {
      Command& command = all.emplace_back(Command{.kind = Command::call, .library = product});
      for (int which = 0; which < 3; ++which) command.words.push_back(starts[which].after(offset(call, which)));
      command.words.push_back(workspace);
    }
    return all;
  }

 private:
  struct Axis {
    Index count = 1;
    Index strides[3]{};  // of the right operand, the left one and the result
  };

  [[nodiscard]] Index element(int which) const {
    return bytes_of(which == 2 ? products_.type : products_.operand_type);
  }

  [[nodiscard]] Index offset(Index call, int which) const {
    Index bytes = 0;
    for (std::size_t axis = 1; axis < axes_.size(); call /= axes_[axis++].count)
      bytes += call % axes_[axis].count * axes_[axis].strides[which] * element(which);
    return bytes;
  }

  /// One axis must be contiguous, and the lines along it must not overlap.
  static std::optional<BlasProduct::Matrix> matrix(Index rows, Index columns, Index down, Index across) {
    const auto fits = [](Index length, Index step, Index lines, Index leading) {
      return (length == 1 || step == 1) && (lines == 1 || (leading >= length && leading <= INT32_MAX));
    };
    if (fits(rows, down, columns, across))
      return {{.rows = rows, .columns = columns, .leading = columns == 1 ? rows : across}};
    if (!fits(columns, across, rows, down)) return {};
    return {{.rows = columns, .columns = rows, .leading = rows == 1 ? columns : down, .is_transposed = true}};
  }

  const Products& products_;
  std::vector<Axis> axes_;  // the longest first
  Index results_ = 0;
};

}  // namespace weft::detail::gpu
