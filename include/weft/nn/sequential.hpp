// `Sequential`: layers in a row, which it names as Keras does.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/nn/lambda.hpp"

namespace weft {
namespace detail::learn {

template <class X>
concept Layer = tree::Node<X>;

template <class X>
struct AsLayer : std::type_identity<X> {};
template <Stateless F>
struct AsLayer<F> : std::type_identity<nn::Lambda<F>> {};

template <class X>
inline constexpr std::string_view type_name = "Lambda";
template <ExtensionType X>
inline constexpr std::string_view type_name<X> = X::detail_weft_names.printed;

/// "layer_norm" for the first `LayerNorm`, "layer_norm_1" for the next, and so on.
template <std::size_t Capacity>
class LayerName {
 public:
  constexpr LayerName(std::initializer_list<std::string_view> types, std::size_t position) {
    const std::string_view type = types.begin()[position];
    char before = 0;
    for (const char letter : type) {
      const bool is_capital = 'A' <= letter && letter <= 'Z';
      if (is_capital && 'a' <= before && before <= 'z') text_[length_++] = '_';
      text_[length_++] = is_capital ? static_cast<char>(letter - 'A' + 'a') : letter;
      before = letter;
    }
    std::size_t earlier = 0;
    while (position > 0) earlier += types.begin()[--position] == type ? 1U : 0U;
    if (earlier == 0) return;
    text_[length_++] = '_';
    append(earlier);
  }

  [[nodiscard]] constexpr std::string_view view() const { return {text_, length_}; }

 private:
  constexpr void append(std::size_t number) {
    if (number >= 10) append(number / 10);
    text_[length_++] = static_cast<char>('0' + number % 10);
  }

  char text_[Capacity]{};
  std::size_t length_ = 0;
};

}  // namespace detail::learn

namespace nn {

/// Calls its layers in turn. A function among them becomes a `Lambda`. It is an extension type whose fields are named
/// after their types: `dense`, `dense_1`, `layer_norm`.
template <detail::learn::Layer... Layers>
class Sequential {
 public:
  constexpr Sequential()
    requires(sizeof...(Layers) > 0)
  = default;
  constexpr Sequential(Layers... layers) : layers_(std::move(layers)...) {}

  /// Converts layer by layer, such as from expressions to tensors.
  template <class... Others>
    requires detail::tree::ConvertibleTo<std::tuple<Others...>, std::tuple<Layers...>>
  constexpr Sequential(const Sequential<Others...>& other) : Sequential(detail::tree::convert<Sequential>(other)) {}

  /// The layer at a position, counting from 0.
  template <std::size_t I>
  [[nodiscard]] constexpr auto& layer() {
    return std::get<I>(layers_);
  }
  template <std::size_t I>
  [[nodiscard]] constexpr const auto& layer() const {
    return std::get<I>(layers_);
  }

  /// A generator, which means training, goes to each layer that takes one.
  template <class X, detail::learn::IsGenerator... Generator>
    requires(sizeof...(Generator) <= 1)
  constexpr auto operator()(const X& x, const Generator&... generator) const {
    return call_from<0>(x, generator...);
  }

  static constexpr detail::ExtensionNames detail_weft_names{"Sequential", "weft.nn.Sequential"};

 private:
  friend struct detail::Structure<Sequential>;

  template <std::size_t I>
  [[nodiscard]] constexpr auto call_from(const auto& x, const auto&... generator) const {
    if constexpr (I == sizeof...(Layers))
      return x;
    else
      return call_from<I + 1>(detail::learn::call_layer(layer<I>(), x, generator...), generator...);
  }

  std::tuple<Layers...> layers_;
};

template <class... Layers>
Sequential(Layers...) -> Sequential<typename detail::learn::AsLayer<Layers>::type...>;

}  // namespace nn

template <class... Layers>
struct detail::Structure<nn::Sequential<Layers...>> : PositionalStructure<std::tuple<Layers...>> {
  using Kind = nn::Sequential<>;
  template <class... Children>
  using With = nn::Sequential<Children...>;

  template <std::size_t I>
  static constexpr learn::LayerName<2 * learn::type_name<std::tuple_element_t<I, std::tuple<Layers...>>>.size() + 8>
      spelling{{learn::type_name<Layers>...}, I};
  template <std::size_t I>
  static constexpr std::string_view name = spelling<I>.view();

  template <std::size_t I, class X>
  static constexpr auto&& get(X&& x) {
    return std::get<I>(std::forward<X>(x).layers_);
  }
};

}  // namespace weft
