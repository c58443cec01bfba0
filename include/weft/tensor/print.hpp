// Lays a tensor out in rows and brackets, as NumPy's str() does.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "weft/tensor/concepts.hpp"
#include "weft/tensor/number_text.hpp"

namespace weft {
namespace detail::text {

/// Which elements are shown, and where the lines break. The figures are NumPy's defaults.
class Page {
 public:
  Page(const Dims& dims, Index size) : dims_(dims), summarised_(size > summary_threshold) {}

  /// Appends the elements that are shown, in order.
  template <class T>
  void collect(std::vector<T>& shown, const T* data, const Dims& strides, int axis = 0) const {
    if (axis == dims_.rank) {
      shown.push_back(*data);
      return;
    }
    for (Index i = 0; i < dims_[axis]; ++i) {
      if (gap_at(axis, i)) i = dims_[axis] - edge_items;
      collect(shown, data + (i * strides[axis]), strides, axis + 1);
    }
  }

  /// Appends the brackets for `axis` and all that is in them, taking a word for each element.
  void write(std::string& out, Words::const_iterator& word, int axis = 0) const {
    if (axis == dims_.rank) {
      out += *word++;
      return;
    }
    out += '[';
    for (Index i = 0; i < dims_[axis]; ++i) {
      if (gap_at(axis, i)) {
        separate(out, axis, "...");
        out += "...";
        i = dims_[axis] - edge_items;
      }
      if (i > 0) separate(out, axis, *word);
      write(out, word, axis + 1);
    }
    out += ']';
  }

 private:
  static constexpr Index summary_threshold = 1000;
  static constexpr Index edge_items = 3;
  static constexpr std::size_t line_width = 75;

  [[nodiscard]] bool gap_at(int axis, Index i) const {
    return summarised_ && i == edge_items && dims_[axis] > 2 * edge_items;
  }

  void separate(std::string& out, int axis, const std::string& next) const {
    const auto rank = static_cast<std::size_t>(dims_.rank);
    const auto depth = static_cast<std::size_t>(axis) + 1;
    if (depth < rank) {
      out.append(rank - depth, '\n');
    } else {
      const std::size_t column = out.size() - (out.rfind('\n') + 1);
      // Every line leaves room for all the closing brackets.
      if (column + 1 + next.size() + rank <= line_width) {
        out += ' ';
        return;
      }
      out.erase(out.find_last_not_of(' ') + 1);
      out += '\n';
    }
    out.append(depth, ' ');
  }

  Dims dims_;
  bool summarised_;
};

/// The text of a tensor whose rank need not be known until run time.
template <class T>
std::string of_tensor(const T* data, const Dims& dims, const Dims& strides) {
  const Index size = checked_size("print", dims, sizeof(T));
  if (size == 0) return "[]";
  const Page page(dims, size);
  std::vector<T> shown;
  page.collect(shown, data, strides);
  const Words words = words_for(shown, dims.rank == 0);
  std::string out;
  auto word = words.begin();
  page.write(out, word);
  return out;
}

}  // namespace detail::text

/// Prints a tensor or a view as NumPy does.
template <class Traits, detail::Stored X>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& x) {
  return out << detail::text::of_tensor<typename X::value_type>(detail::address_of(x), detail::dims_of(x),
                                                                detail::strides_of(x));
}

}  // namespace weft
