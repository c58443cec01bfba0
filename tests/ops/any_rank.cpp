// Operations on placeholders of unknown rank, run by a session, against NumPy.
#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "ops/harness.hpp"
#include "weft/session.hpp"

namespace weft::test::any_rank {
namespace {

using detail::DType;

numpy::Slot slot(DType dtype, int rank) {
  detail::Dims dims;
  while (dims.rank < rank) dims.push_back(dyn);
  return {dtype, dims};
}

using Inputs = const std::vector<AnySymbol>&;

/// The slots only choose among the cases: the placeholders have no shape.
void check(const std::string& name, const std::vector<numpy::Slot>& slots, std::vector<Output> (*function)(Inputs)) {
  const Scope root;
  std::vector<AnySymbol> inputs;
  inputs.reserve(slots.size());
  for (const numpy::Slot& each : slots) inputs.push_back(root.placeholder("x", detail::name_of(each.dtype)));
  const std::vector<Output> fetches = function(inputs);
  Session session(root);
  numpy::check_cases(name, DType::f32, slots, [&](const numpy::Arrays& arrays) {
    std::vector<Feed> feeds;
    for (std::size_t i = 0; i < arrays.size(); ++i)
      feeds.emplace_back(inputs[i], detail::copy_of({arrays[i].dtype, arrays[i].dims, arrays[i].to_memory().data()}));
    std::vector<AnyTensor> out;
    if (const Status status = session.run(feeds, fetches, &out); !status.ok()) throw Error(status.message());
    numpy::Arrays results;
    for (const AnyTensor& x : out)
      results.push_back(detail::PlainArray::from_memory(detail::ref_to(x).dtype, detail::ref_to(x).dims, x.data()));
    return results;
  });
}

TEST_CASE("values of unknown rank agree with NumPy", "[numpy]") {
  using Fetches = std::vector<Output>;
  const numpy::Slot vector = slot(DType::f32, 1);
  const numpy::Slot matrix = slot(DType::f32, 2);
  check("logaddexp", {vector, vector}, [](Inputs x) { return Fetches{logaddexp(x[0], x[1])}; });
  check("where", {slot(DType::boolean, 2), matrix, vector}, [](Inputs x) { return Fetches{where(x[0], x[1], x[2])}; });
  check("mean", {matrix}, [](Inputs x) { return Fetches{mean(x[0]), mean<0>(x[0]), mean<-1>(x[0], keepdims)}; });
  check("softmax", {matrix}, [](Inputs x) { return Fetches{softmax(x[0]), softmax<0>(x[0]), softmax<0, 1>(x[0])}; });
  check("matmul", {matrix, matrix}, [](Inputs x) {
    return Fetches{matmul(x[0], x[1]), matmul(transpose(x[1]), transpose(x[0])),
                   matmul(slice(x[0], every<-1>(), every<2>()), slice(x[1], every<2>()))};
  });
  check("roll", {matrix, slot(DType::i64, 0)},
        [](Inputs x) { return Fetches{roll<0>(x[0], x[1]), roll<-1>(x[0], x[1])}; });
  check("concat", {matrix, matrix}, [](Inputs x) { return Fetches{concat(x)}; });
  check("compress", {matrix, slot(DType::boolean, 2)}, [](Inputs x) {
    const auto [rows, columns] = nonzero<2>(x[0]);
    return Fetches{compress(x[1], x[0]), compress<0>(any<1>(x[1]), x[0]), compress<-1>(any<0>(x[1]), x[0]), rows,
                   columns};
  });
  check("interp", {vector, vector, vector}, [](Inputs x) {
    return Fetches{interp(x[0], x[1], x[2]), interp(x[0], x[1], x[2], -7, 9), interp(1, x[1], x[2])};
  });
  check("top_k", {matrix, slot(DType::i64, 0)},
        [](Inputs x) { return Fetches{top_k(x[0], x[1]), top_k<1, 0>(slice(x[0], whole, upto<3>()))}; });
}

}  // namespace
}  // namespace weft::test::any_rank
