// The tensor under a slice.
#pragma once

#include <optional>
#include <utility>

#include "weft/tensor/follower.hpp"
#include "weft/tensor/snapshot.hpp"

namespace weft::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_moved_slice() {
  fail("slice: it is used after it was moved");
}

/// As in NumPy, a slice sees what is written into its tensor, but keeps the old values if `=` gives the tensor new
/// ones.
template <class TensorType>
class Lent : Follower {
 public:
  using value_type = typename TensorType::value_type;
  using shape_type = typename TensorType::shape_type;
  using Values = Kept<TensorType>;

  /// The slice reads only `region`.
  // NOLINTNEXTLINE(cppcoreguidelines-slicing): it keeps only the shape
  Lent(TensorType& tensor, const Region& region) : Follower(&keep_values), shape_(tensor), region_(region) {
    follow(&tensor);
  }
  Lent(const Lent& other) : Follower(&keep_values), shape_(other.shape_), region_(other.region_), old_(other.old_) {
    if (other.followed() != nullptr) follow(other.followed());
  }
  // NOLINTNEXTLINE(performance-move-constructor-init): the copy follows the tensor before the other lets go
  Lent(Lent&& other) noexcept : Lent(std::as_const(other)) { other.let_go(); }
  Lent& operator=(const Lent&) = delete;
  ~Lent() { stop_following(); }

  /// Null once it is gone.
  [[nodiscard]] TensorType* tensor() const { return static_cast<TensorType*>(followed()); }
  /// Null while it follows the tensor's elements.
  [[nodiscard]] const Values* old_values() const {
    if (!old_ && followed() == nullptr) refuse_moved_slice();
    return old_ ? &*old_ : nullptr;
  }

  /// What it reads now.
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it has its own values once it no longer follows
  [[nodiscard]] Values values() const& { return old_values() != nullptr ? *old_ : present_values(); }
  [[nodiscard]] Values values() && {
    Values kept = values();
    let_go();
    return kept;
  }

  /// Calls `write(tensor)`. The slice then follows the tensor's elements, or if that is gone, has elements of its own.
  void write(const auto& write) const {
    if (tensor() == nullptr) {
      TensorType own(*old_values());
      write(own);
      old_.emplace(std::move(own));
    } else {
      rejoin();
      write(*tensor());
    }
  }
  void rejoin() const {
    if (old_ && tensor() != nullptr) old_.reset();
  }

 private:
  [[nodiscard]] Values present_values() const {
    const TensorType& now = *tensor();
    if constexpr (!shape_type::is_static)
      for (int axis = 0; axis < shape_type::rank; ++axis)
        if (now.extent(axis) != shape_.extent(axis)) return Values(now);
    return Values(now, region_);
  }

  static void keep_values(Follower& follower) {
    auto& self = static_cast<Lent&>(follower);
    if (!self.old_ && self.tensor()->detail_has_elements()) self.old_.emplace(self.present_values());
  }

  void let_go() {
    stop_following();
    old_.reset();
  }

  [[no_unique_address]] Like<RowMajor, value_type, TensorType> shape_;  // that the region is for
  Region region_;
  mutable std::optional<Values> old_;
};

template <class X>
inline constexpr bool is_lent = false;
template <class TensorType>
inline constexpr bool is_lent<Lent<TensorType>> = true;

template <class TensorType>
inline constexpr bool follows_tensor<Lent<TensorType>> = true;

template <class TensorType>
struct Keeper<Lent<TensorType>> {
  template <class X>
  static auto keep(X&& x) {
    return std::forward<X>(x).values();
  }
};

}  // namespace weft::detail
