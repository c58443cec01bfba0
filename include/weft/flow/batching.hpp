// Which values are batches, and how to count, take and gather their elements once the data are at hand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/function/eval.hpp"
#include "weft/graph/build/axes.hpp"
#include "weft/tree/specs.hpp"

namespace weft {

/// Specialise this to let `map_fn` and datasets take an extension type apart and put it together. Derive it from
/// `FieldwiseBatching`, or give it these members. All but `batch` must work on tensors and on symbols.
///
///     static constexpr auto size(const auto& batch);             // how many elements it holds
///     static constexpr auto unbatch(const auto& batch, auto i);  // element i
///     static auto batch(std::span<const X> elements);            // for datasets; never empty
///     static constexpr auto from_rows(const auto& stacked);      // optional: the batch of a loop's results, given
///                                                                // them with each field stacked along a new axis 0
template <class X>
struct BatchEncoder {
  static constexpr bool detail_is_missing = true;
};

/// The encoder of a type whose batch is a batch of each field. For `batch_shape`, an encoder derived from it may say
/// how many axes each field has in one element: `static constexpr std::array element_ranks{1, 2};`.
struct FieldwiseBatching {};

namespace detail {

WEFT_DETAIL_REFUSAL(NotBatchable,
                    "this extension type is not batchable. Specialise weft::BatchEncoder for it, derived from "
                    "weft::FieldwiseBatching or with its own size, batch and unbatch.");
WEFT_DETAIL_REFUSAL(NoLeadingAxis, "a batch needs at least one tensor, and each of its tensors an axis to go along.");
WEFT_DETAIL_REFUSAL(LeadingExtentsDiffer, "the tensors of a batch must agree in the extent of axis 0.");

template <class X>
concept LacksEncoder = ExtensionType<X> && BatchEncoder<X>::detail_is_missing;
template <class X>
concept CustomEncoded = ExtensionType<X> && !LacksEncoder<X> && !std::is_base_of_v<FieldwiseBatching, BatchEncoder<X>>;

/// The parts of a batch are its tensors, and whatever has an encoder of its own.
template <class X>
concept BatchPart = !tree::Node<X> || CustomEncoded<X>;

/// Whether every extension type in `X` has an encoder. If not, it refuses the first that has none.
template <class X>
constexpr bool has_encoders() {
  if constexpr (LacksEncoder<X>) {
    refuse<NotBatchable<X>>();
    return false;
  } else if constexpr (BatchPart<X>) {
    return true;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::conjunction_v<std::bool_constant<has_encoders<tree::Child<I, X>>()>...>;
    }(tree::Positions<X>{});
  }
}

/// What the types of a batch's parts say about its size.
struct LeadingExtent {
  Index extent = dyn;
  bool any = false, has_scalar = false, differs = false;

  template <class X>
  constexpr LeadingExtent& add() {
    if constexpr (!BatchPart<X>) {
      [&]<std::size_t... I>(std::index_sequence<I...>) { (add<tree::Child<I, X>>(), ...); }(tree::Positions<X>{});
    } else if constexpr (CustomEncoded<X>) {
      any = true;
    } else if constexpr (LeafSpec<X>::rank == 0) {
      has_scalar = true;
    } else {
      constexpr Index own = dims_in<X>[0];
      any = true;
      differs = differs || (own != dyn && extent != dyn && own != extent);
      if (own != dyn) extent = own;
    }
    return *this;
  }
};
template <class X>
inline constexpr LeadingExtent leading_extent = LeadingExtent{}.add<X>();

/// Whether the parts of `X` can share an axis 0. If not, it refuses them.
template <class X>
constexpr bool has_leading_axis() {
  constexpr LeadingExtent leading = leading_extent<X>;
  if constexpr (!leading.any || leading.has_scalar)
    refuse<NoLeadingAxis<X>>();
  else if constexpr (leading.differs)
    refuse<LeadingExtentsDiffer<X>>();
  return leading.any && !leading.has_scalar && !leading.differs;
}

/// The structure of `x` around `f(part)`, in order.
template <class F, class X>
constexpr auto map_parts(const F& f, const X& x) {
  if constexpr (BatchPart<X>) {
    return f(x);
  } else {
    return tree::assemble<X>([&]<std::size_t I>(tree::Position<I>) { return detail::map_parts(f, tree::child<I>(x)); });
  }
}

/// Calls `f(path, part)` in order.
template <class F, class X>
constexpr void for_each_part(const F& f, const X& x, const tree::Path& path = {}) {
  if constexpr (BatchPart<X>) {
    f(path, x);
  } else {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (detail::for_each_part(f, tree::child<I>(x), {&path, Structure<X>::template name<I>, I}), ...);
    }(tree::Positions<X>{});
  }
}

constexpr Dims without_rows(const Dims& dims) { return pick_axes(dims, ~1); }
constexpr Dims with_rows(Index rows, const Dims& row) { return splice_axes(row, 0, 0, {rows}); }

/// Collects the batch shapes of a value's parts, which must all be the same.
class AgreedShape {
 public:
  explicit AgreedShape(const char* operation) : operation_(operation) {}

  void add(const tree::Path& path, const Dims& dims) {
    if (seen_ && dims != dims_)
      fail(std::string(operation_) + ": field " + path.text() + " has batch shape " + shape_text(dims) +
           ", but those before it have " + shape_text(dims_));
    dims_ = dims;
    seen_ = true;
  }
  [[nodiscard]] const Dims& dims() const { return dims_; }

 private:
  const char* operation_;
  Dims dims_;
  bool seen_ = false;
};

/// How many elements a batch of tensors or views holds.
template <class X>
Index batch_size(const X& batch, const char* operation) {
  AgreedShape shape(operation);
  if constexpr (has_encoders<X>() && has_leading_axis<X>()) {
    const auto count = [&]<class Part>(const tree::Path& path, const Part& part) {
      if constexpr (!CustomEncoded<Part>)
        shape.add(path, Dims{part.extent(0)});
      else if constexpr (Scalar<decltype(BatchEncoder<Part>::size(part))>)
        shape.add(path, {static_cast<Index>(BatchEncoder<Part>::size(part))});
      else
        shape.add(path, {static_cast<Index>(weft::eval(BatchEncoder<Part>::size(part)).item())});
    };
    detail::for_each_part(count, batch);
  }
  return shape.dims()[0];
}

template <class X>
struct IsTensorLeaf : std::bool_constant<is_tensor<X>> {};

/// A copy of element `i`, which is less than `batch_size(batch)`, with a tensor for each leaf.
template <class X>
auto batch_element(const X& batch, Index i) {
  const auto take = [&]<class Part>(const Part& part) {
    if constexpr (CustomEncoded<Part>) {
      using Taken = decltype(BatchEncoder<Part>::unbatch(part, i));
      if constexpr (tree::every_leaf<IsTensorLeaf, Taken>)
        return BatchEncoder<Part>::unbatch(part, i);
      else
        return weft::eval(BatchEncoder<Part>::unbatch(part, i));
    } else if constexpr (LeafSpec<Part>::rank == 0) {
      return part;  // `batch_size` has refused it
    } else {
      using T = typename Part::value_type;
      constexpr Dims dims = without_rows(dims_in<Part>);
      const T* const first = part.size() == 0 ? part.data() : part.data() + i * part.stride(0);
      if constexpr (Dense<Part>) {
        auto row = uninitialized<WithDims<Tensor, T, dims>>("unbatch", without_rows(dims_of(part)));
        copy_out(row, first);
        return row;
      } else {
        return WithDims<Tensor, T, dims>(
            WithDims<StridedView, const T, dims>(first, without_rows(dims_of(part)), without_rows(strides_of(part))));
      }
    }
  };
  return detail::map_parts(take, batch);
}

/// `at(i)` gives a reference to one part of element `i`.
template <Index Rows, class At>
auto gather_part(Index count, const At& at, const tree::Path& path) {
  using X = std::remove_cvref_t<decltype(at(0))>;
  if constexpr (CustomEncoded<X>) {
    std::vector<X> elements;
    for (Index i = 0; i < count; ++i) elements.push_back(at(i));
    return BatchEncoder<X>::batch(std::span<const X>(elements));
  } else if constexpr (tree::Node<X>) {
    return tree::assemble<X>([&]<std::size_t I>(tree::Position<I>) {
      const auto field_at = [&](Index i) -> const auto& { return tree::child<I>(at(i)); };
      return detail::gather_part<Rows>(count, field_at, {&path, Structure<X>::template name<I>, I});
    });
  } else if constexpr (Scalar<X>) {
    auto batch = uninitialized<Tensor<NumberType<X>, Rows>>("batch", {count});
    for (Index i = 0; i < count; ++i) batch.data()[i] = static_cast<NumberType<X>>(at(i));
    return batch;
  } else {
    using T = typename X::value_type;
    constexpr Dims dims = with_rows(Rows, dims_in<X>);
    const Dims row = dims_of(at(0));
    auto batch = uninitialized<WithDims<Tensor, T, dims>>("batch", with_rows(count, row));
    T* out = batch.data();
    for (Index i = 0; i < count; ++i) {
      if (dims_of(at(i)) != row)
        fail("batch: " + path.text("element " + std::to_string(i)) + " has shape " + shape_text(dims_of(at(i))) +
             ", but the first has " + shape_text(row));
      if constexpr (Dense<X>)
        out = std::copy_n(at(i).data(), at(i).size(), out);
      else
        for_each_element(at(i), [&](T element) { *out++ = element; });
    }
    return batch;
  }
}

/// The batch of one or more elements, whose leaves are tensors, views or numbers. `Rows` is their number, or `dyn`.
template <Index Rows = dyn, class X>
auto batch_of(std::span<const X> elements) {
  has_encoders<X>();
  if (elements.empty()) fail("batch: there are no elements");
  const auto at = [&](Index i) -> const X& { return elements[static_cast<std::size_t>(i)]; };
  return detail::gather_part<Rows>(std::ssize(elements), at, {});
}

}  // namespace detail
}  // namespace weft
