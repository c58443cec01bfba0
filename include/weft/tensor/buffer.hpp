// A block of aligned memory, and the holds that keep what it once contained.
//
// An expression means the values that its tensors had when it was built, yet building one copies nothing: it takes a
// `Hold`. Whoever is about to write to a held buffer first gives the holders a copy, so the buffer itself never moves.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <thread>
#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/spin_lock.hpp"
#include "weft/base/vector.hpp"
#include "weft/tensor/region.hpp"

namespace weft::detail {

/// A cache line, and the widest register of any instruction set.
inline constexpr std::size_t memory_alignment = 64;

struct FreeAligned {
  void operator()(std::byte* memory) const { ::operator delete(memory, std::align_val_t{memory_alignment}); }
};
using AlignedMemory = std::unique_ptr<std::byte, FreeAligned>;

inline AlignedMemory allocate_aligned(std::size_t bytes) {
  return AlignedMemory(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{memory_alignment})));
}

/// Tells a thread that keeps much scratch memory when the tensors that needed it have gone.
struct LargeBuffers {
  static constexpr std::size_t least_bytes = 1U << 16U;
  static inline std::atomic<std::size_t> bytes{0};
  static inline thread_local void (*on_release)() = nullptr;
};

/// Lies in front of a buffer's bytes.
class alignas(memory_alignment) BufferHeader {
 public:
  explicit constexpr BufferHeader(std::size_t bytes) : bytes_(bytes) {}

  /// Stands for memory that nothing can hold, so that no write needs a test for null.
  static BufferHeader untracked;

  [[nodiscard]] std::byte* elements() { return reinterpret_cast<std::byte*>(this + 1); }

  /// Precedes every write. Returns whether anything held the elements.
  bool prepare_write() {
    if (!must_wait(peek())) [[likely]]
      return false;
    hand_over();
    return true;
  }

  /// The same for one element, at an address that comes from the result.
  template <class T>
  T* for_writing(T* address) {
    return must_wait(peek()) ? static_cast<T*>(after_hand_over(address)) : address;
  }

 private:
  friend class Buffer;
  friend class Hold;
  friend class ReadLock;

  /// What changes with each hold, in one word. A type of its own, so that no store to an element seems to change it.
  enum class State : std::uint64_t {};
  static constexpr std::uint64_t holders = (1U << 31U) - 1;  // of the present elements
  static constexpr std::uint64_t draining = 1U << 31U;       // readers on other threads have yet to leave them
  static constexpr std::uint64_t whole = 1ULL << 32U;        // some holder wants more than `region_`
  static constexpr std::uint64_t owned = 1ULL << 33U;
  static constexpr std::uint64_t copied = 1ULL << 34U;  // `copies_` has holders
  static constexpr unsigned version_shift = 35;         // above it, where in `copies_` the next copy will go

  struct Copy {
    std::byte* elements = nullptr;
    std::uint64_t holders = 0;
    int next_unused = none;
  };

  static constexpr bool must_wait(State state) { return static_cast<std::uint32_t>(state) != 0; }
  static constexpr int version_in(std::uint64_t state) { return static_cast<int>(state >> version_shift); }

  /// An atomic load would keep the compiler from hoisting anything out of a loop over elements. A plain one is enough:
  /// a hold that matters was taken before, a stale 1 costs only a call, and no store passes the branch that guards it.
  [[nodiscard]] State peek() const {
#if defined(WEFT_DETAIL_SANITIZED)
    return State{load()};
#else
    return state_;
#endif
  }

  [[nodiscard]] std::uint64_t load() const { return static_cast<std::uint64_t>(std::atomic_ref(state_).load()); }

  /// Replaces the state with `after`, or else reads it into `before`.
  bool replace(std::uint64_t& before, std::uint64_t after) {
    State expected{before};
    const bool replaced = std::atomic_ref(state_).compare_exchange_strong(expected, State{after});
    before = static_cast<std::uint64_t>(expected);
    return replaced;
  }

  /// Returns the state that is left.
  std::uint64_t clear(std::uint64_t flag) {
    std::uint64_t state = load();
    while (!replace(state, state & ~flag)) continue;
    return state & ~flag;
  }

  void free_if_unused(std::uint64_t state) {
    if ((state & (holders | owned | copied)) != 0) return;
    const std::size_t bytes = bytes_;
    this->~BufferHeader();
    FreeAligned{}(reinterpret_cast<std::byte*>(this));
    if (bytes < LargeBuffers::least_bytes) return;
    LargeBuffers::bytes -= bytes;
    if (LargeBuffers::on_release != nullptr) LargeBuffers::on_release();
  }

  /// Any number of threads may be here at once, as they are when each writes its own part of a tensor.
  [[gnu::cold, gnu::noinline]] void hand_over() {
    copy_for_holders();
    while ((load() & draining) != 0 && readers_.load() != 0) std::this_thread::yield();
    clear(draining);
  }

  /// No tensor's shape or elements change in here, and `pure` says so: else a loop would reload every extent on each
  /// turn. The call cannot be dropped or delayed, since the store needs its result.
  [[gnu::pure, gnu::cold, gnu::noinline]] void* after_hand_over(void* address) {
    if (must_wait(State{load()})) hand_over();
    asm volatile("" : "+r"(address));
    return address;
  }

  void copy_for_holders() {
    const SpinLock lock(locked_);
    std::uint64_t state = load();
    if ((state & holders) == 0) return;
    // What lies outside the region is never touched, so it costs no time and little memory.
    AlignedMemory memory = allocate_aligned(bytes_);
    if (copies_.empty()) copies_.push({});
    if (first_unused_ == none) first_unused_ = copies_.push({});
    for (bool has_all = false;;) {
      if (!has_all) {
        has_all = (state & whole) != 0;
        (has_all ? Region{.end = static_cast<Index>(bytes_)} : region_).copy(elements(), memory.get());
      }
      if ((state & holders) == 0) return;
      const auto version = static_cast<std::uint64_t>(first_unused_);
      if (replace(state, (state & owned) | copied | draining | version << version_shift)) break;
    }
    first_unused_ = copies_[first_unused_].next_unused;
    copies_[version_in(state)] = {memory.release(), state & holders};
    ++copies_in_use_;
  }

  /// A first or a further holder of the present elements. Returns their version.
  int hold(std::uint64_t reach, bool* is_first = nullptr) {
    std::uint64_t state = load();
    while (!replace(state, (((state & holders) == 0 ? state & ~whole : state) | reach) + 1)) continue;
    if (is_first != nullptr) *is_first = (state & holders) == 0;
    return version_in(state);
  }

  [[gnu::noinline]] int hold(const Region& region) {
    const SpinLock lock(locked_);
    bool is_first = false;
    const int version = hold(0, &is_first);
    if (is_first) region_ = {};
    region_.include(region);
    return version;
  }

  /// Adds 1 or -1 to the holders of a version. Inlined, two releases look like a use after free to GCC.
  [[gnu::noinline]] void count(int version, int change) noexcept {
    const auto step = static_cast<std::uint64_t>(change);
    for (std::uint64_t state = load(); version_in(state) == version;)
      if (replace(state, state + step)) return free_if_unused(state + step);
    std::uint64_t state = copied;
    {
      const SpinLock lock(locked_);
      Copy& copy = copies_[version];
      if ((copy.holders += step) > 0) return;
      FreeAligned{}(copy.elements);
      copy.next_unused = std::exchange(first_unused_, version);
      // The last copy leaves a share of its own behind, so that the lock outlives its release.
      if (--copies_in_use_ > 0) return;
      state = load();
      while (!replace(state, (state & ~copied) + 1)) continue;
    }
    count(version_in(state), -1);
  }

  [[nodiscard]] const std::byte* elements(int version) {
    return version_in(load()) == version ? elements() : copy_of(version);
  }

  [[gnu::pure, gnu::noinline]] const std::byte* copy_of(int version) {
    const SpinLock lock(locked_);
    return copies_[version].elements;
  }

  mutable State state_{owned};
  std::atomic<int> readers_{0};
  std::atomic<int> owners_{1};
  std::size_t bytes_;

  std::atomic<bool> locked_{false};  // guards the rest
  Region region_;
  Vector<Copy> copies_;
  int first_unused_ = none, copies_in_use_ = 0;
};

inline constinit BufferHeader BufferHeader::untracked{0};

/// Copies share the memory. The header sits in front of the bytes, so there is one allocation and one pointer.
class Buffer {
 public:
  Buffer() = default;
  /// Uninitialised memory. No bytes need no allocation.
  explicit Buffer(std::size_t bytes) : header_(bytes > 0 ? allocate(bytes) : &BufferHeader::untracked) {}
  Buffer(const Buffer& other) noexcept : header_(other.header_) {
    if (!is_empty()) header_->owners_.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, &BufferHeader::untracked)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    if (!is_empty()) release(header_);
  }

  [[nodiscard]] bool is_empty() const { return header_->bytes_ == 0; }
  [[nodiscard]] BufferHeader* header() const { return header_; }
  [[nodiscard]] void* data() const { return header_->elements(); }

 private:
  [[gnu::noinline]] static BufferHeader* allocate(std::size_t bytes) {
    auto* const header = new (allocate_aligned(sizeof(BufferHeader) + bytes).release()) BufferHeader(bytes);
    if (bytes >= LargeBuffers::least_bytes) LargeBuffers::bytes += bytes;
    return header;
  }

  [[gnu::noinline]] static void release(BufferHeader* header) noexcept {
    const bool is_last = header->owners_.load() == 1 || header->owners_.fetch_sub(1) == 1;
    if (is_last) header->free_if_unused(header->clear(BufferHeader::owned));
  }

  BufferHeader* header_ = &BufferHeader::untracked;
};

/// Keeps the bytes that a buffer has now, whatever is written to it later, and whether or not it lasts.
class Hold {
 public:
  explicit Hold(const Buffer& buffer) : header_(buffer.is_empty() ? nullptr : buffer.header()) {
    if (header_ != nullptr) version_ = header_->hold(BufferHeader::whole);
  }
  /// Only the bytes in `region` are kept.
  Hold(const Buffer& buffer, const Region& region) : header_(buffer.is_empty() ? nullptr : buffer.header()) {
    if (header_ != nullptr) version_ = header_->hold(region);
  }
  Hold(const Hold& other) noexcept : header_(other.header_), version_(other.version_), origin_(copy) {
    if (is_counted()) header_->count(version_, 1);
  }
  Hold(Hold&& other) noexcept
      : header_(std::exchange(other.header_, nullptr)), version_(other.version_), origin_(other.origin_) {}
  Hold& operator=(Hold other) noexcept {
    std::swap(header_, other.header_);
    std::swap(version_, other.version_);
    std::swap(origin_, other.origin_);
    return *this;
  }
  ~Hold() {
    if (is_counted()) header_->count(version_, -1);
  }

  [[nodiscard]] const void* data() const {
    if (header_ == nullptr) return nullptr;
    return version_ == none ? header_->elements() : header_->elements(version_);
  }

  /// For a holder that is read for the last time by the very call that writes to `target`, which then needs no copy.
  void yield_to(const BufferHeader* target) {
    if (origin_ == this_thread()) origin_ = same_statement;
    if (header_ != target || !is_counted() || BufferHeader::version_in(header_->load()) != version_) return;
    header_->count(std::exchange(version_, none), -1);
  }

 private:
  friend class ReadLock;

  [[nodiscard]] bool is_counted() const { return header_ != nullptr && version_ != none; }

  /// A temporary that this thread took from the tensor itself is read as the tensor would be, so it needs no lock.
  enum Origin : std::uint32_t { copy = 1, same_statement = 2 };
  static Origin this_thread() {
    return static_cast<Origin>(reinterpret_cast<std::uintptr_t>(&LargeBuffers::on_release) & 0xFFFFFFFFU);
  }

  BufferHeader* header_;
  int version_ = none;
  Origin origin_ = this_thread();
};

/// Keeps `Hold::data()` readable while another thread writes to the buffer: that thread waits. This one must not write.
class ReadLock {
 public:
  ReadLock() = default;
  ReadLock(const ReadLock&) = delete;
  ReadLock& operator=(const ReadLock&) = delete;
  ~ReadLock() {
    if (header_ != nullptr) header_->readers_.fetch_sub(1, std::memory_order_release);
  }

  void take(const Hold& hold) {
    if (hold.origin_ == Hold::same_statement || !hold.is_counted()) return;
    if (BufferHeader::version_in(hold.header_->load()) != hold.version_) return;
    header_ = hold.header_;
    header_->readers_.fetch_add(1);
  }

 private:
  BufferHeader* header_ = nullptr;
};

}  // namespace weft::detail
