// A table from positions to positions, such as from the nodes of one graph to those of another.
#pragma once

#include "weft/base/vector.hpp"

namespace weft::detail {

/// Keys from `begin` up to `end` lie in an array, and any others in a tree. So a table for a small part of a large
/// graph costs no more than that part.
class Renaming {
 public:
  constexpr Renaming() = default;
  constexpr Renaming(int begin, int end) : begin_(begin), end_(end), memory_(end - begin) {}
  constexpr Renaming(Renaming&&) = default;

  /// `none` for a key that has not been set.
  constexpr int operator[](int key) const { return key >= begin_ && key < end_ ? dense_[key - begin_] - 1 : find(key); }
  constexpr void set(int key, int name) {
    (key >= begin_ && key < end_ ? dense_[key - begin_] : insert(key)) = name + 1;
  }

 private:
  struct Entry {
    int key = none, name = 0;
    int below[2]{none, none};  // by the next bit of the key
  };

  [[nodiscard]] constexpr int find(int key) const {
    int at = root_;
    for (int path = key; at != none && others_[at].key != key; path /= 2) at = others_[at].below[path % 2];
    return at == none ? none : others_[at].name - 1;
  }

  constexpr int& insert(int key) {
    int* at = &root_;
    for (int path = key; *at != none && others_[*at].key != key; path /= 2) at = &others_[*at].below[path % 2];
    if (*at != none) return others_[*at].name;
    *at = others_.size();
    const int entry = others_.push({key});
    return others_[entry].name;
  }

  // Names are stored plus one, and reached by a plain pointer, since zeros and pointers cost the constant evaluator
  // no steps.
  int begin_ = 0, end_ = 0;
  Vector<int> memory_;
  int* dense_ = memory_.begin();
  Vector<Entry> others_;
  int root_ = none;
};

}  // namespace weft::detail
