// Spells the numbers of one tensor as NumPy does, all to the same width.
#pragma once

#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/base/decimal.hpp"
#include "weft/base/dtype.hpp"

namespace weft::detail::text {

using Words = std::vector<std::string>;

std::string chars(auto value, auto... format) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, value, format...).ptr};
}

inline double parse(const std::string& digits) { return parse_decimal(digits).value_or(0); }

constexpr void raise_to(auto& most, auto value) { most = value > most ? value : most; }

inline void align_right(Words& words, std::size_t width = 0) {
  for (const std::string& word : words) raise_to(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

/// A floating-point number of any width, and the shortest decimal that tells it from its neighbours of that width.
struct Real {
  double exact;
  double shortest;
};

inline Real real(double value) { return {value, value}; }
inline Real real(float value) { return {value, parse(chars(value, std::chars_format::scientific))}; }
inline Real real(half value) {
  const double exact = value;
  for (int decimals = 0; decimals < 5; ++decimals) {
    // The numbers that round to a power of two reach further above it than below.
    for (const double nearby : {exact, exact * (1 + 0x1p-13)}) {
      const double candidate = parse(chars(nearby, std::chars_format::scientific, decimals));
      if (half(static_cast<float>(candidate)).bits == value.bits) return {exact, candidate};
    }
  }
  return {exact, exact};
}

/// "-1.25e+03" is {"-1", "25", "e+03"}.
struct Digits {
  std::string whole, fraction, exponent;

  explicit Digits(const std::string& number) : whole(number.substr(0, number.find_first_of(".e"))) {
    const std::size_t e = number.find('e');
    if (e != std::string::npos) exponent = number.substr(e);
    if (number.find('.') != std::string::npos) fraction = number.substr(0, e).substr(whole.size() + 1);
  }
};

/// The shortest digits, unless there are more than NumPy's precision of 8 after the point.
inline Digits rounded(Real number, std::chars_format format) {
  constexpr int precision = 8;
  Digits parts(chars(number.shortest, format));
  if (parts.fraction.size() > precision) {
    parts = Digits(chars(number.exact, format, precision));
    parts.fraction.erase(parts.fraction.find_last_not_of('0') + 1);
  }
  return parts;
}

inline std::string non_finite(double value) {
  if (std::isnan(value)) return "nan";
  return value < 0 ? "-inf" : "inf";
}

inline std::string lone_real(Real number, double scientific_from) {
  if (!std::isfinite(number.exact)) return non_finite(number.exact);
  const double size = std::fabs(number.exact);
  if (size != 0 && (size < 1e-4 || size >= scientific_from))
    return chars(number.shortest, std::chars_format::scientific);
  const std::string digits = chars(number.shortest, std::chars_format::fixed);
  return digits.find('.') == std::string::npos ? digits + ".0" : digits;
}

/// Lines up the points, and in scientific notation the exponents too.
inline Words aligned_reals(const std::vector<Real>& numbers, std::chars_format format) {
  std::size_t fraction = 0;
  std::size_t exponent = 0;
  for (const Real number : numbers) {
    if (!std::isfinite(number.exact)) continue;
    const Digits parts = rounded(number, format);
    raise_to(fraction, parts.fraction.size());
    raise_to(exponent, parts.exponent.size());
  }
  Words words;
  for (const Real number : numbers) {
    if (!std::isfinite(number.exact)) {
      words.push_back(non_finite(number.exact));
      continue;
    }
    Digits parts = rounded(number, format);
    if (format == std::chars_format::scientific) {
      if (parts.fraction.size() < fraction) parts = Digits(chars(number.exact, format, static_cast<int>(fraction)));
      parts.exponent.insert(2, exponent - parts.exponent.size(), '0');
    }
    parts.fraction.resize(fraction, ' ');
    words.push_back(parts.whole + '.' + parts.fraction + parts.exponent);
  }
  align_right(words);
  return words;
}

template <class T>
Words real_words(const std::vector<T>& values, bool lone) {
  // NumPy has no bfloat16, so that prints as the float that it is half of.
  using Printed = std::conditional_t<std::is_same_v<T, bfloat16>, float, T>;
  constexpr double narrow_limit = std::is_same_v<T, half> ? 1e3 : 1e6;
  constexpr bool wide = std::is_same_v<T, double>;
  if (lone) return {lone_real(real(Printed(values[0])), wide ? 1e16 : narrow_limit)};

  std::vector<Real> numbers;
  double least = HUGE_VAL;
  double most = 0;
  for (const Printed value : values) {
    numbers.push_back(real(value));
    const double size = std::fabs(numbers.back().exact);
    if (size == 0 || !std::isfinite(size)) continue;
    least = std::fmin(least, size);
    most = std::fmax(most, size);
  }
  // NumPy compares in the tensor's own type.
  const auto narrow = [](double value) -> double {
    return Printed(static_cast<std::conditional_t<wide, double, float>>(value));
  };
  const bool scientific = most >= (wide ? 1e8 : narrow_limit) || least < narrow(1e-4) || narrow(most / least) > 1000;
  return aligned_reals(numbers, scientific ? std::chars_format::scientific : std::chars_format::fixed);
}

/// "1.5-2.j ": each part is lined up among its own kind. A `lone` number is "(1.5-2j)", or "-2j" if its real part is
/// +0.
template <class Z>
Words complex_words(const std::vector<Z>& values, bool lone) {
  std::vector<typename Z::value_type> parts[2];
  for (const Z z : values) {
    parts[0].push_back(z.real());
    parts[1].push_back(z.imag());
  }
  Words words = real_words(parts[0], lone);
  Words ends = real_words(parts[1], lone);
  if (lone) {
    const bool is_imaginary = words[0] == "0.0";
    for (Words* const part : {&words, &ends})
      if (std::string& word = part->front(); word.ends_with(".0")) word.resize(word.size() - 2);
    if (is_imaginary) return {ends[0] + 'j'};
    return {'(' + words[0] + (ends[0][0] == '-' ? "" : "+") + ends[0] + "j)"};
  }
  for (std::string& end : ends) {
    end.erase(0, end.find_first_not_of(' '));
    if (end[0] != '-') end.insert(0, 1, '+');
    end.insert(end.find_last_not_of(' ') + 1, 1, 'j');
  }
  align_right(ends);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] += ends[i];
  return words;
}

/// One word for each value. A `lone` value is a rank-0 tensor, which prints as a Python number does.
template <class T>
Words words_for(const std::vector<T>& values, bool lone) {
  if constexpr (Floating<T>) {
    return real_words(values, lone);
  } else if constexpr (Complex<T>) {
    return complex_words(values, lone);
  } else {
    Words words;
    for (const T value : values) {
      if constexpr (std::is_same_v<T, bool>) {
        words.emplace_back(value ? "True" : "False");
      } else {
        words.push_back(chars(value));
      }
    }
    align_right(words, std::is_same_v<T, bool> && !lone ? sizeof "False" - 1 : 0);
    return words;
  }
}

}  // namespace weft::detail::text
