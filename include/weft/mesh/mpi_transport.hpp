// The transport whose devices are MPI processes.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstddef>
#include <exception>
#include <functional>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/mesh/transport.hpp"

namespace weft::detail {

inline bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

inline MPI_Datatype mpi_type(DType dtype) {
  if (dtype == DType::f32) return MPI_FLOAT;
  if (dtype == DType::f64) return MPI_DOUBLE;
  // Unsigned sums wrap as weft's do. The 16-bit floats and bool are only ever moved.
  const Index bytes = bytes_of(dtype);
  return bytes == 1 ? MPI_UINT8_T : bytes == 2 ? MPI_UINT16_T : bytes == 4 ? MPI_UINT32_T : MPI_UINT64_T;
}

/// MPI cannot call off a collective. So before each one, and at the end of any work, all ranks confirm that none has
/// failed and that all are at the same point. A rank that fails says so at the next such meeting. The ranks
/// are in step again once each has left the innermost `together` that all were in. Until then, none communicates.
class MpiTransport final : public Transport {
 public:
  MpiTransport(const Grid& whole, MPI_Comm ranks, int rank) : Transport(whole, rank, 1) {
    MPI_Comm_dup(ranks, &all_);
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    for (int axis = 0; axis < grid.sizes.rank; ++axis)
      MPI_Comm_split(all_, grid.peer(rank, axis, 0), grid.position(rank, axis), &lines_.emplace_back());
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    if (mpi_has_ended()) return;
    for (MPI_Comm& line : lines_) MPI_Comm_free(&line);
    MPI_Comm_free(&all_);
  }

  void together(const std::function<void()>& work) override {
    if (mpi_has_ended()) fail("mesh: MPI has been finalized");
    if (failure_) fail(failure_->message);
    ++depth_;
    try {
      work();
      confirm({ending, depth_});
    } catch (...) {
      meet({}, current_message());
      if (failure_ && failure_->depth == depth_) failure_.reset();
      --depth_;
      throw;
    }
    --depth_;
  }

  void on_each_device(const std::function<void(int)>& work) override {
    together([&] { work(first); });
  }

  void exchange(const Exchange& own) override {
    if (own.count > INT_MAX) fail("mesh: MPI cannot exchange " + std::to_string(own.count) + " elements at once");
    confirm({static_cast<Index>(own.kind), own.axis, own.count * bytes_of(own.dtype)});
    const auto count = static_cast<int>(own.count);
    MPI_Datatype type = mpi_type(own.dtype);
    MPI_Comm line = lines_[static_cast<std::size_t>(own.axis)];
    if (count == 0) return;
    switch (own.kind) {
      case CollectiveKind::all_reduce: MPI_Allreduce(own.in, own.out, count, type, MPI_SUM, line); break;
      case CollectiveKind::all_gather: MPI_Allgather(own.in, count, type, own.out, count, type, line); break;
      case CollectiveKind::reduce_scatter: MPI_Reduce_scatter_block(own.in, own.out, count, type, MPI_SUM, line);
    }
  }

  void merge(std::span<std::byte> bytes) override {
    confirm({merging, std::ssize(bytes)});
    MPI_Allreduce(MPI_IN_PLACE, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, MPI_BOR, all_);
  }

 private:
  /// What a rank is about to do.
  struct Point {
    Index kind = 0, first = 0, second = 0;
  };
  static constexpr Index ending = -1, merging = -2;

  /// What all ranks know to have gone wrong.
  struct Failure {
    Index depth = 0;  // of the `together` that it ends
    std::string message;
  };

  static std::string current_message() {
    try {
      throw;
    } catch (const std::exception& error) {
      return std::string(": ") + error.what();
    } catch (...) {
      return ": an unknown exception";
    }
  }

  void confirm(const Point& point) {
    meet(point, {});
    if (failure_) fail(failure_->message);
  }

  /// `error` is empty unless this rank has failed. Sets `failure_` if anything has gone wrong anywhere.
  void meet(const Point& point, std::string error) {
    if (failure_) return;
    const Index nobody = grid.devices();
    // The least of a number and the least of its negative tell whether all ranks have the same.
    Index least[]{error.empty() ? nobody : first,
                  point.kind,
                  point.first,
                  point.second,
                  -point.kind,
                  -point.first,
                  -point.second,
                  depth_};
    MPI_Allreduce(MPI_IN_PLACE, least, std::size(least), MPI_INT64_T, MPI_MIN, all_);
    if (least[0] == nobody && least[1] == -least[4] && least[2] == -least[5] && least[3] == -least[6]) return;
    if (least[0] == nobody) {
      failure_ = {least[7], "mesh: the ranks are out of step. Each must make the same calls, on the same shapes"};
      return;
    }
    auto length = static_cast<int>(error.size());
    MPI_Bcast(&length, 1, MPI_INT, static_cast<int>(least[0]), all_);
    error.resize(static_cast<std::size_t>(length));
    MPI_Bcast(error.data(), length, MPI_CHAR, static_cast<int>(least[0]), all_);
    failure_ = {least[7], "mesh: rank " + std::to_string(least[0]) + " failed" + error};
  }

  MPI_Comm all_ = MPI_COMM_NULL;
  std::vector<MPI_Comm> lines_;  // for each axis, the ranks that differ from this one only along it
  Index depth_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace weft::detail
