// Scratch memory for compiled functions.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "weft/base/shape.hpp"
#include "weft/tensor/buffer.hpp"

namespace weft {
namespace detail {

/// Numbered blocks that only ever grow. Growing one discards what it held.
class Blocks {
 public:
  void* reserve(int block, Index bytes) {
    if (!has(block, bytes)) grow(block, bytes);
    return at(block).memory.data();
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
    Buffer memory;
    Index bytes = 0;
  };

  Block& at(int block) { return blocks_[static_cast<std::size_t>(block)]; }

  [[gnu::cold, gnu::noinline]] void grow(int block, Index bytes) {
    if (block >= std::ssize(blocks_)) blocks_.resize(static_cast<std::size_t>(block) + 1);
    at(block) = {};  // first, so that the old and the new memory never coexist
    at(block) = {Buffer(static_cast<std::size_t>(bytes)), bytes};
  }

  std::vector<Block> blocks_;
};

/// Serves every call that brings no workspace of its own, and lasts as long as its thread.
inline Blocks& thread_blocks() {
  // A pointer, because the destructor of a global may still make a call after this thread's own objects are gone.
  thread_local Blocks* blocks = nullptr;
  struct Release {
    ~Release() { delete std::exchange(blocks, nullptr); }
  };
  if (blocks == nullptr) {
    thread_local const Release release;
    blocks = new Blocks;
  }
  return *blocks;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_workspace(Index bytes) {
  fail("with: the workspace lacks a block of " + std::to_string(bytes) +
       " bytes. Make it with workspace(...) on this function, from arguments at least as large as these");
}

struct WorkspaceAccess;
class Team;

}  // namespace detail

/// All the scratch memory of one call, from `f.workspace(arguments...)`. It serves one thread at a time.
class Workspace {
 public:
  Workspace() = default;
  Workspace(Workspace&&) = default;
  Workspace& operator=(Workspace&&) = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() = default;

  /// How much memory it holds.
  [[nodiscard]] Index bytes() const { return blocks_.bytes(); }

 private:
  friend struct detail::WorkspaceAccess;
  detail::Blocks blocks_;
};

namespace detail {

struct WorkspaceAccess {
  static Blocks& blocks(Workspace& workspace) { return workspace.blocks_; }
};

/// Is asked between the turns of a call's loops, and throws to end it.
class Watch {
 public:
  virtual void expect_time_left() const = 0;

 protected:
  Watch() = default;
  Watch(const Watch&) = default;
  Watch(Watch&&) = default;
  Watch& operator=(const Watch&) = default;
  Watch& operator=(Watch&&) = default;
  ~Watch() = default;
};

/// The blocks of one call: the thread's, which grow on demand, or a workspace's, which must already be large enough.
class Scratch {
 public:
  const Team* team = nullptr;    // the threads that the call may use, if any
  const Watch* watch = nullptr;  // if the call has a deadline

  Scratch() = default;
  Scratch(Workspace& workspace, bool may_grow) : blocks_(&WorkspaceAccess::blocks(workspace)), may_grow_(may_grow) {}

  // NOLINTNEXTLINE(modernize-use-nodiscard): it also serves only to make room.
  void* reserve(int block, Index bytes) const { return reserve_in(blocks_, may_grow_, block, bytes); }
  /// For a size that depends on data, which no workspace could foresee.
  [[nodiscard]] void* reserve_late(int block, Index bytes) const { return reserve_in(blocks_, true, block, bytes); }
  [[nodiscard]] bool has_workspace() const { return blocks_ != nullptr; }
  void swap(int a, int b) const { or_own(blocks_).swap(a, b); }

 private:
  static Blocks& or_own(Blocks* blocks) { return blocks != nullptr ? *blocks : thread_blocks(); }

  // Static, so that the address of the call's state does not escape, and the state can stay in registers.
  [[gnu::noinline]] static void* reserve_in(Blocks* blocks, bool may_grow, int block, Index bytes) {
    if (!may_grow && !blocks->has(block, bytes)) refuse_workspace(bytes);
    return or_own(blocks).reserve(block, bytes);
  }

  Blocks* blocks_ = nullptr;
  bool may_grow_ = true;
};

}  // namespace detail
}  // namespace weft
