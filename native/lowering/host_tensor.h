// The interpreter's tensors as floats, which is all that the GPU holds.
#pragma once

#include <vector>

#include "lowering/program.h"
#include "tensorflow/lite/core/c/common.h"

namespace forge {

Dims DimsOf(const TfLiteTensor& tensor);

// True also for a tensor that the interpreter computed while preparing.
bool IsConstant(const TfLiteTensor& tensor);

// An 8-bit tensor with a scale.
bool IsQuantized(const TfLiteTensor& tensor);

// The real values, in row-major order, of a tensor that may be sparse, in half
// precision or quantized. Throws Unsupported for any other kind.
void ReadFloats(const TfLiteTensor& tensor, std::vector<float>& values);

// For the types that an op's output may have.
void WriteFloats(const std::vector<float>& values, TfLiteTensor& tensor);

}  // namespace forge
