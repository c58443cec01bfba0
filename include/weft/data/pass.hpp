// One pass over a dataset, and the recipe that starts one. Each stage of a pipeline makes a pass of a pass.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "weft/base/shape.hpp"
#include "weft/data/stop.hpp"

namespace weft::detail {

/// Copies each leaf of element `i` to its address in `leaves`.
using CopyElement = std::function<void(Index i, void* const* leaves)>;

/// A stream of elements, which belongs to one reader. It owns all that it needs.
template <class E>
class Pass {
 public:
  /// `next()` gives each element and then nothing. After that, it is not called again.
  template <class Next>
  static Pass streamed(Next next) {
    return Pass(dyn, [next = std::move(next)](Index /*i*/) mutable -> std::optional<E> { return next(); });
  }

  /// `at(i)` gives any of `count` elements. Such a pass is shuffled or skipped without touching its data.
  template <class At>
  static Pass indexed(Index count, At at, CopyElement copy = {}) {
    return Pass(count, std::move(at), std::move(copy));
  }

  /// The `count` elements at `position(i)` of an indexed pass.
  template <class Position>
  static Pass selected(Pass input, Index count, Position position) {
    const auto shared = std::make_shared<const Position>(std::move(position));
    CopyElement copy;
    if (input.copy_)
      copy = [inner = std::move(input.copy_), shared](Index i, void* const* leaves) { inner((*shared)(i), leaves); };
    return indexed(
        count, [inner = std::move(input.read_), shared](Index i) { return inner((*shared)(i)); }, std::move(copy));
  }

  [[nodiscard]] bool is_indexed() const { return count_ != dyn; }
  /// Only for an indexed pass, as is `at`.
  [[nodiscard]] Index count() const { return count_; }
  std::optional<E> at(Index i) { return read_(i); }
  /// Empty unless the elements lie dense in memory and all have one shape.
  [[nodiscard]] const CopyElement& copier() const { return copy_; }

  std::optional<E> next() {
    std::optional<E> element = ended_ || position_ == count_ ? std::nullopt : read_(position_++);
    if (stop_.is_set()) element.reset();
    ended_ = !element.has_value();
    return element;
  }

  /// Ends the pass early once `stop` is set, and drops the element that was being made.
  void end_at(Stop stop) { stop_ = std::move(stop); }

 private:
  Pass(Index count, std::function<std::optional<E>(Index)> read, CopyElement copy = {})
      : read_(std::move(read)), copy_(std::move(copy)), count_(count) {}

  std::function<std::optional<E>(Index)> read_;
  CopyElement copy_;
  Stop stop_;
  Index count_;
  Index position_ = 0;
  bool ended_ = false;
};

/// What a reader tells the stages above it.
struct Reading {
  /// Differs from pass to pass. It comes from the reader, so that no order depends on how far a thread has read ahead.
  std::uint64_t epoch = 0;
  /// Set once the reader has left. Every stage then ends.
  Stop stop;
};

/// What a dataset inherits from the one that it was made of.
struct Lineage {
  /// Counts the passes, if any stage reshuffles. It is shared, so a pipeline built anew in each epoch reshuffles too.
  std::shared_ptr<std::atomic<std::uint64_t>> passes;
  bool endless = false;

  [[nodiscard]] std::uint64_t count_pass() const { return passes ? passes->fetch_add(1) : 0; }
};

/// Starts passes, on any number of threads. Copies are cheap.
template <class E>
class Recipe {
 public:
  template <class Open>
  Recipe(Lineage lineage, Open open)
      : lineage_(std::move(lineage)), open_(std::make_shared<const Opener>(std::move(open))) {}

  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  [[nodiscard]] Pass<E> open(const Reading& reading) const {
    Pass<E> pass = (*open_)(reading);
    pass.end_at(reading.stop);
    return pass;
  }

  /// The recipe for `stage(pass, reading)`.
  template <class Result = E, class Stage>
  [[nodiscard]] Recipe<Result> then(Lineage lineage, Stage stage) const {
    return {std::move(lineage), [input = *this, stage = std::move(stage)](const Reading& reading) {
              return stage(input.open(reading), reading);
            }};
  }

 private:
  using Opener = std::function<Pass<E>(const Reading&)>;

  Lineage lineage_;
  std::shared_ptr<const Opener> open_;
};

}  // namespace weft::detail
