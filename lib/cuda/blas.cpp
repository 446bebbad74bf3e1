#include "cuda/blas.hpp"

#include <cublas_v2.h>

namespace trainer::cuda {

std::string explain(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "" : cublasGetStatusString(status);
}

namespace {

cudaDataType blas_type(DType dtype) {
  if (dtype == DType::bf16) return CUDA_R_16BF;
  return dtype == DType::f16 ? CUDA_R_16F : CUDA_R_32F;
}

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

Blas::Blas(const Stream& stream) {
  // Given a workspace, cuBLAS never allocates, which capturing a CUDA graph requires. NVIDIA advises this
  // size for Hopper.
  workspace_.reserve(32 << 20);
  workspace_.commit();
  CHECKED(cublasCreate(&handle_));
  CHECKED(cublasSetStream(handle_, stream.get()));
  CHECKED(cublasSetWorkspace(handle_, workspace_.at(), workspace_.size()));
  CHECKED(cublasSetMathMode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}

Blas::~Blas() { RELEASED(cublasDestroy(handle_)); }

// cuBLAS is column-major, so it sees each matrix transposed; and the transpose of AB is B'A'.
void Blas::multiply(const graph::MatMul& op, const TensorType& a_type, const void* a,
                    const TensorType& b_type, const void* b, const Result& product) const {
  const auto extent = [](const TensorType& matrix, bool second) {
    return static_cast<int>(matrix.shape.end()[second ? -1 : -2]);
  };
  const int rows = extent(a_type, op.transpose_a);
  const int inner = extent(a_type, !op.transpose_a);
  const int columns = extent(b_type, !op.transpose_b);
  const cudaDataType type = blas_type(a_type.dtype);
  const float one = 1;
  const float kept = product.accumulates ? 1 : 0;
  const cudaDataType result_type = blas_type(product.dtype);
  const cublasComputeType_t compute = op.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  const auto count = static_cast<int>(a_type.rows() / extent(a_type, false));
  if (count == 1) {
    CHECKED(cublasGemmEx(handle_, operation(op.transpose_b), operation(op.transpose_a), columns, rows, inner,
                         &one, b, type, extent(b_type, true), a, type, extent(a_type, true), &kept,
                         product.data, result_type, columns, compute, CUBLAS_GEMM_DEFAULT));
    return;
  }
  CHECKED(cublasGemmStridedBatchedEx(handle_, operation(op.transpose_b), operation(op.transpose_a), columns,
                                     rows, inner, &one, b, type, extent(b_type, true),
                                     int64_t{inner} * columns, a, type, extent(a_type, true),
                                     int64_t{rows} * inner, &kept, product.data, result_type, columns,
                                     int64_t{rows} * columns, count, compute, CUBLAS_GEMM_DEFAULT));
}

std::string cublas_version() {
  std::array<int, 3> parts{};
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL})
    CHECKED(cublasGetProperty(part, &parts[part]));
  return fmt::format("{}.{}.{}", parts[0], parts[1], parts[2]);
}

}  // namespace trainer::cuda
