// Blocks of scratch memory, and for how long a thread keeps its own.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/tensor/buffer.hpp"

namespace weft::detail {

/// Numbered blocks that only ever grow. Growing one discards what it held.
class Blocks {
 public:
  void* reserve(int block, Index bytes) {
    if (!has(block, bytes)) grow(block, bytes);
    return at(block).memory.get();
  }

  [[nodiscard]] bool has(int block, Index bytes) const {
    return block < std::ssize(blocks_) && blocks_[static_cast<std::size_t>(block)].bytes >= bytes;
  }

  void swap(int a, int b) { std::swap(at(a), at(b)); }

  [[nodiscard]] Index bytes() const {
    Index total = 0;
    for (const Block& block : blocks_) total += block.bytes;
    return total;
  }

 private:
  struct Block {
    AlignedMemory memory;
    Index bytes = 0;
  };

  Block& at(int block) { return blocks_[static_cast<std::size_t>(block)]; }

  [[gnu::cold, gnu::noinline]] void grow(int block, Index bytes) {
    if (block >= std::ssize(blocks_)) blocks_.resize(static_cast<std::size_t>(block) + 1);
    at(block) = {};  // first, so that the old and the new memory never coexist
    if (bytes > 0) at(block) = {allocate_aligned(static_cast<std::size_t>(bytes)), bytes};
  }

  std::vector<Block> blocks_;
};

/// Any other object that a thread keeps for the sake of its memory.
struct KeptObject {
  const void* kind = nullptr;
  Index bytes = 0;  // in tensors
  std::unique_ptr<KeptObject> next;

  KeptObject() = default;
  KeptObject(const KeptObject&) = delete;
  KeptObject& operator=(const KeptObject&) = delete;
  virtual ~KeptObject() = default;
};

/// Serves every call that brings no workspace of its own. A little memory lasts as long as the thread. More is kept
/// only while it spares a loop its page faults: not after a lone call, nor once the calls have become small, nor
/// once the tensors have gone.
class ThreadScratch {
 public:
  static constexpr Index always_kept_bytes = Index{16} << 20;
  static constexpr int idle_calls = 100;
  /// A compiled function is likely to be called again, so it takes more than this to count as a lone call.
  static constexpr Index lone_call_bytes = Index{128} << 20;

  static ThreadScratch& get() {
    // A pointer, because the destructor of a global may still make a call after this thread's own objects are gone.
    thread_local ThreadScratch* own = nullptr;
    struct Release {
      ~Release() {
        LargeBuffers::on_release = nullptr;
        delete std::exchange(own, nullptr);
      }
    };
    if (own == nullptr) {
      thread_local const Release release;
      own = new ThreadScratch;
    }
    return *own;
  }

  void* reserve(int block, Index bytes) {
    const bool grows = !blocks_.has(block, bytes);
    void* const memory = blocks_.reserve(block, bytes);
    note_use(bytes, grows);
    return memory;
  }

  void swap(int a, int b) { blocks_.swap(a, b); }

  /// Null if none of that kind is kept.
  std::unique_ptr<KeptObject> take(const void* kind) {
    std::unique_ptr<KeptObject>* at = &objects_;
    while (*at != nullptr && (*at)->kind != kind) at = &(*at)->next;
    return *at == nullptr ? nullptr : std::exchange(*at, std::move((*at)->next));
  }

  void keep(std::unique_ptr<KeptObject> object) {
    const Index bytes = object->bytes;
    object->next = std::move(objects_);
    objects_ = std::move(object);
    note_use(bytes, bytes > 0);
  }

  /// Spans a call. It costs next to nothing unless the thread keeps much memory.
  class Use {
   public:
    WEFT_DETAIL_INLINE explicit Use(bool is_expression)
        : is_expression_(is_expression), is_nested_(is_large() && is_in_use()) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    WEFT_DETAIL_INLINE ~Use() {
      if (is_large() && !is_nested_) [[unlikely]]
        end_call(is_expression_);
    }

   private:
    bool is_expression_, is_nested_;
  };

  /// Unless a call is using it.
  static void release_if_large() {
    if (is_large() && !is_in_use()) get().release(false);
  }

  /// Takes the thread's memory away for a while, so that other calls on this thread get their own.
  class SetAside;

 private:
  static bool is_large() { return LargeBuffers::on_release != nullptr; }
  [[gnu::noinline]] static bool is_in_use() { return get().largest_request_ > 0; }

  void note_use(Index bytes, bool may_have_grown) {
    if (bytes > largest_request_) largest_request_ = bytes;
    if (may_have_grown) watch_if_large();
  }

  void watch_if_large() const {
    if (blocks_.bytes() + object_bytes() > always_kept_bytes) LargeBuffers::on_release = &look_at_tensors;
  }

  [[nodiscard]] Index object_bytes() const {
    Index total = 0;
    for (const KeptObject* object = objects_.get(); object != nullptr; object = object->next.get())
      total += object->bytes;
    return total;
  }

  [[nodiscard]] Index users_tensor_bytes() const { return static_cast<Index>(LargeBuffers::bytes) - object_bytes(); }

  [[gnu::noinline]] static void end_call(bool is_expression) noexcept {
    ThreadScratch& own = get();
    const Index request = std::exchange(own.largest_request_, 0);
    if (4 * request < own.largest_ever_ || request == 0) {
      if (++own.idle_ >= idle_calls) own.release(false);
    } else if ((is_expression || own.blocks_.bytes() > lone_call_bytes) && own.largest_ever_ == 0 &&
               !own.has_been_needed_) {
      own.release(true);
    } else {
      own.idle_ = 0;
      own.tensor_bytes_ = own.users_tensor_bytes();
      if (request > own.largest_ever_) own.largest_ever_ = request;
    }
  }

  static void look_at_tensors() {
    ThreadScratch& own = get();
    if (own.largest_request_ == 0 && 2 * own.users_tensor_bytes() < own.tensor_bytes_) own.release(false);
  }

  void release(bool has_been_needed) {
    LargeBuffers::on_release = nullptr;
    *this = {};
    has_been_needed_ = has_been_needed;
  }

  Blocks blocks_;
  std::unique_ptr<KeptObject> objects_;
  Index largest_request_ = 0;  // in the call that is under way
  // Since the memory became large:
  Index largest_ever_ = 0;
  Index tensor_bytes_ = 0;  // in the whole program, at the last call that used it
  int idle_ = 0;
  bool has_been_needed_ = false;  // by a lone call, once before
};

class ThreadScratch::SetAside {
 public:
  ThreadScratch taken = std::exchange(get(), {});

  SetAside() = default;
  SetAside(const SetAside&) = delete;
  SetAside& operator=(const SetAside&) = delete;
  ~SetAside() { (get() = std::move(taken)).watch_if_large(); }
};

}  // namespace weft::detail
