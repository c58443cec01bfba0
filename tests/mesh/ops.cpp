// The one file of this program that builds the code of the built-in ops.
#define WEFT_DEFINE_OPS
#include "weft/session/builtin_ops.hpp"
