// The functions that lower each family of ops. Each returns false for an op of
// another family, and throws Unsupported for a form that it cannot do right.
#pragma once

#include <set>
#include <string>

#include "lowering/op_context.h"

namespace forge {

bool LowerElementwise(OpContext& op);
bool LowerMovement(OpContext& op);
bool LowerResize(OpContext& op);
bool LowerReduction(OpContext& op);
bool LowerConvolution(OpContext& op);
bool LowerMatrixProduct(OpContext& op);
bool LowerLstm(OpContext& op);
bool LowerCustom(OpContext& op);

// Pieces that several families use.

// Some GLSL drivers compute tanh from exp, which overflows far from zero and
// cancels near it.
inline constexpr char kTanh[] =
    "(FABS($0) < 0.05f ? $0 - $0 * $0 * $0 / 3.0f : "
    "tanh(clamp($0, -15.0f, 15.0f)))";

// `formula` on broadcast operands, which it names $0, $1 and so on.
Operand Map(Program& program, const std::string& formula,
            const std::vector<Operand>& operands, const Dims& dims);
Operand Sum(Program& program, const Operand& a, const Operand& b,
            const Dims& dims);
Operand Activate(Program& program, const Operand& x,
                 TfLiteFusedActivation activation);

// The elements at `offset` plus each position of `dims` times `strides`.
Operand View(Program& program, const Operand& x, const Dims& dims,
             const Dims& strides, int offset = 0);
Operand Transpose(Program& program, const Operand& x, const Dims& order);
Operand Concatenate(Program& program, const std::vector<Operand>& parts,
                    int axis);
// Combines the elements along `axes`, which stay with size 1. The $0 of
// `formula` is the result so far.
Operand Reduce(Program& program, Operand x, std::set<int> axes,
               const char* formula, bool mean = false);

// The data `x` as the CPU's kernel would multiply it by the op's input
// `weights`. Each position of the first `kept_axes` has a range of its own.
Operand RoundedAsOnCpu(OpContext& op, const Operand& x, int weights,
                       int kept_axes, bool asymmetric);

template <typename Tensor, typename Shape>
Tensor ToTensor(const Operand& constant, const Shape& shape) {
  Tensor tensor;
  tensor.shape = shape;
  tensor.data = *constant.constant;
  return tensor;
}
using Weights = gpu::Tensor<gpu::OHWI, gpu::DataType::FLOAT32>;
using Vector = gpu::Tensor<gpu::Linear, gpu::DataType::FLOAT32>;

// [..., depth] times constant [units, depth] weights.
Operand Dense(Program& program, const Operand& x, const Operand& weights,
              const Vector& bias);

// Upstream's kernels take a constant bias. This gives them the op's, or zeros
// if it has none or computes it at run time; Finish() then adds that one.
class Bias {
 public:
  Bias(OpContext& op, int input, int channels);
  const Vector& constant() const { return constant_; }
  // For a result that already holds constant(). Defines the op's output.
  void Finish(Operand result, TfLiteFusedActivation activation) const;

 private:
  OpContext& op_;
  Vector constant_;
  Operand at_run_time_;
};

}  // namespace forge
