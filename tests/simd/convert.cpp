// Conversions between packs, for every pair of element types at every base width, against long double arithmetic.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "support/test.hpp"
#include "weft/simd/lanes.hpp"

namespace {

using namespace weft;
using namespace weft::detail;
using Exact = long double;
using Bits = std::uint64_t;

template <class T>
T from_bits(Bits bits) {
  return std::bit_cast<T>(static_cast<simd::Unsigned<sizeof(T)>>(bits));
}

Exact decode(Bits bits, int exponent_bits, int fraction_bits) {
  const int all_ones = (1 << exponent_bits) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & all_ones;
  const Exact fraction = std::ldexp(static_cast<Exact>(bits % (Bits{1} << fraction_bits)), -fraction_bits);
  Exact value = std::ldexp(fraction + (exponent > 0 ? 1 : 0), std::max(exponent, 1) - all_ones / 2);
  if (exponent == all_ones) value = fraction == 0 ? HUGE_VALL : std::nanl("");
  return ((bits >> (exponent_bits + fraction_bits)) & 1U) != 0 ? -value : value;
}

Exact value_of(DType type, Bits bits) {
  if (type == DType::boolean) return static_cast<Exact>(bits);
  if (type == DType::f16) return decode(bits, 5, 10);
  if (type == DType::bf16) return decode(bits, 8, 7);
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) { return static_cast<Exact>(from_bits<T>(bits)); });
}

Exact round_to(Exact x, int digits, int max_exponent) {
  if (!std::isfinite(x) || x == 0) return x;
  const int unit = std::max(std::ilogb(x), 1 - max_exponent) - (digits - 1);
  const Exact rounded = std::ldexp(std::nearbyint(std::ldexp(x, -unit)), unit);
  return std::abs(rounded) >= std::ldexp(1.0L, max_exponent + 1) ? std::copysign(HUGE_VALL, x) : rounded;
}

Exact expected(DType to, DType from, Exact x) {
  if (to == DType::boolean) return x != 0 ? 1 : 0;
  if (to == DType::f16) return round_to(x, 11, 15);
  if (to == DType::bf16) return round_to(x, 8, 127);
  if (to == DType::f32) return round_to(x, 24, 127);
  if (to == DType::f64) return round_to(x, 53, 1023);
  if (!is_floating(from)) return value_of(to, x < 0 ? -static_cast<Bits>(-x) : static_cast<Bits>(x));
  const Exact span = std::ldexp(1.0L, 8 * bytes_of(to));
  const Exact least = is_unsigned(to) ? 0 : -span / 2;
  return std::isnan(x) ? 0 : std::clamp(std::trunc(x), least, least + span - 1) + 0;
}

// Powers of two, ties between neighbours in each narrower format, a bit either side of both, and noise.
std::vector<Bits> samples(DType type) {
  const int width = 8 * bytes_of(type);
  std::vector<Bits> result;
  const auto around = [&](Bits bits) {
    for (const Bits near : {bits - 1, bits, bits + 1})
      result.insert(result.end(), {near, is_floating(type) ? near ^ (Bits{1} << (width - 1)) : -near});
  };
  for (const int exponent : {-150, -149, -134, -133, -130, -126, -25, -24, -20, -14, -1, 0,  7,   8,
                             15,   16,   24,   25,   30,   31,   32,  53,  54,  62,  63, 64, 127, 128}) {
    for (const Exact significand : {1.0L, 1.5L, 1 + 0x1p-8L, 1 + 0x3p-8L, 1 + 0x1p-11L, 1 + 0x3p-11L, 1 + 0x1p-24L,
                                    1 + 0x1p-53L, 2 - 0x1p-8L, 2 - 0x1p-11L}) {
      const Exact x = std::ldexp(significand, exponent);
      if (type == DType::f64)
        around(std::bit_cast<Bits>(static_cast<double>(x)));
      else if (type == DType::f32)
        around(std::bit_cast<std::uint32_t>(static_cast<float>(x)));
      else if (x >= 1 && exponent < width)
        around(static_cast<Bits>(x));
    }
  }
  for (const Bits special : {Bits{0}, Bits{0x7C00}, Bits{0x7F80}, Bits{0x7F800000}, Bits{0x7FF} << 52U})
    around(special);
  std::mt19937_64 random(1);
  while (result.size() < 512 || result.size() % 64 != 0) result.push_back(random());
  for (Bits& bits : result) bits &= type == DType::boolean ? 1 : ~Bits{0} >> (64 - width);
  return result;
}

void check(DType to, DType from, std::size_t lanes, void (*convert)(void*, const void*)) {
  const std::vector<Bits> inputs = samples(from);
  const auto from_bytes = static_cast<std::size_t>(bytes_of(from));
  const auto to_bytes = static_cast<std::size_t>(bytes_of(to));
  alignas(8) std::byte source[128];
  alignas(8) std::byte target[128];
  for (std::size_t start = 0; start < inputs.size(); start += lanes) {
    for (std::size_t i = 0; i < lanes; ++i) std::memcpy(source + i * from_bytes, &inputs[start + i], from_bytes);
    convert(target, source);
    for (std::size_t i = 0; i < lanes; ++i) {
      Bits bits = 0;
      std::memcpy(&bits, target + i * to_bytes, to_bytes);
      const Exact input = value_of(from, inputs[start + i]);
      const Exact got = value_of(to, bits);
      const Exact want = expected(to, from, input);
      if (std::isnan(want) ? std::isnan(got) : got == want && std::signbit(got) == std::signbit(want)) continue;
      FAIL(name_of(from) << " to " << name_of(to) << " in " << lanes << " lanes: " << std::hexfloat << input << " gave "
                         << got << ", not " << want);
    }
  }
  SUCCEED();
}

template <int Width, class To, class From>
void check_pair() {
  if constexpr (sizeof(To) <= 2 * Width && sizeof(From) <= 2 * Width) {
    constexpr int lanes = simd::register_bytes<simd::Native> / Width;
    check(dtype_of<To>, dtype_of<From>, lanes, [](void* to, const void* from) {
      const auto x = simd::load<simd::Pack<From, lanes, simd::Native>>(static_cast<const From*>(from));
      simd::store(static_cast<To*>(to), simd::convert<To>(x));
    });
  }
}

template <int Width, int... Pair>
void check_pairs(std::integer_sequence<int, Pair...> /*pairs*/) {
  (check_pair<Width, TypeOf<static_cast<DType>(Pair / 13)>, TypeOf<static_cast<DType>(Pair % 13)>>(), ...);
}

}  // namespace

TEST_CASE("convert wraps, saturates and rounds once, between all element types") {
  // The reference needs a type that holds every 64-bit integer.
  if (std::numeric_limits<Exact>::digits < 64) return;
  constexpr auto pairs = std::make_integer_sequence<int, 13 * 13>{};
  check_pairs<1>(pairs);
  check_pairs<2>(pairs);
  check_pairs<4>(pairs);
  check_pairs<8>(pairs);
}
