// Short ways to run a session and to look at what it gives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/session.hpp"

namespace weft::test {

using Ints = Tensor<int, dyn>;
using Floats = Tensor<float, dyn>;
using Results = std::vector<Elements>;

inline Results numbers(const std::vector<AnyTensor>& tensors) {
  Results all;
  for (const AnyTensor& tensor : tensors) {
    const detail::ArrayRef x = detail::ref_to(tensor);
    Elements& each = all.emplace_back();
    detail::visit_dtype(x.dtype, [&]<class T>(std::type_identity<T>) {
      for (Index i = 0; i < tensor.size(); ++i) each.push_back(static_cast<double>(static_cast<const T*>(x.data)[i]));
    });
  }
  return all;
}

/// The elements of each fetch of a run that must work.
inline Results fetch(Session& session, const std::vector<Feed>& feeds, const std::vector<Output>& fetches,
                     const std::vector<Operation>& targets = {}) {
  std::vector<AnyTensor> out;
  const Status status = session.run(feeds, fetches, targets, &out);
  INFO(status);
  REQUIRE(status.ok());
  return numbers(out);
}

inline void check_failure(const Status& status, StatusCode code, std::initializer_list<std::string_view> texts) {
  INFO(status);
  CHECK(status.code() == code);
  for (const std::string_view text : texts) {
    INFO(text);
    CHECK(status.message().find(text) != std::string::npos);
  }
}
inline void check_invalid(const Status& status, std::initializer_list<std::string_view> texts) {
  check_failure(status, StatusCode::invalid_argument, texts);
}

}  // namespace weft::test
