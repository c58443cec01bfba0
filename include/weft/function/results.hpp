// Runs a call into its destinations, which may need resizing and may overlap the arguments.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/arguments.hpp"
#include "weft/tensor/view.hpp"

namespace weft::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_destination(const char* operation, const Dims& result,
                                                                      const Dims& destination, bool declared) {
  fail(std::string(operation) + ": a result of shape " + shape_text(result) + " does not fit a destination of shape " +
       shape_text(destination, declared));
}

inline Dims dense_strides(const Dims& dims) {
  Dims strides = dims;
  Index stride = 1;
  for (int axis = dims.rank - 1; axis >= 0; stride *= dims[axis--]) strides[axis] = stride;
  return strides;
}

// What is rare is kept out of line, where every function with this type of result shares one copy of it.

template <class Target>
[[gnu::noinline]] void* make_replacement(Target& replacement, const char* operation, const Dims& dims) {
  if (!compatible(dims, dims_in<Target>)) refuse_destination(operation, dims, dims_in<Target>, true);
  replacement = uninitialized<Target>(operation, dims);
  return replacement.data();
}

template <class Target>
[[gnu::noinline]] void take_replacement(Target& target, Target& replacement) {
  target = std::move(replacement);
}

/// Copies dense elements into a tensor or a view of their shape.
template <class Target>
void copy_out(Target& target, const void* source) {
  using T = typename Target::value_type;
  const auto* from = static_cast<const T*>(source);
  if constexpr (Dense<Target>) {
    if (target.size() > 0) std::memcpy(target.data(), from, static_cast<std::size_t>(target.size()) * sizeof(T));
  } else {
    for_each_element(target, [&](T& element) { element = *from++; });
  }
}

/// Bit k is set if leaf k is a strided view.
template <class... Leaves>
constexpr std::uint64_t strided_leaves(std::type_identity<std::tuple<Leaves...>> /*leaves*/) {
  std::uint64_t mask = 0;
  unsigned position = 0;
  ((mask |= Dense<Leaves> || position >= 64 ? 0 : std::uint64_t{1} << position, ++position), ...);
  return mask;
}

/// Static results up to this size are staged on the stack when they overlap an argument.
inline constexpr Index largest_staged_on_stack = 1024;

inline namespace WEFT_DETAIL_ARCH {

template <class Source, int K>
inline constexpr Index stack_staging_bytes = [] {
  const Graph& graph = plan_of<Source>.graph;
  const Node& value = graph[graph[plan_of<Source>.outputs[K].node].operands[0]];
  return graph.small_bytes(value, largest_staged_on_stack);
}();

/// Memory for result `K` to wait in until the arguments that it overlaps have been read.
template <int K, class Source>
WEFT_DETAIL_INLINE void* reserve_staging(Executor<Source>& executor) {
  constexpr DType type = plan_of<Source>.graph[plan_of<Source>.outputs[K].node].dtype;
  return executor.scratch.reserve(Executor<Source>::first_free_block + K,
                                  bytes_for(executor.template output_dims<K>(), bytes_of(type)));
}

/// Where result `K` goes. Until `finish`, the target's shape and elements stay as they are, unless the plan can write
/// straight into it.
template <class Source, int K, class Target>
class Destination {
 public:
  WEFT_DETAIL_INLINE Destination(Target& target, const char* operation) : target_(target), operation_(operation) {}

  /// `is_new` says that the target was made for this call, so that nothing can overlap it.
  WEFT_DETAIL_INLINE void prepare(Call<Source>& call, bool is_new) {
    if constexpr (!Executor<Source>::template is_late<K>) {
      const Dims dims = call.executor.template output_dims<K>();
      void* data = fit(dims);
      staged_ = (!Dense<Target> && !takes_strides) || (!is_new && !resized_ && (is_slight || is_in_the_way(call)));
      if (staged_) {
        if constexpr (near_bytes == dyn)
          data = reserve_staging<K>(call.executor);
        else
          data = near_;
      }
      call.executor.template output_data<K>() = data;
      if constexpr (takes_strides) call.give_strides(staged_ ? dense_strides(dims) : strides_of(target_));
    }
  }

  WEFT_DETAIL_INLINE void finish(Call<Source>& call) {
    if constexpr (Executor<Source>::template is_late<K>) {
      fit(call.executor.template output_dims<K>());
      staged_ = true;
    }
    if constexpr (can_resize)
      if (resized_) take_replacement(target_, replacement_);
    if (staged_) copy_out(target_, call.executor.template output_data<K>());
  }

 private:
  static constexpr bool can_resize = is_tensor<Target> && !Target::shape_type::is_static;
  static constexpr Index near_bytes = stack_staging_bytes<Source, K>;
  static constexpr bool takes_strides = has_map(plan_of<Source>.graph[plan_of<Source>.outputs[K].node]);
  /// So small that staging it happens in registers, and costs less than looking for an overlap.
  static constexpr bool is_slight = near_bytes != dyn && near_bytes <= 32 && plan_of<Source>.graph.sizes.slots == 0 &&
                                    plan_of<Source>.terms.size() <= 32;
  struct Nothing {};

  /// The memory that takes a result of this shape: the target's, or that of a replacement for it.
  WEFT_DETAIL_INLINE void* fit(const Dims& dims) {
    const bool same = [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      return ((target_.extent(Axis) == dims.at[Axis]) && ...);
    }(Upto<Target::rank>{});
    if constexpr (can_resize) {
      if (same) return target_.data();
      resized_ = true;
      return make_replacement(replacement_, operation_, dims);
    } else {
      if (!same) refuse_destination(operation_, dims, dims_of(target_), false);
      // A large static tensor that was moved from has no memory.
      if constexpr (is_tensor<Target> && !std::is_trivially_copyable_v<Target>)
        if (target_.data() == nullptr) target_ = uninitialized<Target>(operation_, dims);
      return target_.data();
    }
  }

  [[nodiscard]] WEFT_DETAIL_INLINE bool is_in_the_way(const Call<Source>& call) const {
    constexpr std::uint64_t may_replace = plan_of<Source>.outputs[K].may_replace;
    const Footprint own = Footprint::of(target_);
    bool in_the_way = false;
#pragma GCC unroll 4
    for (int number = 0; number < Call<Source>::parameters; ++number)
      if (const Footprint& argument = call.footprints[number]; own.overlaps(argument))
        in_the_way = in_the_way || !own.coincides(argument) || number >= 64 || (may_replace >> number & 1U) == 0;
    return in_the_way;
  }

  Target& target_;
  const char* operation_;
  bool staged_ = false, resized_ = false;
  std::conditional_t<can_resize, Target, Nothing> replacement_;
  alignas(8) std::byte near_[near_bytes > 0 ? static_cast<std::size_t>(near_bytes) : 1];
};

/// Runs the call into the targets from `K` on. The first `new_count` were made for this call.
template <int K, class Source, class Targets>
WEFT_DETAIL_INLINE void run_from(Call<Source>& call, const Targets& targets, const char* operation, int new_count) {
  if constexpr (K == std::tuple_size_v<Targets>) {
    call.executor.reserve();
    call.executor.run();
  } else {
    Destination<Source, K, std::remove_reference_t<std::tuple_element_t<K, Targets>>> destination(std::get<K>(targets),
                                                                                                  operation);
    destination.prepare(call, K < new_count);
    run_from<K + 1>(call, targets, operation, new_count);
    destination.finish(call);
  }
}

WEFT_DETAIL_REFUSAL(DestinationDoesNotFit,
                    "into: the destination (first) must have the structure, the element types and the shapes of the "
                    "result (second), and be writable. Use std::tie for several tensors.");

template <class Target, class Result>
struct Receives : std::false_type {};
template <Stored Target, class Result>
  requires std::is_same_v<decltype(std::declval<Target&>().data()), typename Result::value_type*>
struct Receives<Target, Result> : std::bool_constant<compatible(dims_in<Target>, dims_in<Result>)> {};

template <class... Leaves>
WEFT_DETAIL_INLINE void expect_distinct(const std::tuple<Leaves...>& targets) {
  if constexpr (sizeof...(Leaves) > 1) {
    std::apply(
        [](const auto&... target) {
          const Footprint all[]{Footprint::of(target)...};
          const void* const objects[]{&target...};
          for (std::size_t i = 1; i < sizeof...(Leaves); ++i)
            for (std::size_t j = 0; j < i; ++j)  // Strided views may interleave without sharing an element.
              if (objects[i] == objects[j] ||
                  (all[i].overlaps(all[j]) && all[i].dense_element * all[j].dense_element != 0))
                fail("into: two destinations share memory");
        },
        targets);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
