// Datasets of tuples and extension types, with the values that TensorFlow's guide gives.
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/test.hpp"
#include "weft/data.hpp"

namespace {

template <class Values, class Mask>
struct Masked {
  Values values;
  Mask mask;
  WEFT_EXTENSION_TYPE(Masked, "test.data.Masked", values, mask);
};

// It has no encoder.
template <class Sweetness, class Chewiness>
struct Pastry {
  Sweetness sweetness;
  Chewiness chewiness;
  void validate() const {
    if (weft::identical(sweetness, -1)) throw weft::Error("Pastry: not sweet");
  }
  WEFT_EXTENSION_TYPE(Pastry, "test.data.Pastry", sweetness, chewiness);
};

template <class Work, class Bandwidth>
struct Network {
  Work work;
  Bandwidth bandwidth;
  WEFT_EXTENSION_TYPE(Network, "test.data.Network", work, bandwidth);
};

// A batch has one unit for all its amounts.
template <class Amount, class Unit>
struct Quantity {
  Amount amount;
  Unit unit;
  WEFT_EXTENSION_TYPE(Quantity, "test.data.Quantity", amount, unit);
};

}  // namespace

template <class V, class M>
struct weft::BatchEncoder<Masked<V, M>> : weft::FieldwiseBatching {};
template <class W, class B>
struct weft::BatchEncoder<Network<W, B>> : weft::FieldwiseBatching {};

template <class A, class U>
struct weft::BatchEncoder<Quantity<A, U>> {
  static constexpr auto size(const auto& batch) { return weft::extent<0>(batch.amount); }
  static constexpr auto unbatch(const auto& batch, auto i) {
    return weft::rebuild(batch, weft::slice(batch.amount, weft::at(i)), batch.unit);
  }
  static auto batch(std::span<const Quantity<A, U>> elements) {
    Quantity result{Tensor<int, dyn>::zeros(elements.size()), elements[0].unit};
    for (int i = 0; const auto& element : elements) result.amount(i++) = element.amount.item();
    return result;
  }
};

namespace {

using weft::dyn, weft::identical, weft::Spec, weft::Tensor;
using weft::data::drop_remainder, weft::data::from_generator, weft::data::from_tensor_slices, weft::data::from_tensors;

template <class E>
std::vector<E> all_of(const weft::data::Dataset<E>& dataset) {
  std::vector<E> elements;
  for (E& element : dataset) elements.push_back(std::move(element));
  return elements;
}

template <class Expected, class Dataset>
constexpr bool has_spec(const Dataset& /*dataset*/) {
  return std::is_same_v<decltype(Dataset::element_spec()), Expected>;
}

template <weft::Index... Extents>
using MaskedSpec = Masked<Spec<int, Extents...>, Spec<bool, Extents...>>;
using Row = Masked<Tensor<int, dyn>, Tensor<bool, dyn>>;

/// Values 0, 1, ..., with the multiples of `step` hidden.
Row row(int step, int length = 10) {
  Row result{Tensor<int, dyn>::zeros(length), Tensor<bool, dyn>::zeros(length)};
  for (int j = 0; j < length; ++j) {
    result.values(j) = j;
    result.mask(j) = j % step != 0;
  }
  return result;
}

auto rows(std::vector<Row> elements, auto spec) {
  return from_generator([elements = std::move(elements)] { return std::span(elements); }, spec);
}

std::string text(const auto& masked) {
  std::string result;
  for (int j = 0; j < masked.values.size(); ++j) result += masked.mask(j) ? std::to_string(masked.values(j)) : "_";
  return result;
}

}  // namespace

TEST_CASE("from_tensors gives one element, which need not be batchable") {
  const auto pastries = from_tensors(Pastry{5, 5});
  CHECK(has_spec<Pastry<Spec<int>, Spec<int>>>(pastries));
  REQUIRE(all_of(pastries).size() == 1);
  CHECK(identical(*pastries.begin(), Pastry{5, 5}));

  CHECK_ERROR((from_tensors(Pastry{-1, 5})), "not sweet");
  CHECK_ERROR((pastries.map([](const auto&) { return Pastry{-1, 5}; }).begin()), "not sweet");
  CHECK_ERROR((from_generator([] { return std::optional(Pastry{-1, 5}); }, pastries.element_spec()).begin()),
              "not sweet");
}

TEST_CASE("from_tensor_slices takes a struct apart along axis 0") {
  const Tensor<int, 5, 4> values{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}, {16, 17, 18, 19}};
  const auto slices = all_of(from_tensor_slices(Masked{values, Tensor<float, 5, 4>::full(1)}));
  REQUIRE(slices.size() == 5);
  CHECK(identical(slices[0], Masked{Tensor<int, 4>{0, 1, 2, 3}, Tensor<float, 4>::full(1)}));
  CHECK(identical(slices[4].values, Tensor<int, 4>{16, 17, 18, 19}));

  const auto columns = std::tuple{weft::view<4, 5>(values.data(), {4, 5}, {1, 4}), transpose(values)};
  const Tensor<int, 5> second{1, 5, 9, 13, 17};
  CHECK(identical(*from_tensor_slices(columns).skip(1).begin(), std::tuple{second, second}));
  CHECK(identical(*from_tensor_slices(columns).batch(4).begin(), columns));
  const auto hollow = Tensor<int, dyn, dyn>::zeros(3, 0);
  CHECK(identical(*from_tensor_slices(hollow).batch(3).begin(), hollow));

  using Net = Network<Tensor<float, 3>, Tensor<float, 3, 3>>;
  const Network both{Tensor<float, 2, 3>{{5, 3, 8}, {3, 4, 2}},
                     Tensor<float, 2, 3, 3>{{{0, 2, 0}, {2, 0, 3}, {0, 3, 0}}, {{0, 2, 2}, {2, 0, 2}, {2, 2, 0}}}};
  const weft::data::Dataset<Net> networks = from_tensor_slices(both);
  CHECK(identical(all_of(networks).at(1), Net{{3, 4, 2}, {{0, 2, 2}, {2, 0, 2}, {2, 2, 0}}}));
  CHECK(identical(*networks.batch(2).begin(), both));
}

TEST_CASE("a generator's structs are batched and unbatched") {
  const auto dataset = rows({row(2), row(3), row(4), row(5), row(6)}, MaskedSpec<10>{});
  const auto batches = dataset.batch(2);
  const auto full = dataset.batch<2>(drop_remainder);
  CHECK(has_spec<MaskedSpec<dyn, 10>>(batches));
  CHECK(has_spec<MaskedSpec<2, 10>>(full));
  CHECK(has_spec<MaskedSpec<10>>(batches.unbatch()));

  std::vector<weft::Index> sizes;
  for (const auto& batch : batches) sizes.push_back(batch.mask.extent(0));
  CHECK(sizes == std::vector<weft::Index>{2, 2, 1});
  CHECK(std::ranges::distance(full) == 2);
  for (const auto& each : {dataset, batches.unbatch()}) {
    std::string all;
    for (const auto& element : each) all += text(element) + ' ';
    CHECK(all == "_1_3_5_7_9 _12_45_78_ _123_567_9 _1234_6789 _12345_789 ");
  }
}

TEST_CASE("a custom encoder takes its type apart and puts it together") {
  const Tensor<int> unit = 1000;
  const auto dataset =
      from_tensor_slices(std::pair{Quantity{Tensor<int, dyn>{4, 5, 6}, unit}, Tensor<int, 3>{7, 8, 9}});
  CHECK(identical(*dataset.begin(), std::pair{Quantity{4, 1000}, 7}));
  const auto batches = dataset.skip(1).batch(2);
  CHECK(identical(*batches.begin(), std::pair{Quantity{Tensor<int, 2>{5, 6}, unit}, Tensor<int, 2>{8, 9}}));
  CHECK(identical(all_of(batches.unbatch()).at(1), std::pair{Quantity{6, 1000}, 9}));
}

TEST_CASE("an error about shapes names the field") {
  const Row uneven{row(2, 4).values, row(2, 3).mask};
  CHECK_ERROR(from_tensor_slices(uneven), "from_tensor_slices", "mask", "(3)", "(4)");
  CHECK_ERROR(all_of(from_tensors(uneven).unbatch()), "unbatch", "mask", "(3)", "(4)");
  CHECK_ERROR(all_of(rows({row(2, 4), uneven}, MaskedSpec<4>{})), "from_generator", "element 1.mask", "(3)", "(4)");
  CHECK_ERROR(all_of(rows({row(2, 4), uneven}, MaskedSpec<dyn>{}).batch(2)), "batch", "element 1.mask", "(3)", "(4)");
}
