// Keeps the ranks of a communicator in step, so that one that fails or leaves is an error on the others and no hang.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "weft/base/shape.hpp"

namespace weft::detail {

inline bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

/// Leave to call MPI from this thread while it lasts, as far as the thread level that MPI provides allows.
class MpiTurn {
 public:
  /// `own` guards one communicator. Without it, the turn is only for calls that concern no other thread's.
  explicit MpiTurn(std::recursive_mutex* own = nullptr) {
    if (mpi_has_ended()) {
      refusal_ = "MPI has been finalized";
      return;
    }
    int level = MPI_THREAD_SINGLE;
    int is_main = 0;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    static std::recursive_mutex whole_process;
    std::recursive_mutex* const mutex = level == MPI_THREAD_MULTIPLE ? own : &whole_process;
    if (level < MPI_THREAD_SERIALIZED && is_main == 0) {
      refusal_ = "MPI lets only the thread that initialised it call it. Ask MPI_Init_thread for MPI_THREAD_SERIALIZED";
      return;
    }
    if (mutex == nullptr) return;
    lock_ = {*mutex, std::try_to_lock};
    if (!lock_)
      refusal_ =
          "another thread is within a call. Meshes run at the same time only on communicators of their own, and with "
          "MPI_THREAD_MULTIPLE";
  }

  [[nodiscard]] bool is_granted() const { return refusal_ == nullptr; }
  void expect_granted() const {
    if (!is_granted()) fail(std::string("mesh: ") + refusal_);
  }

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  const char* refusal_ = nullptr;
};

/// MPI cannot call off a collective. So before each one, and at the end of any work, all ranks meet to confirm that
/// none has failed and that all are at the same point. A rank that fails says so at the next meeting. The ranks are in
/// step again once each has left the innermost `together` that all were in. Until then, none communicates.
///
/// All the meshes of a communicator share its meetings, so ranks that call different ones still meet. A rank also goes
/// to one, without waiting for it, when it destroys its last mesh and when it finalises MPI.
class MpiGroup : public std::enable_shared_from_this<MpiGroup> {
 public:
  /// What a rank is about to do.
  struct Point {
    Index mesh = 0, kind = 0, first = 0, second = 0;
  };
  /// Stands for the number of a mesh while it is being made.
  static constexpr Index new_mesh = -1;

  /// The first call for a communicator is collective.
  static std::shared_ptr<MpiGroup> of(MPI_Comm ranks);

  explicit MpiGroup(MPI_Comm ranks) {
    MPI_Comm_dup(ranks, &all_);
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(all_, &rank_);
    MPI_Comm_size(all_, &size_);
  }

  [[nodiscard]] MPI_Comm all() const { return all_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// As `Transport::together`, for the mesh of that number.
  void together(Index mesh, const std::function<void()>& work) {
    const MpiTurn turn(&mutex_);
    turn.expect_granted();
    if (failure_) fail(failure_->message);
    ++depth_;
    try {
      expect_nobody_left(mesh);
      work();
      confirm({mesh, ending, depth_});
    } catch (...) {
      meet({mesh}, current_message());
      if (failure_ && failure_->depth == depth_) failure_.reset();
      --depth_;
      throw;
    }
    --depth_;
  }

  /// Within `together`, returns only if every rank has come to the same point.
  void confirm(const Point& point) {
    meet(point, {});
    expect_nobody_left(point.mesh);
    if (failure_) fail(failure_->message);
  }

  /// Gives a new mesh its number, which is the same on all ranks.
  Index add_mesh() {
    ++live_meshes_;
    return next_mesh_++;
  }

  /// `release()` frees what the mesh holds of MPI's. It is left out if this thread may not call MPI now.
  void drop_mesh(Index mesh, const auto& release) {
    const bool was_last = mesh >= first_live_mesh_ && --live_meshes_ == 0;
    const MpiTurn turn(&mutex_);
    if (!turn.is_granted()) return;
    release();
    if (was_last && !gone_) post({}, idle);
  }

 private:
  static constexpr Index ending = -1;

  /// What a rank has to say, and its position in a `Ballot`.
  enum News : std::uint8_t { failed, idle, gone, nothing };
  /// A meeting finds the least of each entry. First comes the first rank with each kind of news. Then come the depth,
  /// and the point and its negative, whose least tell whether all ranks have the same.
  using Ballot = std::array<Index, 12>;
  static constexpr std::size_t depth_entry = 3, point_entry = 4, point_entries = 4;

  /// What all ranks know to have gone wrong.
  struct Failure {
    Index depth = 0;  // of the `together` that it ends
    std::string message;
  };

  struct Registry;

  static std::string current_message() {
    try {
      throw;
    } catch (const std::exception& error) {
      return std::string(": ") + error.what();
    } catch (...) {
      return ": an unknown exception";
    }
  }

  [[nodiscard]] bool has_lost_a_rank(Index mesh) const {
    return gone_ || (mesh != new_mesh && mesh < first_live_mesh_);
  }
  void expect_nobody_left(Index mesh) const {
    if (has_lost_a_rank(mesh))
      fail("mesh: rank " + std::to_string(leaver_) + " has left: it has " + (gone_ ? "ended" : "destroyed the mesh") +
           ". Every rank must make the same calls, also to save a file");
  }

  void post(const Point& point, News news) {
    ballot_ = {size_,       size_,        size_,       depth_,      point.mesh,   point.kind,
               point.first, point.second, -point.mesh, -point.kind, -point.first, -point.second};
    if (news != nothing) ballot_[news] = rank_;
    MPI_Iallreduce(MPI_IN_PLACE, ballot_.data(), std::tuple_size_v<Ballot>, MPI_INT64_T, MPI_MIN, all_, &meeting_);
  }

  /// Whether the last meeting is over. If it ends here, this notes who has left.
  bool settle(bool may_wait) {
    if (meeting_ == MPI_REQUEST_NULL) return true;
    int is_over = 1;
    may_wait ? MPI_Wait(&meeting_, MPI_STATUS_IGNORE) : MPI_Test(&meeting_, &is_over, MPI_STATUS_IGNORE);
    if (is_over == 0) return false;
    gone_ = ballot_[gone] != size_;
    if (gone_ || ballot_[idle] != size_) {
      leaver_ = ballot_[gone_ ? gone : idle];
      first_live_mesh_ = next_mesh_;
      live_meshes_ = 0;
    }
    return true;
  }

  /// `error` is empty unless this rank has failed. Sets `failure_` if anything has gone wrong on a rank that is there.
  void meet(const Point& point, std::string error) {
    settle(true);
    // A rank without meshes comes to the next meeting if it too makes a new one.
    do {
      if (failure_ || has_lost_a_rank(point.mesh)) return;
      post(point, error.empty() ? nothing : failed);
      settle(true);
    } while (gone_ || ballot_[idle] != size_);

    if (const auto culprit = static_cast<int>(ballot_[failed]); culprit != size_) {
      auto length = static_cast<int>(error.size());
      MPI_Bcast(&length, 1, MPI_INT, culprit, all_);
      error.resize(static_cast<std::size_t>(length));
      MPI_Bcast(error.data(), length, MPI_CHAR, culprit, all_);
      failure_ = {ballot_[depth_entry], "mesh: rank " + std::to_string(culprit) + " failed" + error};
      return;
    }
    for (std::size_t entry = point_entry; entry < point_entry + point_entries; ++entry)
      if (ballot_[entry] != -ballot_[entry + point_entries])
        failure_ = {ballot_[depth_entry],
                    "mesh: the ranks are out of step. Each must make the same calls, on the same shapes"};
  }

  /// Takes a step towards the last meeting without waiting. Once that is over, frees the communicator and says so.
  bool try_to_close() {
    if (!settle(false)) return false;
    gone_ ? static_cast<void>(MPI_Comm_free(&all_)) : post({}, gone);
    return gone_;
  }

  MPI_Comm all_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 0;
  std::recursive_mutex mutex_;
  Ballot ballot_{};
  MPI_Request meeting_ = MPI_REQUEST_NULL;
  Index depth_ = 0;
  std::optional<Failure> failure_;

  // The meshes before the first live one are those that a rank has left.
  Index next_mesh_ = 0, leaver_ = 0;
  std::atomic<Index> first_live_mesh_ = 0, live_meshes_ = 0;
  bool gone_ = false;                      // A rank has been to its last meeting, so there are no more.
  std::atomic<bool> is_orphaned_ = false;  // The user has freed the communicator.
};

/// The groups of this process. Each hangs on its communicator as an attribute.
struct MpiGroup::Registry {
  std::mutex mutex;
  std::list<std::shared_ptr<MpiGroup>> groups;
  int key = MPI_KEYVAL_INVALID;

  Registry() {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, orphan, &key, nullptr);
    // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, whoever calls it.
    int at_finalize = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_all, &at_finalize, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, at_finalize, this);
  }

  static int orphan(MPI_Comm /*ranks*/, int /*key*/, void* group, void* /*extra*/) {
    static_cast<MpiGroup*>(group)->is_orphaned_ = true;
    return MPI_SUCCESS;
  }

  /// All at once, since another rank may be waiting in any one of them.
  static int close_all(MPI_Comm /*self*/, int /*key*/, void* registry, void* /*extra*/) {
    std::list<std::shared_ptr<MpiGroup>> open = static_cast<Registry*>(registry)->groups;
    while (!open.empty())
      if (open.remove_if(std::mem_fn(&MpiGroup::try_to_close)) == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return MPI_SUCCESS;
  }
};

inline std::shared_ptr<MpiGroup> MpiGroup::of(MPI_Comm ranks) {
  const MpiTurn turn;
  turn.expect_granted();
  static Registry& registry = *new Registry;  // MPI may be finalised after static objects are destroyed.
  void* attribute = nullptr;
  int is_known = 0;
  MPI_Comm_get_attr(ranks, registry.key, static_cast<void*>(&attribute), &is_known);
  const std::shared_ptr<MpiGroup> made = is_known != 0 ? nullptr : std::make_shared<MpiGroup>(ranks);

  const std::scoped_lock lock(registry.mutex);
  registry.groups.remove_if([](const std::shared_ptr<MpiGroup>& group) {
    return group->is_orphaned_ && group.use_count() == 1 && group->try_to_close();
  });
  if (!made) return static_cast<MpiGroup*>(attribute)->shared_from_this();
  MPI_Comm_set_attr(ranks, registry.key, made.get());
  return registry.groups.emplace_back(made);
}

}  // namespace weft::detail
