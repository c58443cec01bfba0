// The kernels on bytes and on bfloat16, over shapes and strides that reach each of them and each of their edges.
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <random>
#include <vector>

#include "support/test.hpp"
#include "weft/products/words/product.hpp"

namespace weft::detail::simd {
namespace {

/// Has no elements to spare at either end, so that a sanitizer sees a stray read.
template <class T>
struct Strewn {
  std::vector<T> elements;
  Index origin = 0, line_stride, depth_stride;

  Strewn(Index lines, Index depth, int layout, const auto& draw) {
    const Index strides[][2]{{depth, 1}, {1, lines}, {-depth - 3, 1}, {2, -2 * lines}, {0, 1}};
    line_stride = strides[layout][0];
    depth_stride = strides[layout][1];
    if (lines == 0 || depth == 0) return;
    origin = (line_stride < 0 ? (1 - lines) * line_stride : 0) + (depth_stride < 0 ? (1 - depth) * depth_stride : 0);
    elements.resize(
        static_cast<std::size_t>((lines - 1) * std::abs(line_stride) + (depth - 1) * std::abs(depth_stride) + 1));
    for (T& element : elements) element = static_cast<T>(draw());
  }

  T& at(Index line, Index k) { return elements.data()[origin + line * line_stride + k * depth_stride]; }
  [[nodiscard]] const std::byte* start() const { return reinterpret_cast<const std::byte*>(elements.data() + origin); }
};

/// The product in one piece, which two panels and three shares of the columns must repeat bit for bit.
template <class Kernels>
std::vector<Word> in_every_split(const ProductCall& call) {
  const auto bytes = static_cast<std::size_t>(Kernels::scratch_bytes(call));
  const auto release = [](std::byte* at) { ::operator delete(at, std::align_val_t{64}); };
  const std::unique_ptr<std::byte, decltype(release)> scratch(
      static_cast<std::byte*>(::operator new(bytes, std::align_val_t{64})));
  std::memset(scratch.get(), 0xFF, bytes);
  std::vector<Word> whole(static_cast<std::size_t>(call.rows * call.columns), 0xFFFFFFFFU);
  std::vector<Word> panels = whole;
  std::vector<Word> shares = whole;
  const auto row = [&](std::vector<Word>& out, Index i) {
    return reinterpret_cast<std::byte*>(out.data() + i * call.columns);
  };
  Kernels::rows({}, call, 0, call.rows, row(whole, 0), scratch.get(), false);
  const Index cut = call.rows / 3;
  Kernels::rows({}, call, cut, call.rows - cut, row(panels, cut), scratch.get(), false);
  Kernels::rows({}, call, 0, cut, row(panels, 0), scratch.get(), false);
  CHECK((panels == whole));
  if (is_wide_product(call.columns, call.depth)) {
    for (Index task = 2; task >= 0; --task) Kernels::columns({}, call, task, 3, row(shares, 0), scratch.get());
    CHECK((shares == whole));
  }
  return whole;
}

/// `signs` has a bit for each operand.
void check_bytes(const std::array<Index, 3>& shape, int left_layout, int right_layout, int signs, const auto& draw) {
  const auto [rows, depth, columns] = shape;
  INFO(rows << " x " << depth << " x " << columns << ", " << left_layout << right_layout << ", signs " << signs);
  Strewn<std::uint8_t> a(rows, depth, left_layout, draw);
  Strewn<std::uint8_t> b(columns, depth, right_layout, draw);
  const ProductCall call{{.left = {.type = signs % 2 == 1 ? DType::i8 : DType::u8},
                          .right = {.type = signs >= 2 ? DType::i8 : DType::u8},
                          .type = DType::i32},
                         {a.start(), {rows, depth}, {a.line_stride, a.depth_stride}},
                         {b.start(), {depth, columns}, {b.depth_stride, b.line_stride}},
                         {},
                         rows,
                         columns,
                         depth};
  const auto numbers = [&](Strewn<std::uint8_t>& x, Index lines, bool is_signed) {
    std::vector<int> all;
    for (Index line = 0; line < lines; ++line)
      for (Index k = 0; k < shape[1]; ++k) all.push_back(x.at(line, k) - (is_signed && x.at(line, k) > 127 ? 256 : 0));
    return all;
  };
  const std::vector<int> left = numbers(a, rows, signs % 2 == 1);
  const std::vector<int> right = numbers(b, columns, signs >= 2);
  std::vector<Word> expected;
  for (Index at = 0; at < rows * columns; ++at) {
    const int* const x = left.data() + at / columns * depth;
    const int* const y = right.data() + at % columns * depth;
    std::int64_t sum = 0;
    for (Index k = 0; k < depth; ++k) sum += std::int64_t{x[k]} * y[k];
    expected.push_back(static_cast<Word>(sum));
  }
  CHECK((in_every_split<ByteProduct<Native, false, true>>(call) == expected));
}

TEST_CASE("products of bytes are exact, for each mix of signs") {
  std::minstd_rand random(1);
  const auto draw = [&] { return random() >> 8U; };
  constexpr std::array<Index, 3> shapes[]{{1, 1, 1},    {1, 300, 1100}, {3, 67, 63},   {4, 6300, 9}, {8, 128, 257},
                                          {16, 260, 5}, {17, 2051, 20}, {53, 36, 129}, {130, 70, 1}, {100, 132, 3},
                                          {19, 7, 100}, {0, 8, 8},      {3, 0, 70},    {3, 8, 0}};
  for (int turn = 0; const auto& shape : shapes) {
    for (int layouts = 0; layouts < 16; ++layouts) check_bytes(shape, layouts % 2, layouts / 2 % 2, layouts / 4, draw);
    for (int layout = 2; layout < 5; ++layout, ++turn) check_bytes(shape, layout, 2 + turn / 4 % 3, turn % 4, draw);
  }
  for (int layout = 0; layout < 2; ++layout) check_bytes({18, 2048, 300}, layout, layout, 3, draw);  // several blocks
}

TEST_CASE("sums of bytes never saturate, and wrap as int32 does") {
  for (int signs = 0; signs < 4; ++signs)
    for (const int byte : {0x80, 0xFF}) check_bytes({2, 140'000, 2}, 0, byte % 2, signs, [&] { return byte; });
}

float upper_half(Word word) { return std::bit_cast<float>(word & 0xFFFF0000U); }

/// VDPBF16PS, as Intel's manual defines it.
struct EmulatedStep : ExactBfloat16Step<Native> {
  using Exact = ExactBfloat16Step<Native>;
  static inline int calls = 0;  // NOLINT(*-non-const-global-variables)

  static float flushed(float x) { return std::abs(x) < 0x1p-126F ? std::copysign(0.0F, x) : x; }
  static Floats add(Floats sums, V a, V b) {
    ++calls;
    for (int i = 0; i < raw::lane_count<V>; ++i)
      for (const unsigned shift : {0U, 16U})
        sums[i] =
            flushed(std::fma(flushed(upper_half(a[i] << shift)), flushed(upper_half(b[i] << shift)), flushed(sums[i])));
    return sums;
  }
};

/// Stands in for the kernels of the shapes that these tests avoid.
struct NoWidening {
  static void rows(const auto&... /*arguments*/) { std::abort(); }
  static void columns(const auto&... /*arguments*/) { std::abort(); }
  static Index scratch_bytes(const ProductCall& /*call*/) { return 0; }
};

template <class Arch = Native>
void check_bfloat16(Strewn<std::uint16_t>& a, Strewn<std::uint16_t>& b, const std::array<Index, 3>& shape) {
  const auto [rows, depth, columns] = shape;
  INFO(rows << " x " << depth << " x " << columns);
  const ProductCall call{{},
                         {a.start(), {1, rows, 1, depth}, {0, a.line_stride, 0, a.depth_stride}},
                         {b.start(), {1, columns, 1, depth}, {0, b.line_stride, 0, b.depth_stride}},
                         {},
                         rows,
                         columns,
                         depth};
  const std::vector<Word> got = in_every_split<Bfloat16Product<EmulatedStep, NoWidening, Arch>>(call);
  CHECK((got == in_every_split<Bfloat16Product<ExactBfloat16Step<Arch>, NoWidening, Arch>>(call)));
  if constexpr (raw::bfloat16_dot_register == register_bytes<Arch>)
    CHECK((got == in_every_split<Bfloat16Product<Bfloat16Step<Arch>, NoWidening, Arch>>(call)));
  int wrong = 0;
  for (Index at = 0; at < rows * columns; ++at) {
    double sum = 0;
    double size = 0;
    for (Index k = 0; k < depth; ++k) {
      const double term =
          double{upper_half(Word{a.at(at / columns, k)} << 16U)} * upper_half(Word{b.at(at % columns, k)} << 16U);
      sum += term;
      size += std::abs(term);
    }
    wrong += std::abs(std::bit_cast<float>(got.data()[at]) - sum) <= 1e-6 * size ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("products of bfloat16 have the bits of the exact twin, even where the instruction would flush") {
  std::minstd_rand random(2);
  // Numbers of either sign, from 2^exponent to four times that.
  const auto near = [&](int exponent) {
    return [&random, exponent] { return (random() >> 8U & 0x80FFU) + static_cast<unsigned>((127 + exponent) * 128); };
  };
  for (int turn = 0;
       const std::array<Index, 3> shape : {std::array<Index, 3>{16, 515, 17}, {17, 64, 257}, {50, 33, 40}}) {
    for (int pass = 0; pass < 2; ++pass, ++turn) {
      Strewn<std::uint16_t> a(shape[0], shape[1], turn % 4, near(0));
      Strewn<std::uint16_t> b(shape[2], shape[1], (turn + turn / 4) % 2, near(-56));
      EmulatedStep::calls = 0;
      check_bfloat16(a, b, shape);
      CHECK(EmulatedStep::calls > 0);
    }
  }

  constexpr std::array<Index, 3> shape{16, 19, 16};
  for (const auto [left, right] : {std::array{-127, 100}, {100, -127}, {-56, -56}}) {
    Strewn<std::uint16_t> a(16, 19, 0, near(left));
    Strewn<std::uint16_t> b(16, 19, 1, near(right));
    check_bfloat16(a, b, shape);
  }
  // One normal number on each side, with a subnormal product.
  Strewn<std::uint16_t> a(16, 19, 0, [] { return 0; });
  Strewn<std::uint16_t> b = a;
  a.at(15, 18) = b.at(15, 18) = (127 - 64) * 128;
  check_bfloat16(a, b, shape);
}

}  // namespace
}  // namespace weft::detail::simd
