// One op of the model, as the function that lowers it sees it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "lowering/program.h"
#include "plugin/model_view.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"

namespace forge {

// The kinds of element that an op may take or give. The GPU holds each as a
// float, which is exact for an integer only up to kLargestWhole.
enum Kinds { kFloat = 1, kQuantized = 2, kBool = 4, kInteger = 8 };
inline constexpr int kLargestWhole = 1 << 24;
inline constexpr int kReal = kFloat | kQuantized;

// What the ops of a partition share while they are lowered.
struct Translation {
  Program program;
  const ModelView& model;
  bool allow_quantized;
  // Half precision was asked for, and with it a coarser answer.
  bool fp16;
  std::map<int, Operand> operands;
  // Variable tensors that an op has given a new value.
  std::set<int> states;
};

class OpContext {
 public:
  OpContext(Translation& translation, const Op& op)
      : program(translation.program), translation(translation), op(op) {}

  Program& program;
  Translation& translation;
  const Op op;

  int code() const { return op.registration->builtin_code; }
  int input_count() const { return op.node->inputs->size; }
  int output_count() const { return op.node->outputs->size; }
  bool Has(int input) const;
  const TfLiteTensor& InputTensor(int input) const;
  const TfLiteTensor& OutputTensor(int output = 0) const;
  Dims OutputDims(int output = 0) const;

  template <typename Options>
  const Options& Get() const {
    Require(op.node->builtin_data, "its options are missing");
    return *static_cast<const Options*>(op.node->builtin_data);
  }

  Operand In(int input, int kinds = kReal);
  // A constant input that holds axes, sizes or the like.
  std::vector<int> Integers(int input) const;

  // Rounds `result` as the CPU would if the tensor is quantized.
  void Out(const Operand& result, int kinds = kReal, int output = 0);
  // For a result made of the elements of `input`, which the CPU copies as
  // bytes.
  void OutMoved(const Operand& result, int input = 0, int output = 0);

 private:
  void CheckKind(const TfLiteTensor& tensor, int kinds);
  void Define(const Operand& result, int output);
};

inline constexpr int kMovable = kReal | kBool;

// Counts a negative axis from the end.
int AxisOf(int axis, int rank);

}  // namespace forge
