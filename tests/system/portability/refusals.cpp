// Builds only under sound floating-point flags. With SILENT, it acts as if a compiler had kept an error to itself.
#include "weft/base/config.hpp"
#include "weft/base/refusal.hpp"

#if defined(SILENT)
struct Unreported {
  static void report() {}
};

int main() { weft::detail::refuse<Unreported>(); }
#endif
