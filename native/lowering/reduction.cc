// Reductions, running sums and softmax.
#include <cmath>
#include <set>

#include "absl/strings/str_replace.h"
#include "lowering/ops.h"
#include "lowering/scalar_shader.h"
#include "tensorflow/lite/delegates/gpu/common/util.h"

namespace forge {
namespace {

// One thread that walks further than this is slow, so the work is done in
// steps.
constexpr int kLongestWalk = 256;
constexpr int kScanWalk = 32;

// Combines the elements along `axes` by `formula`, whose $0 is the result so
// far. The result is times `scale`, and keeps those axes with size 1.
Operand ReduceOnce(Program& program, const Operand& x,
                   const std::set<int>& axes, const char* formula,
                   float scale) {
  Dims kept = x.dims, walked(x.rank(), 1);
  for (const int axis : axes) std::swap(kept[axis], walked[axis]);
  const Dims strides = StridesOf(x.dims);
  ShaderWriter shader(program);
  const auto start = shader.Int(Dot(shader.Digits("i", kept), strides));
  const auto result = shader.Float(shader.Read(x, start));
  const auto step = shader.Int(shader.For(SizeOf(walked) - 1), " + 1");
  const auto next = shader.Read(
      x, absl::StrCat(start, " + ", Dot(shader.Digits(step, walked), strides)));
  shader.Line(result, " = ",
              absl::StrReplaceAll(formula, {{"$0", result}, {"$1", next}}),
              ";\n}");
  return shader.Finish(absl::StrCat(result, " * ", Literal(scale)), kept);
}

// Combines each run of kLongestWalk elements along `axis`; the last is shorter.
Operand Shorten(Program& program, const Operand& x, int axis,
                const char* formula, float scale) {
  Dims dims = x.dims;
  dims[axis] = gpu::DivideRoundUp(dims[axis], kLongestWalk);
  const Dims strides = StridesOf(x.dims);
  ShaderWriter shader(program);
  auto at = shader.Digits("i", dims);
  const auto first = at[axis] = shader.Int(at[axis], " * ", kLongestWalk);
  const auto start = shader.Int(Dot(at, strides));
  const auto result = shader.Float(shader.Read(x, start));
  const auto step = shader.Int(shader.For(kLongestWalk - 1), " + 1");
  shader.Line("if (", first, " + ", step, " >= ", x.dims[axis], ") break;");
  const auto next =
      shader.Read(x, absl::StrCat(start, " + ", step, " * ", strides[axis]));
  shader.Line(result, " = ",
              absl::StrReplaceAll(formula, {{"$0", result}, {"$1", next}}),
              ";\n}");
  return shader.Finish(absl::StrCat(result, " * ", Literal(scale)), dims);
}

Operand ReduceOp(OpContext& op, const char* formula) {
  const Operand x = op.In(0);
  std::set<int> axes;
  for (const int axis : op.Integers(1)) axes.insert(AxisOf(axis, x.rank()));
  const bool mean = op.code() == kTfLiteBuiltinMean;
  if (mean && x.rank() == 4 && x.dims[0] == 1 && axes == std::set{1, 2} &&
      !op.program.on_gl()) {
    gpu::MeanAttributes attributes;
    attributes.dims = {gpu::Axis::HEIGHT, gpu::Axis::WIDTH};
    return op.program.Add(gpu::OperationType::MEAN, attributes, {x},
                          {1, 1, 1, x.channels()});
  }
  return Reduce(op.program, x, axes, formula, mean);
}

Operand Cumsum(OpContext& op) {
  const auto& options = op.Get<TfLiteCumsumParams>();
  Operand x = op.In(0, kFloat);
  const int axis = AxisOf(op.Integers(1).at(0), x.rank());
  const int size = x.dims[axis], stride = StridesOf(x.dims)[axis];
  // Each pass adds up the sums of the one before, which cover `reach` elements.
  int skip = options.exclusive;
  for (int64_t reach = 1; reach == 1 || reach < size; reach *= kScanWalk) {
    ShaderWriter shader(op.program);
    const auto here = shader.Digits("i", x.dims)[axis];
    const auto sum = shader.Float("0.0f");
    const auto k = shader.For(std::min(size, kScanWalk));
    const auto move = shader.Int(options.reverse ? "(" : "-(", k, " * ", reach,
                                 " + ", std::exchange(skip, 0), ")");
    shader.Line("if (", here, " + ", move, " < 0 || ", here, " + ", move,
                " >= ", size, ") break;");
    const auto value =
        shader.Read(x, absl::StrCat("i + ", move, " * ", stride));
    shader.Line(sum, " += ", value, ";\n}");
    x = shader.Finish(sum, x.dims);
  }
  return x;
}

// Upstream's kernels take the maximum over padding lanes too, and ignore beta.
Operand Softmax(OpContext& op) {
  Program& program = op.program;
  const Operand x = op.In(0);
  const float beta = op.Get<TfLiteSoftmaxParams>().beta;
  Require(x.rank() > 0, "its input is a scalar");
  if (beta == 1 && x.channels() % 4 == 0 && program.Layout(x.dims).b == 1) {
    gpu::SoftmaxAttributes attributes;
    attributes.axis = gpu::Axis::CHANNELS;
    return program.Add(gpu::OperationType::SOFTMAX, attributes, {x}, x.dims);
  }
  const std::set<int> last = {x.rank() - 1};
  const Operand peak = Reduce(program, x, last, "max($0, $1)");
  const Operand powers =
      Map(program, "exp(($0 - $1) * $2)", {x, peak, Scalar(beta)}, x.dims);
  return Map(program, "$0 / $1",
             {powers, Reduce(program, powers, last, "$0 + $1")}, x.dims);
}

}  // namespace

Operand Reduce(Program& program, Operand x, std::set<int> axes,
               const char* formula, bool mean) {
  for (const int axis : axes) {
    while (x.dims[axis] > kLongestWalk) {
      const float size = x.dims[axis];
      const float runs = std::ceil(size / kLongestWalk);
      x = Shorten(program, x, axis, formula, mean ? runs / size : 1);
    }
  }
  while (!axes.empty()) {
    std::set<int> now;
    int count = 1;
    for (const int axis : axes) {
      if (!now.empty() && count * x.dims[axis] > kLongestWalk) continue;
      now.insert(axis);
      count *= x.dims[axis];
    }
    for (const int axis : now) axes.erase(axis);
    if (count > 1)
      x = ReduceOnce(program, x, now, formula, mean ? 1.0f / count : 1);
  }
  return x;
}

bool LowerReduction(OpContext& op) {
  switch (op.code()) {
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinSum:
      op.Out(ReduceOp(op, "$0 + $1"));
      return true;
    case kTfLiteBuiltinReduceProd:
      op.Out(ReduceOp(op, "$0 * $1"));
      return true;
    case kTfLiteBuiltinReduceMax:
      op.OutMoved(ReduceOp(op, "max($0, $1)"));
      return true;
    case kTfLiteBuiltinReduceMin:
      op.OutMoved(ReduceOp(op, "min($0, $1)"));
      return true;
    case kTfLiteBuiltinCumsum:
      op.Out(Cumsum(op), kFloat);
      return true;
    case kTfLiteBuiltinSoftmax:
      op.Out(Softmax(op));
      return true;
  }
  return false;
}

}  // namespace forge
