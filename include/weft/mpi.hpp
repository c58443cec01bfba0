// Meshes whose devices are MPI processes. It needs MPI and glibc.
#pragma once

#include "weft/mesh.hpp"
#include "weft/mesh/mpi_mesh.hpp"
