// Scratch memory for compiled functions.
#pragma once

#include <string>

#include "weft/base/shape.hpp"
#include "weft/runtime/blocks.hpp"

namespace weft {
namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_workspace(Index bytes) {
  fail("with: the workspace lacks a block of " + std::to_string(bytes) +
       " bytes. Make it with workspace(...) on this function, from arguments at least as large as these");
}

struct WorkspaceAccess;
class Team;

}  // namespace detail

/// Frees the scratch memory that this thread keeps from call to call, if that is more than 16 MiB.
inline void release_scratch() { detail::ThreadScratch::release_if_large(); }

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

/// Is asked between the iterations of a call's loops, and throws to end it.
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
  bool writes_variable = false;  // through a destination that does not show it

  Scratch() = default;
  Scratch(Workspace& workspace, bool may_grow) : blocks_(&WorkspaceAccess::blocks(workspace)), may_grow_(may_grow) {}

  // NOLINTNEXTLINE(modernize-use-nodiscard): it also serves only to make room.
  void* reserve(int block, Index bytes) const { return reserve_in(blocks_, may_grow_, block, bytes); }
  /// For a size that depends on data, which no workspace could foresee.
  [[nodiscard]] void* reserve_late(int block, Index bytes) const { return reserve_in(blocks_, true, block, bytes); }
  [[nodiscard]] bool has_workspace() const { return blocks_ != nullptr; }
  void swap(int a, int b) const { blocks_ != nullptr ? blocks_->swap(a, b) : ThreadScratch::get().swap(a, b); }

 private:
  // Static, so that the address of the call's state does not escape, and the state can stay in registers.
  [[gnu::noinline]] static void* reserve_in(Blocks* blocks, bool may_grow, int block, Index bytes) {
    if (blocks == nullptr) return ThreadScratch::get().reserve(block, bytes);
    if (!may_grow && !blocks->has(block, bytes)) refuse_workspace(bytes);
    return blocks->reserve(block, bytes);
  }

  Blocks* blocks_ = nullptr;
  bool may_grow_ = true;
};

}  // namespace detail
}  // namespace weft
