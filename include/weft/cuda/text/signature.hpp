// The parameters of a fused kernel, which are added as its text first needs them.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/cuda/text/prelude.hpp"
#include "weft/plan/roles.hpp"

namespace weft::detail::gpu {

/// All that the text of a fused kernel depends on, beside the plan.
struct Variant {
  /// What an additive store does.
  enum Way : std::uint8_t {
    direct,       // No two of its iterations write to one element.
    atomic,       // Integers give one sum in any order.
    listed,       // It lists its offsets and its values, for a sort to bring together.
    listed_rows,  // The same, where one offset serves all the iterations of its own loop.
  };
  /// A store over an argument must wait until all its indices are known to be good, so its kernel runs twice.
  enum Task : std::uint8_t { everything, only_checks, only_stores };

  Roles roles;
  bool is_narrow = false;  // every offset fits in 32 bits
  int colliding_store = none;
  Way way = direct;
  Task task = everything;

  auto operator<=>(const Variant&) const = default;
};

struct KernelParameter {
  enum Kind : std::uint8_t {
    buffer,   // `item` is a node
    number,   // likewise, for an argument that is passed by value
    size,     // a `Size`
    parts,    // a loop: how many blocks share it
    totals,   // an accumulate term: its totals, and then those of each part
    offsets,  // of the listed store
    values,   // likewise
    fault,
  };
  Kind kind = buffer;
  int item = none;

  friend bool operator==(const KernelParameter&, const KernelParameter&) = default;
};

class KernelSignature {
 public:
  std::vector<KernelParameter> parameters;
  std::string text;

  /// The name of a parameter, which has the type `type` if it is new.
  std::string name(KernelParameter parameter, const std::string& type) {
    constexpr const char* stems[]{"buffer", "number", "size", "parts", "totals", "offsets", "values", "fault"};
    const auto position = std::ranges::find(parameters, parameter) - parameters.begin();
    const std::string own = stems[parameter.kind] + std::to_string(position);
    if (position == std::ssize(parameters)) {
      parameters.push_back(parameter);
      append(text, ", ", type + ' ' + own);
    }
    return own;
  }
};

}  // namespace weft::detail::gpu
