// Loads, stores, selection and folds of packs, in each layout that a pack can have.
#include "weft/simd/lanes.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>

#include <bit>
#include <cstdint>

#include "support/test.hpp"

namespace {

using namespace weft;
using namespace weft::detail::simd;

template <class T, int Width>
using PackOf = Pack<T, register_bytes<Native> / Width, Native>;

// A page between two that fault. Sanitizers do not see masked loads, but the processor does.
class GuardedPage {
 public:
  GuardedPage() {
    REQUIRE(start_ != MAP_FAILED);
    REQUIRE(mprotect(begin<std::byte>(), size_, PROT_READ | PROT_WRITE) == 0);
  }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(start_, 3 * size_); }

  template <class T>
  [[nodiscard]] T* begin() const {
    return static_cast<T*>(start_) + size_ / sizeof(T);
  }
  template <class T>
  [[nodiscard]] T* end() const {
    return begin<T>() + size_ / sizeof(T);
  }

 private:
  std::size_t size_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* start_ = mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

// Differs from its neighbours in every byte.
template <class T>
T element(Index i) {
  if constexpr (std::is_same_v<T, bool>)
    return i % 3 != 1;
  else
    return std::bit_cast<T>(static_cast<Unsigned<sizeof(T)>>(0x1122334455667788 + i * 0x01010101010101));
}

template <class T>
bool same(T a, T b) {
  return std::bit_cast<Unsigned<sizeof(T)>>(a) == std::bit_cast<Unsigned<sizeof(T)>>(b);
}

// Whether the first `count` lanes are what `expected` gives, and the others zero.
template <class P>
bool holds(P x, auto expected, int count = P::size) {
  using T = typename P::Element;
  T lanes[static_cast<unsigned>(P::size)];
  store(lanes, x);
  for (int i = 0; i < P::size; ++i)
    if (!same<T>(lanes[i], i < count ? static_cast<T>(expected(i)) : T{})) return false;
  return true;
}

struct IsLess {
  static auto apply(auto a, auto b) { return a < b; }
};
struct Plus {
  static auto apply(auto a, auto b) { return a + b; }
};
struct KeepLeft {
  static auto apply(auto a, auto /*b*/) { return a; }
};

}  // namespace

TEMPLATE_TEST_CASE("a pack moves exactly the elements that are named", "", (PackOf<bool, 1>), (PackOf<bool, 4>),
                   (PackOf<bool, 8>), (PackOf<std::uint8_t, 2>), (PackOf<std::int8_t, 4>), (PackOf<std::int16_t, 1>),
                   (PackOf<half, 4>), (PackOf<bfloat16, 8>), (PackOf<float, 2>), (PackOf<float, 4>), (PackOf<float, 8>),
                   (PackOf<std::int64_t, 4>), (PackOf<double, 8>)) {
  using P = TestType;
  using T = typename P::Element;
  const GuardedPage page;
  T* const begin = page.begin<T>();
  T* const end = page.end<T>();
  const auto refill = [&] {
    for (T* at = begin; at != end; ++at) *at = element<T>(at - begin);
  };
  refill();
  const P x = load<P>(begin + 1);
  CHECK(holds(x, [](int i) { return element<T>(i + 1); }));
  CHECK(holds(load<P>(end - P::size), [&](int i) { return end[i - P::size]; }));
  CHECK(holds(load_channel<P, -1>(end - 1), [&](int i) { return end[-1 - i]; }));
  [&]<Index... Stride>(std::integer_sequence<Index, Stride...>) {
    const auto check = [&](auto read, Index stride) {
      for (const T* from : {begin, end - 1 - (P::size - 1) * stride})
        CHECK(holds(read(from), [&](int i) { return from[i * stride]; }));
    };
    (check(&load_channel<P, Stride>, Stride), ...);
  }(std::integer_sequence<Index, 2, 3, 4, 5>{});
  const auto check_channels = [&]<int... Channel>(std::integer_sequence<int, Channel...>) {
    constexpr int channels = sizeof...(Channel);
    for (const int count : {P::size, P::size - 1}) {
      T* const to = end - Index{count} * channels;
      store_channels<P, channels>(to, {load_strided<P>(begin + Channel, channels, P::size)...}, count);
      CHECK(std::equal(to, end, begin, [](T got, T wanted) { return same(got, wanted); }));
      CHECK(same(to[-1], element<T>(to - 1 - begin)));
      refill();
    }
  };
  check_channels(std::make_integer_sequence<int, 2>{});
  check_channels(std::make_integer_sequence<int, 3>{});
  check_channels(std::make_integer_sequence<int, 4>{});
  CHECK(holds(splat<P>(element<T>(5)), [](int) { return element<T>(5); }));
  CHECK(same(first(x), element<T>(1)));

  for (int count = 0; count <= P::size; ++count) {
    CAPTURE(count);
    refill();
    for (const T* from : {begin, end - count})
      CHECK(holds(load<P>(from, count), [&](int i) { return from[i]; }, count));
    for (const Index stride : {-3, -1, 0, 1, 2}) {
      const T* from = stride < 0 ? begin - (count - 1) * stride : end - 1 - (count - 1) * stride;
      CHECK(holds(load_strided<P>(from, stride, count), [&](int i) { return from[i * stride]; }, count));
    }
    const auto mask = first_lanes<typename P::template With<bool>>(count);
    CHECK(holds(select(mask, x, load<P>(begin)), [&](int i) { return element<T>(i < count ? i + 1 : i); }));

    const auto wrote = [&](const T* to, Index stride) {
      bool right = true;
      for (const T* at = begin; at != end; ++at) {
        const Index lane = (at - to) / stride;
        const bool named = (at - to) % stride == 0 && lane >= 0 && lane < count;
        right = right && same(*at, element<T>(named ? lane + 1 : at - begin));
      }
      refill();
      return right;
    };
    for (T* to : {begin + 2, end - count}) {
      store(to, x, count);
      CHECK(wrote(to, 1));
    }
    store_strided(end - 1, -2, x, count);
    CHECK(wrote(end - 1, -2));
  }
}

TEMPLATE_TEST_CASE("operations reach every lane of a pack", "", (PackOf<std::int8_t, 1>), (PackOf<std::int8_t, 8>),
                   (PackOf<std::int16_t, 1>), (PackOf<std::int16_t, 4>), (PackOf<float, 2>), (PackOf<float, 4>),
                   (PackOf<float, 8>), (PackOf<double, 4>), (PackOf<std::int64_t, 8>)) {
  using P = TestType;
  using T = typename P::Element;
  const P x = iota<P>();
  CHECK(holds(apply<Plus>(x, x), [](int i) { return 2 * i; }));
  for (int limit = 0; limit <= P::size; ++limit)
    CHECK(holds(apply<IsLess>(x, splat<P>(static_cast<T>(limit))), [&](int i) { return i < limit; }));
  CHECK(holds(fold_lanes<Plus>(x), [](int) { return P::size * (P::size - 1) / 2; }));
  CHECK(holds(fold_lanes<KeepLeft>(apply<Plus>(x, splat<P>(1))), [](int) { return 1; }));
}
