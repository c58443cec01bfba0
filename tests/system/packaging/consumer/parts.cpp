// A user's program that needs every optional dependency. It prints what core.cpp does.
#include <filesystem>
#include <iostream>
#include <weft/eigen.hpp>
#include <weft/io.hpp>
#include <weft/mpi.hpp>
#include <weft/threads.hpp>

int main() {
  // This links with MPI, and does not start it.
  if (int started = 0; MPI_Initialized(&started) != MPI_SUCCESS) return 1;

  // And this with zlib.
  if (std::filesystem::exists("x.npz")) std::cout << weft::load_npz("x.npz").at("x");

  Eigen::Vector3f x(1, 2, 3);
  weft::ThreadPool(2).parallel_for(3, [&](weft::Index i) { x[i] *= 2; });
  weft::save_safetensors("x.safetensors", {{"x", weft::view(x)}});
  std::cout << WEFT_VERSION_MAJOR << '.' << WEFT_VERSION_MINOR << '.' << WEFT_VERSION_PATCH << ' '
            << weft::load_safetensors("x.safetensors").at("x").as<float, 3>() << '\n';
}
