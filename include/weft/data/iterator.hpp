// Presents a pass as a standard input iterator.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "weft/base/error.hpp"
#include "weft/data/pass.hpp"

namespace weft::detail {

/// It owns its pass, so it may outlive the dataset. After an exception it is at the end.
template <class E>
class PassIterator {
 public:
  using iterator_concept = std::input_iterator_tag;
  using value_type = E;
  using difference_type = std::ptrdiff_t;

  PassIterator() = default;
  explicit PassIterator(Pass<E> pass) { advance(std::make_unique<Pass<E>>(std::move(pass))); }

  /// The reader's own copy, to change or to move from.
  E& operator*() const {
    if (!element_) refuse_end();
    return *element_;
  }
  E* operator->() const { return std::addressof(**this); }

  PassIterator& operator++() {
    if (!element_) refuse_end();
    advance(std::move(pass_));
    return *this;
  }
  void operator++(int) { ++*this; }

  friend bool operator==(const PassIterator& iterator, std::default_sentinel_t /*end*/) { return !iterator.pass_; }

 private:
  [[noreturn]] static void refuse_end() { fail("dataset: the iterator is past the last element"); }

  // Holding the pass here lets go of its buffers and threads as soon as it ends or throws.
  void advance(std::unique_ptr<Pass<E>> pass) {
    element_.reset();
    element_ = pass->next();
    if (element_) pass_ = std::move(pass);
  }

  std::unique_ptr<Pass<E>> pass_;
  mutable std::optional<E> element_;
};

}  // namespace weft::detail
