// Runs untyped graphs on the device, which is a real one or the stand-in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/plain_array.hpp"
#include "weft/cuda/run/accelerator.hpp"

namespace weft::detail::gpu {

const Queue& test_queue();
/// The built-in ops, and those that random graphs add.
const OpTexts& test_ops();

/// Blocks of one or two warps that are soon enough, so that a small array takes the ways of a large one.
constexpr Target tiny_target(int block_bits) {
  Target target = usual_target;
  target.grid = {.block_bits = block_bits,
                 .most_items = 4,
                 .most_resident = 4,
                 .bytes_in_flight = 32,
                 .enough_threads = 8,
                 .enough_blocks = 24,
                 .tiles_per_launch = 2};
  return target;
}

/// An op of the plan that `ops_used` does not foresee, and so a compiled function would lack. Empty if there is none.
std::string unforeseen_op(const Graph& graph, const GpuProgram& program);

/// Each array has an allocation of its own, where the sanitizers can see its ends. With `in_place`, each result goes
/// over the first argument of its type and shape that is left.
std::vector<PlainArray> run_on_device(const GpuProgram& program, const std::vector<PlainArray>& arguments,
                                      const std::vector<PlainArray>* in_place = nullptr);

/// Whether a case is among those that WEFT_SHARD picks: 3/8 is every eighth one from number 3. By default, all are.
bool is_in_shard(std::uint32_t number);

/// How often a function of the stand-in driver has been called, or -1 with a real driver.
long calls_of(const char* function);
inline bool is_stand_in() { return calls_of("") >= 0; }

}  // namespace weft::detail::gpu
