// How a slice follows its tensor: through moves, and until the tensor is given other values or is gone.
//
// A small tensor is nothing but its elements, so it has no room for a list of its slices. They enter themselves in a
// table, by the tensor's address, and a tensor looks there before it moves, is assigned to or ends.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "weft/base/lock.hpp"

namespace weft::detail {

class Follower {
 public:
  /// `to` takes over the followers of `from`.
  static constexpr void move_all(void* from, void* to) {
    if (has_any(from)) [[unlikely]]
      redirect(from, to);
  }
  /// The followers of a tensor keep the values that it has now. If it is about to end, they also let go of it.
  static constexpr void freeze_all(void* tensor, bool is_ending) {
    if (has_any(tensor)) [[unlikely]]
      freeze(tensor, is_ending);
  }

  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

 protected:
  using Freeze = void (*)(Follower&);

  constexpr explicit Follower(Freeze freeze) : freeze_(freeze) {}
  ~Follower() = default;

  /// Null once it is gone.
  [[nodiscard]] constexpr void* followed() const { return tensor_; }

  void follow(void* tensor) noexcept {
    List& list = list_for(tensor);
    const Lock lock(list.mutex);
    enter(list, tensor);
  }

  /// The tensor may be moving or ending on another thread, so this finds the list again once it has the lock.
  [[gnu::noinline]] void stop_following() noexcept {
    for (List* list = nullptr; (list = list_.load()) != nullptr;)
      if (const Lock lock(list->mutex); list == list_.load()) return leave();
  }

 private:
  /// The followers of the tensors whose addresses have one hash.
  struct List {
    std::atomic<Follower*> first;
    Mutex mutex;
  };

  static List& list_for(void* tensor) {
    constexpr unsigned bits = 14;
    static List all[1U << bits];
    return all[(static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(tensor)) * 0x9E3779B1U) >> (32 - bits)];
  }

  static constexpr bool has_any(void* tensor) {
    return !std::is_constant_evaluated() && list_for(tensor).first.load(std::memory_order_relaxed) != nullptr;
  }

  static void for_each(void* tensor, const auto& f) {
    for (Follower *next = list_for(tensor).first.load(), *one = nullptr; (one = next) != nullptr;) {
      next = one->next_;
      if (one->tensor_ == tensor) f(*one);
    }
  }

  [[gnu::noinline]] static void redirect(void* from, void* to) noexcept {
    // Locked in the order of their addresses, so that two moves in opposite directions cannot wait for each other.
    List& old = list_for(from);
    List& list = list_for(to);
    Mutex unshared;
    const Lock first(&old < &list ? old.mutex : list.mutex);
    const Lock second(&old == &list ? unshared : &old < &list ? list.mutex : old.mutex);
    for_each(from, [&](Follower& one) {
      one.unlink();
      one.enter(list, to);
    });
  }

  [[gnu::noinline]] static void freeze(void* tensor, bool is_ending) noexcept {
    const Lock lock(list_for(tensor).mutex);
    for_each(tensor, [&](Follower& one) {
      one.freeze_(one);
      if (is_ending) one.leave();
    });
  }

  void enter(List& list, void* tensor) {
    tensor_ = tensor;
    previous_ = nullptr;
    next_ = list.first.load(std::memory_order_relaxed);
    if (next_ != nullptr) next_->previous_ = this;
    list.first.store(this, std::memory_order_relaxed);
    list_.store(&list, std::memory_order_release);
  }

  void unlink() {
    if (next_ != nullptr) next_->previous_ = previous_;
    if (previous_ != nullptr)
      previous_->next_ = next_;
    else
      list_.load(std::memory_order_relaxed)->first.store(next_, std::memory_order_relaxed);
  }

  void leave() {
    unlink();
    tensor_ = nullptr;
    list_.store(nullptr, std::memory_order_release);
  }

  void* tensor_ = nullptr;
  std::atomic<List*> list_{};
  Follower* previous_ = nullptr;
  Follower* next_ = nullptr;
  Freeze freeze_;
};

}  // namespace weft::detail
