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
#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/lock.hpp"
#include "weft/base/vector.hpp"
#include "weft/tensor/region.hpp"

#if defined(WEFT_DETAIL_TSAN)
extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);
#endif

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

  /// Precedes every write.
  void prepare_write() {
    if (must_wait(peek())) [[unlikely]]
      hand_over();
  }
  /// Whether anything holds elements that it once had.
  [[nodiscard]] bool has_copies() const { return (load() & copied) != 0; }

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
  static constexpr std::uint64_t busy = 1U << 31U;     // they are being handed over, so writers and new holders wait
  static constexpr std::uint64_t whole = 1ULL << 32U;  // some holder wants more than `regions_`
  static constexpr std::uint64_t owned = 1ULL << 33U;
  static constexpr std::uint64_t copied = 1ULL << 34U;  // `copies_` has holders
  static constexpr unsigned version_shift = 35;         // above it, where in `copies_` the next copy will go

  struct Copy {
    std::byte* elements = nullptr;
    std::uint64_t holders = 0;
    int next_unused = none;
  };
  struct Copies {
    Vector<Copy> all{1};
    int first_unused = none, in_use = 0;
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

  // These built-ins are std::atomic_ref, which libc++ has only from version 19.
  [[nodiscard]] std::uint64_t load() const {
    State state{};
    __atomic_load(&state_, &state, __ATOMIC_SEQ_CST);
    return static_cast<std::uint64_t>(state);
  }

  /// Replaces the state with `after`, or else reads it into `before`.
  bool replace(std::uint64_t& before, std::uint64_t after) {
    if (is_single_threaded()) {
      state_ = State{after};
      return true;
    }
    State expected{before};
    State wanted{after};
    const bool replaced =
        __atomic_compare_exchange(&state_, &expected, &wanted, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    before = static_cast<std::uint64_t>(expected);
    return replaced;
  }

  /// Returns the state that is left.
  std::uint64_t change(std::uint64_t cleared, std::uint64_t added = 0) {
    std::uint64_t state = load();
    while (!replace(state, (state & ~cleared) + added)) continue;
    return (state & ~cleared) + added;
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
    const Lock lock(mutex_);
    if ((load() & holders) == 0) return;
    // What lies outside the regions is never touched, so it costs no time and little memory.
    AlignedMemory memory = allocate_aligned(bytes_);
    const int next_version = unused_version();
    std::uint64_t state = change(0, busy);
    if ((state & whole) != 0)
      Region{.end = static_cast<Index>(bytes_)}.copy(elements(), memory.get());
    else
      copy_regions(memory.get());
    publish(std::move(memory), next_version);
    for (int count = readers_.load(); count != 0; count = readers_.load()) readers_.wait(count);
    change(busy);
  }

  /// A region only bounds what its holders read, so it may take in bytes that another thread is writing. Nothing ever
  /// reads the copy of those.
  void copy_regions(std::byte* to) {
#if defined(WEFT_DETAIL_TSAN)
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
#endif
    for (const Region& region : regions_) region.copy(elements(), to);
#if defined(WEFT_DETAIL_TSAN)
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
#endif
  }

  /// No tensor's shape or elements change in here, and `pure` says so: else a loop would reload every extent on each
  /// iteration. The call cannot be dropped or delayed, since the store needs its result.
  [[gnu::pure, gnu::cold, gnu::noinline]] void* after_hand_over(void* address) {
    if (must_wait(State{load()})) hand_over();
    asm volatile("" : "+r"(address));
    return address;
  }

  int unused_version() {
    const Lock lock(copies_mutex_);
    if (copies_ == nullptr) copies_ = std::make_unique<Copies>();
    Copies& copies = *copies_;
    if (copies.first_unused == none) return copies.all.push({});
    return std::exchange(copies.first_unused, copies.all[copies.first_unused].next_unused);
  }

  /// The holders that are left get the copy, and the buffer goes on as another version.
  void publish(AlignedMemory memory, int next_version) {
    const Lock lock(copies_mutex_);
    const std::uint64_t next = static_cast<std::uint64_t>(next_version) << version_shift;
    std::uint64_t state = load();
    while (!replace(state, next | (state & (owned | busy | copied)) | ((state & holders) != 0 ? copied : 0))) continue;
    Copy& copy = copies_->all[version_in(state)];
    if ((state & holders) == 0) {
      copy.next_unused = std::exchange(copies_->first_unused, version_in(state));
    } else {
      copy = {memory.release(), state & holders};
      ++copies_->in_use;
    }
  }

  /// Adds a holder of the present elements, and returns the state before.
  std::uint64_t add_holder(std::uint64_t reach) {
    for (std::uint64_t state = load();;) {
      if ((state & busy) != 0) [[unlikely]]
        state = after_waiting();
      else if (replace(state, (((state & holders) == 0 ? state & ~whole : state) | reach) + 1))
        return state;
    }
  }

  [[gnu::cold, gnu::noinline]] std::uint64_t after_waiting() {
    const Lock lock(mutex_);
    return load();
  }

  /// Two regions let a statement have two distant rows. Any further one joins that which it makes grow less.
  [[gnu::noinline]] std::uint64_t add_holder(const Region& region) {
    const Lock lock(mutex_);
    const std::uint64_t before = add_holder(0);
    if ((before & holders) == 0) {
      regions_[0] = region;
      regions_[1] = {};
    } else {
      const Region first = regions_[0].with(region);
      const Region second = regions_[1].with(region);
      const bool joins_first = first.bytes() - regions_[0].bytes() <= second.bytes() - regions_[1].bytes();
      regions_[joins_first ? 0 : 1] = joins_first ? first : second;
    }
    return before;
  }

  /// Adds 1 or -1 to the holders of a version. Inlined, two releases look like a use after free to GCC.
  [[gnu::noinline]] void count(int version, int by) noexcept {
    const auto step = static_cast<std::uint64_t>(by);
    for (std::uint64_t state = load(); version_in(state) == version;)
      if (replace(state, state + step)) return free_if_unused(state + step);
    std::uint64_t state = 0;
    {
      const Lock lock(copies_mutex_);
      Copy& copy = copies_->all[version];
      copy.holders += step;
      if (copy.holders > 0) return;
      FreeAligned{}(copy.elements);
      copy.next_unused = std::exchange(copies_->first_unused, version);
      if (--copies_->in_use > 0) return;
      // The last copy holds the buffer for a moment, so that the mutex outlives its release.
      state = change(copied, 1);
    }
    count(version_in(state), -1);
  }

  [[nodiscard]] const std::byte* elements(int version) {
    return version_in(load()) == version ? elements() : copy_of(version);
  }

  [[gnu::pure, gnu::noinline]] const std::byte* copy_of(int version) {
    const Lock lock(copies_mutex_);
    return copies_->all[version].elements;
  }

  State state_{owned};
  std::atomic<int> readers_{0};
  std::atomic<int> owners_{1};
  std::size_t bytes_;

  Mutex mutex_;  // is held throughout a hand-over, and guards the regions
  Mutex copies_mutex_;
  Region regions_[2];
  std::unique_ptr<Copies> copies_;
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
    if (is_last) header->free_if_unused(header->change(BufferHeader::owned));
  }

  BufferHeader* header_ = &BufferHeader::untracked;
};

/// Keeps the bytes that a buffer has now, whatever is written to it later, and whether or not it lasts.
class Hold {
 public:
  explicit Hold(const Buffer& buffer) : header_(buffer.is_empty() ? nullptr : buffer.header()) {
    if (header_ != nullptr) version_ = BufferHeader::version_in(header_->add_holder(BufferHeader::whole));
  }
  /// Only the bytes in `region` are kept.
  Hold(const Buffer& buffer, const Region& region) : header_(buffer.is_empty() ? nullptr : buffer.header()) {
    if (header_ != nullptr) version_ = BufferHeader::version_in(header_->add_holder(region));
  }
  Hold(const Hold& other) noexcept : header_(other.header_), version_(other.version_) {
    if (is_counted()) header_->count(version_, 1);
  }
  Hold(Hold&& other) noexcept : header_(std::exchange(other.header_, nullptr)), version_(other.version_) {}
  Hold& operator=(Hold other) noexcept {
    std::swap(header_, other.header_);
    std::swap(version_, other.version_);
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
    if (header_ != target || !is_counted() || BufferHeader::version_in(header_->load()) != version_) return;
    header_->count(std::exchange(version_, none), -1);
  }

 private:
  friend class ReadLock;

  [[nodiscard]] bool is_counted() const { return header_ != nullptr && version_ != none; }

  BufferHeader* header_;
  int version_ = none;
};

/// Keeps `Hold::data()` readable while another thread writes to the buffer: that thread waits. This one must not write.
class ReadLock {
 public:
  ReadLock() = default;
  ReadLock(const ReadLock&) = delete;
  ReadLock& operator=(const ReadLock&) = delete;
  ~ReadLock() {
    if (header_ != nullptr && header_->readers_.fetch_sub(1) == 1) header_->readers_.notify_one();
  }

  void take(const Hold& hold) {
    if (is_single_threaded() || !hold.is_counted()) return;
    if (BufferHeader::version_in(hold.header_->load()) != hold.version_) return;
    header_ = hold.header_;
    header_->readers_.fetch_add(1);
  }

 private:
  BufferHeader* header_ = nullptr;
};

}  // namespace weft::detail
