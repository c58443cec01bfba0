// Where one result of a call goes: into a target that may need resizing, and may overlap the arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/function/arguments.hpp"
#include "weft/tensor/overlap.hpp"
#include "weft/tensor/view.hpp"

namespace weft::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_destination(const char* operation, const Dims& result,
                                                                      const Dims& destination, bool declared) {
  fail(std::string(operation) + ": a result of shape " + shape_text(result) + " does not fit a destination of shape " +
       shape_text(destination, declared));
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_repeating_destination(const char* operation, int axis,
                                                                                Index stride) {
  fail(std::string(operation) + ": the destination has stride " + std::to_string(stride) + " on axis " +
       std::to_string(axis) + ", so its elements share memory");
}

// What is rare is kept out of line, where every function with this type of result shares one copy of it.

template <class Target>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_target(const char* operation, const Dims& dims,
                                                          const Target& target) {
  refuse_destination(operation, dims, dims_of(target), false);
}
template <class Target>
[[gnu::noinline]] void* make_replacement(Target& replacement, const char* operation, const Dims& dims) {
  if (!compatible(dims, dims_in<Target>)) refuse_destination(operation, dims, dims_in<Target>, true);
  replacement = uninitialized<Target>(operation, dims);
  return address_of(replacement);
}

template <class Target>
[[gnu::noinline]] void take_replacement(Target& target, Target& replacement) {
  target = std::move(replacement);
}

/// Copies dense elements into a tensor or a view of their shape, which is new or has been prepared for the write.
template <class Target>
void copy_out(Target& target, const void* source) {
  using T = typename Target::value_type;
  const auto* from = static_cast<const T*>(source);
  if constexpr (Dense<Target>) {
    if (target.size() > 0) std::memcpy(address_of(target), from, static_cast<std::size_t>(target.size()) * sizeof(T));
  } else {
    for_each_element(target, [&](T& element) { element = *from++; });
  }
}

/// What could keep a plan from writing straight into a target.
struct Hazards {
  const Footprint* arguments;
  int count;
  const std::uint64_t* replaceable;  // the output's bits in `Plan::replaceable`
  bool always;

  [[nodiscard]] WEFT_DETAIL_INLINE bool threaten(const Footprint& target) const {
    bool found = always;
#pragma GCC unroll 4
    for (int number = 0; number < count; ++number)
      if (const Footprint& argument = arguments[number]; target.overlaps(argument))
        found = found || !target.coincides(argument) || (replaceable[number / 64] >> number % 64 & 1U) == 0;
    return found;
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// Until `finish`, the target's shape and elements stay as they are, unless the plan can write straight into it.
/// A result of up to `NearBytes` is staged on the stack, and `IsNear` says that all are. `Apart` puts the work out of
/// line, where all plans share it: each builds a fifth sooner, and each call takes 7 ns longer.
template <class Target, Index NearBytes, bool IsNear, bool Apart>
class Destination {
 public:
  WEFT_DETAIL_INLINE Destination(Target& target, const char* operation) : target_(target), operation_(operation) {}

  /// Returns the memory for the plan to write to. A large result is staged in the block `block`.
  WEFT_DETAIL_INLINE void* prepare(const Dims& dims, const Hazards& hazards, const Scratch& scratch, int block) {
    if constexpr (Apart)
      return place_apart(dims, hazards, scratch, block);
    else
      return place(dims, hazards, scratch, block);
  }
  /// For a result that the plan has left in scratch memory.
  void prepare_late(const Dims& dims) {
    fit(dims);
    staged_ = true;
  }
  [[nodiscard]] bool is_written_directly() const { return !staged_ && !resized_; }

  [[nodiscard]] WEFT_DETAIL_INLINE Dims strides(const Dims& dims) const {
    return staged_ ? dense_strides(dims) : strides_of(target_);
  }

  WEFT_DETAIL_INLINE void finish(const void* data) {
    if constexpr (can_resize)
      if (resized_) take_replacement(target_, replacement_);
    if (staged_) copy_out(target_, data);
  }

 private:
  static constexpr bool can_resize = is_tensor<Target> && !Target::shape_type::is_static;
  struct Nothing {};

  [[gnu::noinline]] void* place_apart(const Dims& dims, const Hazards& hazards, const Scratch& scratch, int block) {
    return place(dims, hazards, scratch, block);
  }
  WEFT_DETAIL_INLINE void* place(const Dims& dims, const Hazards& hazards, [[maybe_unused]] const Scratch& scratch,
                                 [[maybe_unused]] int block) {
    void* const data = fit(dims);
    staged_ = !resized_ && hazards.threaten(Footprint::of(target_));
    if (!staged_) return data;
    if constexpr (!IsNear)
      if (const Index bytes = bytes_for(dims, sizeof(typename Target::value_type)); bytes > NearBytes)
        return scratch.reserve(block, bytes);
    return near_;
  }

  template <int... Axis>
  [[nodiscard]] WEFT_DETAIL_INLINE bool has_extents([[maybe_unused]] const Dims& dims,
                                                    std::integer_sequence<int, Axis...> /*axes*/) const {
    return ((target_.extent(Axis) == dims.at[Axis]) && ...);
  }

  /// The memory that takes a result of this shape: the target's, or that of a replacement for it.
  WEFT_DETAIL_INLINE void* fit(const Dims& dims) {
    const bool same = has_extents(dims, std::make_integer_sequence<int, Target::rank>{});
    if constexpr (can_resize) {
      if (same) return address_of(target_);
      resized_ = true;
      return make_replacement(replacement_, operation_, dims);
    } else {
      if (!same) refuse_target(operation_, dims, target_);
      if constexpr (!Dense<Target> && Target::rank > 0)
        if (Target::rank > 1 || target_.stride(0) == 0)
          if (const int axis = repeating_axis(dims, strides_of(target_)); axis >= 0)
            refuse_repeating_destination(operation_, axis, target_.stride(axis));
      return address_of(target_);
    }
  }

  Target& target_;
  const char* operation_;
  bool staged_ = false, resized_ = false;
  std::conditional_t<can_resize, Target, Nothing> replacement_;
  alignas(8) std::byte near_[NearBytes > 0 ? static_cast<std::size_t>(NearBytes) : 1];
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
