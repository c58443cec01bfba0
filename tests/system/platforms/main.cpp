// Uses each component but MPI once. It writes files in the present folder.
#include "expect.hpp"
#include "weft/unrolled/instruction_set.hpp"

int main() {
  platforms::core();
  platforms::numerics();
  platforms::files();
  platforms::learning();
  std::cout << "passed, with " << weft::instruction_set() << '\n';
}
