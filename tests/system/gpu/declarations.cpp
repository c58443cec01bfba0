// Each function, constant and struct that weft declares for itself matches the toolkit's own.
#include <cublasLt.h>
#include <cuda.h>
#include <cufftXt.h>
#include <nvrtc.h>

#include <cstddef>
#include <type_traits>

#include "weft/cuda/driver/cublas.hpp"
#include "weft/cuda/driver/cufft.hpp"

namespace weft::detail::gpu {
namespace {

/// Ours has `int` for an enum, and its own names for structs.
template <class Ours, class Theirs>
constexpr bool matches = std::is_same_v<Ours, Theirs> || (std::is_same_v<Ours, int> && std::is_enum_v<Theirs>);
template <class Ours, class Theirs>
constexpr bool matches<Ours*, Theirs*> = matches<Ours, Theirs>;
template <class Ours, class Theirs>
constexpr bool matches<const Ours, const Theirs> = matches<Ours, Theirs>;
template <class Ours, class... A, class Theirs, class... B>
  requires(sizeof...(A) == sizeof...(B))
constexpr bool matches<Ours(A...), Theirs(B...)> = matches<Ours, Theirs> && (matches<A, B> && ...);

template <class Theirs>
constexpr bool matches<BlasObject, Theirs> =
    OneOf<Theirs, cublasLtContext, cublasLtMatmulDescOpaque_t, cublasLtMatrixLayoutOpaque_t,
          cublasLtMatmulPreferenceOpaque_t, cublasLtMatmulAlgo_t>;
template <>
constexpr bool matches<BlasChoice, cublasLtMatmulHeuristicResult_t> =
    sizeof(BlasChoice) == sizeof(cublasLtMatmulHeuristicResult_t) &&
    sizeof BlasChoice::algorithm == sizeof(cublasLtMatmulAlgo_t) &&
    offsetof(BlasChoice, workspace_bytes) == offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize);
template <>
constexpr bool matches<PoolProperties, CUmemPoolProps> =
    sizeof(PoolProperties) == sizeof(CUmemPoolProps) &&
    offsetof(PoolProperties, handle_types) == offsetof(CUmemPoolProps, handleTypes) &&
    offsetof(PoolProperties, location_type) == offsetof(CUmemPoolProps, location.type) &&
    offsetof(PoolProperties, location) == offsetof(CUmemPoolProps, location.id);

static_assert(sizeof(CUresult) == sizeof(int) && sizeof(cublasComputeType_t) == sizeof(int));
static_assert(!matches<int(unsigned), CUresult(int)> && !matches<int(int*), CUresult(int**)> &&
              !matches<int(), CUresult(int)>);

// A macro of the toolkit would show that the name has a newer version.
#define WEFT_TEST_EXPANDED(symbol) #symbol
#define WEFT_TEST_FUNCTION(name, symbol, ...)                                             \
  static_assert(matches<__VA_ARGS__, decltype(symbol)>, #symbol " has other parameters"); \
  static_assert(std::string_view(#symbol) == WEFT_TEST_EXPANDED(symbol), #symbol " is outdated");
#define WEFT_TEST_CONSTANT(name, symbol, value) static_assert(symbol == value);

WEFT_DETAIL_DRIVER_FUNCTIONS(WEFT_TEST_FUNCTION)
WEFT_DETAIL_NVRTC_FUNCTIONS(WEFT_TEST_FUNCTION)
WEFT_DETAIL_CUBLAS_FUNCTIONS(WEFT_TEST_FUNCTION)
WEFT_DETAIL_CUFFT_FUNCTIONS(WEFT_TEST_FUNCTION)
WEFT_DETAIL_CUFFT_CONSTANTS(WEFT_TEST_CONSTANT)
WEFT_DETAIL_DRIVER_CONSTANTS(WEFT_TEST_CONSTANT)
WEFT_DETAIL_CUBLAS_CONSTANTS(WEFT_TEST_CONSTANT)

}  // namespace
}  // namespace weft::detail::gpu
