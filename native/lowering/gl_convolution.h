// Convolutions for OpenGL ES. Unlike upstream's, these can add a second tensor,
// and keep the GPU busy when the output is small.
#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "lowering/program.h"
#include "tensorflow/lite/delegates/gpu/gl/node_shader.h"

namespace forge {

inline constexpr char kGlConvolutionType[] = "forge_convolution";

struct GlConvolution {
  template <typename Attributes>
  static GlConvolution From(Attributes given) {
    return {std::move(given.weights), std::move(given.bias.data), given.strides,
            given.dilations, given.padding.prepended};
  }

  // If depthwise, [1, height, width, channels].
  gpu::Tensor<gpu::OHWI, gpu::DataType::FLOAT32> weights;
  std::vector<float> bias;
  gpu::HW stride{1, 1}, dilation{1, 1}, padding{0, 0};
  bool depthwise = false;
  // The input, if any, to add to the result. It may have fewer channels.
  int addend = -1;
  // The shader has that input, but adds none of its channels.
  bool addend_is_idle = false;
  // Then the result is clamped, and last multiplied by any PRELU's factors.
  float low = -INFINITY, high = INFINITY;
  std::vector<float> slopes;
};

std::unique_ptr<gpu::gl::NodeShader> NewGlConvolution();

}  // namespace forge
