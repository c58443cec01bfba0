// A reference that follows its object through moves, and knows when the object is gone.
//
// The object has no room for a count or a list, since a small tensor is nothing but its elements. So references are
// kept in a table, by the object's address, and an object that moves or ends looks there.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/base/spin_lock.hpp"

namespace weft::detail {

/// The references to the objects whose addresses have one hash.
class alignas(64) ReferenceBucket {
 public:
  /// What all the references to one object share.
  struct Link {
    std::atomic<void*> object;             // null once it is gone
    std::atomic<ReferenceBucket*> keeper;  // whose lock guards `count` and `next`
    ReferenceBucket* home;                 // which gets it back
    Link* next;
    std::size_t count;
  };

  static ReferenceBucket& of(void* object) {
    constexpr unsigned bits = 10;
    static ReferenceBucket all[1U << bits];
    return all[(static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(object)) * 0x9E3779B1U) >> (32 - bits)];
  }

  [[nodiscard]] bool is_empty() const { return first_.load(std::memory_order_relaxed) == nullptr; }

  [[gnu::noinline]] Link* refer_to(void* object) {
    const SpinLock lock(locked_);
    Link* link = first_.load(std::memory_order_relaxed);
    while (link != nullptr && link->object.load(std::memory_order_relaxed) != object) link = link->next;
    if (link == nullptr) insert(link = unused_link(), object);
    ++link->count;
    return link;
  }

  /// Adds 1 or -1 to a link's count.
  [[gnu::noinline]] static void count(Link* link, int change) noexcept {
    for (;;) {
      ReferenceBucket& keeper = *link->keeper.load(std::memory_order_acquire);
      const SpinLock lock(keeper.locked_);
      if (link->keeper.load(std::memory_order_relaxed) != &keeper) continue;
      if ((link->count += static_cast<std::size_t>(change)) > 0) return;
      keeper.remove(link);
      if (link->home == &keeper) return keeper.put_back(link);
      break;
    }
    const SpinLock lock(link->home->locked_);
    link->home->put_back(link);
  }

  /// Points the references to `from` at `to`, which may be null.
  [[gnu::noinline, gnu::cold]] void redirect(void* from, void* to) noexcept {
    // In the order of their addresses, so that two moves in opposite directions cannot wait for each other.
    ReferenceBucket& other = to == nullptr ? *this : of(to);
    std::atomic<bool> unshared = false;
    const SpinLock first(this < &other ? locked_ : other.locked_);
    const SpinLock second(this == &other ? unshared : this < &other ? other.locked_ : locked_);
    for (Link* link = first_.load(std::memory_order_relaxed); link != nullptr;) {
      Link* const found = std::exchange(link, link->next);
      if (found->object.load(std::memory_order_relaxed) != from) continue;
      remove(found);
      if (to != nullptr) other.insert(found, to);
    }
  }

 private:
  Link* unused_link() {
    Link* const link = unused_ != nullptr ? std::exchange(unused_, unused_->next)
                       : own_used_ < 2    ? &own_[own_used_++]
                                          : new Link{};
    link->home = this;
    return link;
  }

  void put_back(Link* link) { link->next = std::exchange(unused_, link); }

  void insert(Link* link, void* object) {
    link->object.store(object, std::memory_order_relaxed);
    link->next = first_.load(std::memory_order_relaxed);
    first_.store(link, std::memory_order_relaxed);
    link->keeper.store(this, std::memory_order_release);
  }

  void remove(Link* link) {
    if (link->object.load(std::memory_order_relaxed) == nullptr) return;
    link->object.store(nullptr, std::memory_order_relaxed);
    Link* before = first_.load(std::memory_order_relaxed);
    if (before == link) return first_.store(link->next, std::memory_order_relaxed);
    while (before->next != link) before = before->next;
    before->next = link->next;
  }

  std::atomic<Link*> first_{};
  std::atomic<bool> locked_{};
  int own_used_ = 0;
  Link* unused_ = nullptr;
  Link own_[2]{};  // so that only a program with thousands of objects referred to at once allocates links
};

/// The empty base of a class that a `WeakReference` can refer to.
struct Referable {
  constexpr Referable() = default;
  constexpr Referable(const Referable&) = default;
  constexpr Referable(Referable&& other) noexcept { other.redirect(this); }
  constexpr Referable& operator=(const Referable&) = default;
  constexpr Referable& operator=(Referable&& other) noexcept {
    if (this != &other) other.redirect(this);
    return *this;
  }
  constexpr ~Referable() { redirect(nullptr); }

 private:
  constexpr void redirect(Referable* to) {
    if (std::is_constant_evaluated()) return;
    if (ReferenceBucket& bucket = ReferenceBucket::of(this); !bucket.is_empty()) [[unlikely]]
      bucket.redirect(this, to);
  }
};

template <class T>
class WeakReference {
 public:
  constexpr WeakReference() = default;
  constexpr explicit WeakReference(T& object) {
    if (std::is_constant_evaluated()) return;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): `get` gives the const back.
    auto* const base = const_cast<Referable*>(static_cast<const Referable*>(&object));
    link_ = ReferenceBucket::of(base).refer_to(base);
  }
  constexpr WeakReference(const WeakReference& other) noexcept : link_(other.link_) {
    if (link_ != nullptr) ReferenceBucket::count(link_, 1);
  }
  constexpr WeakReference(WeakReference&& other) noexcept : link_(std::exchange(other.link_, nullptr)) {}
  constexpr WeakReference& operator=(WeakReference other) noexcept {
    std::swap(link_, other.link_);
    return *this;
  }
  constexpr ~WeakReference() {
    if (link_ != nullptr) ReferenceBucket::count(link_, -1);
  }

  /// Null if the object is gone.
  [[nodiscard]] T* get() const {
    if (link_ == nullptr) return nullptr;
    return static_cast<T*>(static_cast<Referable*>(link_->object.load(std::memory_order_relaxed)));
  }

 private:
  ReferenceBucket::Link* link_ = nullptr;
};

}  // namespace weft::detail
