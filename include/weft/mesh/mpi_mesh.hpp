// `mpi::mesh`: makes a mesh of the ranks of a communicator, and starts MPI if the program has not.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weft/mesh/mesh.hpp"
#include "weft/mesh/mpi_transport.hpp"

namespace weft::mpi {

/// A mesh whose device k is rank k of `ranks`. Every rank must call this, and use the meshes of one communicator from
/// one thread at a time. If MPI is not yet initialised, this does so, and finalises it when the program ends with
/// status 0.
[[nodiscard]] inline Mesh mesh(const std::vector<MeshAxis>& axes, MPI_Comm ranks = MPI_COMM_WORLD,
                               const OpSet& ops = {}) {
  using namespace detail;
  if (mpi_has_ended()) fail("mpi::mesh: MPI has been finalized");
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &started);
    // MPI_Finalize waits for all ranks. One that has failed must just end, so that mpirun ends the others.
    // Only glibc's `on_exit` is told the status: `std::atexit` is not.
    const auto finalize = [](int status, void* /*unused*/) {
      if (status == 0 && !mpi_has_ended()) MPI_Finalize();
    };
    static_cast<void>(on_exit(finalize, nullptr));
  }
  if (ranks == MPI_COMM_NULL) fail("mpi::mesh: the communicator is null");
  const std::shared_ptr<MpiGroup> group = MpiGroup::of(ranks);
  std::shared_ptr<Transport> transport;
  group->together(MpiGroup::new_mesh, [&] {
    const Grid grid = grid_of(axes);
    if (group->size() != grid.devices())
      fail("mpi::mesh: the mesh " + axes_text(axes) + " has " + std::to_string(grid.devices()) +
           " devices, but the communicator has " + std::to_string(group->size()) + " ranks");
    const auto fingerprint = static_cast<std::uint32_t>(std::hash<std::string>{}(axes_text(axes)));
    group->confirm({.mesh = MpiGroup::new_mesh, .first = fingerprint});
    transport = std::make_shared<MpiTransport>(grid, group);
  });
  return MeshAccess::make(axes, ops, transport);
}

}  // namespace weft::mpi
