// `mpi::mesh`: makes a mesh of the ranks of a communicator, and starts MPI if the program has not.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "weft/mesh/mesh.hpp"
#include "weft/mesh/mpi_transport.hpp"

namespace weft::mpi {

/// A mesh whose device k is rank k of `ranks`. Every rank must call this, and use the mesh from one thread at a time.
/// If MPI is not yet initialised, this does so, and finalises it when the program ends with status 0.
[[nodiscard]] inline Mesh mesh(const std::vector<MeshAxis>& axes, MPI_Comm ranks = MPI_COMM_WORLD,
                               const OpSet& ops = {}) {
  using namespace detail;
  const Grid grid = grid_of(axes);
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
  int size = 0;
  int rank = 0;
  MPI_Comm_size(ranks, &size);
  MPI_Comm_rank(ranks, &rank);
  if (size != grid.devices())
    fail("mpi::mesh: the mesh " + axes_text(axes) + " has " + std::to_string(grid.devices()) +
         " devices, but the communicator has " + std::to_string(size) + " ranks");
  return MeshAccess::make(axes, ops, std::make_shared<MpiTransport>(grid, ranks, rank));
}

}  // namespace weft::mpi
