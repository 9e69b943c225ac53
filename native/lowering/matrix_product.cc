// FULLY_CONNECTED and BATCH_MATMUL.
#include <numeric>

#include "lowering/ops.h"
#include "lowering/scalar_shader.h"

namespace forge {
namespace {

using Type = gpu::OperationType;

Dims Batches(const Dims& dims) { return {dims.begin(), dims.end() - 2}; }

Operand SwapLastTwo(Program& program, const Operand& x) {
  Dims order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 1], order[x.rank() - 2]);
  return Transpose(program, x, order);
}

// [..., rows, depth] times [..., depth, columns], with broadcasting.
Operand Multiply(Program& program, const Operand& a, const Operand& b,
                 const Dims& dims) {
  const int depth = a.channels(), columns = dims.back();
  const int rows = dims[dims.size() - 2];
  if (!program.on_gl() && !a.constant && !b.constant && a.value != b.value &&
      Batches(a.dims) == Batches(b.dims) && program.Layout(dims).b == 1) {
    return program.Add(Type::BATCHED_MATMUL, {}, {a, b}, dims);
  }
  ShaderWriter shader(program);
  const auto at = shader.Digits("i", dims);
  const auto start = [&](const Operand& x, int matrix_size) {
    const auto batch = Dot({at.begin(), at.end() - 2},
                           BroadcastStrides(Batches(x.dims), Batches(dims)));
    return shader.Int("(", batch, ") * ", matrix_size);
  };
  const auto row = shader.Int(start(a, rows * depth), " + ", at[at.size() - 2],
                              " * ", depth);
  const auto column = shader.Int(start(b, depth * columns), " + ", at.back());
  const auto sum = shader.Float("0.0f");
  const auto k = shader.For(depth);
  const auto left = shader.Read(a, absl::StrCat(row, " + ", k));
  const auto right =
      shader.Read(b, absl::StrCat(column, " + ", k, " * ", columns));
  shader.Line(sum, " += ", left, " * ", right, ";\n}");
  return shader.Finish(sum, dims);
}

void LowerFullyConnected(OpContext& op) {
  Program& program = op.program;
  const auto& options = op.Get<TfLiteFullyConnectedParams>();
  Require(options.weights_format == kTfLiteFullyConnectedWeightsFormatDefault,
          "its weights are shuffled");
  Operand x = op.In(0);
  const Operand weights = op.In(1);
  Require(weights.rank() == 2, "its weights are not a matrix");
  const int units = weights.dims[0], depth = weights.dims[1];
  const Bias bias(op, 2, units);
  if (x.channels() != depth) x = program.Reshape(x, {x.size() / depth, depth});
  x = RoundedAsOnCpu(op, x, 1, std::max(x.rank() - 1, 0),
                     options.asymmetric_quantize_inputs);
  if (weights.constant) {
    return bias.Finish(Dense(program, x, weights, bias.constant()),
                       options.activation);
  }
  const int rows = x.size() / depth;
  const Operand flat = program.Reshape(x, {rows, depth});
  const Operand product =
      Multiply(program, flat, SwapLastTwo(program, weights), {rows, units});
  bias.Finish(Sum(program, product, Constant({units}, bias.constant().data),
                  product.dims),
              options.activation);
}

void LowerBatchMatMul(OpContext& op) {
  Program& program = op.program;
  const auto& options = op.Get<TfLiteBatchMatMulParams>();
  Operand a = op.In(0), b = op.In(1);
  Require(a.rank() >= 2 && b.rank() >= 2, "its inputs are not matrices");
  if (options.adj_x) a = SwapLastTwo(program, a);
  if (options.adj_y) b = SwapLastTwo(program, b);
  a = RoundedAsOnCpu(op, a, 1, a.rank() - 1,
                     options.asymmetric_quantize_inputs);
  if (!b.constant || SizeOf(Batches(b.dims)) > 1) {
    return op.Out(Multiply(program, a, b, op.OutputDims()));
  }
  const Operand matrix = program.Reshape(b, {a.channels(), b.channels()});
  const Bias none(op, op.input_count(), b.channels());
  op.Out(Dense(program, a, SwapLastTwo(program, matrix), none.constant()));
}

}  // namespace

Operand Dense(Program& program, const Operand& x, const Operand& weights,
              const Vector& bias) {
  const int units = weights.dims[0], depth = weights.dims[1];
  Dims dims = x.dims.empty() ? Dims{1} : x.dims;
  dims.back() = units;
  const auto matrix = ToTensor<Weights>(weights, gpu::OHWI(units, 1, 1, depth));
  if (x.size() == depth) {
    return program.Add(Type::FULLY_CONNECTED,
                       gpu::FullyConnectedAttributes{matrix, bias}, {x}, dims);
  }
  gpu::Convolution2DAttributes attributes;
  attributes.weights = matrix;
  attributes.bias = bias;
  attributes.padding.prepended = attributes.padding.appended = gpu::HW(0, 0);
  return program.Add(Type::CONVOLUTION_2D, std::move(attributes), {x}, dims);
}

bool LowerMatrixProduct(OpContext& op) {
  if (op.code() == kTfLiteBuiltinFullyConnected) {
    LowerFullyConnected(op);
  } else if (op.code() == kTfLiteBuiltinBatchMatmul) {
    LowerBatchMatMul(op);
  } else {
    return false;
  }
  return true;
}

}  // namespace forge
