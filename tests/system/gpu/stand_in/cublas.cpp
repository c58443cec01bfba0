// cuBLASLt: plain loops, on the library's terms for layouts, alignment and workspace.
#include <cublasLt.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>

#include "stand_in.hpp"
#include "weft/base/half.hpp"

using stand_in::require;

namespace {

constexpr std::size_t workspace_bytes = 4096;

/// Each of the library's opaque objects.
struct Object {
  cudaDataType type = CUDA_R_32F;
  std::int64_t rows = 0, columns = 0, leading = 0;
  std::map<int, std::int64_t> attributes{};

  [[nodiscard]] std::int64_t operator[](int attribute) const {
    return attributes.contains(attribute) ? attributes.at(attribute) : 0;
  }
  [[nodiscard]] std::int64_t batches() const {
    return std::max<std::int64_t>((*this)[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT], 1);
  }
  [[nodiscard]] std::int64_t element() const { return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2; }
  [[nodiscard]] std::int64_t offset(std::int64_t batch, std::int64_t row, std::int64_t column,
                                    bool transposed = false) const {
    return batch * (*this)[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET] +
           (transposed ? column + row * leading : row + column * leading);
  }
  [[nodiscard]] double read(const void* data, std::int64_t at) const {
    return type == CUDA_R_64F   ? static_cast<const double*>(data)[at]
           : type == CUDA_R_32F ? static_cast<const float*>(data)[at]
           : type == CUDA_R_16F ? float{static_cast<const weft::half*>(data)[at]}
                                : float{static_cast<const weft::bfloat16*>(data)[at]};
  }
  void write(void* data, std::int64_t at, double value) const {
    const auto single = static_cast<float>(value);
    if (type == CUDA_R_64F) static_cast<double*>(data)[at] = value;
    if (type == CUDA_R_32F) static_cast<float*>(data)[at] = single;
    if (type == CUDA_R_16F) static_cast<weft::half*>(data)[at] = weft::half(single);
    if (type == CUDA_R_16BF) static_cast<weft::bfloat16*>(data)[at] = weft::bfloat16(single);
  }
  void require_fit(const void* data, std::uint64_t alignment) const {
    const auto address = reinterpret_cast<CUdeviceptr>(data);
    require(address % alignment == 0, "a matrix is less aligned than was promised");
    stand_in::require_inside(address,
                             static_cast<std::size_t>((offset(batches() - 1, rows - 1, columns - 1) + 1) * element()));
  }
};

Object& object(void* handle) { return *static_cast<Object*>(handle); }

template <class Handle>
cublasStatus_t create(Handle* handle, const Object& made = {}) {
  return *handle = reinterpret_cast<Handle>(new Object(made)), CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t destroy(void* handle) { return delete &object(handle), CUBLAS_STATUS_SUCCESS; }
cublasStatus_t set(void* handle, int attribute, const void* value, std::size_t bytes, bool is_wide) {
  require(bytes == (is_wide ? 8 : 4), "an attribute has the wrong size");
  return std::memcpy(&object(handle).attributes[attribute], value, bytes), CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "an error"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  require(compute == (scale == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F),
          "a product is not at full precision");
  return create(product, {scale});
}
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t leading) {
  require(rows > 0 && columns > 0 && leading >= static_cast<std::int64_t>(rows),
          "a matrix is empty, or its columns overlap");
  return create(layout, {type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading});
}
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* wishes) { return create(wishes); }

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy(product); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t wishes) { return destroy(wishes); }

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t bytes) {
  return set(product, attribute, value, bytes, false);
}
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                std::size_t bytes) {
  return set(layout, attribute, value, bytes, attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t wishes,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    std::size_t bytes) {
  return set(wishes, attribute, value, bytes, attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

/// The algorithm remembers the alignments that it was chosen for.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*product*/,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wishes, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t choices[], int* found) {
  require(object(d).element() > 2 ||
              object(wishes)[CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK] == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
          "partial sums may be rounded to 16 bits");
  choices[0] = {};
  choices[0].workspaceSize = workspace_bytes;
  for (int which = 0; which < 4; ++which)
    choices[0].algo.data[which] =
        static_cast<std::uint64_t>(object(wishes)[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + which]);
  return *found = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a_data, cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c_data,
                              cublasLtMatrixLayout_t c_layout, void* d_data, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, std::size_t bytes,
                              cudaStream_t stream) {
  const Object& product = object(description);
  const Object& a = object(a_layout);
  const Object& b = object(b_layout);
  const Object& d = object(d_layout);
  const bool turns_a = product[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T;
  const bool turns_b = product[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T;
  const std::int64_t depth = turns_a ? a.rows : a.columns;
  require(product.read(alpha, 0) == 1 && product.read(beta, 0) == 0 && c_data == d_data && c_layout == d_layout,
          "it is no plain product");
  require(a.type == b.type && (d.type == product.type || d.type == a.type) && a.batches() == d.batches() &&
              b.batches() == d.batches(),
          "the types or the batches differ");
  require(d.rows == (turns_a ? a.columns : a.rows) && d.columns == (turns_b ? b.rows : b.columns) &&
              depth == (turns_b ? b.columns : b.rows),
          "the extents do not fit");
  a.require_fit(a_data, algorithm->data[0]);
  b.require_fit(b_data, algorithm->data[1]);
  d.require_fit(d_data, algorithm->data[3]);
  require(bytes >= workspace_bytes && reinterpret_cast<CUdeviceptr>(workspace) % 256 == 0, "the workspace will not do");
  stand_in::require_inside(reinterpret_cast<CUdeviceptr>(workspace), bytes);
  stand_in::enqueue(stream, [=] {
    for (std::int64_t i = 0; i < d.batches() * d.rows * d.columns; ++i) {
      const std::int64_t batch = i / d.rows / d.columns;
      const std::int64_t row = i % d.rows;
      const std::int64_t column = i / d.rows % d.columns;
      const std::int64_t from_a = a.offset(batch, row, 0, turns_a);
      const std::int64_t from_b = b.offset(batch, 0, column, turns_b);
      double sum = 0;
      for (std::int64_t k = 0; k < depth; ++k)
        sum += a.read(a_data, from_a + k * (turns_a ? 1 : a.leading)) *
               b.read(b_data, from_b + k * (turns_b ? b.leading : 1));
      d.write(d_data, d.offset(batch, row, column), sum);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
