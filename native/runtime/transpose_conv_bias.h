// MediaPipe's transposed convolution with a bias, which its segmentation models
// use. Its inputs are the image, [outputs, height, width, inputs] weights and a
// bias.
#pragma once

#include <algorithm>
#include <cstring>

#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/core/c/common.h"

namespace forge {

inline constexpr char kTransposeConvBias[] = "Convolution2DTransposeBias";

// The op's custom data is the padding, then the strides across and down.
inline TfLiteTransposeConvParams TransposeConvBiasOptions(
    const TfLiteNode& node) {
  int32_t fields[3] = {kTfLitePaddingValid, 1, 1};
  if (node.custom_initial_data_size >= static_cast<int>(sizeof fields)) {
    std::memcpy(fields, node.custom_initial_data, sizeof fields);
  }
  return {static_cast<TfLitePadding>(fields[0]), fields[1], fields[2],
          kTfLiteActNone};
}

// The CPU kernel.
TfLiteRegistration* RegisterTransposeConvBias();

}  // namespace forge
