// weft's solutions of the workloads with matrix products. A model fixes every extent but that of the batch.
#include "tools/benchmarks/workloads/contender.hpp"

namespace weft::bench {
namespace {

using Projection = Floats<384, 384>;

const bool entered[]{
    enter_function(
        "mlp_latency", mlp_latency,
        Takes<Floats<1, 32>, Floats<32, 64>, Floats<64>, Floats<64, 64>, Floats<64>, Floats<64, 10>, Floats<10>>{},
        Gives<Floats<1, 10>>{}),
    enter_function(
        "train_step", train_step,
        Takes<Floats<784, 256>, Floats<256>, Floats<256, 10>, Floats<10>, Floats<dyn, 784>, Floats<dyn, 10>>{},
        Gives<Floats<784, 256>, Floats<256>, Floats<256, 10>, Floats<10>>{}),
    enter_function("encoder_layer", encoder_layer,
                   Takes<Floats<dyn, 384>, Projection, Projection, Projection, Projection, Floats<384, 1536>,
                         Floats<1536, 384>, Floats<384>, Floats<384>>{},
                   Gives<Floats<dyn, 384>>{}),
};

}  // namespace
}  // namespace weft::bench
