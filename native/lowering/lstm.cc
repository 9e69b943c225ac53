// One step of an LSTM, in both of the CPU's forms.
#include <algorithm>

#include "lowering/ops.h"

namespace forge {
namespace {

constexpr char kLogistic[] = "1.0f / (1.0f + exp(clamp(-$0, -80.0f, 80.0f)))";

// The full form's inputs. The first five are followed by one for each further
// gate, in the order input, forget, cell, output.
enum Input {
  kInputWeights = 1,
  kRecurrentWeights = 5,
  kPeepholes = 9,
  kBiases = 12,
  kNormScales = 20,
  kProjection = 16,
  kProjectionBias = 17,
  kOutputState = 18,
  kCellState = 19,
};
enum Gate { kIn, kForget, kCell, kOut };

class Cell {
 public:
  explicit Cell(OpContext& op)
      : op_(op), program_(op.program), options_(op.Get<TfLiteLSTMParams>()) {}

  void LowerFull() {
    x_ = op_.In(0, kFloat);
    hidden_ = op_.In(kOutputState, kFloat);
    const int batch = x_.size() / x_.channels();
    hidden_ = program_.Reshape(hidden_, {batch, hidden_.size() / batch});
    Operand cell = op_.In(kCellState, kFloat);
    cell = program_.Reshape(cell, {batch, cell.size() / batch});

    const Operand forget = Each(kLogistic, {Sum(kForget, cell)});
    const Operand in = op_.Has(kInputWeights)
                           ? Each(kLogistic, {Sum(kIn, cell)})
                           : Each("1.0f - $0", {forget});
    cell = Clip(
        Each("$0 * $1 + $2 * $3", {cell, forget, in, Squash(Sum(kCell, cell))}),
        options_.cell_clip);
    Operand result =
        Each("$0 * $1", {Each(kLogistic, {Sum(kOut, cell)}), Squash(cell)});
    if (op_.Has(kProjection)) {
      result = Times(result, kProjection);
      if (op_.Has(kProjectionBias)) result = Plus(result, kProjectionBias);
      result = Clip(result, options_.proj_clip);
    }
    op_.Out(result, kFloat);
    Store(kOutputState, result);
    Store(kCellState, cell);
  }

  // Takes the data, the last result, all weights, all biases and the state.
  void LowerBasic() {
    const Operand before = op_.In(4, kFloat);
    const Operand joined =
        Concatenate(program_, {op_.In(0, kFloat), op_.In(1, kFloat)}, 1);
    const Operand sums = Plus(Times(joined, 2), 3);
    const auto quarter = [&](int k) {
      return View(program_, sums, before.dims, {sums.channels(), 1},
                  k * before.channels());
    };
    const auto gate = [&](int k) { return Each(kLogistic, {quarter(k)}); };
    const Operand cell =
        Each("$0 * $1 + $2 * $3", {before, gate(2), gate(0), Tanh(quarter(1))});
    const Operand result = Each("$0 * $1", {gate(3), Tanh(cell)});
    int output = 0;
    for (const Operand& each : {result, cell, joined, sums}) {
      op_.Out(each, kFloat, output++);
    }
    Store(1, result);
    Store(4, cell);
  }

 private:
  Operand Each(const std::string& formula, const std::vector<Operand>& of) {
    return Map(program_, formula, of, of[0].dims);
  }
  Operand Tanh(const Operand& x) { return Each(kTanh, {x}); }
  Operand Mean(const Operand& x) {
    return Reduce(program_, x, {1}, "$0 + $1", /*mean=*/true);
  }
  Operand Plus(const Operand& x, int input) {
    return forge::Sum(program_, x, op_.In(input, kFloat), x.dims);
  }
  Operand Times(const Operand& x, int input) {
    const Operand weights = op_.In(input, kFloat);
    Require(weights.constant != nullptr, "its weights are not constant");
    const Bias none(op_, op_.input_count(), weights.dims[0]);
    const Operand rounded = RoundedAsOnCpu(op_, x, input, x.rank() - 1,
                                           options_.asymmetric_quantize_inputs);
    return Dense(program_, rounded, weights, none.constant());
  }
  Operand Clip(const Operand& x, float limit) {
    return limit > 0 ? Each("clamp($0, -$1, $1)", {x, Scalar(limit)}) : x;
  }
  Operand Squash(const Operand& x) {
    if (options_.activation == kTfLiteActTanh) return Tanh(x);
    if (options_.activation == kTfLiteActSigmoid) return Each(kLogistic, {x});
    return Activate(program_, x, options_.activation);
  }

  // What goes into a gate's activation.
  Operand Sum(Gate gate, const Operand& cell) {
    Operand sum = forge::Sum(program_, Times(hidden_, kRecurrentWeights + gate),
                             Times(x_, kInputWeights + gate), cell.dims);
    const int peephole = kPeepholes + std::min<int>(gate, 2);
    if (gate != kCell && op_.Has(peephole)) {
      sum = Each("$0 + $1 * $2", {sum, cell, op_.In(peephole, kFloat)});
    }
    if (op_.Has(kNormScales + gate)) {
      program_.needs_fp32 = true;
      sum = Each("$0 - $1", {sum, Mean(sum)});
      const Operand variance = Mean(Each("$0 * $0", {sum}));
      sum = Each("$0 / sqrt($1 + 1e-8f) * $2",
                 {sum, variance, op_.In(kNormScales + gate, kFloat)});
    }
    return Plus(sum, kBiases + gate);
  }

  // Gives an input the value that the next run will find in it.
  void Store(int input, const Operand& value) {
    Translation& translation = op_.translation;
    const Operand old = op_.In(input, kFloat);
    Require(!old.constant, "its state is constant");
    const int tensor = op_.op.node->inputs->data[input];
    translation.operands[tensor] = program_.Reshape(value, old.dims);
    translation.states.insert(tensor);
  }

  OpContext& op_;
  Program& program_;
  const TfLiteLSTMParams& options_;
  Operand x_, hidden_;
};

}  // namespace

bool LowerLstm(OpContext& op) {
  if (op.code() != kTfLiteBuiltinLstm) return false;
  if (op.Get<TfLiteLSTMParams>().kernel_type == kTfLiteLSTMBasicKernel) {
    Cell(op).LowerBasic();
  } else {
    Cell(op).LowerFull();
  }
  return true;
}

}  // namespace forge
