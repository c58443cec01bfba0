// A struct, tuple or tensor whose type is known only at run time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iosfwd>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/dynamic/outline.hpp"

namespace weft {

class AnyStruct;

namespace detail {

struct AnyStructAccess;

template <class X, class>
struct IsAnyData : std::bool_constant<HasData<X> || OneOf<X, AnyTensor, AnyStruct>> {};
/// As `Data`, but its parts may also be `AnyTensor`s and `AnyStruct`s.
template <class X>
concept AnyData = tree::all_leaves<IsAnyData, X, X>();

template <class X, class>
struct OwnsElements : std::bool_constant<is_tensor<X> || Element<X>> {};
/// A `Tensor` or a number, or a tuple or a struct of such.
template <class X>
concept Owning = tree::all_leaves<OwnsElements, X, X>();

/// For each tensor of a value that is being made: takes its shape, and gives its memory.
using Places = std::vector<std::function<void*(const Dims&)>>;

template <class Leaf>
Places::value_type place_for(Leaf& leaf, [[maybe_unused]] const char* operation) {
  if constexpr (Element<Leaf>) {
    return [&leaf](const Dims& /*dims*/) { return &leaf; };
  } else {
    return [&leaf, operation](const Dims& dims) {
      if (!compatible(dims, dims_in<Leaf>)) refuse_misfit(operation, dims, dims_in<Leaf>);
      if (dims != dims_of(leaf)) leaf = uninitialized<Leaf>(operation, dims);
      return leaf.data();
    };
  }
}

/// The types and ranks of what goes into them must be known to be right.
Places places_in(Owning auto& result, const char* operation, Places places = {}) {
  places.clear();
  tree::for_each([&](auto& leaf) { places.push_back(detail::place_for(leaf, operation)); }, result);
  return places;
}

/// Whether any tensor of one value shares memory with one of another.
inline bool share_memory(const Outline& a, const Outline& b) {
  const auto starts_before_end = [](const Outline& x, const Outline& y) {
    return std::less<const void*>{}(x.data, std::to_address(y.array().bytes().end()));
  };
  bool found = false;
  a.for_each_leaf([&](const Outline& x) {
    b.for_each_leaf([&](const Outline& y) { found = found || (starts_before_end(x, y) && starts_before_end(y, x)); });
  });
  return found;
}

/// The outline of a value, which points at its elements. Those that are not dense in memory are put in `kept`.
template <class X>
Outline outline_of(const X& x, std::list<AnyTensor>& kept);

}  // namespace detail

/// Owns a tree of tensors. It has an extension type's name and fields, but none of its methods.
class AnyStruct {
 public:
  /// An empty tuple.
  AnyStruct() = default;

  /// Copies a struct, a tuple or a tensor.
  template <class X>
    requires(!std::is_same_v<X, AnyStruct> && detail::AnyData<X>)
  AnyStruct(const X& x) {
    detail::validate(x);
    std::list<AnyTensor> kept;
    *this = AnyStruct(detail::outline_of(x, kept),
                      [](const detail::Outline& leaf) { return detail::copy_of(leaf.array()); });
  }

  /// A value of the extension type that is saved as `type_name`, with its fields in order.
  AnyStruct(std::string type_name, std::vector<std::pair<std::string, AnyStruct>> fields);

  /// Empty unless it stands for an extension type.
  [[nodiscard]] std::string type_name() const { return kind_ == detail::Outline::structure ? name_ : ""; }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  /// In declared order. A tuple's are "0", "1" and so on.
  [[nodiscard]] std::vector<std::string> names() const { return names_; }

  [[nodiscard]] const AnyStruct& at(std::size_t position) const& {
    if (position >= size()) refuse_field(std::to_string(position));
    return fields_[position];
  }
  [[nodiscard]] const AnyStruct& at(std::string_view name) const& {
    for (std::size_t position = 0; position < size(); ++position)
      if (names_[position] == name) return fields_[position];
    refuse_field(std::string(name));
  }
  const AnyStruct& operator[](std::size_t position) const& { return at(position); }
  const AnyStruct& operator[](std::string_view name) const& { return at(name); }

  // A temporary gives its parts by value, so that no reference outlives it.
  [[nodiscard]] AnyStruct at(std::size_t position) && { return take(at(position)); }
  [[nodiscard]] AnyStruct at(std::string_view name) && { return take(at(name)); }
  AnyStruct operator[](std::size_t position) && { return take(at(position)); }
  AnyStruct operator[](std::string_view name) && { return take(at(name)); }

  [[nodiscard]] bool is_tensor() const { return kind_ == detail::Outline::tensor; }
  /// The tensor that it is.
  [[nodiscard]] const AnyTensor& tensor() const& {
    if (!is_tensor()) detail::fail("AnyStruct: it holds " + outline().text() + ", which is not one tensor");
    return tensor_;
  }
  [[nodiscard]] AnyTensor tensor() && {
    static_cast<void>(tensor());
    return std::move(tensor_);
  }
  operator AnyTensor() const& { return tensor(); }
  operator AnyTensor() && { return std::move(*this).tensor(); }

  /// A typed copy of the tensor that it is.
  template <Element T, Index... Extents>
  [[nodiscard]] Tensor<T, Extents...> as() const {
    return tensor().as<T, Extents...>();
  }
  /// A typed copy. An extension type must have the same saved name and the same fields.
  template <detail::Owning Result>
    requires(!Element<Result>)
  [[nodiscard]] Result as() const {
    const detail::Outline own = outline();
    if (const detail::Outline wanted = detail::outline_of_type<Result>(); !wanted.admits(own))
      detail::fail("AnyStruct: it holds " + own.text() + ", not " + wanted.text());
    Result result{};
    const detail::Places places = detail::places_in(result, "AnyStruct");
    auto place = places.begin();
    own.for_each_leaf([&](const detail::Outline& leaf) {
      std::ranges::copy(leaf.array().bytes(), static_cast<char*>((*place++)(leaf.dims)));
    });
    detail::validate(result);
    return result;
  }

  /// Prints `name(field=value, ...)`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const AnyStruct& x) {
    if (x.is_tensor()) return out << x.tensor_;
    out << x.name_;
    if (x.kind_ == detail::Outline::constant) return out;
    out << '(';
    for (std::size_t i = 0; i < x.size(); ++i)
      out << (i > 0 ? ", " : "") << (x.names_[i] == std::to_string(i) ? "" : x.names_[i] + '=') << x.fields_[i];
    return out << ')';
  }

 private:
  friend struct detail::AnyStructAccess;

  AnyStruct(const detail::Outline& outline, const std::function<AnyTensor(const detail::Outline&)>& make_leaf)
      : kind_(outline.kind), name_(outline.name) {
    if (is_tensor()) tensor_ = make_leaf(outline);
    for (std::size_t i = 0; i < outline.children.size(); ++i) {
      names_.push_back(outline.key(i));
      fields_.push_back(AnyStruct(outline.children[i], make_leaf));  // NOLINT(*-use-emplace): it is private
    }
  }

  [[nodiscard]] detail::Outline outline() const {
    using Access = detail::AnyTensorAccess;
    detail::Outline all{kind_, name_, {}, {}, Access::dtype(tensor_), Access::dims(tensor_), tensor_.data()};
    for (std::size_t i = 0; i < size(); ++i)
      all.children.emplace_back(fields_[i].outline()).field = names_[i] == std::to_string(i) ? "" : names_[i];
    return all;
  }

  AnyStruct take(const AnyStruct& field) {
    return std::move(fields_[static_cast<std::size_t>(&field - fields_.data())]);
  }

  [[noreturn]] void refuse_field(const std::string& name) const {
    detail::fail("AnyStruct: there is no field '" + name + "' in " + outline().text());
  }

  detail::Outline::Kind kind_ = detail::Outline::tuple;
  std::string name_;
  std::vector<std::string> names_;
  std::vector<AnyStruct> fields_;
  AnyTensor tensor_;
};

inline AnyStruct::AnyStruct(std::string type_name, std::vector<std::pair<std::string, AnyStruct>> fields)
    : kind_(detail::Outline::structure), name_(std::move(type_name)) {
  for (auto& [name, value] : fields) {
    names_.push_back(std::move(name));
    fields_.push_back(std::move(value));
  }
}

namespace detail {

struct AnyStructAccess {
  static Outline outline(const AnyStruct& x) { return x.outline(); }
  /// `tensors` has one for each leaf of the outline.
  static AnyStruct assemble(const Outline& outline, std::vector<AnyTensor> tensors) {
    auto next = tensors.begin();
    return {outline, [&](const Outline& /*leaf*/) { return std::move(*next++); }};
  }
};

template <class X>
Outline outline_of(const X& x, std::list<AnyTensor>& kept) {
  if constexpr (tree::Node<X>) {
    return outline_node<X>([&](auto at) { return detail::outline_of(tree::child<decltype(at)::value>(x), kept); });
  } else if constexpr (std::is_same_v<X, AnyStruct>) {
    return AnyStructAccess::outline(x);
  } else if constexpr (std::is_same_v<X, AnyTensor> || Dense<X>) {
    return Outline::of(detail::ref_to(x));
  } else if constexpr (Element<X> && Scalar<X>) {
    return {.kind = Outline::tensor, .dtype = dtype_of<X>, .data = &x, .is_number = true};
  } else {
    Outline outline = detail::outline_of(kept.emplace_back(x), kept);
    outline.is_number = Scalar<X>;
    return outline;
  }
}

/// Makes `outline`, which is empty or that of another value of this type, the outline of `x`. In the latter case it
/// allocates only for an `AnyStruct`, and for what is not dense in memory.
template <class X>
void renew_outline(Outline& outline, const X& x, std::list<AnyTensor>& kept) {
  if constexpr (tree::Node<X>) {
    if (outline.children.empty()) outline = outline_node<X>([](auto /*position*/) { return Outline{}; });
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (detail::renew_outline(outline.children[I], tree::child<I>(x), kept), ...);
    }(tree::Positions<X>{});
  } else {
    std::string field = std::move(outline.field);
    outline = detail::outline_of(x, kept);
    outline.field = std::move(field);
  }
}

}  // namespace detail
}  // namespace weft
