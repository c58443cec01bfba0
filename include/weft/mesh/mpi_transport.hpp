// The transport whose devices are MPI processes.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/mesh/mpi_group.hpp"
#include "weft/mesh/transport.hpp"

namespace weft::detail {

inline MPI_Datatype mpi_type(DType dtype) {
  if (dtype == DType::f32) return MPI_FLOAT;
  if (dtype == DType::f64) return MPI_DOUBLE;
  // Unsigned sums wrap as weft's do. The 16-bit floats and bool are only ever moved.
  const Index bytes = bytes_of(dtype);
  return bytes == 1 ? MPI_UINT8_T : bytes == 2 ? MPI_UINT16_T : bytes == 4 ? MPI_UINT32_T : MPI_UINT64_T;
}

class MpiTransport final : public Transport {
 public:
  /// All ranks of the group must have agreed to make it.
  MpiTransport(const Grid& whole, std::shared_ptr<MpiGroup> group)
      : Transport(whole, group->rank(), 1), group_(std::move(group)), number_(group_->add_mesh()) {
    for (int axis = 0; axis < grid.sizes.rank; ++axis)
      MPI_Comm_split(group_->all(), grid.peer(first, axis, 0), grid.position(first, axis), &lines_.emplace_back());
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    group_->drop_mesh(number_, [&] {
      for (MPI_Comm& line : lines_) MPI_Comm_free(&line);
    });
  }

  void together(const std::function<void()>& work) override { group_->together(number_, work); }

  void on_each_device(const std::function<void(int)>& work) override {
    together([&] { work(first); });
  }

  void exchange(const Exchange& own) override {
    if (own.count > INT_MAX) fail("mesh: MPI cannot exchange " + std::to_string(own.count) + " elements at once");
    group_->confirm({number_, static_cast<Index>(own.kind), own.axis, own.count * bytes_of(own.dtype)});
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
    group_->confirm({number_, merging, std::ssize(bytes)});
    MPI_Allreduce(MPI_IN_PLACE, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, MPI_BOR, group_->all());
  }

 private:
  static constexpr Index merging = -2;

  std::shared_ptr<MpiGroup> group_;
  Index number_;
  std::vector<MPI_Comm> lines_;  // for each axis, the ranks that differ from this one only along it
};

}  // namespace weft::detail
