// DLPack for tensors on the host. tests/system/python/ passes them to other libraries.
#include "weft/dlpack.hpp"

#include <memory>
#include <utility>

#include "support/test.hpp"

namespace weft::test::host_dlpack {
namespace {

using Table = Tensor<float, dyn, 3>;

template <class X>
concept Lendable = requires(X&& x) { to_dlpack(std::forward<X>(x)); };
static_assert(Lendable<Table> && Lendable<View<const int, 2>&> && !Lendable<Table&> && !Lendable<const Table>);

TEST_CASE("a tensor that is moved or shared lives until DLPack's deleter runs") {
  Table table{{1, 2, 3}, {4, 5, 6}};
  const float* const address = table.data();
  DLManagedTensor* lent = to_dlpack(std::move(table));
  CHECK(lent->dl_tensor.data == address);
  CHECK(lent->dl_tensor.device.device_type == kDLCPU);
  CHECK((lent->dl_tensor.dtype.code == kDLFloat && lent->dl_tensor.dtype.bits == 32));
  CHECK((lent->dl_tensor.shape[0] == 2 && lent->dl_tensor.strides[0] == 3));
  CHECK(view_dlpack<View<const float, dyn, 3>>(lent)(1, 2) == 6);
  lent->deleter(lent);

  const auto shared = std::make_shared<Tensor<int, 2>>();
  lent = to_dlpack(shared);
  CHECK(shared.use_count() == 2);
  view_dlpack<View<int, 2>>(lent)(1) = 7;
  CHECK((*shared)(1) == 7);
  lent->deleter(lent);
  CHECK(shared.use_count() == 1);
}

TEST_CASE("a view of a DLPack tensor follows its strides, and refuses what does not fit") {
  float elements[]{1, 2, 3, 4, 5, 6};
  DLManagedTensor* const lent = to_dlpack(view<dyn, 2>(elements, {3, 2}, {1, 3}));
  using Strided = StridedView<float, dyn, dyn>;
  CHECK(view_dlpack<Strided>(lent)(2, 1) == 6);
  CHECK_ERROR((view_dlpack<View<float, dyn, dyn>>(lent)), "view_dlpack: ", "needs a StridedView");
  CHECK_ERROR((view_dlpack<StridedView<int, dyn, dyn>>(lent)), "view_dlpack: ", "not int32");
  CHECK_ERROR((view_dlpack<StridedView<float, 2, dyn>>(lent)), "(3, 2), not (2, dyn)");
  lent->dl_tensor.byte_offset = 1;
  CHECK_ERROR(view_dlpack<Strided>(lent), "not aligned");
  lent->dl_tensor.device.device_type = kDLCUDA;
  CHECK_ERROR(view_dlpack<Strided>(lent), "on a GPU");
  lent->deleter(lent);
}

}  // namespace
}  // namespace weft::test::host_dlpack
