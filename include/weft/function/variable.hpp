// `Variable`: state that outlives a call.
#pragma once

#include <cstddef>
#include <utility>

#include "weft/function/assign.hpp"

namespace weft {
namespace detail {

template <class T, Index... Extents>
class SharedStorage : public RowMajor<T, Extents...> {
 public:
  explicit SharedStorage(const Dims& dims)
      : RowMajor<T, Extents...>("Variable", dims), buffer_(static_cast<std::size_t>(this->size()) * sizeof(T)) {}

  [[nodiscard]] const T* data() const { return static_cast<const T*>(buffer_.data()); }

 private:
  Buffer buffer_;
};

}  // namespace detail

/// A tensor of fixed shape that a compiled function can assign to. Copies share its elements.
///
/// Pass it as an argument, alone or in a struct. As an operand it gives its present value. Assignments happen in
/// program order, and in place where the function allows. Calls that assign to it must not run at the same time as any
/// other use.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Variable : public detail::Iterable<detail::SharedStorage<T, Extents...>> {
  using Base = detail::Iterable<detail::SharedStorage<T, Extents...>>;
  using Held = Tensor<T, Extents...>;

 public:
  /// Zeros, with every `dyn` extent 0.
  Variable() : Variable(Held()) {}

  explicit Variable(const Held& initial) : Base(detail::dims_of(initial)) {
    auto memory = detail::memory_of(*this);
    detail::copy_out(memory, initial.data());
  }

  // No moves, so that no variable is ever left without its elements.
  Variable(const Variable&) = default;             // NOLINT(*-special-member-functions)
  Variable& operator=(const Variable&) = default;  ///< Rebinds. `assign` writes.
  ~Variable() = default;

  /// A copy of the present value, which later assignments leave alone.
  [[nodiscard]] Held read() const { return Held(*this); }
  /// The same as `read`.
  [[nodiscard]] Held value() const { return read(); }

  // `Arch` keeps the linker from swapping these between files built with different -m flags.
  // NOLINTBEGIN(*-nodiscard): the effect is the point.

  /// Writes `x`, broadcast to the variable's shape.
  template <detail::HasData X, class Arch = detail::simd::Native>
  Operation assign(X&& x) const {
    detail::Scratch scratch;
    scratch.writes_variable = true;
    detail::write_through(detail::memory_of(*this), std::forward<X>(x), scratch);
    return {};
  }
  template <detail::HasData X, class Arch = detail::simd::Native>
  Operation assign_add(X&& x) const {
    return assign(op::Add{}(*this, std::forward<X>(x)));
  }
  template <detail::HasData X, class Arch = detail::simd::Native>
  Operation assign_sub(X&& x) const {
    return assign(op::Subtract{}(*this, std::forward<X>(x)));
  }
  // NOLINTEND(*-nodiscard)
};

}  // namespace weft
