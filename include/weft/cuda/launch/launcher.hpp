// What the steps of a plan are turned into launches with: for a device to run, or for `cuda::source` to print.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/cuda/text/prelude.hpp"

namespace weft::detail::gpu {

/// An integer, or where that depends on a `dyn` extent of `cuda::source`, the C++ expression for it.
class Amount {
 public:
  Amount(Index value = 0) : value_(value) {}
  explicit Amount(std::string formula) : formula_(std::move(formula)) {}

  [[nodiscard]] std::optional<Index> known() const { return formula_.empty() ? std::optional(value_) : std::nullopt; }
  /// A run knows every amount.
  [[nodiscard]] Index value() const { return value_; }
  [[nodiscard]] std::string text() const { return formula_.empty() ? std::to_string(value_) + "LL" : formula_; }

  static Amount apply(SizeKind kind, const Amount& a, const Amount& b) {
    if (a.known() && b.known()) return checked(kind, a.value_, b.value_);
    if (kind == SizeKind::multiply && (a.known() == 1 || b.known() == 1)) return a.known() ? b : a;
    constexpr const char* patterns[]{"($0 + $1)",     "($0 * $1)",    "($0 / $1)",   "($0 % $1)",
                                     "least($0, $1)", "most($0, $1)", "i64($0 < $1)"};
    return Amount(fill(patterns[static_cast<int>(kind) - static_cast<int>(SizeKind::add)], {a.text(), b.text()}));
  }

  friend Amount operator+(const Amount& a, const Amount& b) { return apply(SizeKind::add, a, b); }
  friend Amount operator*(const Amount& a, const Amount& b) { return apply(SizeKind::multiply, a, b); }
  friend Amount operator/(const Amount& a, const Amount& b) { return apply(SizeKind::divide, a, b); }
  friend Amount least(const Amount& a, const Amount& b) { return apply(SizeKind::minimum, a, b); }
  friend Amount most(const Amount& a, const Amount& b) { return apply(SizeKind::maximum, a, b); }

  /// How many pieces of `length` cover it, and at least one.
  [[nodiscard]] Amount pieces(Index length) const { return most((*this + (length - 1)) / length, 1); }

 private:
  Index value_ = 0;
  std::string formula_;
};

/// The threads of one warp that share `count` items: a power of two.
inline Index team_for(const Amount& count) {
  return static_cast<Index>(std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(count.known().value_or(32), 1, 32))));
}

/// An argument of a kernel: `amount`, plus what a call puts in `slot`, which is an address or the bits of a number.
struct Word {
  int slot = none;
  Amount amount;

  Word(Amount given = {}) : amount(std::move(given)) {}
  Word(Index given) : amount(given) {}
  Word(int given_slot, Amount bytes) : slot(given_slot), amount(std::move(bytes)) {}

  [[nodiscard]] Word after(const Amount& bytes) const { return {slot, amount + bytes}; }
};

/// Batches of matrix products into a dense result. Strides count elements.
struct Products {
  struct Operand {
    Word data;
    Amount row_stride, column_stride;
  };
  struct Batch {
    Amount count, left_stride, right_stride;
  };

  DType operand_type, type;
  Operand left, right;
  Word result;
  Amount rows, columns, depth;
  std::vector<Batch> batches{};  // the outermost first

  [[nodiscard]] Amount count() const {
    Amount all = 1;
    for (const Batch& batch : batches) all = all * batch.count;
    return all;
  }
};

/// Fourier transforms of dense lines, without scaling. Both arrays are aligned.
struct Transforms {
  DType type;  // of a real number
  bool is_real, is_inverse;
  Word from, to;
  Amount lines, length;

  /// 0 from complex to complex, 1 from real, and 2 to real.
  [[nodiscard]] int form() const { return !is_real ? 0 : is_inverse ? 2 : 1; }
};

class Launcher {
 public:
  /// A grid has at most so many blocks.
  static constexpr Index most_blocks = INT32_MAX;

  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual Amount size(Size size) = 0;
  /// The memory of a node, or the number that is passed in its place.
  virtual Word buffer(int node) = 0;
  /// Whether that is known to be a multiple of 16.
  virtual bool is_aligned(int node) = 0;
  /// Aligned memory that lasts until the end of the step.
  virtual Word temporary(const Amount& bytes) = 0;
  /// The prelude's `Fault`.
  virtual Word fault() = 0;

  virtual void launch(std::shared_ptr<const KernelText> kernel, const Amount& blocks, std::vector<Word> arguments) = 0;
  /// Calls `body` on `first`, and on each further multiple by `factor` that is below `bound`.
  virtual void repeat(Index first, Index factor, const Amount& bound,
                      const std::function<void(const Amount&)>& body) = 0;
  /// Says that no later launch of this step reports a fault, and that they write to its result.
  virtual void indices_are_checked() = 0;
  /// Whether a library has taken the products on.
  virtual bool multiply(const Products& products) = 0;
  /// An inverse real one destroys its operand.
  virtual void transform(const Transforms& transforms) = 0;

  /// Launches a kernel whose loop over `count` items is a SPREAD, and so suits any grid.
  void spread(std::string_view purpose, const std::string& text, const Amount& count, std::vector<Word> arguments,
              std::vector<Helper> helpers = {}) {
    constexpr int threads = 256;
    launch(std::make_shared<KernelText>(purpose, threads, text, std::move(helpers)),
           least(count.pieces(threads), 1 << 20), std::move(arguments));
  }

  /// A negative extent, which a check has yet to refuse, counts as 0.
  Amount extent(Size value) { return most(size(value), 0); }
  Amount count(const Extents& shape, int first = 0, int end = max_rank) {
    Amount product = 1;
    for (int axis = first; axis < std::min(end, shape.rank); ++axis) product = product * extent(shape[axis]);
    return product;
  }
};

/// A dense array as [outer, length, inner].
struct LineAmounts {
  Amount lines, length, inner;

  LineAmounts(Amount line_count, Amount line_length)
      : lines(std::move(line_count)), length(std::move(line_length)), inner(1) {}
  LineAmounts(Launcher& launcher, const Extents& shape, int axis)
      : length(launcher.extent(shape[axis])), inner(launcher.count(shape, axis + 1)) {
    lines = launcher.count(shape, 0, axis) * inner;
  }
};

}  // namespace weft::detail::gpu
