#include "weft/tree/extension.hpp"

#include <array>
#include <boost/hana/at_key.hpp>
#include <boost/hana/string.hpp>
#include <limits>
#include <ostream>
#include <string>
#include <tuple>
#include <type_traits>

#include "support/test.hpp"
#include "weft/tensor/view.hpp"
#include "weft/tree/identical.hpp"
#include "weft/tree/specs.hpp"

namespace {

using weft::AnyRank, weft::dyn, weft::Spec, weft::Static, weft::Tensor, weft::test::printed;
namespace tree = weft::detail::tree;

template <class Values, class Mask>
struct Masked {
  Values values;
  Mask mask;
  void validate() const {
    if (values.size() != mask.size()) throw weft::Error("Masked: the sizes differ");
  }
  WEFT_EXTENSION_TYPE(Masked, "test.Masked", values, mask);
};

template <class Color = Static<"black">, class Length = Tensor<float>>
struct Pencil {
  Color color{};
  Length length = 1.F;
  WEFT_EXTENSION_TYPE(Pencil, "test.Pencil", color, length);
};

template <class Value, class Children>
struct Branch {
  Value value;
  Children children;
  WEFT_EXTENSION_TYPE(Branch, "test.Branch", value, children);
};

template <class Amount>
struct Price {
  Amount amount;
  WEFT_EXTENSION_TYPE(Price, "test.Price", amount);
};

template <class Amount>
std::ostream& operator<<(std::ostream& out, const Price<Amount>& price) {
  return out << '$' << price.amount;
}

using Ints = Tensor<int, dyn>;
using Flags = Tensor<bool, dyn>;
using M = Masked<Ints, Flags>;

static_assert(std::is_aggregate_v<M> && weft::ExtensionType<const M&> && !weft::ExtensionType<std::tuple<Ints>>);
static_assert(sizeof(Masked<Tensor<int, 2>, Tensor<bool, 4>>) == 12);
static_assert(!tree::same_structure<M, Branch<Ints, Flags>> && !tree::same_structure<M, std::tuple<Ints, Flags>>);
static_assert(!std::is_convertible_v<M, Masked<Flags, Flags>> &&
              !std::is_convertible_v<Pencil<>, Pencil<Static<"red">>>);
static_assert(tree::leaves(Branch{3, std::array{Price{5}, Price{2}}}) == std::tuple{3, 5, 2});

template <class A, class B, class Expected>
constexpr bool meet_at = std::is_same_v<decltype(weft::common_supertype(A{}, B{})), Expected>;
template <class A, class B>
concept Meet = requires { weft::common_supertype(A{}, B{}); };
using Three = Price<Spec<float, 3>>;
using Some = Price<Spec<float, dyn>>;
using Any = Price<AnyRank<float>>;

static_assert(weft::is_compatible(Three{}, Some{}) && weft::is_compatible(Any{}, Three{}));
static_assert(!weft::is_compatible(Three{}, Price<Spec<float, 4>>{}) &&
              !weft::is_compatible(Three{}, Spec<float, 3>{}));
static_assert(weft::is_subtype(Three{}, Some{}) && weft::is_subtype(Some{}, Any{}));
static_assert(!weft::is_subtype(Some{}, Three{}) && !weft::is_subtype(Any{}, Some{}));
static_assert(meet_at<Three, Price<Spec<float, 4>>, Some> && meet_at<Three, Price<Spec<float, 3, 1>>, Any>);
static_assert(Meet<Three, Three> && !Meet<Three, Price<Spec<int, 3>>>);
static_assert(std::is_same_v<decltype(weft::spec_of(Pencil{})), Pencil<Static<"black">, Spec<float>>>);

}  // namespace

TEST_CASE("an extension value prints its fields, or in its own way") {
  const M m{{1, 2}, {true, false}};
  CHECK(printed(m) == "Masked(values=[1 2], mask=[ True False])");
  CHECK(printed(weft::spec_of(m)) == "Masked(values=int32[dyn], mask=bool[dyn])");
  CHECK(printed(Pencil{}) == "Pencil(color=black, length=1.0)");
  CHECK(printed(Branch{Static<3>{}, std::tuple{Price{Ints{5}}, 2}}) == "Branch(value=3, children=($[5], 2))");
}

TEST_CASE("identical compares structure, types, shapes and every element") {
  const M m{{1, 2}, {true, false}};
  const int backwards[]{2, 1};
  CHECK(weft::identical(m, M(m)));
  CHECK(weft::identical(m, weft::replace<"values">(m, weft::view<2>(backwards + 1, {2}, {-1}))));
  CHECK_FALSE(weft::identical(m, M{{1, 9}, {true, false}}));
  CHECK_FALSE(weft::identical(m, M{{1, 2}, {true}}));
  CHECK_FALSE(weft::identical(m, weft::rebuild(m, Tensor<int, 1, 2>{{1, 2}}, Tensor<bool, 1, 2>{{true, false}})));
  CHECK_FALSE(weft::identical(m, weft::replace<"values">(m, Tensor<float, 2>{1, 2})));
  CHECK_FALSE(weft::identical(m, m.values));
  CHECK_FALSE(weft::identical(Pencil{}, Pencil<Static<"red">>{}));
  CHECK(weft::identical(Pencil{}, weft::replace<"length">(Pencil{}, 1.F)));
  const Pencil<> broken{.length = std::numeric_limits<float>::quiet_NaN()};
  CHECK_FALSE(weft::identical(broken, broken));
}

TEST_CASE("assignment converts every field before it writes any") {
  Branch<Ints, std::array<Ints, 1>> b{{1, 2}, {Ints{3, 4}}};
  b = weft::rebuild(b, weft::view(b.children[0]), std::array{weft::view(b.value)});
  CHECK(printed(b) == "Branch(value=[3 4], children=([1 2]))");

  Masked<Tensor<int, 1>, Tensor<bool, 1>> one{{7}, {true}};
  CHECK_ERROR((one = M{{1}, {true, false}}), "(2)", "(1)");
  CHECK(one.values(0) == 7);
}

TEST_CASE("validation reaches nested values") {
  CHECK_NOTHROW(weft::detail::validate(std::tuple{Price{M{{1}, {true}}}}));
  CHECK_ERROR(weft::detail::validate(std::tuple{Price{M{{1, 2, 3}, {true, false}}}}), "sizes differ");
}

TEST_CASE("a value is compatible with a spec by its extents at run time") {
  CHECK(weft::is_compatible(Three{}, Price{Tensor<float, dyn>{1, 2, 3}}));
  CHECK_FALSE(weft::is_compatible(Three{}, Price{Tensor<float, dyn>{1, 2}}));
}

TEST_CASE("fields go by name in paths and in Hana") {
  const Branch b{1, Price{2}};
  std::string paths;
  tree::for_each_with_path([&](const tree::Path& path, int /*leaf*/) { paths += path.text("x") + ' '; }, b);
  CHECK(paths == "x.value x.children.amount ");
  CHECK(boost::hana::at_key(b, BOOST_HANA_STRING("value")) == 1);
}
