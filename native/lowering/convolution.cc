// Ops that slide a window over an image: convolutions and pools.
#include <algorithm>
#include <cstring>

#include "lowering/ops.h"
#include "lowering/scalar_shader.h"
#include "runtime/transpose_conv_bias.h"

namespace forge {
namespace {

using absl::StrCat;
using gpu::HW;
using Type = gpu::OperationType;

struct Window {
  HW size, stride, dilation;
  gpu::Padding2D padding;
};

// Pads the `large` image so that the window gives the `small` one. That follows
// from the shapes, whether the op says SAME or VALID.
Window WindowOf(const Dims& large, const Dims& small, HW size, HW stride,
                HW dilation = HW(1, 1)) {
  Require(large.size() == 4 && small.size() == 4, "it does not take an image");
  const int h =
      (small[1] - 1) * stride.h + (size.h - 1) * dilation.h + 1 - large[1];
  const int w =
      (small[2] - 1) * stride.w + (size.w - 1) * dilation.w + 1 - large[2];
  const HW total(std::max(h, 0), std::max(w, 0));
  Window window{size, stride, dilation};
  window.padding.prepended = HW(total.h / 2, total.w / 2);
  window.padding.appended = HW(total.h - total.h / 2, total.w - total.w / 2);
  return window;
}

// Where in the window, and where in the input, one tap lies.
struct Tap {
  std::string ky, kx, y, x;
};

// Runs `body` for each tap of the output position `at` that is inside `image`.
template <typename Body>
void ForEachTap(ShaderWriter& shader, const Window& window,
                const std::vector<std::string>& at, const Dims& image,
                bool transposed, Body body) {
  const auto walk = [&](gpu::Axis axis, int k, std::string& tap,
                        std::string& p) {
    const int stride = window.stride.get(axis);
    const int pad = window.padding.prepended.get(axis);
    tap = shader.For(window.size.get(axis));
    if (transposed) {
      const auto spread = shader.Int(at[k], " + ", pad, " - ", tap);
      shader.Line("if (", spread, " < 0) continue;\nif (", spread, " % ",
                  stride, " != 0) continue;");
      p = shader.Int(spread, " / ", stride);
    } else {
      p = shader.Int(at[k], " * ", stride, " + ", tap, " * ",
                     window.dilation.get(axis), " - ", pad);
    }
    shader.Line("if (", p, " < 0 || ", p, " >= ", image[k], ") continue;");
  };
  Tap tap;
  walk(gpu::Axis::HEIGHT, 1, tap.ky, tap.y);
  walk(gpu::Axis::WIDTH, 2, tap.kx, tap.x);
  body(tap);
  shader.Line("}\n}");
}

// Any convolution. `weights` is [outputs, height, width, inputs of a group].
Operand ConvolveByShader(Program& program, const Operand& x,
                         const Operand& weights, const Vector& bias,
                         const Window& window, const Dims& dims,
                         bool transposed = false) {
  const int depth = weights.channels(), groups = x.channels() / depth;
  ShaderWriter shader(program);
  const auto at = shader.Digits("i", dims);
  const auto first = shader.Int(at[3], " / ", dims[3] / groups, " * ", depth);
  const auto sum =
      shader.Float(shader.Read(Constant({dims[3]}, bias.data), at[3]));
  ForEachTap(shader, window, at, x.dims, transposed, [&](const Tap& tap) {
    const auto c = shader.For(depth);
    const auto value = shader.Read(
        x,
        StrCat(first, " + ", Dot({at[0], tap.y, tap.x, c}, StridesOf(x.dims))));
    const auto weight = shader.Read(
        weights, Dot({at[3], tap.ky, tap.kx, c}, StridesOf(weights.dims)));
    shader.Line(sum, " += ", value, " * ", weight, ";\n}");
  });
  return shader.Finish(sum, dims);
}

Weights ToWeights(const Operand& weights) {
  const Dims& d = weights.dims;
  return ToTensor<Weights>(weights, gpu::OHWI(d[0], d[1], d[2], d[3]));
}

template <typename Attributes>
Attributes AttributesOf(const Operand& weights, const Vector& bias,
                        const Window& window) {
  Attributes attributes;
  attributes.weights = ToWeights(weights);
  attributes.bias = bias;
  attributes.strides = window.stride;
  attributes.dilations = window.dilation;
  attributes.padding = window.padding;
  return attributes;
}

Operand Convolve(Program& program, const Operand& x, const Operand& weights,
                 const Vector& bias, const Window& window, const Dims& dims) {
  const int depth = weights.channels(), groups = x.channels() / depth;
  Require(groups * depth == x.channels() && dims[3] % groups == 0,
          "its channels do not divide into groups");
  const int per_group = dims[3] / groups;
  // Such a window never looks at another row, so a folded batch does no harm.
  const bool one_row = window.size.h == 1 && window.stride.h == 1;
  if (x.constant || !weights.constant ||
      !(program.KeepsAxes(dims) || one_row)) {
    return ConvolveByShader(program, x, weights, bias, window, dims);
  }
  if (depth == 1 && groups > 1) {
    // Upstream wants [outputs of a group, height, width, groups].
    const Operand split = program.Reshape(
        weights, {groups, per_group, window.size.h, window.size.w});
    return program.Add(
        Type::DEPTHWISE_CONVOLUTION,
        AttributesOf<gpu::DepthwiseConvolution2DAttributes>(
            Transpose(program, split, {1, 2, 3, 0}), bias, window),
        {x}, dims);
  }
  if (groups > 1 && (program.on_gl() || depth % 4 != 0 || per_group % 4 != 0)) {
    return ConvolveByShader(program, x, weights, bias, window, dims);
  }
  auto attributes =
      AttributesOf<gpu::Convolution2DAttributes>(weights, bias, window);
  attributes.groups = groups;
  return program.Add(Type::CONVOLUTION_2D, std::move(attributes), {x}, dims);
}

bool HasSeveralScales(const TfLiteTensor& tensor) {
  if (tensor.quantization.type != kTfLiteAffineQuantization) return false;
  const TfLiteFloatArray& scales =
      *static_cast<TfLiteAffineQuantization*>(tensor.quantization.params)
           ->scale;
  return std::any_of(scales.data, scales.data + scales.size,
                     [&](float scale) { return scale != scales.data[0]; });
}

template <typename Options>
void LowerConv(OpContext& op, const Operand& weights) {
  const auto& options = op.Get<Options>();
  Operand x = op.In(0);
  const bool asymmetric = op.code() == kTfLiteBuiltinDepthwiseConv2d ||
                          x.channels() != weights.channels() ||
                          HasSeveralScales(op.InputTensor(1));
  x = RoundedAsOnCpu(op, x, 1, 1, asymmetric);
  const Dims dims = op.OutputDims();
  const Window window = WindowOf(
      x.dims, dims, HW(weights.dims[1], weights.dims[2]),
      HW(options.stride_height, options.stride_width),
      HW(options.dilation_height_factor, options.dilation_width_factor));
  const Bias bias(op, 2, dims[3]);
  bias.Finish(Convolve(op.program, x, weights, bias.constant(), window, dims),
              options.activation);
}

void LowerTransposed(OpContext& op, const Operand& x, int bias_input,
                     const TfLiteTransposeConvParams& options) {
  Program& program = op.program;
  const Operand weights = op.In(1);
  const Dims dims = op.OutputDims();
  const Window window =
      WindowOf(dims, x.dims, HW(weights.dims[1], weights.dims[2]),
               HW(options.stride_height, options.stride_width));
  const Bias bias(op, bias_input, dims[3]);
  // In a runtime that predates version 4, the options end before this field.
  Require(
      options.activation == kTfLiteActNone || op.op.registration->version >= 4,
      "its version is too old for a fused activation");
  // The CPU derives its padding from the output's size alone. It is the same as
  // ours only if a convolution of the output would give the input's size.
  for (const auto& [k, axis] :
       {std::pair{1, gpu::Axis::HEIGHT}, std::pair{2, gpu::Axis::WIDTH}}) {
    const int size = window.size.get(axis), stride = window.stride.get(axis);
    const bool same = options.padding == kTfLitePaddingSame;
    Require(op.code() == kTfLiteBuiltinCustom ||
                x.dims[k] == (dims[k] + stride - (same ? 1 : size)) / stride,
            "its output size does not follow from its input");
  }
  if (x.constant || !weights.constant || !program.KeepsAxes(dims) ||
      dims[1] != x.dims[1] * window.stride.h ||
      dims[2] != x.dims[2] * window.stride.w ||
      window.size.h < window.stride.h || window.size.w < window.stride.w) {
    return bias.Finish(ConvolveByShader(program, x, weights, bias.constant(),
                                        window, dims, /*transposed=*/true),
                       options.activation);
  }
  gpu::ConvolutionTransposedAttributes attributes;
  attributes.weights = ToWeights(weights);
  attributes.bias = bias.constant();
  attributes.stride = window.stride;
  attributes.adjacent = HW(0, 0);
  attributes.padding = window.padding;
  bias.Finish(program.Add(Type::CONVOLUTION_TRANSPOSED, std::move(attributes),
                          {x}, dims),
              options.activation);
}

void LowerPool(OpContext& op, gpu::PoolingType type) {
  Program& program = op.program;
  const auto& options = op.Get<TfLitePoolParams>();
  const Operand x = op.In(0);
  const Dims dims = op.OutputDims();
  const Window window =
      WindowOf(x.dims, dims, HW(options.filter_height, options.filter_width),
               HW(options.stride_height, options.stride_width));
  Operand result;
  if (program.KeepsAxes(dims)) {
    gpu::Pooling2DAttributes attributes;
    attributes.type = type;
    attributes.kernel = window.size;
    attributes.strides = window.stride;
    attributes.padding = window.padding;
    attributes.output_indices = false;
    result = program.Add(Type::POOLING_2D, attributes, {x}, dims);
  } else {
    const bool mean = type == gpu::PoolingType::AVERAGE;
    ShaderWriter shader(program);
    const auto at = shader.Digits("i", dims);
    const auto total = shader.Float(mean ? "0.0f" : "-3.4028e38f");
    const auto count = shader.Float("0.0f");
    ForEachTap(shader, window, at, x.dims, false, [&](const Tap& tap) {
      const auto value =
          shader.Read(x, Dot({at[0], tap.y, tap.x, at[3]}, StridesOf(x.dims)));
      shader.Line(total, " = ", mean ? "(" : "max(", total, mean ? " + " : ", ",
                  value, ");\n", count, " += 1.0f;");
    });
    result = shader.Finish(mean ? StrCat(total, " / ", count) : total, dims);
  }
  result = Activate(program, result, options.activation);
  op.OutMoved(result);  // Declines a change of scale, which the CPU ignores.
  op.Out(result);
}

}  // namespace

Bias::Bias(OpContext& op, int input, int channels) : op_(op) {
  constant_.shape = gpu::Linear(channels);
  constant_.data.resize(channels);
  if (!op.Has(input)) return;
  const Operand bias = op.program.Reshape(op.In(input), {channels});
  if (bias.constant) {
    constant_.data = *bias.constant;
  } else {
    at_run_time_ = bias;
  }
}

void Bias::Finish(Operand result, TfLiteFusedActivation activation) const {
  if (at_run_time_.value >= 0) {
    result = Sum(op_.program, result, at_run_time_, result.dims);
  }
  op_.Out(Activate(op_.program, result, activation));
}

bool LowerConvolution(OpContext& op) {
  switch (op.code()) {
    case kTfLiteBuiltinConv2d:
      LowerConv<TfLiteConvParams>(op, op.In(1));
      return true;
    case kTfLiteBuiltinDepthwiseConv2d:
      // A grouped convolution with one input channel in each group.
      LowerConv<TfLiteDepthwiseConvParams>(
          op, Transpose(op.program, op.In(1), {3, 1, 2, 0}));
      return true;
    case kTfLiteBuiltinTransposeConv:
      LowerTransposed(op, op.In(2), 3, op.Get<TfLiteTransposeConvParams>());
      return true;
    case kTfLiteBuiltinAveragePool2d:
      LowerPool(op, gpu::PoolingType::AVERAGE);
      return true;
    case kTfLiteBuiltinMaxPool2d:
      LowerPool(op, gpu::PoolingType::MAX);
      return true;
    case kTfLiteBuiltinCustom:
      if (std::strcmp(op.op.registration->custom_name, kTransposeConvBias) !=
          0) {
        return false;
      }
      LowerTransposed(op, op.In(0), 2, TransposeConvBiasOptions(*op.op.node));
      return true;
  }
  return false;
}

}  // namespace forge
