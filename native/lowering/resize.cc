// RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR.
#include <algorithm>
#include <cmath>

#include "lowering/ops.h"
#include "lowering/scalar_shader.h"

namespace forge {
namespace {

// Half precision holds every whole number up to here.
constexpr int kLargestHalfIndex = 2048;

// For each output position along an axis, the two inputs and the second's
// share. Worked out here, in the CPU kernels' arithmetic, so that ties fall as
// there.
struct Taps {
  Operand low, high, share;
};

Taps TapsOf(int from, int to, const gpu::Resize2DAttributes& how) {
  const float scale = how.align_corners && to > 1
                          ? (from - 1) / static_cast<float>(to - 1)
                          : from / static_cast<float>(to);
  const float half = how.half_pixel_centers ? 0.5f : 0.0f;
  const auto inside = [from](float p) {
    return std::clamp(p, 0.0f, from - 1.0f);
  };
  std::vector<float> low, high, share;
  for (int i = 0; i < to; ++i) {
    const float centre = (i + half) * scale;
    if (how.type == gpu::SamplingType::NEAREST) {
      low.push_back(
          inside(how.align_corners ? std::round(centre) : std::floor(centre)));
    } else {
      low.push_back(inside(std::floor(centre - half)));
      high.push_back(inside(std::ceil(centre - half)));
      share.push_back(centre - half - low.back());
    }
  }
  return {Constant({to}, low), Constant({to}, high), Constant({to}, share)};
}

// The CPU's int8 kernel steps along an axis in whole 1024ths, and so drifts.
Taps FixedPointTapsOf(int from, int to, const gpu::Resize2DAttributes& how) {
  constexpr int kOne = 1024;
  const int shorter = how.align_corners && to > 1;
  const int step =
      (kOne * (from - shorter) + (to - shorter) / 2) / (to - shorter);
  const int start = how.half_pixel_centers ? step / 2 - kOne / 2 : 0;
  std::vector<float> low, high, share;
  for (int i = 0; i < to; ++i) {
    const int place = start + i * step;
    low.push_back(std::clamp(place / kOne, 0, from - 1));
    high.push_back(std::clamp((place + kOne - 1) / kOne, 0, from - 1));
    share.push_back(static_cast<float>(place) / kOne - low.back());
  }
  return {Constant({to}, low), Constant({to}, high), Constant({to}, share)};
}

Operand Resize(Program& program, const Operand& x, const Dims& dims,
               gpu::Resize2DAttributes how, bool fixed_point) {
  const bool nearest = how.type == gpu::SamplingType::NEAREST;
  if (x.dims == dims) return x;
  how.new_shape = gpu::HW(dims[1], dims[2]);
  if (!nearest && !fixed_point && program.KeepsAxes(dims) && x.dims[1] > 1 &&
      x.dims[2] > 1 && dims[1] >= x.dims[1] && dims[2] >= x.dims[2]) {
    return program.Add(gpu::OperationType::RESIZE, how, {x}, dims);
  }

  program.needs_fp32 |= std::max(x.dims[1], x.dims[2]) > kLargestHalfIndex;
  const auto taps_of = fixed_point ? FixedPointTapsOf : TapsOf;
  const Taps rows = taps_of(x.dims[1], dims[1], how);
  const Taps columns = taps_of(x.dims[2], dims[2], how);
  ShaderWriter shader(program);
  const auto at = shader.Digits("i", dims);
  const auto sample = [&](const Operand& row, const Operand& column) {
    const auto y = shader.Int("TO_INT(", shader.Read(row, at[1]), ")");
    const auto w = shader.Int("TO_INT(", shader.Read(column, at[2]), ")");
    return shader.Read(x, Dot({at[0], y, w, at[3]}, StridesOf(x.dims)));
  };
  if (nearest) return shader.Finish(sample(rows.low, columns.low), dims);
  const auto blend = [&](const std::string& a, const std::string& b,
                         const std::string& share) {
    return shader.Float(a, " + (", b, " - ", a, ") * ", share);
  };
  const auto across = shader.Read(columns.share, at[2]);
  const auto line = [&](const Operand& row) {
    const auto left = sample(row, columns.low);
    return blend(left, sample(row, columns.high), across);
  };
  const auto top = line(rows.low), bottom = line(rows.high);
  return shader.Finish(blend(top, bottom, shader.Read(rows.share, at[1])),
                       dims);
}

template <typename Options>
Operand Resize(OpContext& op, gpu::SamplingType type) {
  gpu::Resize2DAttributes how;
  how.type = type;
  how.align_corners = op.Get<Options>().align_corners;
  how.half_pixel_centers = op.Get<Options>().half_pixel_centers;
  const bool fixed_point = type == gpu::SamplingType::BILINEAR &&
                           op.InputTensor(0).type == kTfLiteInt8;
  return Resize(op.program, op.In(0), op.OutputDims(), how, fixed_point);
}

}  // namespace

bool LowerResize(OpContext& op) {
  if (op.code() == kTfLiteBuiltinResizeNearestNeighbor) {
    op.OutMoved(Resize<TfLiteResizeNearestNeighborParams>(
        op, gpu::SamplingType::NEAREST));
  } else if (op.code() == kTfLiteBuiltinResizeBilinear) {
    const Operand result =
        Resize<TfLiteResizeBilinearParams>(op, gpu::SamplingType::BILINEAR);
    op.OutMoved(result);  // Declines a change of scale, which the CPU ignores.
    op.Out(result);
  } else {
    return false;
  }
  return true;
}

}  // namespace forge
