// Scratch objects that each thread keeps from run to run.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace weft::detail {

/// Lends one of the calling thread's `T`s, which keep their memory from run to run. There are several only while runs
/// nest, as they do on a pool whose waiting threads take other work.
template <class T>
class ThreadLoan {
 public:
  ThreadLoan() : shelf_(&shelf()) {
    if (shelf_->lent == shelf_->all.size()) shelf_->all.push_back(std::make_unique<T>());
    item_ = shelf_->all[shelf_->lent++].get();
  }
  ThreadLoan(const ThreadLoan&) = delete;
  ThreadLoan(ThreadLoan&&) = delete;
  ThreadLoan& operator=(const ThreadLoan&) = delete;
  ThreadLoan& operator=(ThreadLoan&&) = delete;
  ~ThreadLoan() { --shelf_->lent; }

  T& operator*() const { return *item_; }
  T* operator->() const { return item_; }

 private:
  struct Shelf {
    std::vector<std::unique_ptr<T>> all;
    std::size_t lent = 0;
  };
  static Shelf& shelf() {
    // A pointer, because the destructor of a global may still make a run after this thread's own objects are gone.
    thread_local Shelf* own = nullptr;
    if (own == nullptr) {
      thread_local const std::unique_ptr<Shelf*, void (*)(Shelf**)> release(
          &own, [](Shelf** at) { delete std::exchange(*at, nullptr); });
      own = new Shelf;
    }
    return *own;
  }

  Shelf* shelf_;
  T* item_ = nullptr;
};

}  // namespace weft::detail
