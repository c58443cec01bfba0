// Large matrix products on cuBLASLt.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "weft/cuda/driver/context.hpp"

namespace weft::detail::gpu {

/// Stands for each of the library's opaque types.
struct BlasObject;

/// cublasLtMatmulHeuristicResult_t
struct BlasChoice {
  std::uint64_t algorithm[8]{};
  std::size_t workspace_bytes = 0;
  int rest[6]{};
};

// clang-format off
#define WEFT_DETAIL_CUBLAS_FUNCTIONS(X) \
  X(error_text, cublasLtGetStatusString, const char*(int)) \
  X(create, cublasLtCreate, int(BlasObject**)) \
  X(create_product, cublasLtMatmulDescCreate, int(BlasObject**, int, int)) \
  X(set_product, cublasLtMatmulDescSetAttribute, int(BlasObject*, int, const void*, std::size_t)) \
  X(destroy_product, cublasLtMatmulDescDestroy, int(BlasObject*)) \
  X(create_layout, cublasLtMatrixLayoutCreate, int(BlasObject**, int, std::uint64_t, std::uint64_t, std::int64_t)) \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, int(BlasObject*, int, const void*, std::size_t)) \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, int(BlasObject*)) \
  X(create_wishes, cublasLtMatmulPreferenceCreate, int(BlasObject**)) \
  X(set_wish, cublasLtMatmulPreferenceSetAttribute, int(BlasObject*, int, const void*, std::size_t)) \
  X(destroy_wishes, cublasLtMatmulPreferenceDestroy, int(BlasObject*)) \
  X(choose, cublasLtMatmulAlgoGetHeuristic, int(BlasObject*, BlasObject*, BlasObject*, BlasObject*, BlasObject*, \
                                                BlasObject*, BlasObject*, int, BlasChoice*, int*)) \
  X(multiply, cublasLtMatmul, int(BlasObject*, BlasObject*, const void*, const void*, BlasObject*, const void*, \
                                  BlasObject*, const void*, const void*, BlasObject*, void*, BlasObject*, \
                                  const BlasObject*, void*, std::size_t, CUstream_st*))

#define WEFT_DETAIL_CUBLAS_CONSTANTS(X) \
  X(f32, CUDA_R_32F, 0) \
  X(f64, CUDA_R_64F, 1) \
  X(f16, CUDA_R_16F, 2) \
  X(bf16, CUDA_R_16BF, 14) \
  X(compute_f32, CUBLAS_COMPUTE_32F, 68) \
  X(compute_f64, CUBLAS_COMPUTE_64F, 70) \
  X(transposed, CUBLAS_OP_T, 1) \
  X(transpose_a, CUBLASLT_MATMUL_DESC_TRANSA, 3) \
  X(transpose_b, CUBLASLT_MATMUL_DESC_TRANSB, 4) \
  X(batch_count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5) \
  X(batch_stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) \
  X(most_workspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1) \
  X(partial_sums, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3) \
  X(in_compute_type, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2) \
  X(alignment_a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5) \
  X(alignment_b, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6) \
  X(alignment_c, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7) \
  X(alignment_d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)
// clang-format on

struct Cublas {
  Library library{"cuBLASLt",
                  "WEFT_CUBLASLT",
                  {"libcublasLt.so.13", "libcublasLt.so.12"},
                  {"cublasLt64_13.dll", "cublasLt64_12.dll"}};
  WEFT_DETAIL_CUBLAS_FUNCTIONS(WEFT_DETAIL_LOAD)
  WEFT_DETAIL_CUBLAS_CONSTANTS(WEFT_DETAIL_CONSTANT)

  void check(int status) const {
    if (status != 0)
      throw CodedError(StatusCode::unknown, std::string("matmul: cuBLASLt has failed: ") + error_text(status));
  }

  /// The context must be current.
  BlasObject* handle_for(const Context& context) {
    const std::scoped_lock lock(mutex);
    BlasObject*& handle = handles[context.ordinal];
    if (handle == nullptr) check(create(&handle));
    return handle;
  }

  std::mutex mutex;
  std::map<int, BlasObject*> handles;
};

/// Loaded only for the first large product.
inline Cublas& cublas() {
  static auto* const loaded = new Cublas;
  return *loaded;
}

/// One batch of products, at full precision: never TF32. The library's first choice is taken and none is timed, so the
/// bits are the same in every run.
class BlasProduct final : public LibraryCall {
 public:
  /// What Hopper's kernels ask for.
  static constexpr std::size_t most_workspace = std::size_t{32} << 20U;

  /// As the library sees it, with a stride of 1 down each column. A row-major matrix is thus its own transpose.
  struct Matrix {
    Index rows = 0, columns = 0, leading = 0, batch_stride = 0;
    bool is_transposed = false;
    std::uint32_t alignment = 16;  // of every address that it may have
  };

  /// c = a b, with the transposes that they ask for.
  BlasProduct(const Context& context, DType operand_type, DType type, std::int32_t batches, const Matrix& a,
              const Matrix& b, const Matrix& c)
      : blas_(cublas()),
        handle_(blas_.handle_for(context)),
        is_double_(type == DType::f64),
        a_(layout(operand_type, batches, a)),
        b_(layout(operand_type, batches, b)),
        c_(layout(type, batches, c)) {
    BlasObject* made = nullptr;
    blas_.check(blas_.create_product(&made, is_double_ ? Cublas::compute_f64 : Cublas::compute_f32,
                                     is_double_ ? Cublas::f64 : Cublas::f32));
    product_ = {made, {blas_.destroy_product}};
    if (a.is_transposed) set(blas_.set_product, made, Cublas::transpose_a, std::int32_t{Cublas::transposed});
    if (b.is_transposed) set(blas_.set_product, made, Cublas::transpose_b, std::int32_t{Cublas::transposed});

    blas_.check(blas_.create_wishes(&made));
    const Owned<BlasObject> wishes(made, {blas_.destroy_wishes});
    set(blas_.set_wish, made, Cublas::most_workspace, std::uint64_t{most_workspace});
    // Partial sums in the result's type would be rounded.
    if (is_storage_only(type)) set(blas_.set_wish, made, Cublas::partial_sums, std::uint32_t{Cublas::in_compute_type});
    set(blas_.set_wish, made, Cublas::alignment_a, a.alignment);
    set(blas_.set_wish, made, Cublas::alignment_b, b.alignment);
    set(blas_.set_wish, made, Cublas::alignment_c, c.alignment);
    set(blas_.set_wish, made, Cublas::alignment_d, c.alignment);
    int found = 0;
    is_possible_ =
        blas_.choose(handle_, product_.get(), a_.get(), b_.get(), c_.get(), c_.get(), made, 1, &choice_, &found) == 0 &&
        found > 0;
  }

  [[nodiscard]] bool is_possible() const { return is_possible_; }
  [[nodiscard]] Index workspace_bytes() const { return static_cast<Index>(choice_.workspace_bytes); }

  /// The addresses are those of a, b, c and the workspace.
  void run(const Address* addresses, CUstream_st* stream) const override {
    static constexpr float singles[]{0, 1};
    static constexpr double doubles[]{0, 1};
    const auto number = [&](int value) {
      return is_double_ ? static_cast<const void*>(doubles + value) : singles + value;
    };
    const auto at = [&](int which) { return pointer(addresses[which]); };
    blas_.check(blas_.multiply(handle_, product_.get(), number(1), at(0), a_.get(), at(1), b_.get(), number(0), at(2),
                               c_.get(), at(2), c_.get(), reinterpret_cast<const BlasObject*>(choice_.algorithm), at(3),
                               choice_.workspace_bytes, stream));
  }

 private:
  static int code_of(DType type) {
    return type == DType::f64   ? Cublas::f64
           : type == DType::f32 ? Cublas::f32
           : type == DType::f16 ? Cublas::f16
                                : Cublas::bf16;
  }

  void set(auto setter, BlasObject* object, int attribute, auto value) const {
    blas_.check(setter(object, attribute, &value, sizeof value));
  }

  [[nodiscard]] Owned<BlasObject> layout(DType type, std::int32_t batches, const Matrix& x) const {
    BlasObject* made = nullptr;
    blas_.check(blas_.create_layout(&made, code_of(type), static_cast<std::uint64_t>(x.rows),
                                    static_cast<std::uint64_t>(x.columns), x.leading));
    Owned<BlasObject> owned(made, {blas_.destroy_layout});
    set(blas_.set_layout, made, Cublas::batch_count, batches);
    set(blas_.set_layout, made, Cublas::batch_stride, x.batch_stride);
    return owned;
  }

  Cublas& blas_;
  BlasObject* handle_;
  bool is_double_, is_possible_ = false;
  Owned<BlasObject> a_, b_, c_, product_;
  BlasChoice choice_;
};

}  // namespace weft::detail::gpu
