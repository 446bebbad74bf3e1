#pragma once

#include <memory>
#include <string>

#include "cuda/resources.hpp"
#include "graph/ops/linear.hpp"

struct cublasContext;

namespace trainer::cuda {

/// Matrix products, by cuBLAS.
class Blas : Immovable {
 public:
  struct Result {
    void* data;
    DType dtype;  ///< That of the factors, or fp32.
    bool accumulates = false;
  };

  explicit Blas(const Stream& stream);
  ~Blas();

  /// `a_type` and `b_type` are as stored: row-major, with any batch axes first.
  void multiply(const graph::MatMul& op, const TensorType& a_type, const void* a, const TensorType& b_type,
                const void* b, const Result& product) const;

 private:
  Memory workspace_;
  cublasContext* handle_ = nullptr;
};

std::string cublas_version();

}  // namespace trainer::cuda
