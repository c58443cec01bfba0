// Built twice, as SIDE=baseline and SIDE=wide. Its types have the same names both times, which tempts the linker most.
#include "side.hpp"

#include "weft/weft.hpp"

struct LaneCount {
  static constexpr const char* name = "lane_count";
  template <class Batch>
  static Batch apply(Batch /*x*/) {
    return Batch(Batch::size);
  }
};

constexpr auto lane_count(const auto& x) { return weft::elementwise<LaneCount>(x); }

struct CountLanes {
  constexpr auto operator()(auto x) const { return lane_count(x); }
};

struct Attend {
  constexpr auto operator()(auto x) const { return softmax<1>(matmul(x, transpose(x))); }
};

namespace {

std::vector<float> lanes() {
  using Floats = weft::Tensor<float, weft::dyn>;
  const auto zeros = Floats::zeros(64);
  const Floats constructed = lane_count(zeros);
  Floats assigned;
  assigned = lane_count(zeros);
  Floats added = zeros;
  added += lane_count(zeros);
  added *= 1;
  Floats viewed = zeros;
  view(viewed) += lane_count(zeros);
  weft::Variable variable(zeros);
  variable.assign(lane_count(zeros));
  return {constructed(0),
          assigned(0),
          added(0),
          viewed(0),
          *variable.data(),
          weft::eval(lane_count(zeros))(0),
          weft::compile(CountLanes{})(zeros)(0)};
}

}  // namespace

constinit const Side SIDE{weft::instruction_set, [](const Matrix& x) -> Matrix { return weft::compile(Attend{})(x); },
                          lanes};
