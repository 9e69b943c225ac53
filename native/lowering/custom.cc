// Custom ops from MediaPipe and TensorFlow Addons. They arrive only if the
// application has registered kernels for the CPU.
#include <cstring>
#include <string_view>

#include "lowering/ops.h"
#include "lowering/scalar_shader.h"

namespace forge {
namespace {

using absl::StrCat;

// For windows that tile `large` exactly, one for each position of `small`.
gpu::HW TileOf(const OpContext& op, const Dims& large, const Dims& small) {
  TfLitePoolParams options;
  const TfLiteNode& node = *op.op.node;
  Require(node.custom_initial_data_size >= static_cast<int>(sizeof options),
          "its options are missing");
  std::memcpy(&options, node.custom_initial_data, sizeof options);
  const gpu::HW tile(options.filter_height, options.filter_width);
  Require(large.size() == 4 && small.size() == 4 &&
              tile == gpu::HW(options.stride_height, options.stride_width) &&
              large[1] == small[1] * tile.h && large[2] == small[2] * tile.w &&
              options.activation == kTfLiteActNone,
          "its windows overlap or are padded, or it has an activation");
  return tile;
}

// Gives each window's largest value, and its row-major place in the window.
void LowerPoolWithPlaces(OpContext& op) {
  const Operand x = op.In(0, kFloat);
  const Dims dims = op.OutputDims(), strides = StridesOf(x.dims);
  const gpu::HW tile = TileOf(op, x.dims, dims);
  op.program.needs_fp32 = true;
  for (int output = 0; output < op.output_count(); ++output) {
    ShaderWriter shader(op.program);
    const auto corner = shader.Int(
        Dot(shader.Digits("i", dims),
            {strides[0], strides[1] * tile.h, strides[2] * tile.w, 1}));
    const auto best = shader.Float(shader.Read(x, corner));
    const auto place = shader.Float("0.0f");
    const auto k = shader.For(tile.h * tile.w);
    const auto value =
        shader.Read(x, StrCat(corner, " + ",
                              Dot(shader.Digits(k, {tile.h, tile.w}),
                                  {strides[1], strides[2]})));
    shader.Line("if (", value, " > ", best, ") {\n", best, " = ", value, ";\n",
                place, " = TO_FLOAT(", k, ");\n}\n}");
    op.Out(shader.Finish(output == 0 ? best : place, dims), kFloat, output);
  }
}

Operand Unpool(OpContext& op) {
  const Operand x = op.In(0, kFloat), places = op.In(1, kFloat);
  const gpu::HW tile = TileOf(op, op.OutputDims(), x.dims);
  ShaderWriter shader(op.program);
  const Dims rows = {x.dims[0] * x.dims[1], x.dims[2], x.dims[3]};
  const auto at =
      shader.Digits("i", {rows[0], tile.h, rows[1], tile.w, rows[2]});
  const auto window = Dot({at[0], at[2], at[4]}, StridesOf(rows));
  const auto place = shader.Read(places, window);
  const auto value = shader.Read(x, window);
  return shader.Finish(StrCat("(TO_INT(", place,
                              " + 0.1f) == ", Dot({at[1], at[3]}, {tile.w, 1}),
                              " ? ", value, " : 0.0f)"),
                       op.OutputDims());
}

// Samples an image bilinearly at given (x, y). Outside it, all is zero.
Operand Resample(OpContext& op) {
  const Operand image = op.In(0, kFloat), points = op.In(1, kFloat);
  Require(image.rank() == 4 && points.rank() == 4 && points.channels() == 2,
          "it does not take an image and points");
  op.program.needs_fp32 = true;
  ShaderWriter shader(op.program);
  const int count = points.dims[1] * points.dims[2];
  const auto at = shader.Digits("i", {image.dims[0], count, image.channels()});
  const auto point = Dot({at[0], at[1]}, {2 * count, 2});
  const auto x = shader.Read(points, point);
  const auto y = shader.Read(points, point + " + 1");
  const auto sum = shader.Float("0.0f");
  const auto corner = shader.For(4);
  const auto column = shader.Int("TO_INT(floor(", x, ")) + ", corner, " % 2");
  const auto row = shader.Int("TO_INT(floor(", y, ")) + ", corner, " / 2");
  shader.Line("if (", row, " < 0 || ", row, " >= ", image.dims[1], " || ",
              column, " < 0 || ", column, " >= ", image.dims[2], ") continue;");
  const auto value = shader.Read(
      image, Dot({at[0], row, column, at[2]}, StridesOf(image.dims)));
  shader.Line(sum, " += ", value, " * (1.0f - FABS(", x, " - TO_FLOAT(", column,
              "))) * (1.0f - FABS(", y, " - TO_FLOAT(", row, ")));\n}");
  return shader.Finish(sum, op.OutputDims());
}

}  // namespace

bool LowerCustom(OpContext& op) {
  if (op.code() != kTfLiteBuiltinCustom) return false;
  const std::string_view name = op.op.registration->custom_name;
  if (name == "MaxPoolingWithArgmax2D") {
    LowerPoolWithPlaces(op);
  } else if (name == "MaxUnpooling2D") {
    op.Out(Unpool(op), kFloat);
  } else if (name == "Resampler") {
    op.Out(Resample(op), kFloat);
  } else {
    return false;
  }
  return true;
}

}  // namespace forge
