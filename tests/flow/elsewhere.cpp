// Compiles the functions that concrete.cpp calls.
#include "flow/elsewhere.hpp"

flow::Scaler flow::make_scaler() { return {weft::compile<scale>().get_concrete_function(Floats{}, 1.0F)}; }

flow::Accumulate flow::make_accumulate() {
  return weft::compile([](auto total, auto x, auto factor) {
    total.assign_add(weft::sum<0>(x) * factor);
    return weft::softmax<0>(weft::sum<0>(x));
  });
}
