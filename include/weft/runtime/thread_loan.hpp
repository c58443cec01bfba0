// Scratch objects that each thread keeps from run to run.
#pragma once

#include <memory>
#include <utility>

#include "weft/runtime/blocks.hpp"

namespace weft::detail {

/// Lends one of the calling thread's `T`s, which keep their memory from run to run, for as long as its scratch blocks
/// do. `T::tensor_bytes()` says how much that is.
template <class T>
class ThreadLoan {
 public:
  ThreadLoan() : kept_(ThreadScratch::get().take(&kind)) {
    if (kept_ == nullptr) kept_ = std::make_unique<Kept>();
    kept_->kind = &kind;
  }
  ThreadLoan(const ThreadLoan&) = delete;
  ThreadLoan& operator=(const ThreadLoan&) = delete;
  ~ThreadLoan() {
    kept_->bytes = (*this)->tensor_bytes();
    ThreadScratch::get().keep(std::move(kept_));
  }

  T* operator->() const { return static_cast<Kept*>(kept_.get()); }

 private:
  struct Kept final : KeptObject, T {};

  static inline char kind = 0;  // its address names the type

  ThreadScratch::Use use_{false};
  std::unique_ptr<KeptObject> kept_;
};

}  // namespace weft::detail
